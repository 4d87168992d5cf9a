import gzip
import json
import subprocess
import sys
import tomllib
import unicodedata
from pathlib import Path

import conllu
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vine_ray
from vine_ray.systems.spacy.choice import warn_of_other_scheme

spacy = pytest.importorskip("spacy")

WALK = "She took a long walk ."
AWKWARD = "The café's\tpilot 😀 took a\r\nwalk.  He gave the cup\u00a0up.\n\n\n# They went.\n"


@pytest.fixture
def annotate(cli, model, pipeline, tmp_path):
    def run(source, *options, out="out.parquet", code=0):
        target = tmp_path / out
        common = "--model", model, "--parser", f"spacy:{pipeline}", "--no-ray", "--out", target
        result = cli("annotate", source, *common, *options, code=code)
        if code or target.suffix not in (".parquet", ""):
            return result
        return pq.read_table(target).to_pylist()

    return run


def saved(path, text):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def assert_offsets(rows, text):
    for row in rows:
        spans = zip(row["start_char"], row["end_char"], strict=True)
        assert [text[start:end] for start, end in spans] == row["form"]
    assert "".join(form for row in rows for form in row["form"]) == "".join(text.split())


def found(rows):
    return [[row["lemma"][w - 1] for w in mwe["words"]] for row in rows for mwe in row["mwes"]]


def test_plain_text_keeps_offsets_and_finds_mwes(annotate, tmp_path):
    rows = annotate(saved(tmp_path / "story.txt", AWKWARD))
    assert_offsets(rows, AWKWARD)
    assert {row["doc_id"] for row in rows} == {"story.txt"}
    assert (rows[0]["line"], rows[-1]["line"]) == (1, 5)
    assert ["give", "up"] in found(rows)


def test_rows_of_mwes_keep_offsets(annotate, tmp_path):
    [row] = annotate(saved(tmp_path / "a.txt", WALK), "--format", "mwes")
    assert (row["doc_id"], row["start_char"], row["end_char"]) == ("a.txt", [4, 16], [8, 20])


def test_decomposed_accents_are_parsed_as_composed(annotate, tmp_path):
    text = "Zoë took a walk near the café. 한국 gave the cup up."
    composed = annotate(saved(tmp_path / "a.txt", text), out="a.parquet")
    text = unicodedata.normalize("NFD", text)
    rows = annotate(saved(tmp_path / "b.txt", text), out="b.parquet")
    assert_offsets(rows, text)
    assert [row["head"] for row in rows] == [row["head"] for row in composed]


def test_bom_and_line_ends_do_not_change_the_result(annotate, tmp_path):
    text = "She took a\nlong walk\n\nHe gave the cup up.\n"
    plain = annotate(saved(tmp_path / "a.txt", text), out="a.parquet")
    windows = text.replace("\n", "\r\n")
    rows = annotate(saved(tmp_path / "b.txt", f"\ufeff{windows}"), out="b.parquet")
    assert_offsets(rows, windows)
    for name in ("form", "head", "mwes", "line"):
        assert [row[name] for row in rows] == [row[name] for row in plain]


@pytest.mark.parametrize("between", ["\n\n", "\n", " "])
def test_offsets_run_on_across_parts(annotate, tmp_path, between):
    text = f"Thé pilot took a walk.{between}" * 600
    source = saved(tmp_path / "long.txt.gz", gzip.compress(text.encode(), 0))
    rows = annotate(source, "--part-words", 500, out="parts")
    assert len(list((tmp_path / "parts").glob("*.parquet"))) > 1
    assert_offsets(rows, text)


def test_text_output_survives_tabs_and_newlines(annotate, tmp_path):
    records = [{"id": "a\tb\nc", "text": AWKWARD}, {"id": 7, "text": WALK}, {"text": "\ud800 hm"}]
    source = saved(tmp_path / "docs.jsonl", "".join(f"{json.dumps(r)}\n\n" for r in records))
    annotate(source, out="out.cupt")
    text = (tmp_path / "out.cupt").read_bytes().decode()
    assert all(line[:1] in "#" or line.count("\t") == 10 for line in text.splitlines())
    sentences = conllu.parse(text)
    ids = [s.metadata["newdoc id"] for s in sentences if "newdoc id" in s.metadata]
    assert ids == ["a b c", "7", "docs.jsonl:5"]
    for word in sentences[0]:
        start, end = map(int, word["misc"]["TokenRange"].split(":"))
        assert AWKWARD[start:end] == word["form"]


def test_a_bad_json_line_is_reported_in_its_place(annotate, tmp_path):
    good = json.dumps({"id": "x", "text": WALK})
    source = saved(tmp_path / "docs.jsonl", f'{good}\n{{"text": \n{{"text": 3}}\n{good}\n')
    rows = annotate(source)
    assert [(row["line"], bool(row["unreadable_cause"])) for row in rows] == [
        (1, False), (2, True), (3, True), (4, False),
    ]  # fmt: skip
    assert "line 3: its field 'text' is int" in annotate(source, out="out.conllu").err
    assert len(vine_ray.read(tmp_path / "out.conllu")) == 2


