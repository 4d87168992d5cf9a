"""Facts about each word, and where its relatives are.

An attribute is a code for each word (-1 for none) and a key for each code, so that work on strings
is done once per distinct value.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, kernel
from vine_ray.features.hashing import FNV_PRIME, Lookup, hash_bytes, hash_strings
from vine_ray.table.schema import mask_of, string_buffers
from vine_ray.table.words import Strings, Words
from vine_ray.trees.forest import ROOT, Forest

Attribute = tuple[Array, Array]
_CHILDREN, _MORPHOLOGY = 6, 6  # how many of a word's dependents and FEATS are seen
_RELATIVES = "", "head", "before", "after", *[f"child{n}" for n in range(_CHILDREN)]
_SELF, _HEAD, _BEFORE, _AFTER, _FIRST_CHILD = range(5)
_AFFIXES = {"prefix2": 2, "prefix3": 3, "prefix5": 5, "suffix2": -2, "suffix3": -3, "suffix5": -5}
_LENGTHS = np.array(list(_AFFIXES.values()))
_FARTHEST = 12  # a head further away counts as this far
_DISTANCE_STEPS = [-10, -5, -3, -2, -1, 0, 1, 2, 3, 4, 6, 11]
_DISTANCES = 1 + np.searchsorted(_DISTANCE_STEPS, np.arange(-_FARTHEST, _FARTHEST + 1), "right")


def lower_keys(strings: pa.Array) -> Array:
    return hash_strings(pc.utf8_lower(strings))


def lemma_keys(words: Words) -> Array:
    """Each word's lemma, without case: what the lexicon of every system is made of."""
    return lower_keys(words["lemma"].values)[words["lemma"].codes]


def keys_of(strings: Strings) -> Array:
    return hash_strings(strings.values)[strings.codes]


def word_attributes(words: Words, forest: Forest, usual_lemma: Lookup) -> dict[str, Attribute]:
    """A missing lemma is the one that the form had in a training MWE, or else the form."""
    form, lemma = words["form"], words["lemma"]
    lower_forms, lower_lemmas = pc.utf8_lower(form.values), pc.utf8_lower(lemma.values)
    forms, lemmas = hash_strings(lower_forms), hash_strings(lower_lemmas)
    stand_ins = lemma.codes[words.lemmaless]
    usual = usual_lemma(lemmas[stand_ins])
    lemmas[stand_ins[usual != 0]] = usual[usual != 0]
    *affixes, spelling, shift = _affixes(*string_buffers(lower_lemmas), _LENGTHS)
    relation, feats = words["deprel"], words["feats"]
    morphology = _pieces(*string_buffers(feats.values), ord("|"), _MORPHOLOGY)
    return {
        "form": (form.codes, forms),
        "ending": (form.codes, _affixes(*string_buffers(lower_forms), np.array([-2]))[0]),
        "lemma": (lemma.codes, lemmas),
        **{name: (lemma.codes, keys) for name, keys in zip(_AFFIXES, affixes, strict=True)},
        "spelling": (lemma.codes, spelling),
        "shift": (lemma.codes, shift),
        "upos": _plain(words["upos"]),
        "xpos": _plain(words["xpos"]),
        "deprel": _plain(relation),
        "relation": (relation.codes, _pieces(*string_buffers(relation.values), ord(":"), 1)[0]),
        **{f"feat{n}": (feats.codes, keys) for n, keys in enumerate(morphology)},
        "reflexive": (feats.codes, mask_of(pc.match_substring(feats.values, "Reflex=Yes")) + 0),
        "distance": (_distances(forest.head), _DISTANCES),
    }


def _plain(strings: Strings) -> Attribute:
    return strings.codes, hash_strings(strings.values)


@kernel
def _distances(head: Array) -> Array:
    codes = np.empty(len(head), np.int32)
    for word in range(len(head)):
        distance = 0 if head[word] == ROOT else head[word] - word
        codes[word] = min(max(distance, -_FARTHEST), _FARTHEST) + _FARTHEST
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
                left -= at == stop or data[at] & 0xC0 != 0x80  # a character starts here in UTF-8
            keys[row, value] = (
                hash_bytes(data, start, at) if length > 0 else hash_bytes(data, at, stop)
            )
        spelling, shift = 0, 1
        for at in range(start, stop):
            spelling, shift = spelling * FNV_PRIME + data[at], shift * FNV_PRIME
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
    return dict(zip(_RELATIVES, _relatives(forest.offsets, forest.head, words), strict=True))


@kernel
def _relatives(offsets: Array, head: Array, words: Array) -> Array:
    found = np.full((_FIRST_CHILD + _CHILDREN, len(words)), -1, np.int32)
    # Each word's column in `found`, and how many children each column has so far.
    column, children = np.full(len(head) + 1, -1, np.int32), np.zeros(len(words), np.int32)
    sentence = 0
    for at, word in enumerate(words):
        while offsets[sentence + 1] <= word:
            sentence += 1
        column[word] = at
        found[_SELF, at], found[_HEAD, at] = word, head[word]
        found[_BEFORE, at] = word - 1 if word > offsets[sentence] else -1
        found[_AFTER, at] = word + 1 if word + 1 < offsets[sentence + 1] else -1
    for word in range(len(head)):
        at = column[head[word]]
        if at >= 0 and children[at] < _CHILDREN:
            found[_FIRST_CHILD + children[at], at] = word
            children[at] += 1
    return found
