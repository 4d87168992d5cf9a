"""Where patterns occur in trees, and which occurrences of a user's list are marked."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import analysed, sentence
from vine_ray.features.hashing import hash_strings
from vine_ray.lexicon.compiler import compile_entries
from vine_ray.lexicon.conventions import Conventions
from vine_ray.lexicon.finder import Finder
from vine_ray.lexicon.fit import FACTS
from vine_ray.lexicon.own_list import OwnList
from vine_ray.lexicon.patterns import PatternTable
from vine_ray.lexicon.word_lists import Entry
from vine_ray.systems.knowledge.text import Piece
from vine_ray.table.mwes import Mwes


def parsed(text):
    """Each word is form/UPOS/head/relation, and then its lemma if that is not its form."""
    words = [[*word.split("/"), word.split("/")[0]] for word in text.split()]
    return sentence(*(" ".join([word[0], word[4], *word[1:4]]) for word in words))


def facts(language, entry, text):
    conventions = Conventions.fitting([], language)
    patterns = compile_entries([Entry(entry, "VID")], conventions, None)
    table = PatternTable.of(patterns, lambda strings: np.zeros(len(strings)))
    piece = Piece.of(analysed(parsed(text))[0])
    found = Finder(table, conventions.reflexives)(piece.forest, piece.attributes)
    return [dict(zip(FACTS, column, strict=True)) for column in found.facts.T.tolist()]


def marked(entries, text, language="", **options):
    words, forest, _ = analysed(text)
    own = OwnList(
        [Entry(*e.split("|")) for e in entries], Conventions.fitting([], language), **options
    )
    mwes = own.find(words, forest, Mwes.from_spans([])).mwes
    return list(zip(mwes.category.tolist(), np.split(mwes.words, mwes.offsets[1:-1]), strict=False))


def test_facts_say_how_a_match_differs_from_its_citation():
    [as_cited] = facts("en", "make headway", "made/VERB/0/root/make headway/NOUN/1/obj")
    names = "forms", "gap", "verb_moved", "not_verb", "links", "dependents"
    assert not any(as_cited[name] for name in names)
    passive = "big/ADJ/2/amod headways/NOUN/4/nsubj/headway were/AUX/4/aux made/ADJ/0/root/make"
    [other] = facts("en", "make headway", passive)
    assert [other[name] for name in names] == [1, 1, 1, 1, 0, 1]


@pytest.mark.parametrize(("subject", "count"), [("je", 1), ("il", 0)])
def test_a_reflexive_agrees_with_its_subject(subject, count):
    text = f"{subject}/PRON/3/nsubj me/PRON/3/obj trouve/VERB/0/root/trouver"
    assert len(facts("fr", "se trouver", text)) == count


MADE, LADEN = "made/VERB/0/root/make", "laden/VERB/0/root"
CASES = {
    ("en", "make a decision"): {
        f"{MADE} a/DET/4/det hard/ADJ/4/amod decision/NOUN/1/obj": "made a decision",
        f"decisions/NOUN/3/nsubj:pass/decision were/AUX/3/aux {MADE}": "decisions made",
        "decision/NOUN/2/nsubj was/AUX/0/root made/VERB/2/oc/make": "decision made",
        "decision/NOUN/0/root had/VERB/1/acl to/PART/4/mark make/VERB/2/xcomp": "decision make",
        f"{MADE} plans/NOUN/1/obj and/CCONJ/4/cc decision/NOUN/2/conj": "made decision",
        f"{MADE} tea/NOUN/1/obj for/ADP/4/case decision/NOUN/2/nmod": "",
        "make/NOUN/4/dep a/X/4/dep decision/ADJ/4/dep now/VERB/0/root": "make a decision",
    },
    ("en", "decision make"): {f"{MADE} a/DET/3/det decision/NOUN/1/obj": "made decision"},
    ("en", "hot dog|VID"): {
        "hot/ADJ/2/amod dogs/NOUN/0/root/dog": "hot dogs",
        "dog/NOUN/3/nsubj is/AUX/3/cop hot/ADJ/0/root": "",
    },
    ("en", "of course"): {"of/ADP/3/case the/DET/3/det course/NOUN/0/root": ""},
    ("en", "give in"): {
        "give/VERB/0/root gladly/ADV/1/advmod in/ADP/4/case Paris/PROPN/1/obl": "give in",
        "give/VERB/0/root talks/NOUN/1/obj in/ADP/4/case Paris/PROPN/1/obl": "",
        "in/ADP/2/case Paris/PROPN/3/obl give/VERB/0/root": "",
    },
    ("en", "give in|VPC.full"): {
        "give/VERB/0/root gladly/ADV/1/advmod in/ADP/4/case Paris/PROPN/1/obl": ""
    },
    ("en", "accuse someone of something"): {
        "accuse/VERB/0/root us/PRON/1/obj of/ADP/4/case theft/NOUN/1/obl": "accuse of"
    },
    ("de", "einladen"): {
        "ein/DET/2/det Laden/NOUN/0/root": "",
        f"{LADEN} ein/DET/3/det Paket/NOUN/1/obj": "",
        f"{LADEN} ein/DET/3/det Kind/NOUN/1/obj ein/ADP/1/compound:prt": "laden ein",
        f"{LADEN} Gäste/NOUN/1/obj ein/DET/2/det ./PUNCT/1/punct": "laden ein",
        "eingeladen/VERB/0/root/einladen": "eingeladen",
    },
    ("de", "ankündigen"): {
        "kündigte/VERB/0/root/kündigen am/ADP/1/mo/an Montag/NOUN/2/nk": "",
        "kündigte/VERB/0/root/kündigen am/ADP/1/mo/an Montag/NOUN/2/nk an/ADP/1/svp": "kündigte an",
    },
    ("de", "zunehmen"): {"zu/PART/2/mark nehmen/VERB/0/root": ""},
    ("de", "ins Gras beißen"): {
        "biss/VERB/0/root ins/ADP/3/case Gras/NOUN/1/obl": "biss ins Gras",
        "büßen/VERB/0/root ins/ADP/3/case Gras/NOUN/1/obl": "",
    },
    ("en", "hit the road"): {"hate/VERB/0/root the/DET/3/det road/NOUN/1/obj": ""},
    ("en", "take on"): {"on/SCONJ/2/mark taking/VERB/0/root/take": ""},
    ("en", "a/c"): {"a/DET/2/det car/NOUN/0/root": ""},
    ("fr", "prendre son source"): {
        "prend/VERB/0/root/prendre sa/DET/3/det/son source/NOUN/1/obj": "prend source"
    },
    ("en", "=SUM(1,2) x"): {"=SUM(1,2)/X/0/root x/X/1/dep": "=SUM(1,2) x"},
}


@pytest.mark.parametrize(
    ("language", "entry", "text", "expected"),
    [(*key, *case) for key, cases in CASES.items() for case in cases.items()],
)
def test_what_is_marked(language, entry, text, expected):
    forms = [word.split("/")[0] for word in text.split()]
    found = marked([entry], parsed(text), language)
    assert "; ".join(" ".join(forms[at] for at in words) for _, words in found) == expected


@pytest.mark.parametrize(("person", "count"), [(1, 1), (3, 0)])
def test_with_no_subject_a_reflexive_agrees_with_its_verb(person, count):
    text = parsed("me/PRON/2/obj llama/VERB/0/root/llamar").replace(
        "PRON\t_\t_", "PRON\t_\tPerson=1"
    )
    text = text.replace("VERB\t_\t_", f"VERB\t_\tPerson={person}")
    assert len(marked(["llamarse"], text, "es")) == count


@pytest.mark.parametrize(("middle", "label"), [("son", "VID"), ("le", "LVC.full")])
def test_lemmas_that_a_model_found_are_not_marked_again_without_one_of_them(middle, label):
    text = parsed(f"faire/VERB/0/root {middle}/DET/3/det temps/NOUN/1/obj")
    own = OwnList([Entry(f"faire {middle} temps", label)], Conventions.fitting([], "fr"))
    hits = own.find(*analysed(text)[:2], Mwes.from_spans([(label, [0, 1, 2])]))
    assert (hits.mwes.words.tolist(), hits.known.tolist()) == ([0, 1, 2], [0])


def test_an_entry_with_no_words_matches_nothing():
    assert marked(["/", "()", "..."], parsed("a/X/0/root")) == []


def test_inflections_mend_a_wrong_lemma():
    text = parsed("took/VERB/0/root/toke place/NOUN/1/obj")
    inflections = tuple(hash_strings(pa.array([word])) for word in ("took", "take"))
    assert not marked(["take place"], text)
    assert marked(["take place"], text, inflections=inflections)


@st.composite
def trees(draw):
    """Distinct words in any order, and the head of each."""
    words = draw(st.permutations("abcdefg"))[: draw(st.integers(1, 7))]
    heads = {word: draw(st.sampled_from(words[:n])) if n else None for n, word in enumerate(words)}
    return draw(st.permutations(words)), heads


@given(
    st.lists(trees(), min_size=1, max_size=4),
    st.lists(st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=3, unique=True), min_size=1),
)
def test_verbs_are_marked_just_where_they_are_joined_or_stand_as_cited(sentences, entries):
    text, expected, first = "", [], 0
    for words, heads in sentences:
        ids = {None: 0} | {word: number for number, word in enumerate(words, 1)}
        text += parsed(" ".join(f"{word}/VERB/{ids[heads[word]]}/dep" for word in words))
        for number, entry in enumerate(entries):
            if set(entry) <= set(words):
                is_joined = sum(heads[word] not in entry for word in entry) == 1
                if is_joined or "".join(entry) in "".join(words):
                    expected.append((number, sorted(first + ids[word] - 1 for word in entry)))
        first += len(words)
    found = marked(map(" ".join, entries), text)
    assert sorted((number, words.tolist()) for number, words in found) == sorted(expected)


def test_the_next_sentence_lends_no_subject_to_a_reflexive():
    pleases = parsed("das/PRON/2/nsubj freut/VERB/0/root/freuen mich/PRON/2/obj/ich")
    after = parsed("ich/PRON/2/nsubj gehe/VERB/0/root/gehen")
    assert marked(["sich freuen"], pleases + after, "de") == []
