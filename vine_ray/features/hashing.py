"""Strings as 64-bit keys, and a table from keys to rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array, inner_kernel, kernel
from vine_ray.simd import prefetch
from vine_ray.table.schema import string_buffers

ABSENT = -1
SPREAD = 0x2545F4914F6CDD1D  # an odd multiplier whose bits look random
_GOLDEN = 0x9E3779B97F4A7C15  # another: 2**64 over the golden ratio
FNV_PRIME = 0x100000001B3


@kernel
def mix(key: int, value: int) -> int:
    """A key for the pair. Saved models depend on it: it must never change."""
    mixed = (np.uint64(key) * np.uint64(SPREAD) + np.uint64(value)) * np.uint64(_GOLDEN)
    return np.int64(mixed ^ (mixed >> np.uint64(29)))  # type: ignore[return-value]


@kernel
def hash_bytes(data: Array, start: int, stop: int) -> int:
    """64-bit FNV-1a."""
    key = np.uint64(0xCBF29CE484222325)
    for position in range(start, stop):
        key = (key ^ np.uint64(data[position])) * np.uint64(FNV_PRIME)
    return np.int64(key)  # type: ignore[return-value]


@kernel
def _hash_all(offsets: Array, data: Array) -> Array:
    keys = np.empty(len(offsets) - 1, np.int64)
    for index in range(len(keys)):
        keys[index] = hash_bytes(data, offsets[index], offsets[index + 1])
    return keys


def hash_strings(strings: pa.Array) -> Array:
    return _hash_all(*string_buffers(strings))


def distinct_pairs(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """Both halves of each distinct pair of 32-bit numbers, sorted; and each pair's place there."""
    pairs, place = np.unique(first << 32 | second, return_inverse=True)
    return pairs >> 32, pairs & 0xFFFFFFFF, place


class Index(NamedTuple):
    """Open addressing over [slots, 2] of key and row; a power of two, at most a quarter full."""

    slots: Array

    @classmethod
    def of(cls, keys: Array) -> "Index":
        """Each key's position; the first, if it repeats."""
        slots = np.full((1 << int(4 * len(keys) + 1).bit_length(), 2), ABSENT, np.int64)
        _fill(slots, np.array(keys, np.int64))
        return cls(slots)

    def rows(self, keys: Array) -> Array:
        return _find_all(self.slots, np.ascontiguousarray(keys).ravel()).reshape(keys.shape)


class Lookup:
    """A value for each of some keys, and 0 for any other key."""

    def __init__(self, keys: Array, values: Array) -> None:
        self.index = Index.of(keys)
        widened = np.promote_types(values.dtype, np.int16)  # files hold some in only 16 bits
        self.values = np.zeros(len(keys) + 1, widened)
        self.values[:ABSENT] = values

    def __call__(self, keys: Array) -> Array:
        return np.asarray(self.values[self.index.rows(keys)])


@kernel
def _first_slot(slots: Array, key: int) -> np.uint64:
    spread = (np.uint64(key) * np.uint64(_GOLDEN)) >> np.uint64(32)
    return spread & np.uint64(len(slots) - 1)


@kernel
def _slot(slots: Array, key: int) -> int:
    mask, slot = np.uint64(len(slots) - 1), _first_slot(slots, key)
    while (slots[slot, 0] ^ key != 0) * (slots[slot, 1] + 1):  # one branch, seldom taken
        slot = (slot + np.uint64(1)) & mask
    return np.int64(slot)  # type: ignore[return-value]


@kernel
def find(slots: Array, key: int) -> int:
    return slots[_slot(slots, key), 1]


@inner_kernel
def find_present(slots: Array, keys: Array, count: int, rows: Array) -> int:
    """Put the rows of the first `count` keys in `rows`, less those absent, and say how many.

    The first try of every key has no branch, so that the reads from memory overlap. Keys whose
    first slot is another's move to the front of `keys`, and are looked up afterwards.
    """
    found = unsettled = np.uint64(0)
    for index in range(count):
        prefetch(slots, _first_slot(slots, keys[index]))
    for index in range(count):
        key = keys[unsettled] = keys[index]
        slot = _first_slot(slots, key)
        row = rows[found] = slots[slot, 1]
        found += np.uint64((slots[slot, 0] == key) & (row != ABSENT))
        unsettled += np.uint64((slots[slot, 0] != key) & (row != ABSENT))
    for index in range(unsettled):
        row = rows[found] = find(slots, keys[index])
        found += np.uint64(row != ABSENT)
    return np.int64(found)  # type: ignore[return-value]


@kernel
def _fill(slots: Array, keys: Array) -> None:
    for row in range(len(keys) - 1, -1, -1):
        slot = _slot(slots, keys[row])
        slots[slot, 0], slots[slot, 1] = keys[row], row


@kernel
def _find_all(slots: Array, keys: Array) -> Array:
    rows = np.empty(len(keys), np.int32)
    for index in range(len(keys)):
        rows[index] = find(slots, keys[index])
    return rows


@kernel
def number_columns(slots: Array, keys: Array, out: Array) -> None:
    """For [templates, items] of keys, put row + 1 in the zeros of `out`, [items, templates]."""
    present = np.empty(keys.shape[1] + 1, np.uint32)
    for template in range(len(keys)):
        count = np.uint64(0)
        for item in range(keys.shape[1]):  # about half are 0, with no pattern to predict
            present[count] = item
            count += np.uint64(keys[template, item] != 0)
        for at in range(count):
            out[present[at], template] = find(slots, keys[template, present[at]]) + 1


@kernel
def sum_columns(slots: Array, keys: Array, weights: Array) -> Array:
    """For [templates, items] of keys, each item's total weight. The last is for absent keys."""
    totals = np.zeros(keys.shape[1], np.float32)
    for template in range(len(keys)):
        for item in range(len(totals)):
            totals[item] += weights[find(slots, keys[template, item])]
    return totals
