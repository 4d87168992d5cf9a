"""An averaged perceptron with a margin and feature dropout."""

from collections.abc import Callable

import numpy as np

from vine_ray.arrays import Array, vector_kernel
from vine_ray.systems.transition.classifier import Weights, padded
from vine_ray.systems.transition.examples import Examples
from vine_ray.systems.transition.stages import JointSettings

_MASKS = 1 << 16


def train_perceptron(
    examples: Examples, settings: JointSettings, seed: int, epoch_done: Callable[[float], None]
) -> Weights:
    """`epoch_done` gets the share of examples that were wrong."""
    keys, rows, answer, legal = examples
    random = np.random.default_rng(seed)
    seen = np.unique(answer).astype(np.int64)
    # An illegal class is never a rival, so one that is legal but never right must be one.
    rivals = np.arange(int(legal.max()).bit_length()) if legal.max(initial=-1) > 0 else seen
    weights = np.zeros((len(keys), padded(rivals.max(initial=0) + 1)), np.float32)
    delayed = np.zeros_like(weights)
    for epoch in range(settings.epochs):
        wrong = _epoch(
            rows,
            answer,
            legal,
            rivals,
            random.permutation(len(rows)),
            random.random(_MASKS + rows.shape[1]) >= settings.dropout,
            settings.margin,
            epoch / settings.epochs,
            1 / max(settings.epochs * len(rows), 1),
            weights,
            delayed,
        )
        epoch_done(wrong / max(len(rows), 1))
    return Weights.of(keys, weights - delayed)


@vector_kernel
def _epoch(
    rows: Array,
    answer: Array,
    legal: Array,
    rivals: Array,
    order: Array,
    kept: Array,
    margin: float,
    elapsed: float,
    tick: float,
    weights: Array,
    delayed: Array,
) -> int:
    """`delayed` sums each update times the share of training before it: what the mean lacks."""
    scores, active = np.empty(weights.shape[1], np.float32), np.empty(rows.shape[1], np.int32)
    wrong = 0
    for step, example in enumerate(order):
        count, start = 0, step * 127 % _MASKS
        for index in range(rows.shape[1]):
            row = active[count] = rows[example, index]
            count += (row >= 0) & kept[start + index]
        scores[:] = 0
        for index in range(count):
            at = np.uint64(active[index])
            for column in range(len(scores)):
                scores[column] += weights[at, column]
        right, rival = answer[example], -1
        for other in rivals:
            allowed = other != right and legal[example] >> min(other, 63) & 1
            if allowed and (rival < 0 or scores[other] > scores[rival]):
                rival = other
        if rival >= 0 and scores[right] - scores[rival] <= margin:
            wrong += scores[right] <= scores[rival]
            for row in active[:count]:
                weights[row, right] += 1
                weights[row, rival] -= 1
                delayed[row, right] += elapsed + step * tick
                delayed[row, rival] -= elapsed + step * tick
    return wrong
