"""A table as Parquet, or as text that a spreadsheet opens without running any of it."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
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


def write_table(table: pa.Table | Iterator[pa.Table], out: Location, stream: IO[bytes]) -> None:
    """A table may come in parts, of which there is at least one."""
    parts = iter([table]) if isinstance(table, pa.Table) else table
    first = next(parts)
    if out.extension == "parquet":
        with pq.ParquetWriter(stream, first.schema, compression="zstd") as file:
            for part in filter(len, chain([first], parts)):
                file.write_table(part)
        return
    stream.write(codecs.BOM_UTF8)  # without it, Excel does not read UTF-8
    header = [[_cell("", name) for name in first.column_names]]
    batches = (batch for part in chain([first], parts) for batch in part.to_batches(_BATCH_ROWS))
    for rows in chain([header], map(_rows, batches)):
        text = io.StringIO()
        csv.writer(
            text, delimiter=_DELIMITERS[out.extension], quoting=csv.QUOTE_NONNUMERIC
        ).writerows(rows)
        stream.write(text.getvalue().encode())


def _rows(batch: pa.RecordBatch) -> Iterable[Iterable[Any]]:
    named = zip(batch.column_names, batch.columns, strict=True)
    return zip(
        *(map(partial(_cell, name), column.to_pylist()) for name, column in named), strict=True
    )


def _cell(column: str, value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.6g}")
    if isinstance(value, list):
        value = (" " if column == "lemmas" else " | ").join(value)
    if not isinstance(value, str):
        return value
    text = " ".join(value.replace("\0", " ").split())
    return f"'{text}" if text.startswith(_NEEDS_APOSTROPHE) else text
