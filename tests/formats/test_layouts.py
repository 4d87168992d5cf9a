"""Parsed corpora as other programs lay them out, and files that pack very small."""

import gzip
import json
import lzma

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vine_ray
from tests.helpers import sentence
from vine_ray.errors import UserError
from vine_ray.formats import parquet, parts, reading
from vine_ray.formats.conll.writer import render_text
from vine_ray.formats.layouts.names import has_words
from vine_ray.formats.layouts.token_rows import whole_sentences
from vine_ray.formats.parquet import adopt
from vine_ray.formats.parts import Feed, Reader
from vine_ray.storage.listing import find_sources
from vine_ray.table.schema import concatenate, count_words

WALK = {
    "form": ["She", "took", "a", "walk"],
    "lemma": ["she", "take", "a", "walk"],
    "upos": ["PRON", "VERB", "DET", "NOUN"],
    "head": [2, 0, 4, 2],
    "deprel": ["nsubj", "root", "det", "obj"],
}
WALK_TEXT = sentence(*[" ".join(map(str, word)) for word in zip(*WALK.values(), strict=True)])


def words(table):
    return table.select(list(WALK)).to_pylist()


def read_in_parts(path, part_words):
    reader, [source] = Reader(part_words, labels=True), find_sources([path])
    cut = [
        part
        for work in reader.cut(source)
        for part in (reader.unroll(work) if isinstance(work, Feed) else [work])
    ]
    assert [(part.index, part.last) for part in cut] == [
        (index, index == len(cut) - 1) for index in range(len(cut))
    ]
    return [reader.read(part) for part in cut]


def hugging_face(tags):
    features = {"upos": {"feature": {"names": tags, "_type": "ClassLabel"}}}
    row = {
        "idx": "s1",
        "tokens": ["Shetooka", "She", "took", "a", "long", "walk"],
        "lemmas": ["_", "she", "take", "a", "long", "walk"],
        "upos": [0, 1, 2, 3, 4, 5],
        "feats": ["None", "{'Case': 'Nom', 'Person': '3'}", *["None"] * 4],
        "head": ["None", "2", "0", "4", "None", "2"],
        "deprel": ["_", "nsubj", "root", "det", "_", "obj"],
        "deps": [*["None"] * 4, "[('amod', 4)]", "None"],
    }
    metadata = {"huggingface": json.dumps({"info": {"features": features}})} if tags else None
    return pa.Table.from_pylist([row], metadata=metadata)


def test_hugging_faces_treebanks(tmp_path):
    path = tmp_path / "ud.parquet"
    pq.write_table(hugging_face(["_", "PRON", "VERB", "DET", "ADJ", "NOUN"]), path)
    [table] = read_in_parts(path, 1000)
    assert words(table) == [WALK]
    assert render_text(table, "conllu").decode().splitlines()[:6] == [
        "# sent_id = s1",
        "1-3\tShetooka" + "\t_" * 8,
        "1\tShe\tshe\tPRON\t_\tCase=Nom|Person=3\t2\tnsubj\t_\t_",
        "2\ttook\ttake\tVERB\t_\t_\t0\troot\t_\t_",
        "3\ta\ta\tDET\t_\t_\t4\tdet\t_\t_",
        "3.1\tlong\tlong\tADJ\t_\t_\t_\t_\t4:amod\t_",
    ]
    with pytest.raises(UserError, match="'upos' holds numbers"):
        adopt(hugging_face(None))


def test_multiword_tokens_with_ids_beside_an_uneven_sentence():
    row = {name: [None, *values] for name, values in WALK.items()}
    row |= {"id": ["1-2", "1", "2", "3", "4"], "form": ["Shetook", *WALK["form"]]}
    table = adopt(pa.Table.from_pylist([{**row, "lemma": ["x"]}, row]))
    assert words(table)[1] == WALK and table["form"][0].as_py() == row["form"]
    assert table["extra_lines"][1].as_py() == [{"after": 0, "line": "1-2\tShetook" + "\t_" * 8}]


def test_a_word_that_only_lacks_its_head_stays_a_word():
    row = {**WALK, "head": [2, 0, None, 2], "deprel": ["nsubj", "root", "_", "obj"]}
    assert words(adopt(pa.Table.from_pylist([row]))) == [row]


