"""How far to trust a match of a pattern: the features of a logistic regression, and its prior.

A feature is a key made of a fact's name and value, alone and with the pattern's category. Saved
models hold these keys.
"""

from zlib import crc32

import numpy as np

from vine_ray.arrays import Array, kernel
from vine_ray.features.hashing import mix
from vine_ray.lexicon.finder import Found
from vine_ray.lexicon.fit import FACTS
from vine_ray.trees.overlap import best_around

# Each count is cut off at the first number. The second is the log odds that a unit of it adds
# before training, which is what decides for kinds of match that the labelled data lacks.
_COUNTS = {
    "forms": (2, -0.8),
    "tags": (2, -0.3),
    "names": (2, -0.9),
    "heads": (2, -0.2),
    "relations": (2, -0.1),
    "links": (3, -0.9),
    "disorder": (1, -1.5),
    "inner_gap": (3, -0.6),
    "gap": (7, -0.05),
    "verb_moved": (1, 0.0),
    "not_verb": (2, -1.0),
    "loose": (1, -1.5),
    "doubtful_reflexive": (2, -0.4),
    "empty_slots": (2, -0.2),
    "dependents": (2, -0.1),
    "inside": (1, -1.0),
}
_KEYS = "shape", "verb_form", "outer_relation"
_WELL_FITTING = -1.0


def match_features(found: Found, category: Array) -> tuple[Array, Array]:
    """[features, matches] of keys, and each match's prior log odds."""
    facts = dict(zip(FACTS, found.facts, strict=True))
    counts = {name: facts[name].clip(max=_COUNTS[name][0]) for name in _COUNTS if name in facts}
    prior = np.sum([_COUNTS[name][1] * count for name, count in counts.items()], 0)
    fits = (prior > _WELL_FITTING).astype(np.float32)
    counts["inside"] = best_around(found.matches.offsets, found.matches.words, fits)[0] > 0
    prior += _COUNTS["inside"][1] * counts["inside"]
    rows = [(name, count + 1) for name, count in counts.items()]
    rows += [(name, facts[name]) for name in _KEYS]
    rows += [("dependent", row) for row in found.dependents]
    return feature_keys(rows, category), prior


def feature_keys(rows: list[tuple[str, Array]], category: Array) -> Array:
    """Two keys for each named row of values. A value of 0 gives no feature."""
    names = np.array([crc32(name.encode()) for name, _ in rows], np.int64)
    values = np.array([values for _, values in rows], np.int64)
    return _keys(names, values, category.astype(np.int64))


@kernel
def _keys(names: Array, values: Array, category: Array) -> Array:
    keys = np.zeros((2 * len(names), len(category)), np.int64)
    for row, name in enumerate(names):
        for item in range(len(category)):
            if values[row, item]:
                keys[2 * row, item] = key = mix(name, values[row, item])
                keys[2 * row + 1, item] = mix(key, category[item])
    return keys
