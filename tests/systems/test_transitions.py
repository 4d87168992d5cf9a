from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vine_ray.formats.conll.reader import parse_text
from vine_ray.systems.transition import engine
from vine_ray.systems.transition import fields as f
from vine_ray.systems.transition import transitions as t
from vine_ray.systems.transition.configuration import tagged_nodes
from vine_ray.systems.transition.fields import NONE
from vine_ray.systems.transition.lexicon import FOLDS, NO_FOLD, WHOLE, Lexicon, count_bags, look_up
from vine_ray.systems.transition.oracle import derive, projective
from vine_ray.table.words import Words
from vine_ray.trees.analysis import Analysis, runs

EXPLICIT = t.system_of(arcs=True, fixed=True, non_fixed=True)
IMPLICIT = t.system_of(arcs=True, fixed=True, non_fixed=True, explicit=False)
LEXICAL = t.system_of(arcs=False, fixed=True, non_fixed=True)


def sentence_text(forms, heads, relations, spans):
    lines = []
    for word, (form, head, relation) in enumerate(zip(forms, heads, relations, strict=True)):
        codes = [f"{n}:{name}" for n, (name, span) in enumerate(spans, 1) if word in span]
        fields = word + 1, form, form, "X", "_", "_", head, relation, "_", "_"
        lines.append("\t".join([*map(str, fields), ";".join(codes) or "*"]) + "\n")
    return "".join(lines) + "\n"


def words_of(*sentences):
    return Words(parse_text("".join(sentence_text(*s) for s in sentences).encode()))


FORMS = ["he", "made", "a", "few", "decisions"]
EXAMPLE = FORMS, [2, 0, 5, 3, 2], ["subj", "root", "mod", "fixed", "obj"], [("V", (1, 4))]
# Each slide: the transition, then the buffer, the syntactic stack and the lexical stack.
SLIDES = [
    (t.SHIFT, None, "made a few decisions", "he", "he"),
    (t.COMPLETE, None, "made a few decisions", "he", ""),
    (t.SHIFT, None, "a few decisions", "he made", "made"),
    (t.LEFT_ARC, "subj", "a few decisions", "made", "made"),
    (t.SHIFT, None, "few decisions", "made a", "made a"),
    (t.SHIFT, None, "decisions", "made a few", "made a few"),
    (t.MERGE_F, None, "decisions", "made a+few", "made a+few"),
    (t.COMPLETE, None, "decisions", "made a+few", "made"),
    (t.SHIFT, None, "", "made a+few decisions", "made decisions"),
    (t.LEFT_ARC, "mod", "", "made decisions", "made decisions"),
    (t.MERGE_N, None, "", "made decisions", "made+decisions"),
    (t.COMPLETE, None, "", "made decisions", ""),
    (t.RIGHT_ARC, "obj", "", "made", ""),
]


def chain(nodes, word, field):
    return [] if word == NONE else [int(word), *chain(nodes, nodes[word, field], field)]


def shown(nodes, registers):
    def token(word):
        return [word, *np.flatnonzero((nodes[:, f.HEAD] == word) & fixed)]

    fixed = nodes[:, f.RELATION] == t.FIXED_ARC
    parts = (
        [[word] for word in chain(nodes, registers[f.B0], f.NEXT)],
        [token(word) for word in chain(nodes, registers[f.S0], f.BELOW)[::-1]],
        [chain(nodes, u, f.UNIT_NEXT) for u in chain(nodes, registers[f.L0], f.UNIT_BELOW)[::-1]],
    )
    return [" ".join("+".join(FORMS[w] for w in item) for item in part) for part in parts]


def start(words):
    nodes, registers = tagged_nodes(words), np.empty(f.REGISTERS, np.int64)
    t.begin(registers, 0, 0)
    return nodes, registers


def test_the_talks_example_step_by_step():
    (nodes, registers), names = start(words_of(EXAMPLE)), ["subj", "mod", "obj"]
    assert shown(nodes, registers) == ["he made a few decisions", "", ""]
    for move, relation, *expected in SLIDES:
        assert t.legal_moves(EXPLICIT, nodes, registers) >> move & 1
        t.apply(EXPLICIT, nodes, registers, move, names.index(relation) if relation else 0)
        assert shown(nodes, registers) == expected
    assert t.legal_moves(EXPLICIT, nodes, registers) == 0
    assert nodes[:-1, f.HEAD].tolist() == [1, NONE, 4, 2, 1]
    assert nodes[:-1, f.RELATION].tolist() == [0, NONE, 1, t.FIXED_ARC, 2]


def oracle(system, words):
    gold = projective(Analysis.of(words), Counter())
    return gold, *derive(system, tagged_nodes(words), gold, gold.continues_fixed())


def test_the_oracle_merges_and_completes_before_it_makes_an_arc():
    slides = [slide[0] for slide in SLIDES]
    moves = oracle(EXPLICIT, words_of(EXAMPLE))[1][:, engine.MOVE].tolist()
    assert moves == [*slides[:9], t.MERGE_N, t.COMPLETE, t.LEFT_ARC, t.RIGHT_ARC]


def test_implicit_complete_waits_until_all_words_have_heads():
    moves = oracle(IMPLICIT, words_of(EXAMPLE))[1][:, engine.MOVE].tolist()
    assert moves == [*[slide[0] for slide in SLIDES if slide[0] != t.COMPLETE], t.COMPLETE]


