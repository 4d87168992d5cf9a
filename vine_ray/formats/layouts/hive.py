"""Columns that are stored in the names of folders, such as `year=2020/`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

import pyarrow as pa

from vine_ray.storage.listing import Source
from vine_ray.storage.locations import Location
from vine_ray.table.schema import NAMES, with_columns

_PARTITION = re.compile(r"([^=?]+)=(.*)")
_NULL = "__HIVE_DEFAULT_PARTITION__"
_TYPES = (
    (r"0|-?[1-9]\d*", pa.int64()),  # 007 is a string: a number would lose its zeros
    (r"-?(0|[1-9]\d*)\.(0|\d*[1-9])", pa.float64()),
    (r"\d{4}-\d\d-\d\d", pa.date32()),
    (r"true|false|True|False", pa.bool_()),
)


def with_partitions(table: pa.Table, source: Source) -> pa.Table:
    """The table with a column for each partition of its file, unless the file has that column."""
    if "=" not in source.location.url:
        return table
    for folder, key, text in reversed(list(_partitions(source))):
        value = pa.scalar(None if text == _NULL else text, pa.string())
        if key == "doc_id" and key in table.column_names and table[key].null_count == len(table):
            table = with_columns(table, doc_id=pa.repeat(value, len(table)))
        elif (name := f"input_{key}" if key in NAMES else key) not in table.column_names:
            kind = _type_of((_values_in(folder, key) | {text}) - {_NULL})
            table = table.append_column(name, pa.repeat(value.cast(kind), len(table)))
    return table


def _partitions(source: Source) -> Iterator[tuple[Location, str, str]]:
    """Those below the input folder, and those just above a file that was named by itself."""
    folder, below_input = source.location.parent, source.name.count("/")
    while (found := _PARTITION.fullmatch(folder.name)) or below_input > 0:
        folder, below_input = folder.parent, below_input - 1
        if found:
            yield folder, unquote(found[1]), unquote(found[2])


@lru_cache(1024)
def _values_in(folder: Location, key: str) -> frozenset[str]:
    """A column's type must suit every partition, and not only the one that is being read."""
    if folder.url.startswith("http"):
        return frozenset()
    filesystem, path = folder.resolve()
    names = (name.rstrip("/").rpartition("/")[2] for name in filesystem.ls(path, detail=False))
    found = filter(None, map(_PARTITION.fullmatch, names))
    return frozenset(unquote(each[2]) for each in found if unquote(each[1]) == key)


@lru_cache(1024)
def _type_of(values: frozenset[str]) -> pa.DataType:
    for pattern, kind in _TYPES:
        if all(re.fullmatch(pattern, value) for value in values):
            with suppress(pa.ArrowInvalid):
                return pa.array(values, pa.string()).cast(kind).type
    return pa.string()
