"""A document of raw text, and the record that holds it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from vine_ray.errors import UserError

MAX_RECORD = 32 << 20  # for a JSON line, a row of CSV or a text in Parquet
WORD_CHARACTERS = 6  # typical, with the space
_ID_FIELDS = ("id", "doc_id")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Document(NamedTuple):
    """A document, or a stretch of a long one."""

    id: str
    text: str
    line: int = 1  # of its file, or its row
    first_character: int = 0
    spans_lines: bool = False  # whether the text's line feeds are also its file's
    unreadable: str | None = None  # why `text` is a record that holds no document


Record = tuple[Document, dict[str, Any]]  # with its other fields


class NoDocuments(UserError):
    """A file is of some other kind than a collection of texts, as a table of metadata is."""


def encodable(text: str) -> str:
    """JSON can spell half of a character, which UTF-8 cannot."""
    return _SURROGATE.sub("\ufffd", text)


def too_long(place: str) -> UserError:
    return UserError(
        f"{place} is over {MAX_RECORD >> 20} MiB, the limit for one record. "
        "A plain text file may be of any length"
    )


def text_and_id_fields(present: Iterable[str], names: Mapping[str, str]) -> tuple[str, str | None]:
    """What a record calls them, in any letter case. `names` are the user's choices."""
    present = list(present)
    spelt = {name.lower(): name for name in present} | {name: name for name in present}

    def find(name: str) -> str | None:
        return spelt.get(name) or spelt.get(name.lower())

    chosen = {"text": "text", **names}
    for role, name in chosen.items():
        if find(name) is None:
            raise NoDocuments(
                f"it has no field '{name}', only {ascii(present[:20])[1:-1] or 'none'}. "
                f"Name the right one with --columns {role}=NAME"
            )
    ids = map(find, [names["id"]] if "id" in names else _ID_FIELDS)
    return find(chosen["text"]) or "", next(filter(None, ids), None)


def record_of(
    fields: Mapping[str, Any], roles: tuple[str, str | None], file: str, line: int
) -> Record:
    text, given = fields.get(roles[0]), fields.get(roles[1] or "")
    if not isinstance(text, str | None):
        raise UserError(f"its field '{roles[0]}' is {type(text).__name__}, not text")
    document = Document(f"{file}:{line}" if given in (None, "") else str(given), text or "", line)
    return document, {name: value for name, value in fields.items() if name not in roles}
