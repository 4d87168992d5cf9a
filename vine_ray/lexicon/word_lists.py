"""Read a dictionary, or a user's own list: an expression on each row, and what is known of it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vine_ray.errors import UserError
from vine_ray.formats.documents.sheets import OPENING_ROWS, sheet_rows
from vine_ray.formats.files import parquet_at
from vine_ray.lexicon.citations import check_size
from vine_ray.storage.failures import reading
from vine_ray.storage.locations import Location
from vine_ray.table.mwes import is_verbal
from vine_ray.table.normal import normal

USES = ("", "always", "mostly", "sometimes")  # how often an entry's words are the expression
_TEXT_COLUMNS = ("lemma", "mwe", "expression", "citation")  # how their names start
_TEXT_NAMES = {name + ending for name in _TEXT_COLUMNS for ending in ("", "s")}
_LABEL_COLUMNS = ("category", "pos", "part of speech")
_FORMULA_STARTS = tuple(f"'{sign}" for sign in "=+-@'")
_NON_VERBAL_LABELS = re.compile(
    r"n|a|r|(n|adj|adv|adp|conj|det|pron|intj|aux)id"
    r"|(noun|propn|adj|adv|adp|prep|conj|det|pron|intj|interj).*"
)
_Rows = list[tuple[int, list[str]]]  # each with its number


class Entry(NamedTuple):
    text: str
    label: str = ""  # a category or a part of speech
    use: str = ""

    @property
    def is_verbal(self) -> bool:
        return is_verbal(self.label) or self.label.lower() == "verb"

    @property
    def is_non_verbal(self) -> bool:
        """With a label such as `idiom`, or with none, neither this nor `is_verbal` holds."""
        return bool(_NON_VERBAL_LABELS.fullmatch(self.label.lower()))


def read_word_list(
    location: Location,
    categories: Sequence[str] = (),
    language: str = "",
    *,
    with_uses: bool = True,
) -> list[Entry]:
    """From a sheet, or what `vine-ray lexicon` wrote. Categories and language are the model's."""
    known = {name.lower(): name for name in categories}
    with reading(location):
        if location.extension == "parquet":
            rows = list(_parquet_rows(location))
        else:
            rows = list(_sheet_rows(_cells(location, language, known), known))
        if not with_uses:
            rows = [(number, Entry(entry.text, entry.label)) for number, entry in rows]
        entries = [_checked(number, entry, known) for number, entry in rows]
        if not entries:
            raise UserError("it lists no MWEs")
        return list(dict.fromkeys(entries))


def _parquet_rows(location: Location) -> Iterator[tuple[int, Entry]]:
    with parquet_at(location) as file:
        names = file.schema_arrow.names
        if not (column := next((n for n in ("lemmas", "expression") if n in names), None)):
            raise UserError("it needs a column 'lemmas' or 'expression'")
        rows = file.read([column, *{"category", "use"}.intersection(names)]).to_pylist()
    for number, row in enumerate(rows, 1):
        text = row[column] or ""
        text = text if isinstance(text, str) else " ".join(text)
        escaped = "'" * text.startswith(_FORMULA_STARTS) + text
        yield number, Entry(escaped, row.get("category") or "", row.get("use") or "")


def _cells(location: Location, language: str, known: dict[str, str]) -> _Rows:
    """The separator is chosen by the cells that are expected, which a user's own labels are not.
    So if it has left what looks like a label at the end of a cell, it is chosen again."""

    def read(expected: set[str]) -> _Rows:
        with location.open() as stream:
            sheet = sheet_rows(stream, location, language, expected)
            rows = [(number, [str(cell).strip() for cell in cells]) for number, cells in sheet]
        return [(number, cells) for number, cells in rows if not cells[0].startswith("# ")]

    rows = read(expected := {*_LABEL_COLUMNS, *_TEXT_NAMES, *known})
    label = re.compile(r"[\t;,](\w[\w. -]*)$" if location.extension == "csv" else r"\t([^\t]+)$")
    left = {found.lower() for _, cells in rows[:OPENING_ROWS] for found in label.findall(cells[-1])}
    return read(expected | left) if left else rows


def _is_header(names: list[str], below: _Rows) -> bool:
    """`MWE` may also be a label, beside an expression."""
    if "category" in names or names[0] in _TEXT_NAMES:
        return True
    again = {cell.lower() for _, cells in below for cell in cells}
    return bool(below and " " not in names[0] and _TEXT_NAMES & {*names} - again)


def _sheet_rows(rows: _Rows, known: dict[str, str]) -> Iterator[tuple[int, Entry]]:
    for place, (number, cells) in enumerate(rows[:OPENING_ROWS]):
        names = [cell.lower() for cell in cells]
        if known.keys() & names:
            break
        if _is_header(names, rows[place + 1 : place + OPENING_ROWS]):
            return _named_columns(number, cells, rows[place + 1 :])
    is_one_column = 2 * sum(any(cells[1:]) for _, cells in rows) < len(rows)
    return ((number, _unnamed_columns(cells, known, is_one_column)) for number, cells in rows)


def _named_columns(number: int, header: list[str], rows: _Rows) -> Iterator[tuple[int, Entry]]:
    names = [cell.lower() for cell in header]
    named = ([n for n, name in enumerate(names) if name.startswith(s)] for s in _TEXT_COLUMNS)
    if not (columns := next(filter(None, named), None)):
        raise UserError(
            f"row {number} names no column 'lemmas' or 'expression', only {', '.join(header)}"
        )
    for number, cells in rows:
        row = dict(zip(names, cells, strict=False))
        label = next((row[name] for name in _LABEL_COLUMNS if row.get(name)), "")
        text = " ".join(cells[n] for n in columns if n < len(cells))
        yield number, Entry(text, label, row.get("use", ""))


def _unnamed_columns(cells: list[str], known: dict[str, str], is_one_column: bool) -> Entry:
    """The words fill the cells before the category, or the one after it."""
    cells = [*cells, ""]
    at = next((n for n, cell in enumerate(cells) if n and cell.lower() in known), None)
    if at is None and cells[0].lower() in known and cells[1]:
        return Entry(cells[1], cells[0])
    if at is None and is_one_column and " " in cells[1]:  # the expression has a comma
        return Entry(", ".join(filter(None, cells)))
    return Entry(" ".join(cells[: at or 1]), cells[at or 1])


def _checked(number: int, entry: Entry, known: dict[str, str]) -> Entry:
    # The apostrophe is what keeps a spreadsheet from running the cell as a formula.
    text = entry.text[entry.text.startswith(_FORMULA_STARTS) :]
    text = " ".join(normal(re.sub(r"(?<=\S)_(?=\S)", " ", text)).split())
    if not text:
        raise UserError(f"row {number} has no expression")
    if entry.use.lower() not in USES:
        raise UserError(f"row {number}: its use must be {', '.join(USES[1:])} or empty")
    try:
        check_size(text)
    except UserError as error:
        raise UserError(f"row {number} {error}") from None
    return Entry(text, known.get(entry.label.lower(), entry.label), entry.use.lower())