def test_merge_f_needs_two_units_with_no_dependents():
    nodes, registers = start(words_of(EXAMPLE))
    for move in (t.SHIFT, t.SHIFT, t.LEFT_ARC, t.SHIFT):
        t.apply(IMPLICIT, nodes, registers, move, 0)
    assert not t.legal_moves(IMPLICIT, nodes, registers) >> t.MERGE_F & 1
    t.apply(IMPLICIT, nodes, registers, t.SHIFT, 0)
    assert t.legal_moves(IMPLICIT, nodes, registers) >> t.MERGE_F & 1


@pytest.mark.parametrize(
    ("spans", "kept"),
    [
        ([(0, 1, 4), (0, 1)], 2),  # embedded
        ([(0, 3, 4), (3, 4), (3,)], 3),
        ([(0, 4), (1, 3)], 2),  # in a gap
        ([(0, 2), (1, 3)], 1),  # interleaved
        ([(0, 1), (0, 3)], 1),  # sharing a word
        ([(0, 1, 2), (0, 2)], 1),
    ],
)
def test_which_mwes_fit_on_the_stack(spans, kept):
    words = words_of((FORMS, [0, 1, 1, 1, 1], ["x"] * 5, [("V", span) for span in spans]))
    assert len(oracle(EXPLICIT, words)[2]) == len(oracle(LEXICAL, words)[2]) == kept


@st.composite
def sentences(draw):
    """Any forest, with any `fixed` arcs and any MWEs."""
    size = draw(st.integers(1, 8))
    order, heads = draw(st.permutations(range(size))), [0] * size
    for index, word in enumerate(order[1:], 1):
        heads[word] = draw(st.sampled_from([*(other + 1 for other in order[:index]), 0]))
    relations = [draw(st.sampled_from(["a", "b", "fixed"])) if h else "root" for h in heads]
    spans = st.lists(st.frozensets(st.integers(0, size - 1), min_size=1), max_size=3, unique=True)
    mwes = [(draw(st.sampled_from("VW")), span) for span in draw(spans)]
    return ["w"] * size, heads, relations, mwes


def is_projective(head):
    arcs = [sorted((word, above)) for word, above in enumerate(head)]
    return not any(a < c < b < d or c < a < d < b for (a, b), (c, d) in combinations(arcs, 2))


@settings(max_examples=250)
@given(st.lists(sentences(), min_size=1, max_size=2))
def test_the_oracle_rebuilds_every_analysis_that_it_accepts(batch):
    words = words_of(*batch)
    for system in (EXPLICIT, IMPLICIT, LEXICAL):
        gold, steps, accepted = oracle(system, words)
        (nodes, registers), left = start(words), iter(steps.tolist())
        for first in words.offsets[:-1]:
            t.begin(registers, first, 0)
            while legal := t.legal_moves(system, nodes, registers):
                _, move, label, *_ = next(left)
                assert legal >> move & 1
                t.apply(system, nodes, registers, move, label)
        assert next(left, None) is None
        built = engine.built_mwes(nodes, steps, accepted.categories).spans()
        assert sorted(built) == sorted(accepted.spans())
        assert set(built) <= set(gold.mwes.spans())
        head, relation = nodes[:-1, f.HEAD], nodes[:-1, f.RELATION]
        fixed = gold.continues_fixed()
        assert (fixed == (relation == t.FIXED_ARC)).all()
        if system != LEXICAL:
            assert head.tolist() == gold.head.tolist()
            assert (relation == gold.relations.codes)[~fixed & (head != NONE)].all()
        if system != IMPLICIT and len(gold.mwes) == 1 and not runs(fixed):
            assert len(built) == 1


@given(sentences())
def test_lifting_gives_a_projective_tree_and_changes_no_other(sentence):
    given_tree, counts = Analysis.of(words_of(sentence)), Counter()
    head, before = projective(given_tree, counts).head.tolist(), given_tree.head.tolist()
    assert is_projective(head) and head.count(NONE) == 1
    fine = is_projective(before) and before.count(NONE) == 1
    assert (head == before) == fine == (not +counts)


@given(sentences(), st.sampled_from([EXPLICIT, IMPLICIT]), st.randoms(use_true_random=False))
def test_any_legal_moves_end_in_one_projective_tree(sentence, system, random):
    (nodes, registers), steps = start(words_of(sentence)), 0
    while legal := t.legal_moves(system, nodes, registers):
        move = random.choice([move for move in range(t.MOVES) if legal >> move & 1])
        t.apply(system, nodes, registers, move, 0)
        steps += 1
    head = nodes[:-1, f.HEAD].tolist()
    assert steps <= engine.STEPS_PER_WORD * len(head)
    assert head.count(NONE) == 1 and is_projective(head)
    assert all(len(chain(nodes, word, f.HEAD)) <= len(head) for word in range(len(head)))


def test_a_training_sentence_does_not_see_its_own_mwes_in_the_lexicon():
    bags, sentence = np.array([5, 7, 11, 13, 11, 13]), np.array([0, 0, 0, 0, 1, 1])
    lexicon = Lexicon.of(*count_bags(bags, sentence, [], [(0, 1), (2, 3), (4, 5)]))
    assert [look_up(lexicon, 12, fold) for fold in (0, 1, NO_FOLD)] == [0, WHOLE, WHOLE]
    assert [look_up(lexicon, 24, fold) for fold in (0, FOLDS - 1)] == [WHOLE, 2 * WHOLE]