def test_parquet_text_column(annotate, tmp_path):
    texts = [WALK, None, "", AWKWARD] * 20
    source = tmp_path / "docs.parquet"
    pq.write_table(pa.table({"body": texts, "url": list(range(80))}), source)
    assert "--columns text=NAME" in annotate(source, code=1).err
    rows = annotate(source, "--columns", "text=body,id=url", "--part-words", 30)
    for number, text in enumerate(texts):
        assert_offsets([row for row in rows if row["doc_id"] == str(number)], text or "")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", b"ok\ncaf\xe9", "line 2 is not UTF-8"),
        ("a.txt", "hello".encode("utf-16-le"), "not UTF-8"),
        ("a.jsonl", b'{"body": "x"}\n', "no field 'text', only 'body'"),
        ("a.json", b'[\n{\n"text": "x"\n}\n]', "not JSON Lines"),
    ],
)
def test_bad_raw_text_is_refused(annotate, tmp_path, name, data, message):
    assert message in annotate(saved(tmp_path / name, data), code=1).err


def test_empty_text_has_no_sentences(annotate, tmp_path):
    assert annotate(saved(tmp_path / "empty.txt", "")) == []


def test_raw_text_needs_a_real_parser(cli, model, tmp_path):
    spacy.blank("en").to_disk(tmp_path / "blank")
    start = "annotate", saved(tmp_path / "a.txt", WALK), "--model", model, "--out", tmp_path / "o"
    assert "--parser spacy:NAME" in cli(*start, code=1).err
    assert "A parser is named" in cli(*start, "--parser", "stanza", code=1).err
    assert "neither a folder nor" in cli(*start, "--parser", "spacy:absent", code=1).err
    assert "no dependency parser" in cli(*start, f"--parser=spacy:{tmp_path}/blank", code=1).err


def test_parsing_happens_in_the_actors(annotate, command, model, pipeline, tmp_path):
    lines = [json.dumps({"id": n, "text": f"{WALK} {AWKWARD}"}) for n in range(40)]
    source = saved(tmp_path / "docs.jsonl", "\n".join(lines))
    options = "--parser", f"spacy:{pipeline}", "--part-words", 300, "--ray", "--workers", 1
    command("annotate", source, "--model", model, *options, "--out", tmp_path / "ray.parquet")
    on_ray, here = pq.read_table(tmp_path / "ray.parquet").to_pylist(), annotate(source)
    assert [(r["sent_id"], r["head"]) for r in on_ray] == [(r["sent_id"], r["head"]) for r in here]
    assert found(on_ray) == found(here) != []


def test_a_model_remembers_and_checks_its_parser(cli, sample, pipeline, tmp_path):
    for name in ("train", "test"):
        sentences = conllu.parse((sample / f"{name}.cupt").read_text())
        for word in (word for sentence in sentences for word in sentence):
            word.update(lemma=None, upos=None, head=None, deprel=None)
        saved(tmp_path / f"{name}.cupt", "".join(each.serialize() for each in sentences))
    grid = f'parser = "spacy:{pipeline}"\nseeds = [1]\n[languages.en]\ntrain = "train.cupt"\n'
    cli("train", saved(tmp_path / "grid.toml", grid), "--out", tmp_path, "--no-ray")
    start = "annotate", "--model", tmp_path / "en", "--no-ray", "--out"

    text = saved(tmp_path / "a.txt", WALK)
    cli(*start, tmp_path / "a.parquet", text)
    assert found(pq.read_table(tmp_path / "a.parquet").to_pylist()) == [["take", "walk"]]
    [mwe] = vine_ray.load(tmp_path / "en").annotate_text({"d": WALK})
    assert (mwe.doc_id, mwe.characters) == ("d", ((4, 8), (16, 20)))

    cli(*start, tmp_path / "b.cupt", tmp_path / "test.cupt", f"--parser=spacy:{pipeline}")
    assert vine_ray.evaluate(sample / "test.cupt", tmp_path / "b.cupt").mwe.f1 > 0.85
    assert "add --parser" in cli(*start, tmp_path / "c.cupt", sample / "test.cupt").err

    other = spacy.load(pipeline)
    other.meta["version"] = "2.0.0"
    other.to_disk(tmp_path / "other")
    again = *start, tmp_path / "d.parquet", text, f"--parser=spacy:{tmp_path}/other"
    assert "another pipeline (en_pipeline-2.0.0)" in cli(*again, code=1).err
    cli(*again, "--force")


def test_another_label_scheme_gets_a_warning(model, caplog):
    card = vine_ray.load(model).card
    warn_of_other_scheme(card, "ours", ["ROOT", "obj", "nsubj:pass"])
    assert not caplog.text
    warn_of_other_scheme(card, "theirs", ["ROOT", "sb", "oa", "nk"])
    assert "theirs labels its trees in another scheme" in caplog.text


def test_spacy_component(model, pipeline):
    from spacy.tokens import Doc

    import vine_ray.spacy_component

    nlp = spacy.load(pipeline)
    nlp.add_pipe("vine_ray", config={"model": str(model)})
    empty, doc = nlp.pipe(["", f"He sold the cup . {WALK}\n"])
    assert empty._.mwes == []
    [mwe] = Doc(nlp.vocab).from_bytes(doc.to_bytes())._.mwes
    assert ([token.i for token in mwe.tokens], mwe.lemmas) == ([6, 9], ("take", "walk"))
    assert 0.5 < mwe.probability <= 1
    assert [(s.text, s.label_) for s in doc.spans["mwes"]] == [("took a long walk", "LVC.full")]
    with nlp.select_pipes(disable="parser"), pytest.raises(vine_ray.UserError, match="parser"):
        nlp(WALK)


def test_the_entry_point_is_light():
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())
    target = project["project"]["entry-points"]["spacy_factories"]["vine_ray"]
    check = (
        f"import pkgutil, sys, spacy; pkgutil.resolve_name('{target}');"
        "assert spacy.Language.has_factory('vine_ray') and 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
