"""How strongly the halves of a pair attract each other."""

import numpy as np

from vine_ray.arrays import Array


def association(counts: Array) -> dict[str, Array]:
    """From rows of the pair's frequency, that of each half, and the number of all pairs.

    logDice is 14 + log2 of Dice's coefficient (Rychlý 2008), and the log-likelihood is Dunning's.
    """
    both, head, dependent, total = counts.astype(np.float64).T
    observed = np.array([both, head - both, dependent - both, total - head - dependent + both])
    rows, columns = np.array([head, total - head]), np.array([dependent, total - dependent])
    expected = rows[[0, 0, 1, 1]] * columns[[0, 1, 0, 1]] / total
    ratio = np.divide(observed, expected, out=np.ones_like(observed), where=observed > 0)
    return {
        "logdice": 14 + np.log2(2 * both / (head + dependent)),
        "log_likelihood": 2 * (observed * np.log(ratio)).sum(axis=0),
        "pmi": np.log2(ratio[0]),
    }
