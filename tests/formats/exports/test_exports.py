import datetime
import gzip
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vine_ray
from tests.formats.exports.readers import cwb_mwes, read_cwb, read_webanno
from tests.helpers import HEADER, parts, sentence
from vine_ray.formats import writing
from vine_ray.formats.writing import DOCUMENT_FORMATS, EXTENSIONS
from vine_ray.run import one_file
from vine_ray.run.worker import Worker

EXPORTS = [*DOCUMENT_FORMATS, "jsonl"]


def multiword(text, line):
    """`line` is a range and a form."""
    span, form = line.split()
    first = f"\n{span.partition('-')[0]}\t"
    return text.replace(first, f"\n{span}\t{form}" + "\t_" * 8 + f"\t*{first}")


SHARED_VERB = sentence(
    "Took take VERB 0 root 1:LVC.full;2:LVC.full",
    "a a DET 3 det",
    "shower shower NOUN 1 obj 1",
    "😀 😀 SYM 5 dep",
    "walk walk NOUN 3 conj 2",
    name="one",
)
PASSIVE = sentence(
    "Decisions decision NOUN 4 nsubj 1:LVC.full",
    "were be AUX 4 aux",
    "n't not PART 4 advmod",
    "made make VERB 0 root 1",
    "! ! PUNCT 4 punct",
    name="two",
).replace("root\t_\t_", "root\t_\tSpaceAfter=No")
FUSED = sentence(
    "Zu zu ADP 3 case 1:VID",
    "dem der DET 3 det 1",
    "Zug Zug NOUN 4 obl 1",
    "kommen kommen VERB 0 root 1",
    name="three",
)
STARS = sentence("* * PUNCT 0 root")
CORPUS = "".join(
    [
        f"{HEADER}# newdoc id = a/b\n{SHARED_VERB}",
        multiword(PASSIVE, "2-3 weren't"),
        "1\tbroken\n\n",
        f"# newdoc id = A/B\n{STARS}",
        multiword(FUSED, "1-2 Zum"),
        f"# newdoc\n{STARS}# newdoc\n{STARS}{SHARED_VERB}",
    ]
)


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "in.cupt").write_text(CORPUS)
    return tmp_path / "in.cupt"


def exported(corpus, folder, out_format):
    out = folder / f"{out_format}.{EXTENSIONS[out_format]}"
    vine_ray.export(corpus, out, out_format)
    return out.read_bytes().decode()


def json_rows(text):
    return [json.loads(line, parse_constant=pytest.fail) for line in text.splitlines()]


def test_cwb(corpus, tmp_path):
    documents = read_cwb(exported(corpus, tmp_path, "cwb"))
    sizes = [(about["id"], len(sentences)) for about, sentences in documents]
    assert sizes == [("a/b", 2), ("A/B", 2), ("in.cupt", 1), ("in.cupt", 2)]
    (about, shared), (_, passive) = documents[0][1]
    assert about == {"id": "one"}
    assert cwb_mwes(shared) == [("LVC.full", [1, 3]), ("LVC.full", [1, 5])]
    assert shared[0]["mwe"] == shared[0]["mwe_start"] == ["take_shower", "take_walk"]
    assert [word["mwe"] for word in passive] == [["make_decision"], [], [], ["make_decision"], []]
    assert [word["mwe_start"] for word in passive] == [["make_decision"], [], [], [], []]


def test_sketch_engine(corpus, tmp_path):
    lines = exported(corpus, tmp_path, "sketchengine").splitlines()
    assert lines[:2] == ['<doc id="a/b">', '<s id="one">'] and lines[-2:] == ["</s>", "</doc>"]
    both = "take_shower|take_walk"
    assert lines[2] == f"Took\ttake\tVERB\t_\t_\t1\t0\troot\t{both}\tLVC.full|LVC.full\t1|2\t{both}"
    words = " ".join(line.split("\t")[0] for line in lines)
    assert "Decisions were <g/> n't made <g/> ! </s>" in words and "Zu dem Zug" in words


