"""Lists, text and sheets as people save them, before any parser sees them."""

import gzip
import io
import json
import unicodedata
from collections import namedtuple
from datetime import date

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vine_ray.errors import UserError
from vine_ray.formats.documents import decoding, files, sheets
from vine_ray.formats.documents.fields import with_fields
from vine_ray.formats.documents.passages import Vocabulary, passages
from vine_ray.formats.documents.reader import DocumentReader, open_inputs
from vine_ray.formats.documents.table import documents_in
from vine_ray.lexicon.word_lists import read_word_list
from vine_ray.storage.listing import find_sources
from vine_ray.storage.locations import Location
from vine_ray.table.normal import normal

CATEGORIES = ["VID", "IRV", "LVC.full"]
Batch = namedtuple("Batch", "documents fields")


def decoded(data, language=""):
    return decoding.as_utf8(io.BytesIO(data), Location.of("a.txt"), language).read().decode()


def workbook(*rows):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(stream)
    return stream.getvalue()


@pytest.fixture
def save(tmp_path):
    def write(name, data):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return Location.of(tmp_path / name)

    return write


def is_raw(inputs):
    reader = open_inputs(inputs, DocumentReader(1000, False), parse=False)[1]
    return isinstance(reader, DocumentReader)


def test_notes_beside_the_documents_are_skipped_and_named(save, tmp_path):
    save("a.txt", "Some text."), save("metadata.csv", "file,year\na.txt,2020\n")
    save("dataset_info.json", '{\n"rows": 1\n}'), save("more.jsonl", '{"text": "More."}')
    listing = open_inputs([tmp_path], DocumentReader(1000, False), parse=False)[0]
    assert [source.name for source in listing.sources] == ["a.txt", "more.jsonl"]
    assert len(listing.skipped) == 2


def batches(location, part_words=1000):
    [source] = find_sources([location])
    with location.open() as stream:
        pieces = DocumentReader(part_words, False).pieces(stream, source)
        return [Batch(*documents_in(table)) for table, _ in pieces]


@pytest.mark.parametrize(
    ("language", "page", "text"),
    [
        ("fr", "cp1252", "lemmas;category\r\nêtre à la traîne;VID\r\n"),
        ("de", "cp1252", "Fuß fassen;VID"),
        ("pl", "cp1250", "wziąć się;IRV"),
        ("es", "cp1252", "año;VID"),
        ("pt-br", "cp1252", "consciência;VID"),
        ("it", "cp1252", "c'è"),
        ("en", "cp1252", "it’s"),
        ("", "cp1250", "Prezydent wziął udział w spotkaniu, które odbyło się w Łodzi."),
    ],
)
def test_windows_encodings(language, page, text):
    for encoding in (page, "utf-8", "utf-8-sig", "utf-16"):
        assert decoded(text.encode(encoding), language) == text


@given(st.text(st.characters(exclude_categories=["C"]) | st.sampled_from("ab \t\r\n")))
def test_utf8_is_never_misread(text):
    assert decoded(text.encode(), "fr") == text


def test_a_large_file_is_streamed_and_a_late_accent_is_right():
    text = "A plain line.\n" * 200_000 + "Un café à la crème.\n" * 200_000
    for encoding in ("utf-8", "cp1252"):
        assert decoded(text.encode(encoding), "fr") == text
    stream = io.BytesIO(text.encode("utf-16"))
    decoding.as_utf8(stream, Location.of("a.txt"), "fr").read(10)
    assert stream.tell() <= 2 * decoding.BLOCK_BYTES
    with pytest.raises(UserError, match="line 400001 is not utf-8"):
        decoded(text.encode() + b"caf\xe9 ", "fr")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.txt", "casser sa tête\tVID\r\n".encode("utf-16")),
        ("a.csv", "sep=;\r\ncasser sa tête;VID\r\n".encode("cp1252")),
        ("a.tsv", "casser_sa_tête\tVID\n"),
        ("a.tsv", unicodedata.normalize("NFD", "cas\u00adser sa tête\tVID\n")),
        ("a.csv", 'lemmas,category,frequency\n"casser\nsa tête",VID,12\n'),
        ("a.csv", 'Category, Expression\nVID, "casser sa tête"\n'),
        (
            "a.xlsx",
            workbook(["Mine"], [], ["n", "Lemmas", "Category"], [1, "casser sa tête", "VID"]),
        ),
    ],
    ids=lambda value: value if str(value).startswith("a.") else "",
)
def test_a_list_however_it_is_saved(save, name, data):
    entries = read_word_list(save(name, data), CATEGORIES, "fr")
    assert entries == [("casser sa tête", "VID", "")]


def test_a_list_without_lemmas_is_refused(save):
    with pytest.raises(UserError, match="no column 'lemmas'"):
        read_word_list(save("a.csv", "category,frequency\nVID,12\n"), CATEGORIES)


