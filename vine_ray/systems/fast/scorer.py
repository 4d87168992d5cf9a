"""A trained `FastNetwork`, run without PyTorch: twice as fast, and quicker to start."""

from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array, kernel
from vine_ray.simd import LANES, add_scaled, aligned_zeros, linear, load, store
from vine_ray.store.card import Tensors
from vine_ray.trees.forest import ROOT, Forest

CHILD_SHARE = 0.5
_BLOCK_WORDS = 64  # so that a block's activations stay in the nearest cache


class Scorer(NamedTuple):
    """Layers as `linear` takes them."""

    table: Array
    dense: Array  # only a bias of zeros, if the model has no vectors
    mix: Array
    output: Array

    @classmethod
    def of(cls, weights: Tensors) -> "Scorer":
        def padded(matrix: Array) -> Array:
            result = aligned_zeros(*matrix.shape)
            result[:, : matrix.shape[1]] = matrix
            return result

        hidden = weights["table"].shape[1]
        dense = weights.get("dense.weight", np.zeros((hidden, 0)))
        return cls(
            padded(weights["table"]),
            padded(np.vstack([dense.T, np.zeros(hidden)])),
            *(
                padded(np.vstack([weights[f"{name}.weight"].T, weights[f"{name}.bias"]]))
                for name in ("mix", "output")
            ),
        )


@kernel
def bags_of(rows: Array) -> tuple[Array, Array]:
    """The rows other than 0 of each word, and their offsets."""
    packed, offsets = np.empty(rows.size + 1, np.int32), np.zeros(len(rows) + 1, np.int64)
    count = np.uint64(0)
    for word in range(len(rows)):
        for template in range(rows.shape[1]):
            packed[count] = rows[word, template]
            count += np.uint64(rows[word, template] != 0)
        offsets[word + 1] = count
    return packed[:count], offsets


@kernel
def add_scores(
    scorer: Scorer,
    bags: tuple[Array, Array],
    vectors: Array,
    vector: Array,
    forest: Forest,
    totals: Array,
    columns: tuple[int, int],
) -> None:
    """Add to these columns of `totals`. Word `w` has the word vector `vectors[vector[w]]`."""
    (rows, bounds), offsets, head = bags, forest.offsets, forest.head
    table, hidden, zero = scorer.table, len(scorer.output) - 1, np.float32(0)
    dense = aligned_zeros(len(vectors), hidden)
    linear(vectors, len(vectors), scorer.dense, dense)
    room = _BLOCK_WORDS + np.diff(offsets).max()
    inputs = aligned_zeros(room, 3 * hidden)  # own, head's and children's
    mixed, scores = aligned_zeros(room, hidden), aligned_zeros(room, scorer.output.shape[1])
    # Where the head's and the children's parts start. Signed indices would bar SIMD.
    above, below = np.uint64(hidden), np.uint64(2 * hidden)
    start = 0
    for stop in offsets:
        if stop - start < _BLOCK_WORDS and stop < len(head):
            continue
        for word in range(stop - start):
            for column in range(0, table.shape[1], LANES):
                total = load(dense, vector[start + word], column)
                for at in range(bounds[start + word], bounds[start + word + 1]):
                    total = add_scaled(total, 1, load(table, rows[np.uint64(at)], column))
                store(mixed, word, column, total)
        inputs[: stop - start].fill(0)
        for word in range(stop - start):
            for unit in range(above):
                inputs[word, unit] = max(mixed[word, unit], zero)
        for word in range(stop - start):
            up = head[start + word] - start
            for unit in range(above if head[start + word] != ROOT else np.uint64(0)):
                inputs[word, above + unit] = max(mixed[up, unit], zero)
                inputs[up, below + unit] += np.float32(CHILD_SHARE) * max(mixed[word, unit], zero)
        linear(inputs, stop - start, scorer.mix, mixed)
        for word in range(stop - start):
            for unit in range(above):
                mixed[word, unit] = inputs[word, unit] + max(mixed[word, unit], zero)
        linear(mixed, stop - start, scorer.output, scores)
        for word in range(stop - start):
            for score in range(np.uint64(columns[1] - columns[0])):
                totals[start + word, np.uint64(columns[0]) + score] += scores[word, score]
        start = stop
