"""The corpus job in this process: formats, resuming, and what it must never overwrite."""

import lzma
import shutil

import duckdb
import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.helpers import HEADER, parts, report, sentence
from tests.sample import synthetic_corpus
from vine_ray.formats.reading import read_corpus

CORPUS = synthetic_corpus(200, 5)
SMALL = "--part-words", 300


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.cupt").write_bytes(CORPUS)
    return tmp_path / "in/a.cupt"


@pytest.fixture
def annotate(cli, model, tmp_path):
    def run(*arguments, out="out", code=0):
        return cli("annotate", *arguments, "--model", model, "--out", tmp_path / out, code=code)

    return run


def times(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("[!_]*")}


@pytest.mark.parametrize("ending", ["", ".gz", ".xz", ".bz2", ".zst"])
def test_compressed_text_to_parts_and_back(cli, tmp_path, ending):
    source, back = tmp_path / f"A.CUPT{ending}", tmp_path / f"back.cupt{ending}"
    with fsspec.open(source, "wb", compression="infer") as stream:
        stream.write(CORPUS)
    cli("convert", source, "--out", tmp_path / "parts", *SMALL)
    assert len(parts(tmp_path / "parts")) > 2
    cli("convert", tmp_path / "parts", "--out", back)
    with fsspec.open(back, "rb", compression="infer") as stream:
        assert stream.read() == CORPUS
    assert read_corpus([tmp_path / "parts"]).to_pylist() == read_corpus([source]).to_pylist()


def test_one_huge_row_group_is_split(cli, corpus, tmp_path):
    cli("convert", corpus, "--out", tmp_path / "one.parquet")
    cli("convert", tmp_path / "one.parquet", "--out", tmp_path / "many", "--format", "cupt", *SMALL)
    pieces = [part.removeprefix(HEADER.encode()) for part in parts(tmp_path / "many").values()]
    assert len(pieces) > 3 and HEADER.encode() + b"".join(pieces) == CORPUS


def test_output_opens_in_duckdb(annotate, corpus, tmp_path):
    annotate(corpus, *SMALL)
    annotate(corpus, "--format", "mwes", *SMALL, out="rows.parquet")
    nested = duckdb.sql(
        "select sent_id, m.category, list_select(lemma, m.words), m.probability from "
        f"(select *, unnest(mwes) m from '{tmp_path}/out/*.parquet')"
    ).fetchall()
    flat = f"select sent_id, category, lemmas, probability from '{tmp_path}/rows.parquet'"
    assert nested == duckdb.sql(flat).fetchall()
    summary = report(tmp_path / "out")
    assert (summary["sentences"], summary["mwes"]) == (200, len(nested)) and len(nested) > 50
    assert summary["model_fingerprint"] and (tmp_path / "out/_SUCCESS").exists()


def test_labels_in_the_input_are_replaced_and_never_read(annotate, corpus, tmp_path):
    annotate(corpus, out="a.cupt")
    corpus.write_bytes(CORPUS.replace(b"\t*\n", b"\tnonsense\n").replace(b"LVC", b"VID"))
    annotate(corpus, out="b.cupt")
    assert (tmp_path / "a.cupt").read_bytes() == (tmp_path / "b.cupt").read_bytes()


def test_repairs_are_counted_and_a_sentence_with_no_parse_is_marked(annotate, corpus, tmp_path):
    odd = sentence("a a X 2 dep", "b b X 1 dep", "c c X 9 dep", "d d X - -")
    corpus.write_text(HEADER + odd + sentence("a _ _ _ _"))
    annotate(corpus, "--format", "cupt")
    assert [*parts(tmp_path / "out").values()] == [
        (HEADER + odd + sentence("a _ _ _ _ _")).encode()
    ]
    summary = report(tmp_path / "out")
    assert summary["repairs"] == {"repaired_heads": 2, "missing_heads": 1}
    assert summary["unparsed_sentences"] == 1


