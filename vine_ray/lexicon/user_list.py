"""A user's own list of MWEs: lemmas and a category on each row."""

import re
from collections.abc import Iterator, Sequence

from vine_ray.errors import UserError
from vine_ray.formats.documents.sheets import Row, sheet_rows
from vine_ray.formats.files import parquet_at
from vine_ray.storage.failures import reading
from vine_ray.storage.locations import Location
from vine_ray.table.normal import normal

Entry = tuple[str, tuple[str, ...]]  # a category and lemmas
MAX_LEMMAS = 20
_LEMMA_COLUMNS = ("lemma", "mwe", "expression")  # how their names start
_FORMULA_STARTS = tuple(f"'{sign}" for sign in "=+-@'")


def read_user_list(
    location: Location, categories: Sequence[str], language: str = ""
) -> list[Entry]:
    """From a sheet, or what `vine-ray lexicon` wrote. Categories and language are the model's."""
    known = {name.lower(): name for name in categories}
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
                cells = sheet_rows(stream, location, language, {"category", *known})
                rows = list(_lemmas_and_categories(cells, known))
        entries = [_entry(*row, known) for row in rows]
        if not entries:
            raise UserError("it lists no MWEs")
        return list(dict.fromkeys(entries))


def _lemmas_and_categories(
    sheet: Iterator[Row], known: dict[str, str]
) -> Iterator[tuple[int, str, str]]:
    rows = [(number, [str(cell).strip() for cell in cells]) for number, cells in sheet]
    rows = [(number, cells) for number, cells in rows if not cells[0].startswith("# ")]
    for place, (number, cells) in enumerate(rows):
        names = [cell.lower() for cell in cells]
        if known.keys() & names:
            break
        if "category" in names:
            named = ([n for n, x in enumerate(names) if x.startswith(s)] for s in _LEMMA_COLUMNS)
            if not (columns := next(filter(None, named), None)):
                raise UserError(f"row {number} names no column 'lemmas', only {', '.join(cells)}")
            for number, cells in rows[place + 1 :]:
                cells += [""] * len(names)
                yield number, " ".join(cells[n] for n in columns), cells[names.index("category")]
            return
    # With no column names, the lemmas fill the cells before the category, or the one after it.
    for number, cells in rows:
        cells += [""]
        at = next((n for n, cell in enumerate(cells) if n and cell.lower() in known), None)
        if at is None and cells[0].lower() in known:
            yield number, cells[1], cells[0]
        else:
            yield number, " ".join(cells[: at or 1]), cells[at or 1]


def _entry(number: int, lemmas: str | list[str], category: str, known: dict[str, str]) -> Entry:
    if isinstance(lemmas, str):
        # The apostrophe is what keeps a spreadsheet from running the cell as a formula.
        lemmas = lemmas[lemmas.startswith(_FORMULA_STARTS) :]
        lemmas = re.sub(r"(?<=\S)_(?=\S)", " ", lemmas).split()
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
    return known[category.lower()], tuple(map(normal, lemmas))
