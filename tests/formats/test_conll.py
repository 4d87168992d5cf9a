"""Reading and writing CoNLL-U and .cupt."""

import gzip
import io
import re
import zipfile

import conllu
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import HEADER, sentence
from vine_ray.errors import UserError
from vine_ray.formats.conll.context import text_pieces
from vine_ray.formats.conll.reader import parse_text
from vine_ray.formats.conll.writer import render_text
from vine_ray.formats.parquet import adopt, open_parquet, read_rows
from vine_ray.formats.reading import read_corpus
from vine_ray.formats.writing import serialise
from vine_ray.storage.locations import Location
from vine_ray.table.schema import MAX_LINE_BYTES, MAX_SENTENCE_WORDS, concatenate

FIRST = sentence("Prices price NOUN 2 nsubj", "fell fall VERB 0 root 1:VPC", "off off ADP 2 prt 1")
SECOND = sentence("It it PRON 2 nsubj", "rained rain VERB 0 root", name="b")
CLEAN = HEADER + FIRST + SECOND


def through_parquet(table):
    data = serialise(table, "parquet", Location.of("x"), header=True)
    tables = read_rows(open_parquet(pa.BufferReader(data)), 0, len(table))
    return concatenate([adopt(rows) for rows in tables])


def content(text):
    table = parse_text(text if isinstance(text, bytes) else text.encode())
    return table.select(["form", "lemma", "head", "deprel", "mwes"]).to_pylist()


fields = st.text(st.characters(codec="utf-8", exclude_characters="\t\n\r"), max_size=5)


@st.composite
def corpora(draw):
    text = HEADER
    for _ in range(draw(st.integers(1, 4))):
        text += "".join(f"#{comment}\n" for comment in draw(st.lists(fields, max_size=2)))
        size = draw(st.integers(1, 5))
        for number in range(1, size + 1):
            names = [f"{number}-{number + 1}"] * (number < size and draw(st.booleans()))
            for name in [*names, number, *[f"{number}.1"] * draw(st.booleans())]:
                head = draw(st.sampled_from(["_", "-", "0", "1", "2", "99"]))
                code = draw(st.sampled_from(["*", "*", "_", "1", "1:VID", "7:IRV;1", "2:LVC.full"]))
                form, misc = draw(fields), draw(fields)
                text += f"{name}\t{form}\tl\tX\t_\t_\t{head}\tdep\t_\t{misc}\t{code}\n"
        text += "\n"
    return text.encode()


@given(corpora())
def test_text_to_parquet_and_back_changes_no_byte(data):
    table = parse_text(data)
    assert table["unreadable_cause"].null_count == len(table)
    assert render_text(through_parquet(table), "cupt") == data


@given(corpora(), st.integers(1, 200))
def test_a_file_read_in_pieces_is_the_same_table(data, size):
    data = data.replace(b"\n\n", b"\n\n# newdoc id = d\n", 1)
    pieces = [parse_text(d, "", context) for d, context in text_pieces(io.BytesIO(data), size)]
    assert concatenate(pieces).to_pylist() == parse_text(data).to_pylist()


