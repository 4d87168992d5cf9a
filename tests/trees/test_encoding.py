"""The paper's two figures, each encoding's limits, and taking merged MWEs apart."""

import pytest

from tests.helpers import analysed, sentence
from vine_ray.trees import encoding
from vine_ray.trees.encoding import ARC, NODE
from vine_ray.trees.overlap import parallel_relations, split_coordinated

# Figure 1: two idioms that are adjacent in the tree.
ADJACENT = sentence(
    "dał dać VERB 0 root 1:VID",
    "cynk cynk NOUN 1 obj 1",
    "że że SCONJ 5 mark",
    "nie nie PART 5 advmod 2:VID",
    "ma mieć VERB 1 ccomp 2",
    "co co PRON 5 obj 2",
    "wychodzić wychodzić VERB 5 xcomp",
)
# Figure 2: a light-verb construction whose words are not joined by an arc.
DISCONNECTED = sentence(
    "perfusion perfusion NOUN 2 nsubj 1:LVC.full",
    "doit devoir VERB 0 root",
    "être être AUX 4 aux",
    "effectuée effectuer VERB 2 xcomp 1",
)
COORDINATED = sentence(
    "take take VERB 0 root 1:LVC;2:LVC;3:LVC",
    "walk walk NOUN 1 obj 1",
    "nap nap NOUN 2 conj 2",
    "and and CCONJ 5 cc",
    "shower shower NOUN 2 conj 3",
)


def round_trip(text, scheme):
    _, forest, mwes = analysed(text)
    labels = getattr(encoding, f"encode_{scheme}")(forest, mwes)
    decoded = getattr(encoding, f"decode_{scheme}")(forest, labels, mwes.categories)
    return labels[:, 0].tolist(), sorted(span for _, span in decoded.spans())


def test_figure_1_an_unlabelled_arc_keeps_adjacent_mwes_apart():
    labels, spans = round_trip(ADJACENT, "extended")
    assert labels == [NODE, NODE | ARC, 0, NODE | ARC, NODE, NODE | ARC, 0]
    assert spans == round_trip(ADJACENT, "basic")[1] == [(0, 1), (3, 4, 5)]


def test_figure_2_labelled_arcs_pass_through_a_word_outside_the_mwe():
    assert round_trip(DISCONNECTED, "extended") == ([NODE | ARC, 0, 0, NODE | ARC], [(0, 3)])
    assert round_trip(DISCONNECTED, "basic")[1] == []


@pytest.mark.parametrize(
    "words",
    [["a a X 0 root 1:V", "b b X 1 dep"], ["a a X 0 root 1:V", "b b X 0 root 1"]],
    ids=["one word", "two roots"],
)
def test_only_the_extended_encoding_holds(words):
    text = sentence(*words)
    assert round_trip(text, "extended")[1] == [span for _, span in analysed(text)[2].spans()]
    assert round_trip(text, "basic")[1] == []


def test_overlapping_mwes_merge_and_are_taken_apart_again():
    words, forest, gold = analysed(COORDINATED.replace("conj", "cj"))
    merged = encoding.decode_extended(forest, encoding.encode_extended(forest, gold), ("LVC",))
    assert merged.spans() == [("LVC", (0, 1, 2, 4))]
    pieces, origins = split_coordinated(
        words, forest, merged, parallel_relations(words, forest, gold)
    )
    assert sorted(pieces.spans()) == gold.spans()
    assert origins.tolist() == [0, 0, 0]


def test_coordination_inside_one_idiom_is_learnt_as_such():
    idiom = sentence(
        "rain rain VERB 0 root 1:VID", "cats cat NOUN 1 obj 1", "dogs dog NOUN 2 conj 1"
    )
    assert parallel_relations(*analysed(idiom)) == []
