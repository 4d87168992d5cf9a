"""Which bags of lemmas were an MWE in training, or part of one.

A bag's key is the sum of its words' keys, so that merging two units costs one addition.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array, inner_kernel
from vine_ray.features.hashing import ABSENT, Index, find

# A training sentence sees the lexicon without its own fold, or every MWE would seem known.
FOLDS = 10
NO_FOLD = FOLDS
# A bag's status adds each of these for each time that it was that, up to the `_MOST` times.
PART, FIXED_PART, FIXED_WHOLE, WHOLE = _KINDS = 1, 2, 4, 8
_MOST = 1, 1, 1, 3
_ANY_ORDER_WORDS = 5  # the parts of a longer MWE, or a fixed one, are only its beginnings


class Lexicon(NamedTuple):
    slots: Array
    status: Array  # [bags, FOLDS + 1]

    @classmethod
    def of(cls, bags: Array, status: Array) -> "Lexicon":
        return cls(Index.of(bags).slots, np.array(status, np.int8))


def count_bags(
    bags: Array, sentence: Array, fixed: Iterable[Sequence[int]], others: Iterable[Sequence[int]]
) -> tuple[Array, Array]:
    """The arguments of `Lexicon.of`, from each word's bag key and the MWEs' words."""
    keys, seen = bags.tolist(), []
    for spans, part, whole in ((others, PART, WHOLE), (fixed, FIXED_PART, FIXED_WHOLE)):
        for span in spans:
            fold, own = int(sentence[span[0]]) % FOLDS, [keys[word] for word in span]
            seen.append((sum(own) % 2**64, fold, whole))
            for size in range(1, len(own)):
                any_order = spans is others and len(own) <= _ANY_ORDER_WORDS
                subsets = combinations(own, size) if any_order else [tuple(own[:size])]
                seen += [(sum(subset) % 2**64, fold, part) for subset in subsets]
    key, folds, kind = np.array(seen, np.uint64).reshape(-1, 3).view(np.int64).T
    distinct, row = np.unique(key, return_inverse=True)
    counts = np.zeros((len(distinct), FOLDS + 1, len(_KINDS)), np.int64)
    np.add.at(counts, (row, folds, np.searchsorted(_KINDS, kind)), 1)
    visible = counts.sum(1, keepdims=True) - counts
    status = np.minimum(visible, _MOST) @ _KINDS
    return distinct, status.astype(np.int8)


@inner_kernel
def look_up(lexicon: Lexicon, bag: int, fold: int) -> int:
    row = find(lexicon.slots, bag)
    return 0 if row == ABSENT else int(lexicon.status[row, fold])
