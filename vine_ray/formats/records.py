"""The documents in plain text, JSON Lines and Parquet."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.formats.conll.context import Context
from vine_ray.storage.locations import Location

JSON_EXTENSIONS = ("jsonl", "ndjson", "json")
RAW_EXTENSIONS = ("txt", "jsonl", "ndjson")  # those that count in a folder
_ID_FIELDS = ("id", "doc_id")


@dataclass(frozen=True)
class Document:
    """A document, or a stretch of a long one."""

    id: str
    text: str
    line: int = 1  # of its file, or its row
    first_character: int = 0
    spans_lines: bool = False  # whether the text's line feeds are also its file's
    unreadable: str | None = None  # why `text` is a record that holds no document


def decoded(data: bytes, context: Context) -> str:
    opens_file = context.line == 1 and not context.characters
    try:
        return data.decode("utf-8-sig" if opens_file else "utf-8")
    except UnicodeDecodeError as error:
        line = context.line + data.count(b"\n", 0, error.start)
        raise UserError(f"line {line} is not UTF-8: save the file as UTF-8") from None


def plain_document(data: bytes, location: Location, context: Context) -> Document:
    text = decoded(data, context)
    if "\0" in text:
        raise UserError("it holds NUL bytes, so it is not UTF-8 text")
    return Document(location.name, text, context.line, context.characters, spans_lines=True)


def json_documents(
    data: bytes, location: Location, context: Context, names: Mapping[str, str]
) -> list[Document]:
    """A bad line is reported in its place. A file that starts with nothing else is refused."""
    documents = []
    for number, line in enumerate(data.split(b"\n"), context.line):
        if not line.removeprefix(b"\xef\xbb\xbf").strip():
            continue
        try:
            documents.append(_document(_record(line), location, number, names))
        except UserError as error:
            text = line.decode(errors="backslashreplace")
            documents.append(Document("", text, number, unreadable=str(error)))
    if context.line == 1 and documents and all(document.unreadable for document in documents):
        raise UserError(f"line {documents[0].line}: {documents[0].unreadable}")
    return documents


def _record(line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line.decode("utf-8-sig"), strict=False)
    except UnicodeDecodeError:
        raise UserError("it is not UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"not JSON Lines, which has one object on each line ({error})") from None
    if not isinstance(record, dict):
        raise UserError("not JSON Lines, which has one object on each line")
    return record


def row_documents(
    rows: pa.Table, location: Location, first_row: int, names: Mapping[str, str]
) -> list[Document]:
    _check_fields(rows.column_names, names)
    wanted = {"text", *_ID_FIELDS, *names.values()}
    records = rows.select([name for name in rows.column_names if name in wanted]).to_pylist()
    return [_document(row, location, n, names) for n, row in enumerate(records, first_row + 1)]


def _check_fields(present: list[str], names: Mapping[str, str]) -> None:
    for role, name in {"text": "text", **names}.items():
        if role in ("text", "id") and name not in present:
            raise UserError(
                f"it has no field '{name}', only {ascii(present[:20])[1:-1] or 'none'}. "
                f"Name the right one with --columns {role}=NAME"
            )


def _document(
    record: dict[str, Any], location: Location, line: int, names: Mapping[str, str]
) -> Document:
    _check_fields(list(record), names)
    field = names.get("text", "text")
    text = record[field]
    if not isinstance(text, str | None):
        raise UserError(f"its field '{field}' is {type(text).__name__}, not text")
    ids = (record.get(name) for name in ([names["id"]] if "id" in names else _ID_FIELDS))
    given = next((str(value) for value in ids if value not in (None, "")), None)
    return Document(given or f"{location.name}:{line}", text or "", line)
