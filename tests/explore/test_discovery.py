"""`discover`, on a corpus whose idioms are planted among free combinations."""

import csv
import random
from collections import Counter
from functools import partial

import numpy as np
import pyarrow.parquet as pq
import pytest
from nltk.collocations import BigramCollocationFinder
from nltk.metrics import BigramAssocMeasures
from nltk.probability import FreqDist

import vine_ray
from tests.helpers import HEADER, sentence
from vine_ray.explore.discovery.counting import count_pairs
from vine_ray.explore.discovery.encoding import Encoded
from vine_ray.run.stages import Batch

PEOPLE = [f"{kind}{end}" for kind in "pilot nurse judge baker".split() for end in "abcdefghijklmno"]
THINGS = "cup book lamp coat radio ladder basket letter".split()
VERBS = "spill take buy clean drop paint".split()


def planted(size=1500):
    """Sentences, and the verb and the noun of each object."""
    dice, sentences, objects = random.Random(0), [], []
    for number in range(size):
        verb, thing, kind = dice.choice(VERBS), dice.choice(THINGS), number % 25
        verb = {0: "spill", 1: "take", 2: "take", 3: "rely", 4: "give", 5: "sip"}.get(kind, verb)
        form = partial(lambda word, ends: f"{word}{dice.choice(ends)} {word}")
        start = [f"{form(dice.choice(PEOPLE), ['', 's'])} NOUN 2 nsubj"]
        start.append(f"{form(verb, ['', 's', 'ed'])} VERB 0 root")
        thing = {0: "bean", 1: "advantage", 5: "tea"}.get(kind, thing)
        article, noun = dice.choice(["the", "a", "this"]), form(thing, ["", "s"])
        size = dice.choice(["big", "old", "red", "new", "odd"])
        free = [f"{article} {article} DET 5 det", f"{size} {size} ADJ 5 amod", f"{noun} NOUN 2 obj"]
        other = form(dice.choice(PEOPLE), [""])
        rest = {
            0: ["the the DET 4 det", "beans bean NOUN 2 obj"],
            1: ["advantage advantage NOUN 2 obj", "of of ADP 5 case", f"{other} NOUN 3 nmod"],
            2: [*free, "into into ADP 7 case", "account account NOUN 2 obl"],
            3: ["on on ADP 4 case", f"{other} NOUN 2 obl"],
            4: ["up up ADP 2 compound:prt"],
        }.get(kind, free)
        objects += [(verb, thing)] * (kind not in (3, 4))
        sentences.append(sentence(*start, *rest, name=f"s{number}"))
    return sentences, objects


SENTENCES, OBJECTS = planted()
IDIOMS = {"spill the beans", "take advantage of", "take into account", "rely on", "give up"}


def written(folder, sentences, name="corpus.cupt"):
    (folder / name).write_text(HEADER + "".join(sentences))
    return folder / name


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return written(tmp_path_factory.mktemp("planted"), SENTENCES)


def found(corpus, **options):
    return {row["expression"]: row for row in vine_ray.discover(corpus, **options).to_pylist()}


def test_idioms_grow_whole_and_outrank_a_stronger_free_pair(corpus):
    rows = found(corpus, pos="verb")
    assert set(list(rows)[:6]) == {*IDIOMS, "sip tea"}
    beans, tea = rows["spill the beans"], rows["sip tea"]
    assert beans["logdice"] < tea["logdice"] and beans["score"] > tea["score"]
    assert beans["fixedness"] > 2 * tea["fixedness"] and rows["give up"]["fixedness"] is None
    assert (beans["lemmas"], beans["pattern"]) == (["spill", "the", "bean"], "VERB DET NOUN")
    assert {rows[idiom]["frequency"] for idiom in IDIOMS} == {60}
    assert rows["take into account"]["share_discontinuous"] == 1
    for place, example in zip(beans["places"], beans["examples"], strict=True):
        assert int(place[1:]) % 25 == 0 and example.endswith("] [the] [beans]")
    assert len(set(beans["places"])) == 3


def test_counts_and_measures_agree_with_nltk(corpus):
    rows = found(corpus, pos="VERB", min_frequency=1, limit=5000).values()
    rows = [row for row in rows if row["relation"] == "object"]
    assert len(rows) == len(set(OBJECTS))
    words = FreqDist(word for pair in OBJECTS for word in pair)
    finder = BigramCollocationFinder(words, FreqDist(OBJECTS))
    finder.N = len(OBJECTS)  # NLTK would count each pair's two words
    for row in rows:
        pair = row["lemmas"][0], row["lemmas"][row["pattern"].split().index("NOUN")]
        margins = [row[f"{name}_frequency"] for name in ("pair", "head", "dependent", "relation")]
        assert margins == [finder.ngram_fd[pair], words[pair[0]], words[pair[1]], finder.N]
        measure = partial(finder.score_ngram, w1=pair[0], w2=pair[1])
        assert row["pmi"] == pytest.approx(measure(BigramAssocMeasures.pmi))
        assert row["logdice"] == pytest.approx(14 + np.log2(measure(BigramAssocMeasures.dice)))
        ratio = measure(BigramAssocMeasures.likelihood_ratio)
        assert row["log_likelihood"] == pytest.approx(ratio, abs=1e-6)