@given(corpora(), st.data())
def test_damage_never_loses_a_line(data, extra):
    damaged = bytearray(data[len(HEADER) :])
    for _ in range(extra.draw(st.integers(1, 4))):
        at = extra.draw(st.integers(0, len(damaged) - 1))
        damaged[at : at + 1] = extra.draw(st.sampled_from([b"\t", b"\n", b"\xff", b"#", b"", b"-"]))
    data = HEADER.encode() + damaged
    written = render_text(through_parquet(parse_text(data)), "cupt")
    assert [line for line in written.split(b"\n") if line.strip(b" \t")] == [
        line for line in data.split(b"\n") if line.strip(b" \t")
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.rstrip("\n"),
        CLEAN.replace("\n", "  \n"),
        "\n" + CLEAN.replace("\n\n", "\n \n\t\n\n"),
        FIRST + SECOND,
        HEADER + FIRST + "\ufeff" + HEADER + SECOND,
        HEADER + "\n" + FIRST + SECOND,
        HEADER + FIRST[:-1] + SECOND,
        HEADER.lower() + FIRST + SECOND,
        CLEAN.replace(" XPOS FEATS", "").replace(" DEPS MISC", "").replace("\t_\t_", ""),
    ],
)
def test_files_as_people_save_them(text):
    assert content(text) == content(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"fell\t", b"fe\nll\t", "2 tab-separated fields where 11"),
        (b"fell\t", b"f\xe9ll\t", "not UTF-8"),
        (b"2\tfell", b"5\tfell", "do not count up"),
        (b"2\tfell", b"x\tfell", "ID is not"),
        (b"\t0\troot", b"\tnone\troot", "HEAD is not"),
        (b"1:VPC", b"VPC", "MWE column"),
        (b"fell\t", b"x" * MAX_LINE_BYTES + b"\t", "limit"),
    ],
    ids=range(7),
)
def test_an_unreadable_sentence_is_kept_in_place(old, new, cause):
    data = (HEADER + SECOND).encode() + FIRST.encode().replace(old, new) + SECOND.encode()
    table = through_parquet(parse_text(data))
    assert cause in table["unreadable_cause"][1].as_py()
    assert table["line"].to_pylist()[1] == 7
    assert table["form"].to_pylist() == [["It", "rained"], [], ["It", "rained"]]
    assert render_text(table, "cupt") == data


def test_a_header_in_an_unreadable_sentence_names_the_columns_that_follow():
    text = HEADER.replace(" PARSEME:MWE", "") + "1\tbroken\n\n" + SECOND.replace("\t*\n", "\n")
    written = render_text(parse_text(text.encode()), "cupt", add_ids=False)
    assert written.decode() == HEADER + "1\tbroken\n\n" + SECOND.replace("\t*\n", "\t_\n")


def test_the_limit_on_sentence_length():
    sizes = (MAX_SENTENCE_WORDS, MAX_SENTENCE_WORDS + 1)
    table = parse_text("".join(sentence(*["a a X 0 root"] * size) for size in sizes).encode())
    assert table["unreadable_cause"].is_valid().to_pylist() == [False, True]


def test_a_code_on_a_multiword_token_belongs_to_its_words():
    text = SECOND.replace("1\tIt", "1-2\tItrained" + "\t_" * 8 + "\t1:VID\n1\tIt")
    assert content(text)[0]["mwes"] == [{"category": "VID", "words": [1, 2], "probability": None}]


def test_conllu_holds_codes_in_misc_and_keeps_other_uses_of_the_key():
    text = CLEAN.replace("prt\t_\t_", "prt\t_\tMWE=by_far|SpaceAfter=No")
    written = render_text(parse_text(text.encode()), "conllu")
    assert b"\tMWE=1:VPC\n" in written and b"\tMWE=by_far|SpaceAfter=No|MWE=1\n" in written
    assert render_text(parse_text(written), "cupt", add_ids=False).decode() == text


def test_a_time_in_misc_is_not_a_code():
    [row] = parse_text(b"1\t10:00\t_\tNUM\t_\t_\t0\troot\t_\tMWE=10:00_horas\n").to_pylist()
    assert (row["misc"], row["mwes"]) == (["MWE=10:00_horas"], None)


def test_columns_of_a_users_own_survive_or_are_refused():
    text = (HEADER + FIRST).replace("MWE\n", "MWE MY:NOTE\n")
    text = "".join(
        line + "\tn\n" if line[:1].isdigit() else line + "\n" for line in text.splitlines()
    )
    assert render_text(through_parquet(parse_text(text.encode())), "cupt").decode() == text
    with pytest.raises(UserError, match="MY:NOTE"):
        render_text(parse_text(text.encode()), "conllu")


PLAIN = re.sub(r"\t[^\t\n]*\n", "\n", FIRST + SECOND)


def test_ids_in_comments():
    comments = "# newdoc_id = d\n# sent_id = a \n# sent_id_orig = b\n# source_sent_id_2 = c\n"
    [row] = parse_text((comments + FIRST).encode()).to_pylist()
    assert (row["doc_id"], row["sent_id"]) == ("d", "a")