@pytest.mark.parametrize(
    "change", [{"head": [1, 1, 3, 1]}, {"head": [1, -1, 3, 1]}, {"id": [0, 1, 2, 3]}]
)
def test_counting_from_zero_is_refused(change):
    with pytest.raises(UserError, match="zero-based"):
        adopt(pa.Table.from_pylist([WALK | change]))


def token_rows(sentences, program):
    names = {
        "udpipe": ["token", "lemma", "upos", "head_token_id", "dep_rel"],
        "spacyr": ["token", "lemma", "pos", "head_token_id", "dep_rel"],
    }[program]
    rows = []
    for number in range(sentences):
        place = {"doc_id": f"d{number // 2}", "sentence_id": number % 2 + 1}
        if program == "udpipe":
            rows.append({**place, "token_id": "1-2", **dict.fromkeys([*names, "entity"])})
        for position, word in enumerate(zip(*WALK.values(), strict=True), 1):
            row = {**place, "token_id": position, **dict(zip(names, word, strict=True))}
            if program == "udpipe":
                row |= {name: str(row[name]) for name in ("token_id", "head_token_id")}
            else:
                row["head_token_id"] = float(row["head_token_id"] or position)
            rows.append({**row, "entity": "O"})
    return pa.Table.from_pylist(rows)


@pytest.mark.parametrize("program", ["udpipe", "spacyr"])
def test_a_row_for_each_token_is_never_cut_inside_a_sentence(program, tmp_path):
    rows = token_rows(30, program)
    pq.write_table(rows, path := tmp_path / "tokens.parquet", row_group_size=7)
    pieces = read_in_parts(path, 10)
    table = concatenate(pieces)
    assert len(pieces) > 5 and words(table) == [WALK] * 30
    assert table["sent_id"].to_pylist()[:3] == ["d0-1", "d0-2", "d1-1"]
    assert table["entity"].to_pylist() == [["O"] * 4] * 30
    assert table.to_pylist() == vine_ray.read(path).to_pylist()
    assert words(vine_ray.read(rows)) == words(vine_ray.read(rows.to_pandas())) == [WALK] * 30
    sample = Reader(10, labels=True).sample(find_sources([path])[0], 10)
    assert words(sample) == [WALK] * len(sample) != []


@given(st.lists(st.tuples(st.integers(1, 4), st.booleans()), min_size=1), st.integers(1, 9))
def test_token_ids_alone_tell_sentences_apart(sentences, size):
    ids = [
        name
        for length, has_range in sentences
        for name in ["1-2"] * (has_range and length > 1) + [str(n + 1) for n in range(length)]
    ]
    rows = pa.table({"id": ids, "form": ids})
    pieces = whole_sentences((rows[at : at + size] for at in range(0, len(ids), size)), {}, size)
    forms = [form for piece in pieces for form in adopt(piece)["form"].to_pylist()]
    assert list(map(len, forms)) == [length for length, _ in sentences]


def test_tokens_out_of_order_or_with_no_ids_are_not_taken_for_sentences():
    rows = token_rows(1, "spacyr")
    assert "count up" in adopt(rows.take([1, 0, 2, 3]))["unreadable_cause"][0].as_py()
    with pytest.raises(UserError, match="no column sentence_id or token_id"):
        adopt(rows.drop_columns(["sentence_id", "token_id"]))


@pytest.mark.parametrize("out_format", ["parquet", "mwes"])
def test_partitions_and_a_users_columns_are_kept(cli, model, tmp_path, out_format):
    for year, month, genre in [(2020, "01", "a%2Fb"), (2020, "10", "__HIVE_DEFAULT_PARTITION__")]:
        folder = tmp_path / f"in/year={year}/month={month}/genre={genre}"
        folder.mkdir(parents=True)
        pq.write_table(pa.Table.from_pylist([{**WALK, "category": 7}]), folder / "0.parquet")
    out = tmp_path / "out.parquet"
    cli("annotate", tmp_path / "in", "--model", model, "--out", out, "--format", out_format)
    category = "input_category" if out_format == "mwes" else "category"
    assert pq.read_table(out).select(["year", "month", "genre", category]).to_pylist() == [
        {"year": 2020, "month": "01", "genre": "a/b", category: 7},
        {"year": 2020, "month": "10", "genre": None, category: 7},
    ]
    assert vine_ray.read(tmp_path / "in/*/*/*/*.parquet")["month"].to_pylist() == ["01", "10"]


