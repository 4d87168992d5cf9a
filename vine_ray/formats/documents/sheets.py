"""The rows of a CSV or TSV file or an Excel workbook."""

import csv
import io
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import IO, Any

from vine_ray.errors import UserError
from vine_ray.formats.documents.decoding import as_utf8, say_once
from vine_ray.formats.records import MAX_RECORD, too_long
from vine_ray.storage.locations import Location

SHEET_EXTENSIONS = ("csv", "tsv", "xlsx")
OPENING_ROWS = 100  # in which column names are looked for
Row = tuple[int, Sequence[Any]]  # its first line, and its cells
_DIALECTS: list[dict[str, Any]] = [
    *({"delimiter": mark, "skipinitialspace": skip} for skip in (False, True) for mark in "\t,;|"),
    {"delimiter": "\t", "quoting": csv.QUOTE_NONE},
]


def sheet_rows(
    stream: IO[bytes], location: Location, language: str, expected: Collection[str]
) -> Iterator[Row]:
    """The rows that are not empty. Only a workbook has cells that are not strings.

    The separator, or the sheet, is the one that gives most cells that are `expected` in lower case.
    """
    if location.extension == "xlsx":
        rows = _workbook_rows(stream, location, expected)
    else:
        rows = _text_rows(as_utf8(stream, location, language), expected)
    return (row for row in rows if any(str(cell).strip() for cell in row[1]))


def _fit(rows: Iterable[Sequence[Any]], expected: Collection[str]) -> tuple[int, int]:
    """How many opening rows have an expected cell, and how many tidy cells the first has."""
    opening = []
    with suppress(csv.Error):
        for row in islice(rows, OPENING_ROWS):
            opening.append([str(cell).rstrip().lower() for cell in row])
    hits = [row for row in opening if any(cell in expected for cell in row)]
    header = next(iter(hits or opening), [])
    return len(hits), sum(not cell.startswith(" ") for cell in header)


def _text_rows(stream: io.BufferedReader, expected: Collection[str]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))
    opening = list(islice(io.StringIO(stream.peek().decode(errors="ignore"), ""), OPENING_ROWS))
    number, size = 1, 0

    def fit(dialect: dict[str, Any]) -> tuple[int, int, int]:
        trial = csv.reader([*opening, ""], strict=True, **dialect)
        hits, width = _fit(trial, expected)
        # A wrong dialect tends to stop early, at a quotation mark.
        return hits, min(trial.line_num, OPENING_ROWS) if hits else 0, width

    def lines() -> Iterator[str]:
        nonlocal size
        text = io.TextIOWrapper(stream, "utf-8", newline="")
        for line in iter(partial(text.readline, MAX_RECORD + 1), ""):
            if (size := size + len(line)) > MAX_RECORD:
                raise too_long(f"row {number}")
            yield line

    reader = csv.reader(lines(), strict=True, **max(_DIALECTS, key=fit))
    try:
        for cells in reader:
            if number > 1 or not "".join(cells).startswith("sep="):  # Excel's own first line
                yield number, cells
            number, size = reader.line_num + 1, 0
    except csv.Error as error:
        raise UserError(f"row {number} has a quotation mark out of place ({error})") from None


def _workbook_rows(
    stream: IO[bytes], location: Location, expected: Collection[str]
) -> Iterator[Row]:
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    def rows(sheet: Any) -> Iterator[list[Any]]:
        sheet.reset_dimensions()  # some programs record them wrongly
        for row in sheet.values:
            yield [unescape(c) if isinstance(c, str) else "" if c is None else c for c in row]

    data = io.BytesIO(stream.read())
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            sheets = load_workbook(data, read_only=True, data_only=True).worksheets
        best = max(sheets, key=lambda sheet: _fit(rows(sheet), expected))
        if others := [each.title for each in sheets if each is not best and any(rows(each))]:
            say_once(location, f"only the sheet '{best.title}' is read, not {str(others)[1:-1]}")
        yield from enumerate(rows(best), 1)
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise UserError(f"it cannot be opened as an Excel workbook ({error})") from None
