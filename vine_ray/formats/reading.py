"""Read a corpus from start to end, in one process."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from vine_ray.errors import UserError
from vine_ray.formats.conll.context import Context, pieces
from vine_ray.formats.conll.reader import parse_text
from vine_ray.formats.parquet import adopt, open_parquet, read_rows
from vine_ray.storage.failures import reading
from vine_ray.storage.listing import Place, find_sources
from vine_ray.storage.locations import Location
from vine_ray.table.schema import concatenate, count_words, unreadable_sentences

PIECE_BYTES = 16 << 20
_LOG = logging.getLogger(__name__)


@contextmanager
def parquet_at(location: Location, stored: bytes | None = None) -> Iterator[pq.ParquetFile]:
    """`stored` is the file's bytes, if they are already here."""
    if location.compression:
        raise UserError("Parquet is compressed inside: unpack this file first")
    if stored is not None:
        yield open_parquet(pa.BufferReader(stored))
    elif location.is_local:
        with pa.OSFile(location.url) as file:
            yield open_parquet(file)
    else:
        filesystem, path = location.resolve()
        with filesystem.open(path, "rb", cache_type="none") as stream:
            yield open_parquet(stream)


def text_pieces(stream: IO[bytes], size: int) -> Iterator[tuple[bytes, Context]]:
    context = Context()
    for data in pieces(stream, size):
        yield data, context
        context = context.after(data)


def parse_piece(data: bytes, location: Location, context: Context, *, labels: bool) -> pa.Table:
    """The sentences of a piece of a file, or an error if the file cannot be a whole corpus."""
    if context.line == 1 and data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise UserError("it is UTF-16: save it as UTF-8")
    if context.line == 1 and b"\r" in data[: 1 << 16].partition(b"\n")[0].rstrip():
        raise UserError("its lines end with CR alone: save it with LF or CRLF")
    table = parse_text(data, str(location), context, labels=labels)
    causes = table["unreadable_cause"]
    if causes.null_count == len(table):
        return table
    if context.line == 1 and not count_words(table) and not _starts_like_corpus(data):
        line, cause = table["line"].filter(causes.is_valid())[0], causes.drop_null()[0]
        raise UserError(
            f"not a CoNLL-U or .cupt corpus (line {line}: {cause}). "
            "Raw text needs `annotate --parser spacy:NAME`"
        )
    last_line = context.line + data.count(b"\n")
    if causes[-1].is_valid and table["line"][-1].as_py() == last_line:
        raise UserError(f"truncated in the middle of line {last_line}")
    return table


def _starts_like_corpus(data: bytes) -> bool:
    """Whether a piece with no readable sentence starts with one that is merely too long."""
    end = data.rfind(b"\n", 0, 1 << 16)
    return 0 < end < len(data) - 2 and count_words(parse_text(data[:end], labels=False)) > 0


def read_tables(
    inputs: Iterable[Place], *, labels: bool = True, names: Mapping[str, str] | None = None
) -> Iterator[pa.Table]:
    """The sentences of files, folders and patterns, a piece at a time."""
    for source in find_sources(inputs):
        location = source.location
        with reading(location):
            if location.extension != "parquet":
                with location.open() as stream:
                    for data, context in text_pieces(stream, PIECE_BYTES):
                        yield parse_piece(data, location, context, labels=labels)
                continue
            with parquet_at(location) as file:
                row = 0
                for table in read_rows(file, 0, file.metadata.num_rows):
                    yield adopt(table, str(location), names, first_row=row, labels=labels)
                    row += len(table)


def read_corpus(inputs: Iterable[Place], *, labels: bool = True) -> pa.Table:
    """A whole corpus in memory. Unreadable sentences keep their rows, and are logged."""
    table = concatenate(list(read_tables(inputs, labels=labels))).combine_chunks()
    for message in unreadable_sentences(table):
        _LOG.warning("Unreadable sentence: %s", message)
    return table
