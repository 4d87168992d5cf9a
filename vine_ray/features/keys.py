"""Apply templates (see `templates.py`) to words and their relatives: each feature is a key."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from zlib import crc32

import numpy as np

from vine_ray.arrays import Array, kernel
from vine_ray.features.attributes import Attribute
from vine_ray.features.hashing import mix
from vine_ray.features.templates import paths_of

_BLOCK_KEYS = 250_000


@cache
def _compile(templates: tuple[str, ...]) -> tuple[list[tuple[str, str]], Array, Array]:
    """The distinct (relative, attribute) pairs, which of them each template uses, and its seed."""
    paths = list(map(paths_of, templates))
    split = [[(".".join(path[:-1]), path[-1]) for path in template] for template in paths]
    parts = list(dict.fromkeys(part for template in split for part in template))
    uses = np.full((len(templates), max(map(len, split))), -1)
    for row, template in zip(uses, split, strict=True):
        row[: len(template)] = [parts.index(part) for part in template]
    # Templates that differ only in a number (child0, child1) share a seed, so order is ignored.
    bags = [re.sub(r"(child|feat)\d", r"\1", name.replace("+", " ")) for name in templates]
    return parts, uses, np.array([crc32(bag.encode()) for bag in bags], np.int64)


def feature_keys(
    templates: Sequence[str], attributes: dict[str, Attribute], places: dict[str, Array]
) -> Array:
    """[templates, words]. A key is 0 where its template's first attribute has no value."""
    parts, uses, seeds = _compile(tuple(templates))
    values = np.zeros((len(parts), len(places[""])), np.int64)
    for row, (relative, name) in zip(values, parts, strict=True):
        _gather(*attributes[name], places[relative], row)
    return _join(values, uses, seeds)


def key_blocks(
    templates: Sequence[str], attributes: dict[str, Attribute], places: dict[str, Array]
) -> Iterator[Array]:
    """`feature_keys` for a few words at a time, so that they stay in the processor's cache."""
    size = _BLOCK_KEYS // len(templates)
    for start in range(0, max(len(places[""]), 1), size):
        block = {relative: words[start : start + size] for relative, words in places.items()}
        yield feature_keys(templates, attributes, block)


def values_at(attribute: Attribute, words: Array) -> Array:
    """An attribute's keys at these positions; 0 for -1 or no value."""
    values = np.zeros(len(words), np.int64)
    _gather(*attribute, words.astype(np.int32, copy=False), values)
    return values


@kernel
def _gather(codes: Array, keys: Array, words: Array, out: Array) -> None:
    for at in range(len(words) if len(keys) else 0):  # no branches: they would be unpredictable
        code = codes[max(words[at], 0)]
        out[at] = keys[max(code, 0)] * ((code | words[at]) >= 0)


@kernel
def _join(values: Array, uses: Array, seeds: Array) -> Array:
    keys = np.empty((len(uses), values.shape[1]), np.int64)
    for template in range(len(uses)):
        row, first, seed = keys[template], values[uses[template, 0]], seeds[template]
        for at in range(len(row)):
            row[at] = mix(seed, first[at]) * (first[at] != 0)
        for part in uses[template, 1:]:
            further = values[part]
            for at in range(len(row) if part >= 0 else 0):
                row[at] = mix(row[at], further[at]) * (row[at] != 0)
    return keys
