"""Classify items of a sequence (pieces of text, or words) by the items around them.

In a template such as `suffix3+after.form`, the neighbours are `before`, `before2` and `before3`,
and likewise `after`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, kernel
from vine_ray.features.attributes import Attribute
from vine_ray.features.hashing import find_present, hash_strings
from vine_ray.features.keys import key_blocks
from vine_ray.features.templates import templates_in
from vine_ray.simd import sum_rows
from vine_ray.store.card import Tensors, unpack_json
from vine_ray.systems.analyser.weights import unpack
from vine_ray.systems.transition.classifier import Examples
from vine_ray.table.words import Strings

_REACH = 3
_TITLE_OR_UPPER, _ALPHABETIC = 0b110, 0b1000  # bits of a shape


@dataclass(frozen=True)
class Windows:
    attributes: dict[str, Attribute]
    places: dict[str, Array]  # for each item to classify, the position of each neighbour, or -1

    def examples(self, templates: str, answer: Array, min_count: int) -> Examples:
        blocks = key_blocks(templates_in(templates), self.attributes, self.places)
        keys = np.concatenate([(block.T >> 32).astype(np.int32) for block in blocks])
        return Examples.of(keys, answer.astype(np.int64), np.full(len(keys), -1), min_count)


def neighbours(items: Array, offsets: Array) -> dict[str, Array]:
    """The places around these items. No window reaches across one of the `offsets`."""
    group = np.searchsorted(offsets, items, "right")
    items, start, stop = (a.astype(np.int32) for a in (items, offsets[group - 1], offsets[group]))
    places = {"": items}
    for step in range(1, _REACH + 1):
        number = str(step) * (step > 1)
        places[f"before{number}"] = np.where(items - step >= start, items - step, np.int32(-1))
        places[f"after{number}"] = np.where(items + step < stop, items + step, np.int32(-1))
    return places


def numbered(values: Array) -> Attribute:
    """Small numbers from 0, as an attribute."""
    return values.astype(np.int32), np.arange(1, values.max(initial=0) + 2, dtype=np.int64)


def spelling(strings: Strings, affixes: Sequence[int]) -> dict[str, Attribute]:
    """Each string's `form` in lower case, its `shape`, and its prefixes (n) or suffixes (-n)."""
    values, lower = strings.values, pc.utf8_lower(strings.values)
    tests = pc.utf8_is_lower, pc.utf8_is_title, pc.utf8_is_upper, pc.utf8_is_alpha
    flags = [test(values) for test in (*tests, pc.utf8_is_digit)]
    flags += [pc.utf8_is_digit(_affix(values, 1)), pc.match_substring(values, "-")]
    keys = {
        "form": hash_strings(lower),
        "shape": 1 + sum(np.asarray(flag).astype(np.int64) << n for n, flag in enumerate(flags)),
        "length": 1 + np.asarray(pc.utf8_length(values), np.int64).clip(max=8),
    }
    for size in affixes:
        keys[f"prefix{size}" if size > 0 else f"suffix{-size}"] = hash_strings(_affix(lower, size))
    return {name: (strings.codes, np.asarray(key)) for name, key in keys.items()}


def is_capitalised(shapes: Array) -> Array:
    return np.asarray(shapes - 1 & _TITLE_OR_UPPER > 0)


def is_alphabetic(shapes: Array) -> Array:
    return np.asarray(shapes - 1 & _ALPHABETIC > 0)


def _affix(strings: pa.Array, size: int) -> pa.Array:
    return pc.utf8_slice_codeunits(strings, *((0, size) if size > 0 else (size,)))


class WindowClassifier:
    def __init__(self, packed: Tensors, classes: int) -> None:
        self._templates = templates_in(unpack_json(packed["templates"]))
        self._slots, self._matrix = unpack(packed, classes)

    def scores(self, windows: Windows) -> Array:
        """[items, classes], and a few more columns of zeros."""
        scores = np.zeros((len(windows.places[""]), self._matrix.shape[1]), np.float32)
        start = 0
        for keys in key_blocks(self._templates, windows.attributes, windows.places):
            _add_weights(keys, self._slots, self._matrix, scores[start:])
            start += keys.shape[1]
        return scores


@kernel
def _add_weights(keys: Array, slots: Array, matrix: Array, scores: Array) -> None:
    own, rows = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    for item in range(keys.shape[1]):
        for template in range(len(keys)):
            own[template] = keys[template, item] >> 32
        sum_rows(matrix, rows, find_present(slots, own, len(own), rows), scores[item])
