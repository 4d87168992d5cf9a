"""A table as Parquet, or as text that a spreadsheet opens without running any of it."""

import csv
import io
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from vine_ray.errors import UserError
from vine_ray.storage.locations import Location

_DELIMITERS = {"csv": ",", "tsv": "\t"}
_NEEDS_APOSTROPHE = tuple("=+-@'")


def check_table_name(out: Location) -> None:
    if out.compression or out.extension not in ("parquet", *_DELIMITERS):
        raise UserError(f"{out}: name a .csv, .tsv or .parquet file")


def write_table(table: pa.Table, out: Location, stream: IO[bytes]) -> None:
    if out.extension == "parquet":
        pq.write_table(table, stream, compression="zstd")
        return
    stream.write("\ufeff".encode())  # without it, Excel does not read UTF-8
    stream.write(_lines([table.column_names], out))
    for batch in table.to_batches(10_000):
        rows = [[_cell(*named) for named in row.items()] for row in batch.to_pylist()]
        stream.write(_lines(rows, out))


def _lines(rows: list[list[Any]], out: Location) -> bytes:
    text = io.StringIO()
    delimiter = _DELIMITERS[out.extension]
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()


def _cell(column: str, value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.6g}")
    if isinstance(value, list):
        value = (" " if column == "lemmas" else " | ").join(value)
    if not isinstance(value, str):
        return value
    text = " ".join(value.replace("\0", " ").split())
    return f"'{text}" if text.startswith(_NEEDS_APOSTROPHE) else text
