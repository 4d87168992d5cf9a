"""Facts about each word, and templates that join them into feature keys.

An attribute is a code for each word (-1 for none) and a key for each code, so that work on strings
is done once per distinct value. A template such as "upos head.lemma" joins attributes of a word
and of its relatives.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, kernel
from vine_ray.corpus.table import string_buffers
from vine_ray.corpus.words import Strings, Words
from vine_ray.features.hashing import ABSENT, Index, hash_bytes, hash_strings, mix
from vine_ray.trees.forest import ROOT, Forest

Attribute = tuple[Array, Array]
CHILDREN, MORPHOLOGY = 6, 6
_BLOCK_KEYS = 250_000
_NO_LEMMA = hash_strings(pa.array(["_"]))[0]
_AFFIXES = {"prefix2": 2, "prefix3": 3, "prefix5": 5, "suffix2": -2, "suffix3": -3, "suffix5": -5}
_LENGTHS = np.array(list(_AFFIXES.values()))
_DISTANCES = np.searchsorted(
    [-10, -5, -3, -2, -1, 0, 1, 2, 3, 4, 6, 11], np.arange(-12, 13), "right"
)


def lower_keys(strings: pa.Array) -> Array:
    return hash_strings(pc.utf8_lower(strings))


def word_attributes(
    words: Words, forest: Forest, known_forms: Index, their_lemmas: Array
) -> dict[str, Attribute]:
    """A missing lemma is the one that the form had in a training MWE, or else the form."""
    form, lemma = words["form"], words["lemma"]
    lower_forms, lower_lemmas = pc.utf8_lower(form.values), pc.utf8_lower(lemma.values)
    form_keys, lemma_keys = hash_strings(lower_forms), hash_strings(lower_lemmas)
    lemma_codes, missing = lemma.codes, lemma_keys == _NO_LEMMA
    if missing.any():
        known = known_forms.rows(form_keys)
        guessed = np.where(known == ABSENT, form_keys, np.append(their_lemmas, 0)[known])
        lemma_codes = np.where(missing[lemma.codes], form.codes + len(lemma_keys), lemma.codes)
        lemma_keys = np.append(lemma_keys, guessed)
        lower_lemmas = pa.concat_arrays([lower_lemmas, lower_forms])
    affixes = _affixes(*string_buffers(lower_lemmas), _LENGTHS)
    relation, feats = words["deprel"], words["feats"]
    offsets, data = string_buffers(relation.values)
    morphology = _pieces(*string_buffers(feats.values), ord("|"), MORPHOLOGY)
    return {
        "form": (form.codes, form_keys),
        "ending": (form.codes, _affixes(*string_buffers(lower_forms), _LENGTHS[3:4])[0]),
        "lemma": (lemma_codes, lemma_keys),
        **{name: (lemma_codes, keys) for name, keys in zip(_AFFIXES, affixes, strict=False)},
        "spelling": (lemma_codes, affixes[-2]),
        "shift": (lemma_codes, affixes[-1]),
        "upos": _plain(words["upos"]),
        "xpos": _plain(words["xpos"]),
        "deprel": _plain(relation),
        "relation": (relation.codes, _pieces(offsets, data, ord(":"), 1)[0]),
        **{f"feat{n}": (feats.codes, keys) for n, keys in enumerate(morphology)},
        "distance": (_distances(forest.head), _DISTANCES + 1),
    }


def _plain(strings: Strings) -> Attribute:
    return strings.codes, hash_strings(strings.values)


@kernel
def _distances(head: Array) -> Array:
    codes = np.empty(len(head), np.int32)
    for word in range(len(head)):
        codes[word] = 12 if head[word] == ROOT else min(max(head[word] - word, -12), 12) + 12
    return codes


@kernel
def _affixes(offsets: Array, data: Array, lengths: Array) -> Array:
    """Keys of the first (or last, if negative) characters. Then two rows with which spellings can
    be joined: that of `a + b` is `spelling(a) * shift(b) + spelling(b)`."""
    keys = np.empty((len(lengths) + 2, len(offsets) - 1), np.int64)
    for value in range(len(offsets) - 1):
        start, stop = offsets[value], offsets[value + 1]
        for row, length in enumerate(lengths):
            step, left = (1, length) if length > 0 else (-1, -length)
            at = start if length > 0 else stop
            while left and start <= at + step <= stop:
                at += step
                left -= at == stop or data[at] & 0xC0 != 0x80
            keys[row, value] = (
                hash_bytes(data, start, at) if length > 0 else hash_bytes(data, at, stop)
            )
        spelling, shift = 0, 1
        for at in range(start, stop):
            spelling, shift = spelling * 1099511628211 + data[at], shift * 1099511628211
        keys[-2, value], keys[-1, value] = spelling, shift
    return keys


@kernel
def _pieces(offsets: Array, data: Array, separator: int, count: int) -> Array:
    """Keys of each value's first pieces, or 0."""
    keys = np.zeros((count, len(offsets) - 1), np.int64)
    for value in range(len(offsets) - 1):
        start, row = offsets[value], 0
        for at in range(offsets[value], offsets[value + 1] + 1):
            if row < count and (at == offsets[value + 1] or data[at] == separator):
                keys[row, value] = hash_bytes(data, start, at)
                start, row = at + 1, row + 1
    return keys


def relatives(forest: Forest, words: Array) -> dict[str, Array]:
    """The positions of these words' relatives, or -1."""
    names = ["", "head", "grand", "before", "after", *[f"child{n}" for n in range(CHILDREN)]]
    return dict(zip(names, _relatives(forest.offsets, forest.head, words), strict=True))


@kernel
def _relatives(offsets: Array, head: Array, words: Array) -> Array:
    found = np.full((5 + CHILDREN, len(words)), -1, np.int32)
    column, children = np.full(len(head) + 1, -1, np.int32), np.zeros(len(words), np.int32)
    sentence = 0
    for at, word in enumerate(words):
        while offsets[sentence + 1] <= word:
            sentence += 1
        column[word] = at
        found[0, at], found[1, at] = word, head[word]
        found[2, at] = -1 if head[word] == ROOT else head[head[word]]
        found[3, at] = word - 1 if word > offsets[sentence] else -1
        found[4, at] = word + 1 if word + 1 < offsets[sentence + 1] else -1
    for word in range(len(head)):
        at = column[head[word]]
        if at >= 0 and children[at] < CHILDREN:
            found[5 + children[at], at] = word
            children[at] += 1
    return found


@cache
def _compile(templates: tuple[str, ...]) -> tuple[list[tuple[str, str]], Array, Array]:
    """Templates that differ only in a number (child0, child1) make one bag of features."""
    split = [[part.rpartition(".")[::2] for part in template.split()] for template in templates]
    parts = list(dict.fromkeys(part for template in split for part in template))
    uses = np.full((len(templates), max(map(len, split))), -1)
    for row, template in zip(uses, split, strict=True):
        row[: len(template)] = [parts.index(part) for part in template]
    bags = list(templates)
    for number in range(max(CHILDREN, MORPHOLOGY)):
        bags = [
            bag.replace(f"child{number}", "child").replace(f"feat{number}", "feat") for bag in bags
        ]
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
