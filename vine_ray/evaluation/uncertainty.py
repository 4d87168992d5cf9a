"""How far MWE-based scores can be trusted. Sentences are the unit that is resampled.

Sentences with the same counts are interchangeable, so only how many of each kind are drawn. With
several languages each is resampled on its own, and the scores are macro-averages.
A language's counts are [sentences, 3]: its correct, predicted and gold MWEs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vine_ray.arrays import Array

CONFIDENCE = 0.95
SAMPLES = 10_000
_TAILS = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
Interval = tuple[float, float]


@dataclass(frozen=True)
class Comparison:
    f1: float
    other_f1: float
    difference: float
    interval: Interval
    p_value: float


def macro_scores(totals: Array) -> Array:
    """Counts [languages, ..., 3] to [..., 3]: mean precision, mean recall, and their F1."""
    correct, predicted, gold = np.moveaxis(totals, -1, 0)
    precision, recall = ((correct / np.maximum(n, 1)).mean(axis=0) for n in (predicted, gold))
    f1 = 2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)
    return np.stack([precision, recall, f1], axis=-1)


def _resampled(languages: Sequence[Array], samples: int, random: np.random.Generator) -> Array:
    totals = []
    for counts in languages:
        kinds, sizes = np.unique(counts, axis=0, return_counts=True)
        totals.append(random.multinomial(len(counts), sizes / len(counts), samples) @ kinds)
    return np.stack(totals)


def _interval(values: Array) -> Interval:
    low, high = np.quantile(values, _TAILS)
    return float(low), float(high)


def bootstrap(
    languages: Sequence[Array], samples: int = SAMPLES, seed: int = 0
) -> dict[str, Interval]:
    """Percentile intervals, from each language's counts."""
    scores = macro_scores(_resampled(languages, samples, np.random.default_rng(seed)))
    return dict(zip(("precision", "recall", "f1"), map(_interval, scores.T), strict=True))


def compare(
    ours: Sequence[Array], theirs: Sequence[Array], samples: int = SAMPLES, seed: int = 0
) -> Comparison:
    """A paired bootstrap interval of the F1 difference, and a two-sided randomisation test."""

    def difference(totals: Array) -> Array:
        return np.asarray(macro_scores(totals[..., :3]) - macro_scores(totals[..., 3:]))[..., 2]

    random = np.random.default_rng(seed)
    paired = [np.hstack(pair) for pair in zip(ours, theirs, strict=True)]
    totals = np.stack([counts.sum(axis=0) for counts in paired])
    shuffled = []
    for counts in paired:
        kinds, sizes = np.unique(counts, axis=0, return_counts=True)
        swapped = random.binomial(sizes, 0.5, (samples, len(sizes)))
        shuffled.append((sizes - swapped) @ kinds + swapped @ np.roll(kinds, 3, axis=1))
    observed = float(difference(totals))
    as_large = np.count_nonzero(np.abs(difference(np.stack(shuffled))) >= abs(observed) - 1e-12)
    return Comparison(
        float(macro_scores(totals[:, :3])[2]),
        float(macro_scores(totals[:, 3:])[2]),
        observed,
        _interval(difference(_resampled(paired, samples, random))),
        (int(as_large) + 1) / (samples + 1),
    )
