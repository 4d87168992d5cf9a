"""A linear classifier over feature keys."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array, inner_kernel
from vine_ray.features.hashing import ABSENT, Index, find_present
from vine_ray.simd import RUN, sum_rows
from vine_ray.systems.transition.templates import Templates
from vine_ray.systems.transition.transitions import SET_BITS


class Examples(NamedTuple):
    keys: Array  # of the features that are frequent enough
    rows: Array  # [examples, templates]: positions in `keys`, or -1
    answer: Array
    legal: Array  # bits, or -1 for any class

    @classmethod
    def of(cls, keys: Array, answer: Array, legal: Array, min_count: int) -> "Examples":
        """From the feature keys of each example, as [examples, templates]. 0 is no feature."""
        distinct, frequency = np.unique(keys, return_counts=True)
        kept = distinct[(frequency >= min_count) & (distinct != 0)]
        return cls(kept, Index.of(kept).rows(keys), answer, legal)


class Weights(NamedTuple):
    """The weights that are not zero."""

    keys: Array
    classes: Array
    values: Array

    @classmethod
    def of(cls, keys: Array, matrix: Array) -> "Weights":
        row, column = np.nonzero(matrix)
        return cls(keys[row], column.astype(np.int16), matrix[row, column].astype(np.float32))


class Classifier(NamedTuple):
    templates: Templates
    slots: Array
    matrix: Array  # [features, classes padded to whole vectors]
    choices: Array  # the classes that were seen in training

    @classmethod
    def of(cls, templates: Templates, members: Sequence[Weights], choices: Array) -> "Classifier":
        """An ensemble of linear classifiers is their sum, so it costs no more than one."""
        keys, classes, values = (np.concatenate(part) for part in zip(*members, strict=True))
        distinct = np.unique(keys)
        index = Index.of(distinct)
        matrix = np.zeros((len(distinct), padded(choices.max(initial=0) + 1)), np.float32)
        np.add.at(matrix.ravel(), index.rows(keys) * np.int64(matrix.shape[1]) + classes, values)
        slots = index.slots.astype(np.int32)  # the keys fit, and twice as many stay in the cache
        return cls(templates, slots, matrix, np.array(choices, np.int64))


def padded(classes: int) -> int:
    return -(-int(classes) // RUN) * RUN


@inner_kernel
def best_class(classifier: Classifier, keys: Array, scores: Array, legal: int) -> int:
    """`legal` has a bit for each class, or is -1 for all. `keys` is overwritten."""
    count = len(classifier.templates.seeds)
    rows = keys[count:]
    sum_rows(classifier.matrix, rows, find_present(classifier.slots, keys, count, rows), scores)
    best = ABSENT
    for choice in classifier.choices:
        if legal >> min(choice, SET_BITS) & 1 and (best == ABSENT or scores[choice] > scores[best]):
            best = choice
    return best
