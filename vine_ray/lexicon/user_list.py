"""A user's own list of MWEs: lemmas and a category on each row."""

import csv
import io
from collections.abc import Sequence
from unicodedata import normalize

from vine_ray.errors import UserError
from vine_ray.formats.reading import parquet_at
from vine_ray.storage.failures import reading
from vine_ray.storage.locations import Location

Entry = tuple[str, tuple[str, ...]]  # a category and lemmas
MAX_LEMMAS = 20
_FORMULA_STARTS = tuple(f"'{sign}" for sign in "=+-@'")


def read_user_list(location: Location, categories: Sequence[str]) -> list[Entry]:
    """From TSV or CSV, or from what `vine-ray lexicon` wrote. `categories` are the model's."""
    with reading(location):
        if location.extension == "parquet":
            with parquet_at(location) as file:
                if not {"lemmas", "category"} <= set(file.schema_arrow.names):
                    raise UserError("it needs the columns 'lemmas' and 'category'")
                table = file.read(["lemmas", "category"]).to_pylist()
            rows = [
                (n, row["lemmas"] or "", row["category"] or "") for n, row in enumerate(table, 1)
            ]
        else:
            with location.open() as stream:
                rows = _text_rows(stream.read(), categories)
        known = {name.lower(): name for name in categories}
        entries = [_entry(*row, known) for row in rows]
        if not entries:
            raise UserError("it lists no MWEs")
        return list(dict.fromkeys(entries))


def _text_rows(data: bytes, categories: Sequence[str]) -> list[tuple[int, str, str]]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError("it is not UTF-8: save it as UTF-8") from None
    landmarks = {"category", *map(str.lower, categories)}

    def split(separator: str) -> list[list[str]]:
        rows = [next(csv.reader([line.rstrip("\n")], delimiter=separator), []) for line in lines]
        return [[cell.strip() for cell in row] for row in rows]

    def recognised(row: list[str]) -> bool:
        return any(row[1:]) and any(cell.lower() in landmarks for cell in row)

    lines = list(io.StringIO(text, newline=None))
    try:
        rows = max(map(split, "\t,;|"), key=lambda rows: sum(map(recognised, rows[:100])))
    except csv.Error as error:
        raise UserError(f"not a table ({error})") from None
    first = next((number for number, row in enumerate(rows) if recognised(row)), 0)
    header = [cell.lower() for cell in rows[first]] if rows else []
    if "category" in header:
        others = [n for n, name in enumerate(header) if name and name != "category"]
        lemmas = [n for n in others if header[n].startswith("lemma")]
        if not lemmas and len(others) > 1:
            raise UserError(f"row {first + 1} names no column 'lemmas'")
        lemmas = lemmas or others
        category, start = header.index("category"), first + 1
    else:
        category, start = next((n for n, cell in enumerate(header) if cell in landmarks), 1), 0
        lemmas = [1]  # if the category comes first
    found = []
    for number, row in enumerate(rows[start:], start + 1):
        if any(row) and not row[0].startswith("# "):
            cells = dict(enumerate(row))
            if not start and category:  # each lemma may have a column of its own
                category = next((n for n, c in enumerate(row) if n and c.lower() in landmarks), 1)
                lemmas = list(range(category))
            found.append(
                (number, " ".join(cells.get(n, "") for n in lemmas), cells.get(category, ""))
            )
    return found


def _entry(number: int, lemmas: str | list[str], category: str, known: dict[str, str]) -> Entry:
    if isinstance(lemmas, str):
        # The apostrophe is what keeps a spreadsheet from running the cell as a formula.
        lemmas = lemmas[lemmas.startswith(_FORMULA_STARTS) :].split()
    if not lemmas or not category:
        raise UserError(
            f"row {number} needs lemmas, a tab and a category. "
            "A title may stand only above a row of column names (lemmas, category)"
        )
    if category.lower() not in known:
        raise UserError(
            f"row {number}: the model has no category '{category}', "
            f"only {', '.join(known.values())}"
        )
    if len(lemmas) > MAX_LEMMAS:
        raise UserError(f"row {number} has {len(lemmas)} lemmas; the limit is {MAX_LEMMAS}")
    return known[category.lower()], tuple(normalize("NFC", lemma) for lemma in lemmas)
