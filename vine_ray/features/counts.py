"""How often something was and was not part of an MWE in training, as one small number.

The positives are the times that it was, and the negatives the times that it was not. Each count is
rounded down to one of eight levels. A code's digits in base 8 are the negatives' level, the
positives' level, and above those the commonest category + 1. So 0 says that nothing is known.
"""

import numpy as np

from vine_ray.arrays import Array
from vine_ray.features.hashing import distinct_pairs

UNKNOWN = -1  # the label of an event that is counted neither way
_LEVEL_BITS = 3
RATES = 1 << 2 * _LEVEL_BITS  # the pairs of levels
_POSITIVE_LEVELS = np.array([0, 1, 2, 3, 5, 9, 20, 60])
_NEGATIVE_LEVELS = np.array([0, 1, 2, 4, 8, 20, 60, 250])


def code_of(category: Array, positives: Array, negatives: Array) -> Array:
    commonest = np.where(positives > 0, category + 1, 0)
    positive = np.searchsorted(_POSITIVE_LEVELS, positives, "right") - 1
    negative = np.searchsorted(_NEGATIVE_LEVELS, negatives, "right") - 1
    return np.asarray(commonest * RATES | positive << _LEVEL_BITS | negative, np.int32)


def label_of(codes: Array) -> Array:
    """The commonest category + 1, or 0 for what was never in an MWE."""
    return codes >> 2 * _LEVEL_BITS


def rate_of(codes: Array) -> Array:
    """Both levels, without the category."""
    return codes & RATES - 1


def positive_level(codes: Array) -> Array:
    return rate_of(codes) >> _LEVEL_BITS


def negative_level(codes: Array) -> Array:
    return codes & (1 << _LEVEL_BITS) - 1


def belief(codes: Array) -> Array:
    """Roughly the chance of being an MWE, for ranking."""
    positives = _POSITIVE_LEVELS[positive_level(codes)]
    return np.asarray((positives + 0.3) / (positives + _NEGATIVE_LEVELS[negative_level(codes)] + 1))


def count_events(
    keys: Array, labels: Array, sentence: Array, least_negatives: int = 1, readings: int = 1
) -> tuple[Array, Array, Array]:
    """The keys worth keeping, their codes, and each event's code without its own sentence.

    The last is for training, where a model would otherwise learn that every MWE has been seen
    before. `keys` and `labels` (0, a category + 1, or UNKNOWN) are [views, events]. A key with no
    positives needs `least_negatives`. The events of a sentence's `readings` count once.
    """
    width = int(labels.max(initial=1)) + 1
    label = np.broadcast_to(labels, keys.shape).ravel()

    def counted(rows: Array, size: int) -> Array:
        cells = (rows * width + label)[label != UNKNOWN]
        return np.bincount(cells, minlength=size * width).reshape(size, width)

    def coded(counts: Array) -> Array:
        counts = -(-counts // readings)  # rounded up
        positives, negatives = counts[:, 1:].sum(1), counts[:, 0]
        negatives = np.where((positives == 0) & (negatives < least_negatives), 0, negatives)
        return code_of(counts[:, 1:].argmax(1), positives, negatives)

    distinct, key = np.unique(keys.ravel(), return_inverse=True)
    key_of_pair, _, pair = distinct_pairs(key, np.broadcast_to(sentence, keys.shape).ravel())
    totals = counted(key, len(distinct))
    codes, elsewhere = coded(totals), coded(totals[key_of_pair] - counted(pair, len(key_of_pair)))
    return distinct[codes > 0], codes[codes > 0], elsewhere[pair].reshape(keys.shape)