def test_too_many_pairs_raise_the_minimum_and_the_rest_stay_exact(corpus):
    slices = Batch(vine_ray.read(corpus)).slices(500)
    parts = [Encoded.of(batch, number) for number, batch in enumerate(slices)]
    every, some = (count_pairs(lambda f: map(f, parts), 1, most) for most in (10_000, 50))
    assert every.min_frequency == 1 < some.min_frequency and 0 < len(some.keys) <= 50
    assert (some.counts == every.counts[every.counts[:, 0] >= some.min_frequency]).all()


@pytest.mark.parametrize("ranking", ["logdice", "log_likelihood", "pmi", "fixedness", "frequency"])
def test_other_rankings(corpus, ranking):
    values = vine_ray.discover(corpus, rank_by=ranking, limit=30)[ranking].to_pylist()
    assert len(values) == 30 and values == sorted(values, reverse=True)


def test_the_result_does_not_depend_on_files_or_formats(corpus, cli, tmp_path):
    for start in range(0, len(SENTENCES), 400):
        written(tmp_path, SENTENCES[start : start + 400], f"{start:04}.cupt")
    whole = vine_ray.discover(corpus)
    assert vine_ray.discover(tmp_path) == whole == vine_ray.discover(vine_ray.read(corpus))
    cli("convert", corpus, "--out", tmp_path / "all.parquet", "--no-ray")
    assert vine_ray.discover(tmp_path / "all.parquet") == whole


def test_on_ray(corpus, command, tmp_path):
    for start in range(0, len(SENTENCES), 400):
        written(tmp_path, [*SENTENCES[start : start + 400], "1\tbroken\n\n"], f"{start:04}.cupt")
    out = tmp_path / "out" / "new.parquet"
    result = command("discover", tmp_path, "--ray", "--out", out)
    assert pq.read_table(out).to_pylist() == vine_ray.discover(corpus).to_pylist()
    assert result.err.count("Unreadable sentence") == 4


def test_a_repeated_sentence_is_counted_but_does_not_grow(tmp_path):
    words = "Click click VERB 0 root", "here here ADV 1 advmod", "now now ADV 1 advmod"
    rows = found(written(tmp_path, [sentence(*words, name=f"s{n}") for n in range(500)]))
    assert set(rows) == {"click here", "click now"}
    assert (rows["click here"]["frequency"], rows["click here"]["places"]) == (500, ["s0"])


def test_what_the_input_marks_is_left_out(tmp_path):
    words = "spill spill VERB 0 root 1:VID", "the the DET 3 det", "beans bean NOUN 1 obj 1"
    other_parse = (
        "take take VERB 0 root 1:VID",
        "into into ADP 1 dep 1",
        "account account X 1 dep 1",
    )
    corpus = written(tmp_path, [*SENTENCES, sentence(*words), sentence(*other_parse)])
    marked = {"spill the beans", "take into account"}
    assert IDIOMS - set(found(corpus)) == marked
    rows = found(corpus, keep_known=True)
    assert {idiom for idiom in IDIOMS if rows[idiom]["known"]} == marked


def test_what_a_model_or_a_list_knows_is_left_out(model, tmp_path):
    english = sentence(*(f"{word} {word} X 0 root" for word in "and that with is was it".split()))
    corpus = written(tmp_path, [*SENTENCES, *[english] * 20])  # so *something* is a placeholder
    assert IDIOMS - set(found(corpus, model=model)) == {"spill the beans", "give up"}
    mine = tmp_path / "mine.tsv"
    mine.write_text("Take advantage\nspill the beans\ntake something into account\n")
    assert IDIOMS & set(found(corpus, lexicon=mine, model=model)) == {"rely on"}
    assert IDIOMS & set(found(corpus, lexicon=mine)) == {"rely on", "give up"}


@pytest.mark.parametrize("name", ["new.csv", "new.tsv", "new.parquet"])
def test_the_output_is_a_list(corpus, model, cli, tmp_path, name):
    out, marked = tmp_path / name, tmp_path / "marked.parquet"
    printed = cli("discover", corpus, "--pos", "verb", "--limit", 6, "--out", out).out
    assert "spill the beans" in printed and "6 candidates" in printed
    assert not IDIOMS & set(found(corpus, lexicon=out))
    cli("annotate", corpus, "--model", model, "--lexicon", out, "--out", marked, "--no-ray")
    table = pq.read_table(marked).to_pylist()
    lemmas = (tuple(s["lemma"][w - 1] for w in mwe["words"]) for s in table for mwe in s["mwes"])
    assert Counter(lemmas)["take", "into", "account"] == 60


