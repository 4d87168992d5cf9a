"""The positions of the page's probability slider."""

import numpy as np

from vine_ray.arrays import Array

STEPS = 100
NOT_FOUND = -1
_THRESHOLDS = (np.arange(STEPS + 1) / STEPS).astype(np.float32)  # as --min-probability compares


def last_steps(probabilities: Array) -> Array:
    """The last position at which each MWE is kept. One with no probability is always kept."""
    return np.searchsorted(_THRESHOLDS, probabilities, side="right").clip(1) - 1