def test_webanno(corpus, tmp_path):
    shared, passive, _, fused, *_ = read_webanno(exported(corpus, tmp_path, "webanno"))
    assert shared[3] == [
        ("LVC.full", "take_shower", ["Took", "shower"]),
        ("LVC.full", "take_walk", ["Took", "walk"]),
    ]
    assert passive[:2] == ("two", "Decisions weren't made!") and passive[2][2][0] == "n't"
    assert fused[2][0] == ["Zum", "ADP+DET", "zu+der"]
    assert fused[3] == [("VID", "kommen_zu_der_zug", ["Zum Zug kommen"])]


def test_lines(corpus, tmp_path):
    first = "take_shower take_walk a 😀"
    lines = [f"{first} make_decision be not", "kommen_zu_der_zug", "", first]
    assert exported(corpus, tmp_path, "lemmas").split("\n") == [*lines, ""]
    assert "took_walk a 😀 decisions_made were n't\n" in exported(corpus, tmp_path, "forms")
    assert exported(corpus, tmp_path, "mallet").startswith(f"a/b\tin.cupt\t{lines[0]}\nA/B\t")


def test_json_lines(corpus, tmp_path):
    rows = json_rows(exported(corpus, tmp_path, "jsonl"))
    for row, stored in zip(rows, vine_ray.read(corpus).to_pylist(), strict=True):
        for name in ("doc_id", "sent_id", "line", "form", "lemma", "head", "misc"):
            assert row[name] == stored[name]
    assert rows[1]["text"] == "Decisions weren't made!"
    assert rows[1]["mwes"] == [
        {
            "expression": "make_decision",
            "category": "LVC.full",
            "words": [1, 4],
            "forms": ["Decisions", "made"],
            "lemmas": ["decision", "make"],
            "probability": None,
        }
    ]
    assert rows[2]["unreadable_text"].startswith("1\tbroken") and rows[2]["mwes"] is None


AWKWARD = st.lists(
    st.sampled_from([*"a_\\|[]*;<>&\"'#é😀 \t\n\r\0\u2028", "->", "<s>", "&amp;"]), max_size=4
).map("".join)


@settings(max_examples=20)
@given(forms=st.lists(AWKWARD, min_size=3, max_size=5), name=AWKWARD)
def test_text_stays_text(tmp_path_factory, forms, name):
    mwes = [{"category": "X", "words": words, "probability": 0.5} for words in ([1, 3], [1, 2])]
    row = {"form": forms, "lemma": forms, "mwes": mwes, "doc_id": name, "sent_id": name}
    table, folder = pa.Table.from_pylist([row | {"note": name}] * 2), tmp_path_factory.mktemp("out")
    spaces = str.maketrans("\t\n\r\0\u2028", "     ")
    words = [form.translate(spaces).strip() or "_" for form in forms]
    [(about, [(_, vertical), _])] = read_cwb(exported(table, folder, "cwb"))
    assert [word["word"] for word in vertical] == words and about["note"] == name.translate(spaces)
    assert cwb_mwes(vertical) == [("X", [1, 3]), ("X", [1, 2])]
    _, (_, text, _, found) = read_webanno(exported(table, folder, "webanno"))
    assert text == " ".join(words)
    assert [runs for *_, runs in found] == [[words[0], words[2]], [" ".join(words[:2])]]
    assert [row["form"] for row in json_rows(exported(table, folder, "jsonl"))] == [forms] * 2
    [line] = exported(table, folder, "mallet").splitlines()
    assert line.count("\t") == 2


