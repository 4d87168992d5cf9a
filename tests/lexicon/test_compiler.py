"""From citation forms to readings, and from readings to patterns."""

import numpy as np
import pytest

from vine_ray.lexicon.citations import readings
from vine_ray.lexicon.compiler import compile_entries
from vine_ray.lexicon.conventions import Conventions, likeliest_language
from vine_ray.lexicon.patterns import VERB, PatternTable
from vine_ray.lexicon.word_lists import Entry
from vine_ray.store.loading import SavedModel
from vine_ray.systems.analyser.analyser import Analyser


def compiled(language, text, label="", analyse=None, **options):
    conventions = Conventions.fitting([], language)
    return compile_entries([Entry(text, label)], conventions, analyse, **options)


def keys(patterns):
    return {" ".join(word.key for word in pattern.words) for pattern in patterns}


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "pull someone's leg", ["pull [his] leg"]),
        ("en", "hit the sack / hay", ["hit the sack", "hit the hay"]),
        ("en", "keep track (of sb/sth)", ["keep track [of] [him]"]),
        ("en", "open 24/7", ["open 24/7"]),
        ("en", "easy come, easy go!", ["easy come easy go"]),
        ("en", "someone", ["someone"]),
        ("de", "jdn./etw. zur Rede stellen", ["[ihn] zu der Rede stellen"]),
        ("fr", "s'agir de quelque chose", ["s' agir de [cela]"]),
        ("es", "darse cuenta", ["dar se cuenta"]),
        ("xx", "someone [a b] c/d", ["someone [a] [b] c", "someone [a] [b] d"]),
    ],
)
def test_readings(language, text, expected):
    assert [
        " ".join(f"[{word.form}]" if word.is_filler else word.form for word in reading.words)
        for reading in readings(text, Conventions.fitting([], language))
    ] == expected


@pytest.mark.parametrize(
    ("language", "text", "label", "expected"),
    [
        ("en", "kick the bucket", "VID", {"kick the bucket", "kick bucket"}),
        ("en", "take a walk", "LVC.full", {"take walk"}),
        ("en", "rely on someone", "VID", {"rely on"}),
        ("en", "make fun of someone", "VID", {"make fun"}),
        ("en", "make fun of someone", "IAV", {"make fun of"}),
        ("es", "tomar el pelo a alguien", "VID", {"tomar el pelo", "tomar pelo"}),
        ("de", "sich ausruhen", "IRV", {"<self> ausruhen", "<self> aus ruhen"}),
        ("de", "Ausgang", "noun", {"ausgang"}),
        ("de", "ins Gras beißen", "LVC.full", {"in gras beißen", "in gras bei ßen"}),
        ("de", "zur See", "", {"zu der see", "zur see", "zu see"}),
    ],
)
def test_spellings_with_no_analyser(language, text, label, expected):
    assert keys(compiled(language, text, label)) == expected


def test_a_users_entry_needs_no_label_and_may_be_odd_lemmas():
    assert keys(compiled("de", "abholen", loosely=True)) == {"abholen", "ab holen"}
    assert "=sum(1,2) x" in keys(compiled("en", "=SUM(1,2) x", loosely=True))
    patterns = compiled("en", "in front of someone", "VID", loosely=True)
    assert keys(each for each in patterns if each.citation) == {"in front of"}


def test_an_analyser_gives_lemmas_and_the_verb():
    analyse = Analyser(SavedModel.read("en").analyser).columns
    patterns = compiled("en", "make the decisions", analyse=analyse)
    assert keys(patterns) >= {"make the decision", "make decisions"}
    assert {word.key for each in patterns for word in each.words if word.role == VERB} == {"make"}
    assert {each.dropped for each in patterns} == {"", "the"}


def test_a_table_keeps_its_patterns_when_some_are_taken():
    patterns = [*compiled("en", "kick the bucket"), *compiled("en", "hot dog")]
    table = PatternTable.of(patterns, lambda strings: np.zeros(len(strings)))
    taken = table.take(np.array([2, 1]))
    assert taken.spelt("key") == [["hot", "dog"], ["kick", "bucket"]]
    assert "the" not in taken.strings


@pytest.mark.parametrize(
    ("entries", "language"),
    [
        (["take someone for a ride"], "en"),
        (["abholen"], "de"),
        (["ins Gras beißen"], "de"),
        (["estirar la pata", "tomar el pelo a alguien"], "es"),
        (["se souvenir", "avoir l'air"], "fr"),
        (["bać się"], "pl"),
        (["rendersi conto di qualcosa"], "it"),
        (["karar vermek"], ""),
    ],
)
def test_a_lists_language(entries, language):
    assert likeliest_language(entries) == language