def test_resuming_adding_and_changing_redo_only_what_they_must(annotate, corpus, tmp_path):
    out, other = tmp_path / "out", corpus.with_name("b.cupt")
    annotate(corpus.parent, *SMALL)
    before, written = parts(out), times(out)
    lost = sorted(before)[1]
    (out / lost).write_bytes(b"cut short")
    other.write_bytes(synthetic_corpus(150, 6))
    annotate(corpus.parent, *SMALL)
    assert before.items() < parts(out).items()
    assert [name for name in written if written[name] != times(out)[name]] == [lost]

    written = times(out)
    other.write_bytes(synthetic_corpus(10, 7))
    annotate(corpus.parent, *SMALL)
    assert all(written[name] == times(out)[name] for name in before)
    annotate(corpus.parent, *SMALL, out="fresh")
    assert parts(out) == parts(tmp_path / "fresh") and report(out)["sentences"] == 210


@pytest.mark.parametrize("source", ["text", "parquet"])
def test_small_files_get_the_same_parts_together_as_alone(cli, annotate, corpus, tmp_path, source):
    for seed in range(6):
        corpus.with_name(f"{seed}.cupt").write_bytes(synthetic_corpus(3 * seed, seed))
    corpus.write_text(sentence("a a X 2 dep", "b b X 1 dep") + sentence("a _ _ _ _") + "1\tx\n\n")
    folder = corpus.parent
    if source == "parquet":
        cli("convert", corpus.parent, "--out", folder := tmp_path / "converted")
    annotate(folder, out="together")
    for file in sorted(folder.glob("[!_]*")):
        annotate(file, out="alone")
    assert parts(tmp_path / "together") == parts(tmp_path / "alone")
    for name in ("mwes_by_category", "repairs", "unparsed_sentences", "unreadable"):
        assert report(tmp_path / "together")[name] == report(tmp_path / "alone")[name]


def test_threads_write_the_same_bytes(annotate, corpus, tmp_path):
    for workers in (1, 4):
        annotate(corpus, *SMALL, "--workers", workers, out=f"by-{workers}")
    assert parts(tmp_path / "by-1") == parts(tmp_path / "by-4")


def test_a_corrected_part_is_not_overwritten(annotate, corpus, tmp_path):
    annotate(corpus, "--format", "cupt")
    [part] = (tmp_path / "out").glob("*.cupt")
    part.write_text(corrected := part.read_text().replace("LVC.full", "VID"))
    assert part.name in annotate(corpus, "--format", "cupt", code=1).err
    assert part.read_text() == corrected


def test_byte_ranges_keep_lines_and_documents(cli, corpus, tmp_path):
    cli("convert", corpus, "--out", tmp_path / "out", "--part-words", 20)
    assert read_corpus([tmp_path / "out"]).to_pylist() == read_corpus([corpus]).to_pylist()


@pytest.mark.parametrize("out_format", ["parquet", "cupt", "conllu", "mwes"])
def test_an_empty_file(annotate, corpus, tmp_path, out_format):
    corpus.write_bytes(b"")
    annotate(corpus, "--format", out_format)
    assert report(tmp_path / "out")["sentences"] == 0 and (tmp_path / "out/_SUCCESS").exists()


def test_other_settings_and_moved_inputs_are_refused(annotate, corpus, tmp_path):
    annotate(corpus)
    before = parts(tmp_path / "out")
    assert "min_probability was 0" in annotate(corpus, "--min-probability", 0.9, code=1).err
    assert "already has" in annotate(corpus.parent.rename(tmp_path / "moved"), code=1).err
    assert parts(tmp_path / "out") == before and (tmp_path / "out/_SUCCESS").exists()


def test_inputs_and_other_peoples_files_are_never_overwritten(annotate, corpus, tmp_path):
    (tmp_path / "link.cupt").symlink_to(corpus)
    (tmp_path / "mine.cupt").write_text("mine")
    for out in ("in/a.cupt", "link.cupt", "in", "mine.cupt"):
        annotate(corpus, out=out, code=1)
    assert parts(corpus.parent) == {"a.cupt": CORPUS}
    assert (tmp_path / "mine.cupt").read_text() == "mine"

    annotate(corpus, out="ours.cupt")
    annotate(corpus, "--categories", "VID", out="ours.cupt")
    assert "LVC" not in (tmp_path / "ours.cupt").read_text()
    (tmp_path / "ours.cupt").write_text("corrected since")
    assert "not as vine-ray wrote it" in annotate(corpus, out="ours.cupt", code=1).err


