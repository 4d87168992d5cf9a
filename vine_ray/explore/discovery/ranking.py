"""One score from association and fixedness, roughly in bits.

The weights are rounded from a logistic regression on whether a dictionary lists a verbal
combination. docs/benchmarks.md says on what text, and how well they do on other text.
"""

import numpy as np

from vine_ray.arrays import Array
from vine_ray.explore.discovery import encoding
from vine_ray.explore.discovery.association import association
from vine_ray.explore.discovery.counting import Counts
from vine_ray.explore.discovery.growth import Variation
from vine_ray.explore.discovery.pairs import (
    DEPENDENT_SLOT,
    PAIR,
    PATTERN,
    head_tags,
    relations,
)
from vine_ray.explore.discovery.surroundings import SAMPLE

# The regression's own weights for the first three are twice these, and leave room for little else.
_BY_RELATION = {
    encoding.PARTICLE: 4.0,
    encoding.REFLEXIVE: 2.5,
    encoding.PREPOSITION: 2.0,
    encoding.SUBJECT: -3.5,
}


def attraction(counts: Counts) -> Array:
    """The part of the score that needs no sample.

    In an idiom the dependent calls for its head far more than the head does for it: *advantage*
    is nearly always taken, while nearly anything can be taken. logDice alone misses these.
    """
    frequency = counts.counts[:, PAIR]
    bonus = np.zeros(len(encoding.RELATIONS))
    bonus[list(_BY_RELATION)] = list(_BY_RELATION.values())
    return (
        0.5 * association(counts.counts)["logdice"]
        + np.log2(frequency / counts.counts[:, DEPENDENT_SLOT])
        + 0.5 * np.log2(frequency)
        + bonus[relations(counts.keys[:, PATTERN])]
    )


def score(counts: Counts, variation: Variation) -> Array:
    patterns, nouns = counts.keys[:, PATTERN], variation.of_noun
    trust = variation.sentences / (variation.sentences + 2)
    # A noun is fixed compared with others in its pattern: the first of a compound never inflects.
    pattern = np.unique(patterns, return_inverse=True)[1]
    fixedness = np.where(nouns, np.nan_to_num(variation.fixedness), 0)
    usual = np.bincount(pattern, fixedness) / np.bincount(pattern, nouns).clip(1)
    # A verb that never inflects, or a sentence that is repeated, is a formula of one kind of text.
    frozen_verb = (variation.same_head - 0.6).clip(0) * (head_tags(patterns) == encoding.VERB)
    distinct = variation.sentences / np.minimum(counts.counts[:, PAIR], 0.75 * SAMPLE)
    return (
        attraction(counts)
        + trust * (11 * (fixedness - usual[pattern]) * nouns - 5 * frozen_verb)
        + 2 * np.log2(distinct.clip(max=1))
        - 2 * variation.added
        - variation.discontinuous
    )
