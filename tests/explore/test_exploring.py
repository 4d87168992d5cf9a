import csv
from collections import defaultdict

import pyarrow.parquet as pq
import pytest

import vine_ray
from tests.helpers import sentence as tagged_sentence
from vine_ray.lexicon.word_lists import read_word_list
from vine_ray.storage.locations import Location
from vine_ray.store.bundled import ALL_CATEGORIES, bundled_models, read_about


@pytest.fixture
def annotate(cli, model, sample, tmp_path):
    def run(name, *options):
        start = "annotate", sample / "train.cupt", "--model", model, "--no-ray"
        cli(*start, "--out", tmp_path / name, *options)
        return tmp_path / name

    return run


@pytest.fixture
def lexicon(cli, tmp_path):
    def run(*arguments):
        cli("lexicon", *arguments, "--out", tmp_path / "types.parquet")
        return pq.read_table(tmp_path / "types.parquet").to_pylist()

    return run


def sentence(path, forms, codes):
    words = enumerate(zip(forms, codes, strict=True), 1)
    lines = [f"{n}\t{form}\t_\t_\t_\t_\t{n - 1}\t_\t_\t_\t{code}\n" for n, (form, code) in words]
    path.write_text("".join(lines) + "\n")
    return path


def assert_same_types(rows, expected):
    for ours, theirs in zip(rows, expected, strict=True):
        close = pytest.approx(theirs["mean_probability"], abs=1e-5)
        assert ours == {**theirs, "mean_probability": close}


def test_lexicon_agrees_with_counting_by_hand(annotate, lexicon):
    def key(category, lemmas):
        return (category, lemmas[0]) if category == "IRV" else (category, *sorted(lemmas))

    output = annotate("out.parquet")
    sentences, by_type = pq.read_table(output).to_pylist(), defaultdict(list)
    for row in sentences:
        for mwe in row["mwes"]:
            lemmas = [row["lemma"][word - 1] for word in mwe["words"]]
            by_type[key(mwe["category"], lemmas)].append({**row, **mwe})
    words, types = sum(len(row["form"]) for row in sentences), lexicon(output)
    assert len(types) == len(by_type)
    assert [t["frequency"] for t in types] == sorted(map(len, by_type.values()), reverse=True)
    for row in types:
        found = by_type[key(row["category"], row["lemmas"])]
        gaps = [mwe["words"][-1] - mwe["words"][0] >= len(mwe["words"]) for mwe in found]
        mean = sum(mwe["probability"] for mwe in found) / len(found)
        assert row["per_million_words"] == pytest.approx(len(found) / words * 1e6)
        assert row["documents"] == len({mwe["doc_id"] for mwe in found})
        assert row["mean_probability"] == pytest.approx(mean)
        assert row["share_discontinuous"] == sum(gaps) / len(found)
        assert row["examples"] == list(dict.fromkeys(mwe["sent_id"] for mwe in found))[:3]
    [walk] = [row for row in types if row["lemmas"] == ["take", "walk"]]
    assert (walk["head"], walk["variants"], walk["in_training"]) == ("take", ["took … walk"], True)
    assert walk["model_recall"] is None  # it has only dev scores, which it was tuned on


def test_parts_and_formats_give_the_same_lexicon(annotate, lexicon):
    whole = lexicon(annotate("out.parquet"))
    untagged = lexicon(annotate("mwes", "--format", "mwes", "--part-words", 600))
    assert_same_types(*([{**row, "citation": ""} for row in rows] for rows in (untagged, whole)))
    assert_same_types(lexicon(annotate("parts", "--part-words", 600)), whole)


