"""Columns that are stored in the names of folders, such as `year=2020/`."""

import re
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
    root, partitions = _partitions(source)
    for depth, (key, text) in enumerate(partitions, 1):
        value = pa.scalar(None if text == _NULL else text, pa.string())
        if key == "doc_id" and key in table.column_names and table[key].null_count == len(table):
            table = with_columns(table, doc_id=pa.repeat(value, len(table)))
        elif (name := f"input_{key}" if key in NAMES else key) not in table.column_names:
            keys = tuple(key for key, _ in partitions[:depth])
            known = _values_below(root, keys)  # not copied for each file, as there may be many
            kind = _type_of(known if text in known else known | {text})
            table = table.append_column(name, pa.repeat(value.cast(kind), len(table)))
    return table


def _partitions(source: Source) -> tuple[Location, list[tuple[str, str]]]:
    """The folder above a file's partitions, and their keys and values from the top down.

    They are those below the input folder, and those just above a file that was named by itself.
    """
    root = folder = source.location.parent
    below_input, partitions = source.name.count("/"), list[tuple[str, str]]()
    while (found := _PARTITION.fullmatch(folder.name)) or below_input > 0:
        folder, below_input = folder.parent, below_input - 1
        if found:
            root, partitions = folder, [(unquote(found[1]), unquote(found[2])), *partitions]
    return root, partitions


@lru_cache(1024)
def _values_below(folder: Location, keys: tuple[str, ...]) -> frozenset[str]:
    """All values of the last key: its type must suit every partition, not only this file's."""
    values: set[str] = set()
    if not folder.url.startswith("http"):
        filesystem, path = folder.resolve()
        with suppress(PermissionError, FileNotFoundError):
            for inner in filesystem.ls(path, detail=False):
                found = _PARTITION.fullmatch(name := inner.rstrip("/").rpartition("/")[2])
                if found and unquote(found[1]) == keys[0]:
                    own = {unquote(found[2])}
                    values |= _values_below(folder / name, keys[1:]) if keys[1:] else own
    return frozenset(values)


@lru_cache(1024)
def _type_of(values: frozenset[str]) -> pa.DataType:
    values -= {_NULL}
    for pattern, kind in _TYPES if values else ():
        if all(re.fullmatch(pattern, value) for value in values):
            with suppress(pa.ArrowInvalid):
                return pa.array(values, pa.string()).cast(kind).type
    return pa.string()
