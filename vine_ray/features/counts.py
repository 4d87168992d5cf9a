"""How often something was and was not part of an MWE in training, as a small code.

A code is `top category << 6 | positives' bucket << 3 | negatives' bucket`; 0 says nothing is known.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vine_ray.arrays import Array
from vine_ray.features.hashing import Index

RATE_BITS, CATEGORY_SHIFT = 0b111111, 6
_POSITIVE_EDGES = np.array([1, 2, 3, 5, 9, 20, 60])
_NEGATIVE_EDGES = np.array([1, 2, 4, 8, 20, 60, 250])


def code_of(category: Array, positives: Array, negatives: Array) -> Array:
    top = np.where(positives > 0, category + 1, 0)
    positive = np.searchsorted(_POSITIVE_EDGES, positives, "right")
    negative = np.searchsorted(_NEGATIVE_EDGES, negatives, "right")
    return np.asarray(top << CATEGORY_SHIFT | positive << 3 | negative, np.int32)


def belief(codes: Array) -> Array:
    """Roughly the chance of being an MWE, for ranking."""
    positives = np.append(0, _POSITIVE_EDGES)[codes >> 3 & 7]
    return np.asarray(
        (positives + 0.3) / (positives + np.append(0, _NEGATIVE_EDGES)[codes & 7] + 1)
    )


def _codes(counts: Array, least_negatives: int, readings: int) -> Array:
    counts = -(-counts // readings)
    positives, negatives = counts[:, 1:].sum(1), counts[:, 0]
    negatives = np.where((positives == 0) & (negatives < least_negatives), 0, negatives)
    return code_of(counts[:, 1:].argmax(1), positives, negatives)


@dataclass(frozen=True)
class Tally:
    keys: Array
    codes: Array

    @classmethod
    def learn(
        cls,
        keys: Array,
        labels: Array,
        sentence: Array,
        least_negatives: int = 1,
        readings: int = 1,
    ) -> tuple["Tally", Array]:
        """Count events: `keys` and `labels` (0, or a category + 1) are [views, items].

        Also returns each event's code without its own sentence's counts. With them, a model would
        learn that every MWE has been seen before. The events of a sentence's `readings` count once.
        """
        width = int(labels.max(initial=1)) + 1
        distinct, key = np.unique(keys.ravel(), return_inverse=True)
        place = key << 32 | np.broadcast_to(sentence, keys.shape).ravel()
        places, own = np.unique(place, return_inverse=True)
        label = np.broadcast_to(labels, keys.shape).ravel()

        def counted(rows: Array, size: int) -> Array:
            return np.bincount(rows * width + label, minlength=size * width).reshape(size, width)

        totals = counted(key, len(distinct))
        others = _codes(totals[places >> 32] - counted(own, len(places)), least_negatives, readings)
        codes = _codes(totals, least_negatives, readings)
        return cls(distinct[codes > 0], codes[codes > 0]), others[own].reshape(keys.shape)

    @cached_property
    def _lookup(self) -> tuple[Index, Array]:
        return Index.of(self.keys), np.append(self.codes, 0).astype(np.int32)

    def __call__(self, keys: Array) -> Array:
        index, codes = self._lookup
        return np.asarray(codes[index.rows(keys)])