def test_own_columns_of_any_type(tmp_path):
    fields = {
        "Année 1": [2020, None],
        "id": ['a "b"', "c"],
        "年": [datetime.date(2020, 1, 2)] * 2,
        "meta": [{"score": float("nan"), "seen": True}, None],
        "text": [b"\xff", None],
        "price": [Decimal("1.50")] * 2,
        "nested": [[[1], None], []],
        "nothing": [None, None],
    }
    table = pa.table({"form": [["a"], ["b"]], **fields})
    [(about, [(first, _), (second, _)])] = read_cwb(exported(table, tmp_path, "cwb"))
    assert about == first | {"id": "corpus"}
    assert (first["annee_1"], first["input_id"], first["meta_seen"]) == ("2020", 'a "b"', "true")
    assert second == {"id": "corpus:2", "input_id": "c", "field_3": "2020-01-02", "price": "1.50"}
    assert r'input_id="a \"b\""' in exported(table, tmp_path, "sketchengine")
    row, other = json_rows(exported(table, tmp_path, "jsonl"))
    assert (row["meta"], other["meta"]) == ({"score": None, "seen": True}, None)
    assert (row["年"], row["nested"], row["price"]) == ("2020-01-02", [[1], None], 1.5)
    assert (row["text"], row["input_text"], row["nothing"]) == ("a", "\\xff", None)


@pytest.mark.parametrize("out_format", EXPORTS)
def test_parts_leave_no_trace(cli, corpus, tmp_path, monkeypatch, out_format):
    whole = exported(corpus, tmp_path, out_format)
    name = f"{EXTENSIONS[out_format]}.gz"
    cli("convert", corpus, "--out", tmp_path / "parts", "--part-words", 1, "--no-ray")
    assert len(parts(tmp_path / "parts")) >= 5
    for source in (corpus, tmp_path / "parts"):
        out = tmp_path / f"{source.name}.{name}"
        cli("convert", source, "--out", out, "--format", out_format, "--part-words", 1, "--no-ray")
        assert gzip.decompress(out.read_bytes()).decode() == whole
    monkeypatch.setattr(writing, "_RENDERED_WORDS", 3)
    assert exported(vine_ray.read(corpus), tmp_path / "memory", out_format) == whole
    for empty in (vine_ray.read(corpus)[:0], vine_ray.read(corpus)[2:3]):
        text = exported(empty, tmp_path / "empty", out_format)
        assert text.count("\n") == len(empty) * (out_format == "jsonl")


def test_documents_known_only_by_their_ids(cli, tmp_path):
    table = pa.table({"tokens": [[word] for word in "abcdef"], "doc_id": list("xxxyyx")})
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=1)
    for size in (1, 2, 100):
        out = tmp_path / f"{size}.txt"
        cli("convert", tmp_path / "in.parquet", "--out", out, "--part-words", size, "--no-ray")
        assert out.read_text() == "a b c\nd e\nf\n"