def test_citation_forms_follow_the_corpus(tmp_path):
    def both_ways(person):
        subject = f"{person} {person} NOUN"
        contracted = sentence(
            f"{subject} 2 nsubj",
            "stellt stellen VERB 0 root",
            "zu zu ADP 5 case",
            "der der DET 5 det",
            "Schau Schau NOUN 2 obl",
        )
        return [
            contracted.replace("3\tzu", "3-4\tzur" + "\t_" * 8 + "\t*\n3\tzu"),
            sentence(f"{subject} 2 nsubj", "gab geben VERB 0 root", "auf auf ADP 2 compound:prt"),
            sentence(f"{subject} 2 obj", "aufgeben aufgeben VERB 0 root"),
        ]

    german = sentence(*(f"{word} {word} X 0 root" for word in "und ist nicht".split()))
    corpus = written(tmp_path, [german, *(each for name in PEOPLE[:8] for each in both_ways(name))])
    (mine := tmp_path / "mine.txt").write_text("etw. aufgeben\netwas zur Schau stellen\n")
    assert not found(corpus, lexicon=mine)
    rows = found(corpus)
    assert {"zur Schau stellen", "aufgeben"} <= set(rows)
    assert rows["zur Schau stellen"]["lemmas"] == ["zu", "der", "Schau", "stellen"]
    assert rows["zur Schau stellen"]["examples"][0].endswith("[stellt] [zur] [Schau]")


def test_a_preposition_of_two_words_keeps_its_order(tmp_path):
    words = "such such ADJ 3 case", "as as ADP 1 fixed"
    corpus = written(tmp_path, [sentence(*words, f"{p} {p} NOUN 0 root") for p in PEOPLE[:8]])
    assert list(found(corpus)) == ["such as"]


def test_a_particle_stays_apart_where_verbs_come_first(tmp_path):
    apart = "set set VERB 0 root", "up up ADP 1 compound:prt", "plans plan NOUN 1 obj"
    other = "upset upset VERB 0 root", "plans plan NOUN 1 obj"
    rows = found(written(tmp_path, [sentence(*apart)] * 5 + [sentence(*other)] * 6))
    frequencies = {expression: row["frequency"] for expression, row in rows.items()}
    assert frequencies == {"set up": 5, "set up plans": 5, "upset plans": 6}


def test_a_scheme_that_puts_the_preposition_on_top(tmp_path):
    words = "keeps keep VERB 0 ROOT", "at at ADP 2 prep", "bay bay NOUN 3 pobj"
    corpus = written(tmp_path, [sentence(f"{p} {p} NOUN 2 nsubj", *words) for p in PEOPLE[:8]])
    assert list(found(corpus)) == ["keep at bay"]


def test_plain_text_is_parsed_by_the_model(cli, tmp_path):
    people = "teacher pilot doctor farmer mayor student judge nurse".split()
    text = tmp_path / "text.txt"
    text.write_text(" ".join(f"The {person} painted a purple ladder." for person in people))
    assert "paint a purple ladder" in found(text, model="en")
    assert "--model" in cli("discover", text, code=1).err


def test_words_stay_text_in_a_spreadsheet(tmp_path):
    words = "=cmd() =cmd() VERB 0 root", "here here ADV 1 advmod"
    vine_ray.discover(written(tmp_path, [sentence(*words)] * 5), out=tmp_path / "new.csv")
    with open(tmp_path / "new.csv", encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert list(row)[:3] == ["expression", "lemmas", "category"]
    assert row["expression"] == row["lemmas"] == "'=cmd() here"


def test_bad_input_and_no_result(corpus, cli, tmp_path):
    assert "0 candidates" in cli("discover", corpus, "--min-frequency", 9999).out
    assert "not 'VERBS'" in cli("discover", corpus, "--pos", "verbs", code=1).err
    assert ".csv" in cli("discover", corpus, "--out", tmp_path / "new.txt", code=1).err
    (mine := tmp_path / "mine.csv").write_text("rely on\n")
    assert "not as vine-ray wrote it" in cli("discover", corpus, "--out", mine, code=1).err
    assert "also an input" in cli("discover", corpus, "--lexicon", mine, "--out", mine, code=1).err
    unparsed = written(tmp_path, [sentence("Go go VERB _ _", "home home ADV _ _")])
    assert "no parsed sentences" in cli("discover", unparsed, code=1).err
