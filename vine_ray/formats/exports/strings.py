"""Arrow string operations that the exports share."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of
from vine_ray.table.schema import lists_of, string_buffers

# What some reader takes for the end of a field or a line.
CONTROLS = "".join(map(chr, range(32))) + "\x7f\x85\u2028\u2029"
ONE_LINE = dict.fromkeys(CONTROLS, " ")


def bytes_of(strings: pa.Array) -> bytes:
    """The strings end to end."""
    offsets, data = string_buffers(strings)
    return data[offsets[0] : offsets[-1]].tobytes()


def replaced(strings: pa.Array, replacements: Mapping[str, str]) -> pa.Array:
    """Each replacement in turn. Most are never needed, which one search of all the bytes shows."""
    data = bytes_of(strings)
    for old, new in replacements.items():
        if (encoded := old.encode())[:1] in data and encoded in data:
            strings = pc.replace_substring(strings, old, new)
    return strings


def joined(offsets: Array, strings: pa.Array, separator: str = "") -> pa.Array:
    """A string for each group."""
    return pc.binary_join(lists_of(offsets, strings), separator)


def either(chosen: Array, string: str, otherwise: str = "") -> pa.Array:
    return pa.array([otherwise, string]).take(chosen.view(np.int8))


def placed(strings: pa.Array, positions: Array, count: int, default: str) -> pa.Array:
    """`count` strings: these at their positions, and the default elsewhere."""
    choice = np.full(count, len(strings))
    choice[positions] = np.arange(len(strings))
    return pa.concat_arrays([strings, pa.array([default], pa.string())]).take(choice)


def stacked(strings: pa.Array, positions: Array, separator: str) -> tuple[pa.Array, Array]:
    """The strings that share a position, joined in their order; and those positions."""
    distinct, counts = np.unique(positions, return_counts=True)
    in_order = strings.take(np.argsort(positions, kind="stable"))
    return joined(offsets_of(counts), in_order, separator), distinct


def numerals(numbers: Array) -> pa.Array:
    """For small numbers that repeat, such as word ids."""
    return pa.array(np.arange(numbers.max(initial=0) + 1)).cast(pa.string()).take(numbers)
