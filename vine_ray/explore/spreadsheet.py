"""A table as Parquet, or as text that a spreadsheet opens without running any of it."""

import codecs
import csv
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from vine_ray.errors import UserError
from vine_ray.storage.locations import Location

_DELIMITERS = {"csv": ",", "tsv": "\t"}
_BATCH_ROWS = 10_000
_NEEDS_APOSTROPHE = tuple("=+-@'")


def check_table_name(out: Location) -> None:
    if out.compression or out.extension not in ("parquet", *_DELIMITERS):
        raise UserError(f"{out}: name a .csv, .tsv or .parquet file")


def write_table(table: pa.Table, out: Location, stream: IO[bytes]) -> None:
    if out.extension == "parquet":
        pq.write_table(table, stream, compression="zstd")
        return
    text = codecs.getwriter("utf-8-sig")(stream)  # without a BOM, Excel does not read UTF-8
    writer = csv.writer(text, delimiter=_DELIMITERS[out.extension], quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(table.column_names)
    for batch in table.to_batches(_BATCH_ROWS):
        writer.writerows([_cell(*named) for named in row.items()] for row in batch.to_pylist())


def _cell(column: str, value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.6g}")
    if isinstance(value, list):
        value = (" " if column == "lemmas" else " | ").join(value)
    if not isinstance(value, str):
        return value
    text = " ".join(value.replace("\0", " ").split())
    return f"'{text}" if text.startswith(_NEEDS_APOSTROPHE) else text