def test_long_raw_documents_with_fields(cli, tmp_path):
    text = "She finally made a decision, and they didn't give it up.\n\n" * 400
    records = [{"id": n, "text": text, "year": 2020 + n, "tags": ["a", "b"]} for n in range(2)]
    (tmp_path / "in.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))
    for size in (500, 100_000):
        options = "--model", "en", "--no-ray", "--part-words", size
        cli("annotate", tmp_path / "in.jsonl", *options, "--out", tmp_path / f"{size}.vrt")
    assert json.loads((tmp_path / "_500.vrt.report.json").read_text())["parts"] > 2
    text = (tmp_path / "500.vrt").read_text()
    assert text == (tmp_path / "100000.vrt").read_text()
    assert [(about, len(sentences)) for about, sentences in read_cwb(text)] == [
        ({"id": str(n), "year": str(2020 + n), "tags": "|a|b|"}, 400) for n in range(2)
    ]


def test_a_folder_has_a_file_for_each_document_or_source(cli, corpus, tmp_path):
    for size in (1, 1000):
        options = "--format", "webanno", "--part-words", size, "--no-ray"
        result = cli("convert", corpus, "--out", tmp_path / f"tsv{size}", *options)
        assert "unreadable sentences left out: 1" in result.out
    files = parts(tmp_path / "tsv1")
    assert files == parts(tmp_path / "tsv1000")
    sizes = {name: len(read_webanno(data.decode())) for name, data in files.items()}
    assert sizes == {"a-b.tsv": 2, "A-B-2.tsv": 2, "in.tsv": 1, "in-2.tsv": 2}
    (other := tmp_path / "other.cupt.gz").write_bytes(gzip.compress(PASSIVE.encode()))
    vine_ray.export([corpus, other], tmp_path / "vertical", "cwb")
    files = parts(tmp_path / "vertical")
    assert list(files) == ["in.vrt", "other.vrt"]
    assert b"".join(files.values()).decode() == exported([corpus, other], tmp_path, "cwb")


def test_a_folder_replaces_only_its_own_files(cli, corpus, tmp_path):
    out = tmp_path / "out"
    command = "convert", corpus, "--out", out, "--format", "webanno", "--no-ray"
    cli(*command)
    (out / "notes.md").write_text("mine")
    written = (out / "a-b.tsv").stat().st_mtime_ns
    cli(*command)
    assert (out / "a-b.tsv").stat().st_mtime_ns == written
    corpus.write_text(f"# newdoc id = a/b\n{PASSIVE}")
    cli(*command)
    assert list(parts(out)) == ["a-b.tsv", "notes.md"]
    (out / "a-b.tsv").write_text("corrected")
    assert "a-b.tsv exists, and is not as vine-ray wrote it" in cli(*command, code=1).err
    assert (out / "a-b.tsv").read_text() == "corrected"


def test_joining_resumes_without_doing_a_part_again(corpus, tmp_path, monkeypatch):
    vine_ray.export(corpus, tmp_path / "whole", "webanno")
    stretches, out = one_file.document_stretches, tmp_path / "out"

    def interrupted(*arguments, **options):
        yield from list(stretches(*arguments, **options))[:5]
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(one_file, "document_stretches", interrupted)
        vine_ray.export(corpus, out, "webanno")
    assert len(parts(out)) == 2
    monkeypatch.setattr(Worker, "run", pytest.fail)
    (out / "a-b.tsv").write_text("corrected")
    with pytest.raises(vine_ray.UserError, match="not as vine-ray wrote it"):
        vine_ray.export(corpus, out, "webanno")
    (out / "a-b.tsv").unlink()
    vine_ray.export(corpus, out, "webanno")
    assert parts(out) == parts(tmp_path / "whole") and not list(tmp_path.glob("*.parts-*"))


@pytest.mark.parametrize(
    ("out", "out_format", "message"),
    [
        ("a.vrt", "webanno", "names a cwb file"),
        ("a.vrt/", "cwb", "needs another name"),
        ("a.xml", None, r"\.xml files are not written.*\.vrt"),
        ("a.gz", "cwb", "only a file of text"),
        ("a", "vertical", "not a format"),
        ("a", None, "name a file"),
    ],
)
def test_bad_outputs(corpus, tmp_path, out, out_format, message):
    with pytest.raises(vine_ray.UserError, match=message):
        vine_ray.export(vine_ray.read(corpus), f"{tmp_path}/{out}", out_format)


def test_a_folder_in_a_bucket(minio, corpus, tmp_path):
    for out in ("s3://bucket/exported", "s3://bucket/exported", tmp_path / "here"):
        vine_ray.export(corpus, out, "webanno")
    assert parts("s3://bucket/exported") == parts(tmp_path / "here")


def test_on_ray(command, corpus, tmp_path):
    command("convert", corpus, "--out", tmp_path / "ray.tsv", "--part-words", 2, "--ray")
    assert (tmp_path / "ray.tsv").read_text() == exported(corpus, tmp_path, "webanno")


def test_released_corpora_keep_every_word_and_mwe(shared, tmp_path):
    for name in ("fr/test.cupt.gz", "quirks/sl-dev.cupt.gz"):
        table, folder = vine_ray.read(shared / "data" / name)[:500], tmp_path / name
        documents = read_cwb(exported(table, folder, "cwb"))
        vertical = [words for _, sentences in documents for _, words in sentences]
        tabbed = read_webanno(exported(table, folder, "webanno"))
        for row, words, (*_, mwes) in zip(table.to_pylist(), vertical, tabbed, strict=True):
            assert [word["word"] for word in words] == row["form"]
            assert cwb_mwes(words) == [(mwe["category"], mwe["words"]) for mwe in row["mwes"]]
            assert [mwe[0] for mwe in mwes] == [mwe["category"] for mwe in row["mwes"]]
