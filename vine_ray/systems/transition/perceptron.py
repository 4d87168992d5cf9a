"""An averaged perceptron with a margin and feature dropout."""

from collections.abc import Callable

import numpy as np
from pydantic import BaseModel, Field

from vine_ray.arrays import Array, kernel
from vine_ray.simd import sum_rows
from vine_ray.systems.transition.classifier import Examples, padded
from vine_ray.systems.transition.transitions import SET_BITS

# Dropout draws one long mask an epoch. Each step reads it from a place _STRIDE further on.
_MASKS, _STRIDE = 1 << 16, 127


class PerceptronSettings(BaseModel, extra="forbid"):
    epochs: int = Field(12, ge=1)
    margin: float = Field(30, ge=0)
    dropout: float = Field(0.2, ge=0, lt=1)
    min_count: int = Field(2, ge=1)


def train_perceptron(
    examples: Examples,
    settings: PerceptronSettings,
    seed: int,
    epoch_done: Callable[[float], None] = lambda _: None,
    chosen: Array | None = None,
) -> Array:
    """The weights as [features, classes]. `epoch_done` gets the share of wrong answers.

    `chosen` are the examples of an epoch, by default all. One that is repeated counts for more.
    """
    keys, rows, answer, legal = examples
    chosen = np.arange(len(rows)) if chosen is None else chosen
    random = np.random.default_rng(seed)
    seen = np.unique(answer[chosen]).astype(np.int64)
    # An illegal class is never a rival, so one that is legal but never right must be one.
    rivals = np.arange(int(legal.max()).bit_length()) if legal.max(initial=-1) > 0 else seen
    weights = np.zeros((len(keys), padded(answer.max(initial=rivals.max(initial=0)) + 1)), "f4")
    delayed = np.zeros_like(weights)
    for epoch in range(settings.epochs):
        wrong = _epoch(
            rows,
            answer,
            legal,
            rivals,
            random.permutation(chosen),
            random.random(_MASKS + rows.shape[1]) >= settings.dropout,
            settings.margin,
            epoch / settings.epochs,
            1 / max(settings.epochs * len(chosen), 1),
            weights,
            delayed,
        )
        epoch_done(wrong / max(len(chosen), 1))
    return weights - delayed


@kernel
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
        count, start = 0, step * _STRIDE % _MASKS
        for index in range(rows.shape[1]):
            row = active[count] = rows[example, index]
            count += (row >= 0) & kept[start + index]
        sum_rows(weights, active, count, scores)
        right, rival = answer[example], -1
        for other in rivals:
            allowed = other != right and legal[example] >> min(other, SET_BITS) & 1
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