def test_a_cupt_gains_source_ids_and_loses_them_on_the_way_back():
    own = "# source_sent_id = http://x y.conllu 3\n"
    data = (PLAIN + PLAIN.replace("= b", "= c d").replace("1\tPrices", f"{own}1\tPrices")).encode()
    written = render_text(parse_text(data, "in/my file.conllu"), "cupt")
    assert re.findall(r"(?m)^# source_sent_id = (.*)", written.decode()) == [
        ". . auto:my_file.conllu:1", ". . b", "http://x y.conllu 3", ". . c_d",
    ]  # fmt: skip
    assert render_text(parse_text(written), "cupt") == written
    assert render_text(parse_text(written), "conllu") == data
    released = ("# source_sent_id = . . s1\n" + FIRST).encode()
    assert b"# source_sent_id = . . s1\n" in render_text(parse_text(released), "conllu")


@pytest.mark.parametrize("added", ["\tO", "\t12", "\tB-PER\t0.5"])
def test_columns_that_no_header_names_are_kept(added):
    data = re.sub(r"(?m)^(\d.*)", rf"\1{added}", PLAIN).encode()
    table = through_parquet(parse_text(data))
    assert content(data) == content(PLAIN)
    assert render_text(table, "conllu") == data
    assert render_text(parse_text(render_text(table, "cupt")), "conllu") == data


def test_conll_x_has_eight_columns():
    table = parse_text(PLAIN.replace("\t_\t_\n", "\n").encode())
    assert render_text(table, "conllu").decode() == PLAIN


@settings(max_examples=15)
@given(st.permutations(range(11)))
def test_columns_in_any_order(order):
    def reordered(fields, separator):
        return separator.join(fields.split(separator)[at] for at in order)

    text = (FIRST + SECOND).replace("Prices\tprice", "#\t#")
    body = re.sub(r"(?m)^\d.*", lambda line: reordered(line[0], "\t"), text)
    data = f"# global.columns = {reordered(HEADER[19:-1], ' ')}\n{body}".encode()
    assert content(data) == content(text)
    assert render_text(parse_text(data), "cupt") == data


def zipped(name):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(name, "<xml/>")
    return data.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (PLAIN.replace("\t", "   ").encode(), "separated by spaces"),
        (PLAIN.replace("\t", ";").encode(), "separated by semicolons"),
        (PLAIN.replace("ed", "é").replace("ce", "é").encode("cp1252"), "line 1: .* not UTF-8"),
        (PLAIN.encode("utf-16"), "UTF-16"),
        (zipped("word/document.xml"), "Word document"),
        (zipped("xl/workbook.xml"), "Excel"),
        (b"%PDF-1.7\r%\xe2\xe3\n", "PDF"),
        (gzip.compress(PLAIN.encode()), "extension .gz"),
        (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
    ],
    ids=range(9),
)
def test_a_refusal_names_its_cause_alone(tmp_path, data, cause):
    (path := tmp_path / "in.conllu").write_bytes(data)
    with pytest.raises(UserError, match=cause) as refusal:
        read_corpus([path])
    assert "--parser" not in str(refusal.value)


def test_every_reference_file_round_trips(shared):
    files = [
        path for path in (shared / "data").rglob("*") if {".cupt", ".conllu"} & {*path.suffixes}
    ]
    assert len(files) > 40
    for path in files:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        kind = "cupt" if ".cupt" in path.suffixes else "conllu"
        assert render_text(through_parquet(parse_text(data)), kind) == data, path


def test_the_conllu_package_reads_the_same_words(shared):
    data = gzip.decompress((shared / "data/quirks/en-ewt-dev.conllu.gz").read_bytes())
    for row, expected in zip(
        parse_text(data).to_pylist(), conllu.parse(data.decode()), strict=True
    ):
        words = expected.filter(id=lambda number: isinstance(number, int))
        assert row["sent_id"] == expected.metadata["sent_id"]
        assert row["doc_id"] == expected.metadata.get("newdoc id", row["doc_id"])
        for name in ("form", "lemma", "upos", "head", "deprel"):
            assert row[name] == [word[name] for word in words]