def test_an_output_inside_the_input_folder_is_not_read_back(annotate, corpus):
    for _ in range(2):
        annotate(corpus.parent, out="in/out")
    assert report(corpus.parent / "out")["sentences"] == 200


BAD = {
    "cut.cupt.xz": lzma.compress(CORPUS)[:-900],
    "cut.cupt": CORPUS[:-20],
    "empty.cupt.gz": b"",
    "wrong.cupt.bz2": CORPUS,
    "wrong.cupt.zst": CORPUS,
    "wrong.parquet": CORPUS,
    "prose.conllu": b"Dear reader,\n\nthis is no corpus.\n",
    "old-mac.cupt": CORPUS.replace(b"\n", b"\r"),
    "wide.cupt": CORPUS.decode().encode("utf-16"),
    "unparsed.conllu": sentence("a _ _ _ _").encode(),
}


def test_bad_files_fail_by_name_after_the_others_finish(annotate, corpus, tmp_path):
    annotate(corpus.parent)
    for name, data in BAD.items():
        corpus.with_name(name).write_bytes(data)
    shutil.copy(corpus, corpus.with_name("z.cupt"))
    errors = annotate(corpus.parent, code=1).err
    assert all(f"in/{name}: " in errors for name in BAD), errors
    assert report(tmp_path / "out")["sentences"] == 400 and not (tmp_path / "out/_SUCCESS").exists()
    annotate(corpus.parent, out="one.cupt", code=1)
    assert not (tmp_path / "one.cupt").exists()
    for name in BAD:
        corpus.with_name(name).unlink()
    annotate(corpus.parent)
    assert (tmp_path / "out/_SUCCESS").exists()


def test_a_file_left_half_done_keeps_success_away(annotate, corpus, tmp_path):
    cut = corpus.with_name("cut.cupt.xz")
    cut.write_bytes(lzma.compress(synthetic_corpus(2000, 1))[:-900])
    annotate(cut, *SMALL, code=1)
    assert "half done" in annotate(corpus, *SMALL, code=1).err
    assert not (tmp_path / "out/_SUCCESS").exists()


def test_an_input_that_matches_nothing(annotate, corpus, tmp_path):
    assert "no such file" in annotate(corpus, tmp_path / "*.conllu", code=1).err
    assert not (tmp_path / "out").exists()


def test_another_programs_parquet(annotate, tmp_path):
    theirs = {
        "pieces": [["took", "a\tb", "walk"], ["uneven"], [None]],
        "Lemma": [["take", "a", "walk"], [], [None]],
        "upos": [["VERB", "DET", "NOUN"], ["X"], ["X"]],
        "head": [["0", "3", "1"], ["0"], ["0"]],
        "deprel": [["root", "det", "obj"], ["root"], ["root"]],
        "year": pa.array([1999, 2000, None], pa.int16()),
        "comments": ["nice", None, ""],
    }
    pq.write_table(pa.table(theirs), source := tmp_path / "theirs.parquet")
    assert "--columns" in annotate(source, code=1).err
    annotate(source, "--columns", "form=pieces", out="out.parquet")
    out = pq.read_table(tmp_path / "out.parquet")
    assert out["year"].combine_chunks() == theirs["year"]
    assert out["form"].to_pylist() == theirs["pieces"]
    assert [m and [each["words"] for each in m] for m in out["mwes"].to_pylist()] == [
        [[1, 3]],
        None,
        [],
    ]
    annotate(source, "--columns", "form=pieces", out="out.cupt")
    assert read_corpus([tmp_path / "out.cupt"])["form"].to_pylist() == [
        ["took", "a b", "walk"], ["uneven"], ["_"],
    ]  # fmt: skip


def test_a_dry_run_checks_and_estimates_and_writes_nothing(annotate, corpus, tmp_path):
    assert "Estimated time" in annotate(corpus, "--dry-run").out
    corpus.with_name("b.cupt").write_text("no corpus\n")
    assert "b.cupt: not a CoNLL-U" in annotate(corpus.parent, "--dry-run", code=1).err
    annotate(corpus, "--dry-run", out="in/a.cupt/below", code=1)
    assert not (tmp_path / "out").exists()
