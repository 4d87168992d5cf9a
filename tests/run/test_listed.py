"""A user's own list, beside a model and alone."""

import json

import pytest

import vine_ray
from tests.helpers import parts, report, sentence
from vine_ray.errors import UserError

START = "She she PRON 2 nsubj", "took take VERB 0 root", "a a DET 4 det"
WALK, KETTLE = (sentence(*START, f"{noun} {noun} NOUN 2 obj") for noun in ("walk", "kettle"))


@pytest.fixture
def save(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.fixture
def found(model, save):
    def found(entries, text=WALK, model=model, **options):
        lexicon = entries and save("mine.tsv", entries)
        mwes = vine_ray.load(model, lexicon=lexicon, **options).annotate(save("in.cupt", text))
        return [(mwe.category, mwe.words, mwe.probability) for mwe in mwes]

    return found


def test_a_hit_keeps_its_words_and_probability_and_gets_the_users_category(found):
    [(category, words, probability)] = found(None)
    assert found("take a walk") == [(category, words, probability)]
    assert found("take a walk\tMWE") == [("MWE", words, probability)]
    assert found("take walk\nwalk take\tmine\ntake a walk\tother") == [("mine", words, probability)]
    assert found("take walk\tvid", min_probability=1) == [("VID", words, probability)]
    assert found("take walk\tmine", categories="LVC") == [(category, words, probability)]
    assert found("hot dog", min_probability=1) == []


def test_a_new_entry_has_no_probability_and_any_category(found):
    assert found("take a kettle", KETTLE, min_probability=1) == [("MWE", (2, 3, 4), None)]
    entries = "hot dog\tAt_Home_1\ntake kettle\tat home; 1:"
    assert found(entries, WALK + KETTLE, categories="at_home_1") == [("At_Home_1", (2, 4), None)]
    with pytest.raises(UserError, match=r"The model and the list have no X, only At_Home_1, .*VID"):
        found(entries, categories="X")


def test_a_list_never_removes_a_hit(model, sample, save):
    def spans(**options):
        mwes = vine_ray.load(model, **options).annotate(sample / "test.cupt")
        return {(mwe.sentence, mwe.words, mwe.probability): mwe.lemmas for mwe in mwes}

    before = spans()
    entries = [" ".join(own) for lemmas in before.values() for own in (lemmas, lemmas[1:])]
    after = spans(lexicon=save("mine.txt", "\n".join(entries)))
    assert before and before.keys() < after.keys()


def test_a_preset_with_no_probabilities(found, train_sample):
    model = train_sample(preset="atilf", seeds=[1])
    assert found("take kettle\tVID", KETTLE, model) == [("VID", (2, 4), None)]


def test_raw_text(save):
    entries = "take someone for a ride\tmine\nhot dog\tmine\nspill the beans\tmine"
    model = vine_ray.load("en", lexicon=save("mine.tsv", entries), categories="mine")
    [mwe] = model.annotate_text("The salesman took us for a ride.")
    assert mwe.forms == ("took", "for", "a", "ride")
    assert model.unmatched_entries == ["hot dog", "spill the beans"]
    model.annotate_text("They sell hot dogs.")
    assert model.unmatched_entries == ["spill the beans"]


def test_alone_it_replaces_labels_and_leaves_unparsed_sentences(cli, save, tmp_path):
    labelled = WALK.replace("*", "1:OLD", 1)
    source = save("in.cupt", labelled + sentence("take take VERB _ _", "walk walk NOUN _ _"))
    entries = save("mine.tsv", "take (a) walk\tmy kind")
    done = cli("annotate", source, "--lexicon", entries, "--out", tmp_path / "out.cupt")
    lines = (tmp_path / "out.cupt").read_text().splitlines()
    codes = [line.split("\t")[-1] for line in lines if "\t" in line]
    assert codes == ["*", "1:my_kind", "*", "1", "_", "_"]
    assert "no parse, marked _: 1" in done.out and "matched" not in done.out + done.err


def test_lang_chooses_the_conventions(found):
    text = sentence("Me yo PRON 2 obj", "quejo quejar VERB 0 root")
    assert found("quejarse", text, None) == found("quejarse", text, None, lang="ES") != []
    assert found("quejarse", text, None, lang="hr") == []


def test_what_needs_a_model_is_explained(cli, save, tmp_path):
    source, entries = save("in.cupt", WALK), ("--lexicon", save("mine.tsv", "take walk"))
    for arguments, message in [
        ([source], "Give a --model"),
        ([source, *entries, "--min-probability", 0.5], "need a --model"),
        ([source, "--model", "en", "--lang", "en"], "--lang is the language of a --lexicon"),
        ([save("bare.cupt", sentence("a a X _ _")), *entries], "no dependency parse"),
        ([save("raw.txt", "She took a walk.\n"), *entries], "model that has an analyser"),
    ]:
        assert message in cli("annotate", *arguments, "--out", tmp_path / "out", code=1).err
    with pytest.raises(UserError, match="only a parsed corpus"):
        vine_ray.load(lexicon=entries[1]).annotate_text("She took a walk.")


def test_unmatched_entries_are_those_of_all_runs(cli, save, tmp_path):
    absent = [f"miss thing{number}" for number in range(12)]
    entries = save("mine.tsv", "\n".join(["take walk", "take kettle", *absent]))
    walk, kettle, out = save("a.cupt", WALK), save("b.cupt", KETTLE), tmp_path / "out"
    options = "--lexicon", entries, "--out", out
    assert "13 of the list's 14 entries matched nothing" in cli("annotate", walk, *options).err
    for _ in range(2):  # the second run has nothing to do
        said = cli("annotate", walk, kettle, *options).err
        assert "  miss thing9\n" in said and "thing10" not in said and "_report.json" in said
        assert report(out)["unmatched_entries"] == absent and not report(out)["other_counts"]
    save("a.cupt", KETTLE * 2)
    cli("annotate", walk, kettle, *options)
    assert report(out)["unmatched_entries"] == ["take walk", *absent]
    save("mine.tsv", "take walk")
    assert "lexicon was" in cli("annotate", walk, *options, code=1).err


def test_the_result_is_the_same_in_any_parts_and_on_ray(cli, command, sample, save, tmp_path):
    source, types = sample / "test.cupt", tmp_path / "types.csv"
    cli("lexicon", source, "--out", types)
    types.write_text(types.read_text() + "hot dog,hot dog\n")
    arguments = "annotate", source, "--lexicon", types, "--out"
    cli(*arguments, tmp_path / "whole.cupt")
    command(*arguments, tmp_path / "parts", "--format", "cupt", "--part-words", 200, "--ray")
    assert len(parts(tmp_path / "parts")) > 3
    whole, cut = (vine_ray.read(tmp_path / name)["mwes"] for name in ("whole.cupt", "parts"))
    assert whole.to_pylist() == cut.to_pylist()
    assert vine_ray.evaluate(source, tmp_path / "parts").mwe.recall > 0.9
    here = json.loads((tmp_path / "_whole.cupt.report.json").read_text())
    assert (
        here["unmatched_entries"] == report(tmp_path / "parts")["unmatched_entries"] == ["hot dog"]
    )


@pytest.mark.parametrize(
    ("model", "entries", "source"),
    [
        ("en", "en-citation.tsv", "en-sentences.txt"),
        ("de", "de-citation.tsv", "de-sentences.txt"),
        ("en", "listed-en.tsv", "listed-en.txt"),
        ("es", "es.tsv", "es.conllu"),
        (None, "es.tsv", "es.conllu"),
    ],
)
def test_lists_that_users_tried(shared, model, entries, source):
    identifier = vine_ray.load(model, lexicon=shared / "cases/expressions" / entries)
    identifier.annotate(shared / "cases/expressions" / source)
    assert identifier.unmatched_entries == []
