"""The documents in plain text, JSON Lines, sheets and Parquet."""

import io
import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from functools import partial
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.errors import UserError
from vine_ray.formats.documents.passages import MAX_PASSAGE, cut_before
from vine_ray.formats.documents.sheets import OPENING_ROWS, sheet_rows
from vine_ray.formats.records import (
    MAX_RECORD,
    Document,
    NoDocuments,
    Record,
    record_of,
    text_and_id_fields,
    too_long,
)
from vine_ray.storage.listing import Source

_NOT_JSON_LINES = "not JSON Lines, which has one object on each line"
_RECORDS_TRIED = 100  # a file that starts with as many bad ones is refused
_RECORD_COST = 20  # in characters, so that a batch of empty documents is bounded too


def plain_stretches(stream: IO[bytes], source: Source, size: int) -> Iterator[Document]:
    """A file of UTF-8 is one document, in stretches of about `size` characters."""
    text = io.TextIOWrapper(stream, "utf-8", newline="")
    rest = Document(source.name, "", spans_lines=True)
    while more := text.read(max(size, MAX_PASSAGE)):
        if "\0" in more:
            raise UserError("it holds NUL bytes, so it is not text")
        *whole, rest = _stretches(rest._replace(text=rest.text + more), size)
        yield from whole
    yield rest


def _stretches(document: Document, size: int) -> Iterator[Document]:
    text, start, line = document.text, 0, document.line
    while len(text) - start > size + MAX_PASSAGE and not document.unreadable:
        end = cut_before(text, start + size, start + size + MAX_PASSAGE)
        first = document.first_character + start
        yield document._replace(text=text[start:end], line=line, first_character=first)
        start, line = end, line + text.count("\n", start, end) * document.spans_lines
    first = document.first_character + start
    yield document._replace(text=text[start:], line=line, first_character=first)


def batches(records: Iterable[Record], size: int) -> Iterator[list[Record]]:
    """Of about `size` characters each, with longer documents cut. There is at least one."""
    batch: list[Record] = []
    held = 0
    for document, fields in records:
        cost = _RECORD_COST + sum(len(str(value)) for value in fields.values()) // _RECORD_COST
        for stretch in _stretches(document, size) if len(document.text) > size else [document]:
            if held >= size:
                yield batch
                batch, held = [], 0
            batch.append((stretch, fields))
            held += len(stretch.text) + cost
    yield batch


def json_records(stream: IO[bytes], source: Source, names: Mapping[str, str]) -> Iterator[Record]:
    """A bad line is reported in its place. A file that starts with nothing else is refused."""
    held: list[Record] = []  # until there has been a good line
    refusal, any_good = None, False
    for number, line in enumerate(iter(partial(stream.readline, MAX_RECORD + 1), b""), 1):
        if len(line) > MAX_RECORD:
            raise too_long(f"line {number}")
        if not line.removeprefix(BOM_UTF8).strip():
            continue
        try:
            fields = _json_object(line)
            held.append(record_of(fields, text_and_id_fields(fields, names), source.name, number))
            any_good = True
        except UserError as error:
            refusal = refusal or type(error)(f"line {number}: {error}")
            text = line.decode(errors="backslashreplace")
            held.append((Document("", text, number, unreadable=str(error)), {}))
        if any_good:
            yield from held
            held = []
        elif len(held) == _RECORDS_TRIED:
            break
    if refusal and not any_good:
        raise refusal


def _json_object(line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line.decode("utf-8-sig"), strict=False)
    except UnicodeDecodeError:
        raise UserError("it is not UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise NoDocuments(f"{_NOT_JSON_LINES} ({error})") from None
    if not isinstance(record, dict):
        raise NoDocuments(_NOT_JSON_LINES)
    return record


def sheet_records(
    stream: IO[bytes], source: Source, names: Mapping[str, str], language: str
) -> Iterator[Record]:
    """A document for each row below the column names. Rows above those are a title."""
    wanted = names.get("text", "text").lower()
    rows = sheet_rows(stream, source.location, language, [wanted])
    header: list[str] = []
    for _, cells in islice(rows, OPENING_ROWS):
        row = [str(cell).strip() for cell in cells]
        # Column names are wider than a title. A cell that says "text" may also be data below them.
        width, widest = (sum(map(bool, each)) for each in (row, header))
        if wanted in map(str.lower, row) and (width > widest or widest == 1):
            header = row
            break
        header = [name[:80] for name in row] if width > widest else header
    if not header:
        return
    first_use = {name: n for n, name in reversed(list(enumerate(header)))}
    header = [
        name if name and first_use[name] == n else f"{name or 'column'}_{n + 1}"
        for n, name in enumerate(header)
    ]
    roles = text_and_id_fields(header, names)
    for number, cells in rows:
        if any(str(cell).strip() for cell in cells[len(header) :]):
            cause = f"it has {len(cells)} cells, but there are {len(header)} column names"
            yield Document("", " | ".join(map(str, cells)), number, unreadable=cause), {}
            continue
        fields = {
            name: str(cell) if name in roles else _typed(cell)
            for name, cell in zip(header, cells, strict=False)
            if cell != ""
        }
        yield record_of(fields, roles, source.name, number)


def _typed(cell: Any) -> Any:
    """A number or a date, if nothing of its spelling is lost by that: 007 stays text."""
    if isinstance(cell, str) and re.fullmatch(r"[-.\d]{1,20}", cell):
        for parse in (int, float, date.fromisoformat):
            with suppress(ValueError):
                if str(value := parse(cell)) == cell:
                    return value
    return cell


def table_documents(
    rows: pa.Table, file: str, first_row: int, names: Mapping[str, str]
) -> tuple[list[Document], pa.Table]:
    """The documents in rows of Parquet, and their other fields."""
    roles = text_and_id_fields(rows.column_names, names)
    used = list(dict.fromkeys(filter(None, roles)))
    if rows[roles[0]].nbytes > MAX_RECORD:
        lengths = pc.binary_length(rows[roles[0]].cast(pa.large_string()))
        if (row := pc.index(pc.greater(lengths, MAX_RECORD), True).as_py()) >= 0:
            raise too_long(f"row {first_row + row + 1}")
    numbered = enumerate(rows.select(used).to_pylist(), first_row + 1)
    documents = [record_of(fields, roles, file, number)[0] for number, fields in numbered]
    return documents, rows.drop_columns(used)
