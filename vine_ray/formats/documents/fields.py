"""A document's other fields: their types, and their copy on each of its sentences."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.formats.records import encodable

Types = dict[str, pa.DataType]
MAX_FIELDS = 1000
MAX_REPEATED_BYTES = 16 << 10
_MAX_DEPTH = 20
_MISFITS = (pa.ArrowException, OverflowError, TypeError, ValueError)


def field_types(batches: Iterable[Sequence[Mapping[str, Any]]]) -> Types:
    """For each field, a type that holds all its values. Failing any other, it is text."""
    types: Types = {}
    for records in batches:
        for name in dict.fromkeys(name for record in records for name in record):
            values = [record.get(name) for record in records]
            types[name] = _widened(types.get(name, pa.null()), values)
            if len(types) > MAX_FIELDS:
                raise UserError(f"its documents have over {MAX_FIELDS:,} fields, the limit")
    return types


def _widened(known: pa.DataType, values: list[Any]) -> pa.DataType:
    kinds = {float if type(value) is int else type(value) for value in values if value is not None}
    if len(kinds) <= 1:  # Arrow would take a number among dates for a date
        with suppress(*_MISFITS):
            schemas = [pa.schema({"": kind}) for kind in (known, pa.infer_type(values))]
            both = pa.unify_schemas(schemas, promote_options="permissive").types[0]
            if _columns_in(both) <= MAX_FIELDS:
                pa.array(values, both)
                return both
    return pa.string()


def _columns_in(kind: pa.DataType, depth: int = 0) -> float:
    """In Parquet, which cannot hold an object with no keys."""
    if depth > _MAX_DEPTH or kind == pa.struct([]):
        return np.inf
    return sum(_columns_in(kind.field(n).type, depth + 1) for n in range(kind.num_fields)) or 1


def field_table(records: Sequence[Mapping[str, Any]], types: Types) -> pa.Table:
    columns = [_column([record.get(name) for record in records], types[name]) for name in types]
    return pa.table(columns, names=list(map(encodable, types)))


def _column(values: list[Any], kind: pa.DataType) -> pa.Array:
    if kind != pa.string():
        with suppress(*_MISFITS):
            return pa.array(values, kind)
    return pa.array([None if value is None else _text(value) for value in values], pa.string())


def _text(value: Any) -> str:
    as_json = isinstance(value, dict | list | bool)
    return encodable(json.dumps(value, ensure_ascii=False) if as_json else str(value))


def with_fields(
    sentences: pa.Table, numbers: Array, continued: Array, fields: pa.Table
) -> pa.Table:
    """The sentences with their documents' fields. `numbers` has each one's row in `fields`.

    A long value goes on its document's first sentence alone, or the copies could fill memory.
    `continued` masks the rows that are a later stretch of their document.
    """
    later = (np.diff(numbers, prepend=-1) == 0) | continued[numbers]
    for name, column in zip(fields.column_names, fields.columns, strict=True):
        long = np.zeros(len(column), bool)
        if column.nbytes > MAX_REPEATED_BYTES and not pa.types.is_dictionary(column.type):
            long[:] = [column.slice(n, 1).nbytes > MAX_REPEATED_BYTES for n in range(len(column))]
        rows = pa.array(numbers, mask=later & long[numbers])
        sentences = sentences.append_column(name, column.take(rows))
    return sentences