@pytest.mark.parametrize(
    "name", ["mine.tsv", "mine16.txt", "mine1252.csv", "underscore.tsv", "newline-in-cell.csv"]
)
def test_lists_that_users_reported(shared, name):
    [first, *_] = read_word_list(Location.of(shared / "cases/saved" / name), CATEGORIES, "fr")
    assert (first.label, first.text.split()[:2]) == ("VID", ["peler", "théière"])


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", 'id,text,code,day\n1,"""Oh"", he said",007,2020-01-31\n,,,\n'),
        ("a.csv", 'All | of it\n\nid|TEXT|code|day\n1|"""Oh"", he said"|007|2020-01-31'),
        ("a.tsv", 'id\ttext\tcode\tday\n1\t"Oh", he said\t007\t2020-01-31\n'),
        (
            "a.xlsx",
            workbook(["id", "text", "code", "day"], [1, '"Oh", he said', "007", "2020-01-31"]),
        ),
    ],
    ids=["comma", "title", "unquoted", "workbook"],
)
def test_documents_however_they_are_saved(save, name, data):
    [batch] = batches(save(name, data))
    assert [(each.id, each.text) for each in batch.documents] == [("1", '"Oh", he said')]
    assert batch.fields.to_pylist() == [{"code": "007", "day": date(2020, 1, 31)}]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_long_record_is_cut_and_a_longer_one_refused(save, name, monkeypatch):
    text = "She took a walk. " * 20_000
    record = json.dumps({"text": text, "n": 1}) if name == "a.jsonl" else f"text,n\n{text},1"
    location = save(name, record)
    cut = batches(location)
    stretches = [each for batch in cut for each in batch.documents]
    assert max(sum(len(each.text) for each in batch.documents) for batch in cut) < 25_000
    assert "".join(each.text for each in stretches) == text
    assert stretches[-1].first_character == len(text) - len(stretches[-1].text)
    assert cut[-1].fields["n"].to_pylist() == [1]
    for module in (files, sheets):
        monkeypatch.setattr(module, "MAX_RECORD", 100_000)
    with pytest.raises(UserError, match="the limit for one record"):
        batches(location)


def test_a_long_text_in_parquet_is_refused(save, monkeypatch):
    monkeypatch.setattr(files, "MAX_RECORD", 100)
    [source] = find_sources([save("a.parquet", "")])
    with pytest.raises(UserError, match="row 2 is over"):
        files.table_documents(pa.table({"text": ["a", "a" * 101]}), source, 0, {})


def test_well_compressed_text_is_cut_into_parts(save):
    [source] = find_sources([save("a.txt.gz", gzip.compress(b"She took a walk. " * 20_000))])
    reader = DocumentReader(1000, False)
    [feed] = reader.cut(source)
    assert len(list(reader.unroll(feed))) > 10


def test_a_long_field_is_not_copied_to_every_sentence():
    fields = pa.table({"html": ["x" * 20_000, "y"]})
    continued, numbers = np.zeros(2, bool), np.array([0, 0, 1, 1])
    table = with_fields(pa.table({"line": numbers}), numbers, continued, fields)
    assert table["html"].to_pylist() == ["x" * 20_000, None, "y", "y"]


def test_conllu_under_another_name_is_not_raw_text(save):
    assert not is_raw([save("a.txt", "# text = a\n1\ta\ta\tX\t_\t_\t0\troot\t_\t_\n")])
    assert is_raw([save("b.txt", "# A title\n1\tThe first point\n")])


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("une déci-\nsion", "une décision"),
        ("DÉCI- \r\n  SION", "DÉCISION"),
        ("dé\u00ad\ncision", "décision"),
        ("peut-\nêtre", "peut-être"),
        ("dit-\nil", "dit-il"),
        ("Nord-\nund Südpol", "Nord- und Südpol"),
        ("Haus-\nmeister", "Hausmeister"),
        ("Jean-\nPaul, 10-\nyear", "Jean-Paul, 10-year"),
        ("e-mail or e-\nmail", "e-mail or e-mail"),
        ("so -\nthen", "so - then"),
        ("\u200b a \u200b b", "a b"),
    ],
)
def test_a_hyphen_at_a_lines_end(written, seen):
    words = dict.fromkeys(["dit", "il", "-il", "nord", "und", "haus", "meister"], 1)
    words |= {"peut-être": 9, "peutêtre": 2, "décision": 9, "dé-cision": 2}
    vocabulary = Vocabulary(lambda word: words.get(word, 0), {"und", "il"}.__contains__)
    [passage] = passages(written, lambda: vocabulary)
    assert passage.text == seen


@given(st.text("ae\u0301\u00ad\ufb01’ \t\r\n-.\u1112\u1161", max_size=30))
def test_a_passage_knows_where_its_characters_are(text):
    for passage in passages(text):
        assert len(passage.origins) == len(passage.text) + 1
        assert "  " not in passage.text
        written = text[passage.origins[0] : passage.origins[-1]]
        letters = [
            [c for c in unicodedata.normalize("NFD", each) if c.isalpha()]
            for each in (normal(written), passage.text)
        ]
        assert letters[0] == letters[1]


def test_a_sheet_with_far_too_many_columns_is_refused(save):
    row = ",".join(f"c{number}" for number in range(200_000))
    with pytest.raises(UserError, match="over 1,000 fields"):
        batches(save("a.csv", f"text,{row}\nA text.,{row}\n"))
