"""Small steps on Arrow tables that counting takes again and again."""

import numpy as np
import pyarrow as pa

from vine_ray.table.schema import column_of


def summed(table: pa.Table, keys: list[str], values: list[str]) -> pa.Table:
    totals = table.group_by(keys, use_threads=False).aggregate([(v, "sum") for v in values])
    return totals.rename_columns({f"{name}_sum": name for name in values})


def distinct(table: pa.Table) -> pa.Table:
    return table.group_by(table.column_names, use_threads=False).aggregate([])


def first_of_each(table: pa.Table, key: str, order: list[tuple[str, str]], count: int) -> pa.Table:
    """For each value of `key`, its first rows in this order."""
    table = table.sort_by([(key, "ascending"), *order])
    groups = np.asarray(column_of(table, key).dictionary_encode().indices)
    return table.filter(pa.array(np.arange(len(table)) - np.searchsorted(groups, groups) < count))
