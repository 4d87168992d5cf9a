"""Logistic regression that is drawn towards given weights, which scikit-learn's cannot be."""

from typing import Any

import numpy as np
from scipy import optimize, special

from vine_ray.arrays import Array


def logistic_regression(
    evidence: Any,
    right: Array,
    prior: Array,
    pull: float,
    share: Array | float = 1.0,
    offset: Array | float = 0.0,
) -> Array:
    """`evidence` is [examples, weights], dense or sparse. `share` weighs each example, and `offset`
    is added to its log odds."""

    def loss_and_slope(weights: Array) -> tuple[float, Array]:
        odds, shift = evidence @ weights + offset, weights - prior
        loss = (share * (np.logaddexp(0, odds) - right * odds)).sum() + pull * shift @ shift / 2
        return loss, evidence.T @ (share * (special.expit(odds) - right)) + pull * shift

    if not len(prior):
        return prior
    return np.asarray(optimize.minimize(loss_and_slope, prior, jac=True, method="L-BFGS-B").x)
