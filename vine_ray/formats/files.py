"""Open a corpus file, and say what is wrong with one that is no corpus."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from vine_ray.errors import UserError
from vine_ray.formats.conll.context import Context
from vine_ray.formats.conll.reader import parse_text
from vine_ray.formats.parquet import open_parquet
from vine_ray.storage.locations import Location
from vine_ray.table.schema import count_words

_OTHER_FILES = {  # by their first bytes
    rb"\xff\xfe|\xfe\xff": "UTF-16: save it as UTF-8",
    rb"PK\x03\x04.*word/": "a Word document: save it as plain text",
    rb"PK\x03\x04.*xl/": "an Excel workbook, not a corpus",
    rb"PK\x03\x04.*opendocument": "an OpenDocument file: save it as plain text",
    rb"PK\x03\x04": "a zip archive: give it the extension .zip, or unpack it",
    rb"\xd0\xcf\x11\xe0": "a Word or Excel file: save it as plain text",
    rb"%PDF-": "a PDF: save it as plain text",
    rb"\{\\rtf": "rich text (RTF): save it as plain text",
    rb"PAR1\x15": "Parquet: give it the extension .parquet",
    rb"\x1f\x8b": "compressed: give it the extension .gz",
    rb"\xfd7zXZ": "compressed: give it the extension .xz",
    rb"BZh\d1AY": "compressed: give it the extension .bz2",
    rb"\x28\xb5\x2f\xfd": "compressed: give it the extension .zst",
}
OPENING_BYTES = 1 << 16  # enough to tell what a file is
_CONLLU_OPENING = re.compile(  # after any BOM and comments, a header or a sentence's first word
    rb"(?:\xef\xbb\xbf)?\s*+(?:#[^\n]*\n\s*+)*?"
    rb"(?:# *global\.columns|1(?:-\d+)?(?:\t[^\t\n]+){5}\t[\d_]+\t)"
)
# The same anywhere in a file, with any separator.
_FIRST_WORD = re.compile(rb"(?m)^(?:# global\.columns|1([\t ,;])+(?:\S+?\1+){5}(?:\d+|_)\1)")
_WRONG_SEPARATORS = {b" ": "spaces", b",": "commas", b";": "semicolons"}


@contextmanager
def parquet_at(
    location: Location, stored: bytes | None = None, *, peek: bool = False
) -> Iterator[pq.ParquetFile]:
    """`stored` is the file's bytes, if they are already here."""
    if location.compression:
        raise UserError("Parquet is compressed inside: unpack this file first")
    if stored is not None:
        file = pa.BufferReader(stored)
    elif location.is_local:
        file = pa.OSFile(os.fsencode(location.url))
    else:
        filesystem, path = location.resolve()
        file = filesystem.open(path, "rb", cache_type="none")
    with file as stream:
        yield open_parquet(stream, peek=peek)


def parse_piece(data: bytes, location: Location, context: Context, *, labels: bool) -> pa.Table:
    """The sentences of a piece of a file, or an error if the file cannot be a whole corpus."""
    opening = data[:OPENING_BYTES]
    if context.line == 1:
        refuse_other_files(opening)
        if b"\r" in opening.partition(b"\n")[0].rstrip() and b"\0" not in opening:
            raise UserError("its lines end with CR alone: save it with LF or CRLF")
    table = parse_text(data, str(location), context, labels=labels)
    causes = table["unreadable_cause"]
    if causes.null_count == len(table):
        return table
    if context.line == 1 and not count_words(table) and not _starts_with_long_sentence(data):
        line, cause = table["line"].filter(causes.is_valid())[0], causes.drop_null()[0]
        raise UserError(_why_unreadable(opening, f"line {line}: {cause}"))
    last_line = context.line + data.count(b"\n")
    if causes[-1].is_valid and table["line"][-1].as_py() == last_line:
        raise UserError(f"truncated in the middle of line {last_line}")
    return table


def opens_like_conllu(opening: bytes) -> bool:
    return bool(_CONLLU_OPENING.match(opening))


def refuse_other_files(opening: bytes) -> None:
    """Say what a file is, if its first bytes show that it is not UTF-8 text."""
    for signature, kind in _OTHER_FILES.items():
        if re.match(signature, opening, re.DOTALL):
            raise UserError(f"it is {kind}")


def _why_unreadable(opening: bytes, first_fault: str) -> str:
    if b"\0" in opening:
        return "it is a binary file, not UTF-8 text"
    if not (word := _FIRST_WORD.search(opening)):
        advice = "Raw text needs `annotate`, with a model that has an analyser or with --parser"
        return f"not a CoNLL-U or .cupt corpus ({first_fault}). {advice}"
    if separator := _WRONG_SEPARATORS.get(word[1] if word[1] or b"\t" in opening else b" "):
        return f"its columns are separated by {separator}, and CoNLL-U needs tabs"
    return first_fault


def _starts_with_long_sentence(data: bytes) -> bool:
    """Whether a piece with no readable sentence starts with one that is merely too long."""
    end = data.rfind(b"\n", 0, OPENING_BYTES)
    return 0 < end < len(data) - 2 and count_words(parse_text(data[:end], labels=False)) > 0