def test_filters(annotate, lexicon):
    output = annotate("out.parquet")
    whole = lexicon(output)
    wanted = [row for row in whole if row["category"] == "LVC.full" and row["frequency"] >= 4]
    assert lexicon(output, "--categories", "lvc", "--min-frequency", 4) == wanted != []
    scores = [m["probability"] for row in pq.read_table(output)["mwes"].to_pylist() for m in row]
    least = sorted(scores)[len(scores) // 2]
    likely = lexicon(output, "--min-probability", least)
    assert sum(row["frequency"] for row in likely) == sum(score >= least for score in scores)
    assert lexicon(output, "--categories", "absent") == []


def test_the_model_is_found_or_named(annotate, cli, lexicon, model, tmp_path):
    output = annotate("out")
    printed = cli("lexicon", output).out
    assert "recall is not known" in printed and "%" not in printed
    (output / "_SUCCESS").unlink()
    assert "is incomplete" in cli("lexicon", output).err
    new = sentence(tmp_path / "new.cupt", ["bite", "dust"], ["1:VID", "1"])
    assert lexicon(new)[0]["in_training"] is None
    assert lexicon(new, "--model", model)[0]["in_training"] is False


@pytest.mark.parametrize("name", ["types.csv", "types.tsv", "types.parquet"])
def test_a_lexicon_is_safe_and_comes_back_as_a_list(cli, tmp_path, name):
    forms = ["=SUM(1,2)", '"é";', "@x", "'tis"]
    source = sentence(tmp_path / "odd.cupt", forms, ["1:VID", "1", "2:VID", "3:IRV"])
    cli("lexicon", source, "--out", tmp_path / name)
    entries = read_word_list(Location.of(tmp_path / name), ["VID", "IRV"])
    expected = [("'tis", "IRV"), (" ".join(forms[:2]), "VID"), ("@x", "VID")]
    assert sorted((entry.text, entry.label) for entry in entries) == expected
    if name.endswith("csv"):
        with open(tmp_path / name, encoding="utf-8-sig", newline="") as file:
            assert not any(cell.startswith(tuple("=+-@")) for r in csv.reader(file) for cell in r)


def test_annotation_takes_a_lexicon_back(cli, model, tmp_path):
    source = tmp_path / "kettle.cupt"
    words = "She she PRON 2 nsubj", "painted paint VERB 0 root 1:VID", "a a DET 4 det"
    source.write_text(tagged_sentence(*words, "kettle kettle NOUN 2 obj 1"))
    cli("lexicon", source, "--out", tmp_path / "types.csv")
    assert vine_ray.load(model).annotate(source) == []
    [found] = vine_ray.load(model, lexicon=tmp_path / "types.csv").annotate(source)
    assert (found.category, found.lemmas) == ("VID", ("paint", "kettle"))


def test_a_bundled_models_recall_is_that_on_test(cli, lexicon, tmp_path):
    scores = read_about(bundled_models()["en"]).test_scores
    source = sentence(tmp_path / "new.cupt", ["zig", "zag"], ["1:VID", "1"])
    assert lexicon(source, "--model", "en")[0]["model_recall"] == scores.unseen["VID"].recall
    seen, unseen = scores.seen[ALL_CATEGORIES], scores.unseen[ALL_CATEGORIES]
    printed = cli("lexicon", source, "--model", "en").out
    assert f"en test is {seen.recall:.0%} (of {seen.gold})" in printed
    overall = (seen.recall * seen.gold + unseen.recall * unseen.gold) / (seen.gold + unseen.gold)
    assert overall == pytest.approx(scores.recall, abs=0.001)


@pytest.mark.parametrize(("name", "out"), [("lexicon", "types.csv"), ("report", "page.html")])
def test_only_our_own_files_are_replaced(cli, sample, tmp_path, name, out):
    arguments = name, sample / "test.cupt", "--out", tmp_path / out
    cli(*arguments)
    cli(*arguments)
    (tmp_path / out).write_text("my notes")
    assert "not as vine-ray wrote it" in cli(*arguments, code=1).err
    assert (tmp_path / out).read_text() == "my notes"


def test_an_input_is_never_the_output(annotate, cli):
    output = annotate("out.parquet")
    assert "also an input" in cli("lexicon", output, "--out", output, code=1).err


@pytest.mark.parametrize("start", [["lexicon"], ["search", "a"], ["report"]])
def test_unannotated_input_is_explained(cli, tmp_path, monkeypatch, start):
    monkeypatch.chdir(tmp_path)
    blind = sentence(tmp_path / "blind.cupt", ["a"], ["_"])
    assert "no MWE labels" in cli(*start, blind, code=1).err


def test_search(annotate, cli, lexicon):
    output = annotate("out.parquet")
    [expected] = [row for row in lexicon(output) if row["lemmas"] == ["take", "decision"]]
    lines = cli("search", "Decision take", output).out.splitlines()
    assert len(lines) == expected["frequency"]
    assert all("[decision]" in line and "LVC.full" in line for line in lines)
    assert len({line.index("[took]") for line in lines}) == 1
    assert cli("search", "took decision", output, "--limit", 2).out.splitlines() == lines[:2]
    assert cli("search", "take decision", output, "--categories", "VID").out == ""
    assert cli("search", "take take", output).out == ""
    only_mwes = annotate("mwes", "--format", "mwes")
    assert cli("search", "take decision", only_mwes).out.count("[took] … [decision]") == len(lines)


def test_corpus_text_cannot_act_on_the_terminal(cli, tmp_path):
    source = sentence(tmp_path / "odd.cupt", ["[red]a", "\x1b[2J", "b.*"], ["1:VID", "1", "1"])
    assert "[[red]a] [\ufffd[2J] [b.*]" in cli("search", "b.*", source).out
    assert cli("search", "b.", source).out == ""
    assert "\x1b" not in (printed := cli("lexicon", source).out) and "[red]a" in printed


def test_a_piped_table_keeps_each_row_whole(cli, tmp_path):
    source = sentence(tmp_path / "long.cupt", ["a" * 300, ":smile:"], ["1:VID", "1"])
    row = cli("lexicon", source).out.splitlines()[1]
    assert row.count(f"{'a' * 300} :smile:") == 2 and row == row.rstrip()
