"""Compiled expressions, as Python objects and as the flat arrays that a model saves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array, offsets_of, select_groups
from vine_ray.features.hashing import hash_strings

# The role of a word in a pattern. A verbal pattern has one VERB, which inflects and moves freely.
PLAIN, VERB, ARTICLE, REFLEXIVE, PARTICLE = range(5)
REFLEXIVE_KEY = "<self>"  # matches every reflexive pronoun
_SEPARATOR = "\n"


class PatternWord(NamedTuple):
    key: str  # a word of the text must have it as its lemma or its form
    form: str  # as cited
    upos: str  # this and the next three are from the parse of the citation form, or empty
    deprel: str
    slot: str  # the relation of an open slot below it
    head: int  # a position in the pattern, or -1
    role: int
    follows_slot: bool


STRING_FIELDS = PatternWord._fields[:5]


class Pattern(NamedTuple):
    words: tuple[PatternWord, ...]  # in the order of the citation form
    entry: int
    citation: str
    dropped: str = ""  # an article of the citation form that this pattern goes without

    @property
    def is_verbal(self) -> bool:
        return any(word.role == VERB for word in self.words)

    @property
    def identity(self) -> tuple[bool, tuple[str, ...]]:
        """Patterns with the same identity have the same matches."""
        keys = [word.key for word in self.words]
        return self.is_verbal, tuple(sorted(keys) if self.is_verbal else keys)


def pack_strings(strings: Sequence[str]) -> Array:
    return np.frombuffer(_SEPARATOR.join(strings).encode(), np.uint8)


def unpack_strings(packed: Array) -> list[str]:
    return packed.tobytes().decode().split(_SEPARATOR)


@dataclass(frozen=True)
class PatternTable:
    """Pattern `p` has the words `offsets[p]:offsets[p + 1]`.

    `arrays` has `offsets`, a row for each field of `PatternWord`, the `strings` that those rows
    number, and each string's `frequency` on any scale.
    """

    arrays: dict[str, Array]

    @classmethod
    def of(
        cls, patterns: Sequence[Pattern], frequency: Callable[[list[str]], Array]
    ) -> "PatternTable":
        words = [word for pattern in patterns for word in pattern.words]
        strings = sorted(
            {"", *(str(text) for word in words for text in word[: len(STRING_FIELDS)])}
        )
        number = {text: at for at, text in enumerate(strings)}
        arrays = {
            "offsets": offsets_of([len(pattern.words) for pattern in patterns]).astype(np.int32),
            "strings": pack_strings(strings),
            "frequency": frequency(strings).astype(np.int16),
        }
        for at, name in enumerate(PatternWord._fields):
            if name in STRING_FIELDS:
                kind = np.min_scalar_type(len(strings))
                arrays[name] = np.array([number[str(word[at])] for word in words], kind)
            else:
                arrays[name] = np.array([word[at] for word in words], np.int8)
        return cls(arrays)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def offsets(self) -> Array:
        return self.arrays["offsets"].astype(np.int64)

    @cached_property
    def strings(self) -> list[str]:
        return unpack_strings(self.arrays["strings"])

    @cached_property
    def _hashes(self) -> Array:
        """The empty string has the key 0, which no word has."""
        return np.append(0, hash_strings(pa.array(self.strings[1:], pa.string())))

    def keys(self, field: str) -> Array:
        return self._hashes[self.arrays[field]]

    def count(self, flags: Array) -> Array:
        """How many words of each pattern have the flag."""
        return np.diff(offsets_of(flags)[self.offsets])

    def spelt(self, field: str) -> list[list[str]]:
        words = [self.strings[code] for code in self.arrays[field].tolist()]
        return [words[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def take(self, chosen: Array) -> "PatternTable":
        """These patterns, and only the strings that they use."""
        words, offsets = select_groups(self.offsets, chosen)
        arrays = {name: self.arrays[name][words] for name in PatternWord._fields}
        used = np.unique(np.concatenate([[0], *(arrays[name] for name in STRING_FIELDS)]))
        for name in STRING_FIELDS:
            arrays[name] = np.searchsorted(used, arrays[name]).astype(np.min_scalar_type(len(used)))
        strings = pack_strings([self.strings[code] for code in used.tolist()])
        frequency = self.arrays["frequency"][used]
        return PatternTable(
            arrays
            | {"offsets": offsets.astype(np.int32), "strings": strings, "frequency": frequency}
        )