def test_documents_are_not_taken_for_tokens():
    assert not has_words(pa.table({"id": [1], "word": ["a"], "text": ["a b"]}).schema, {})
    assert not has_words(pa.table({"tokens": [2], "text": ["a b"]}).schema, {})
    assert has_words(pa.table({"tokens": [["a", "b"]], "text": ["a b"]}).schema, {})


def test_empty_row_groups(tmp_path):
    rows = pa.Table.from_pylist([WALK] * 100)
    with pq.ParquetWriter(path := tmp_path / "in.parquet", rows.schema) as writer:
        for table in (rows[:0], rows, rows[:0], rows[:1], rows[:0]):
            writer.write_table(table)
    for part_words in (20, 500, 10**6):
        assert words(concatenate(read_in_parts(path, part_words))) == [WALK] * 101
    assert len(vine_ray.read(path)) == 101


@pytest.mark.parametrize("repeats", [True, False])
def test_long_strings_make_smaller_parts(tmp_path, monkeypatch, repeats):
    for module in (parquet, parts):
        monkeypatch.setattr(module, "BATCH_BYTES", 100_000)
    rows = [{**WALK, "page": f"{0 if repeats else n:10000}"} for n in range(200)]
    pq.write_table(pa.Table.from_pylist(rows), path := tmp_path / "in.parquet", compression="zstd")
    for tables in (read_in_parts(path, 500_000), list(reading.read_tables([path]))):
        assert sum(map(len, tables)) == 200 and max(map(len, tables)) <= 20


@pytest.mark.parametrize("name", ["in.cupt.xz", "in.parquet"])
def test_a_file_that_packs_very_small_is_still_cut_into_parts(tmp_path, name):
    path = tmp_path / name
    if name.endswith(".xz"):
        path.write_bytes(lzma.compress(WALK_TEXT.encode() * 40_000, preset=1))
    else:
        rows = pa.Table.from_pylist([WALK] * 40_000)
        pq.write_table(rows, path, compression="zstd", data_page_version="1.0")
    assert path.stat().st_size < 10_000
    sizes = list(map(count_words, read_in_parts(path, 20_000)))
    assert sum(sizes) == 160_000 and max(sizes) < 50_000


def test_endless_blank_lines_are_refused(tmp_path):
    path = tmp_path / "in.cupt.gz"
    path.write_bytes(gzip.compress(WALK_TEXT.encode()) + gzip.compress(b"\n" * 10**6) * 1000)
    with pytest.raises(UserError, match="4 MiB of blank lines"):
        read_in_parts(path, 500_000)


@pytest.mark.parametrize(
    "name",
    "hf-ud.parquet hf-int-upos.parquet mwt-inline.parquet lemmas-unmapped.parquet "
    "row-per-token.parquet hive ner-11th.conllu plus-form-first.conllup conllx8.conll".split(),
)
def test_saved_layouts_give_the_result_of_the_plain_file(cli, shared, tmp_path, name):
    def annotated(name):
        out = tmp_path / f"{name}.parquet"
        cli("annotate", shared / "cases/saved" / name, "--model", "fr", "--out", out)
        return pq.read_table(out)

    table, compared = annotated(name), [*WALK, "mwes"]
    assert table.select(compared) == annotated("base.conllu").select(compared)
    if name == "hive":
        assert table["year"].to_pylist() == [2020] * 2 + [2021] * 3
    if name == "ner-11th.conllu":
        assert set(table["other_fields"].combine_chunks().flatten().to_pylist()) == {"O"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("zero-based-head.parquet", "heads are zero-based"),
        ("spaces.conllu", "separated by spaces"),
        ("cp1252.conllu", "not UTF-8"),
        ("lettre.docx", "Word"),
    ],
)
def test_saved_files_that_are_refused(cli, shared, tmp_path, name, cause):
    source = shared / "cases/saved" / name
    message = cli("annotate", source, "--model", "fr", "--out", tmp_path / "out", code=1).err
    assert cause in message and "--parser" not in message


@pytest.mark.parametrize("columns", [["form", "note", "note"], ["form", "Form", "form"]])
def test_columns_that_would_share_a_name_are_refused(columns):
    with pytest.raises(UserError, match="two of its columns"):
        adopt(pa.table([[["a"]]] * 3, names=columns))
