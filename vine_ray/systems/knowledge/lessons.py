"""Choose the sentences on which a slow teacher's time is best spent.

A topic is a pair of lemmas that could be in an MWE, or a dictionary's pattern. It is worth more if
it is frequent in the text and rare in the labelled data, and less with each sentence that shows it.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from vine_ray.arrays import Array, offsets_of
from vine_ray.features.hashing import SPREAD, Lookup
from vine_ray.store.knowledge import Knowledge
from vine_ray.systems.fast.candidates import Featuriser
from vine_ray.systems.fast.feature_tables import LearningFeaturiser
from vine_ray.systems.fast.model import FastSettings
from vine_ray.systems.knowledge.matching import finder_of
from vine_ray.systems.knowledge.text import Piece, is_joined
from vine_ray.training.data import Labelled

_LEAST_CHANCE = 0.04
_REPEAT = 0.45  # what a further sentence on a topic is worth, against the one before
_SHORTEST, _LONGEST, _USUAL = 5, 60, 14  # sentences, in words
_OVERHEAD = 4  # what a sentence costs beyond its words


def choose_lessons(text: Sequence[Piece], train: Labelled, known: Knowledge, words: int) -> Array:
    """The ascending positions, in all of `text`, of sentences with about this many words."""
    settings, gold = FastSettings.model_validate({}), Piece.of(train.words)
    (learner := LearningFeaturiser(train, settings))(train.words, train.forest)
    featuriser = Featuriser(learner.tables, ())
    find, trust = finder_of(known), special.expit(known.columns["trust"].astype(np.float32))

    def topics(piece: Piece) -> tuple[Array, Array, Array]:
        """Each use of a topic: its key, its chance of being an MWE, and its sentence."""
        head, lemma = piece.forest.head, piece.keys("lemma")
        chance = special.expit(featuriser.gate_odds(piece.forest, piece.attributes, settings.gate))
        arcs = np.flatnonzero(chance >= _LEAST_CHANCE)
        found = find(piece.forest, piece.attributes)
        matches = found.matches.take(np.flatnonzero(is_joined(found)))
        # Patterns that are surely right or surely wrong need no second opinion.
        doubt = 2 * (trust * (1 - trust))[matches.entry]
        places = np.append(arcs, matches.words[matches.offsets[:-1]])
        return (
            np.append(lemma[arcs] * SPREAD + np.append(lemma, 0)[head[arcs]], matches.entry),
            np.append(chance[arcs].clip(max=0.5), doubt),
            np.searchsorted(piece.forest.offsets, places, "right") - 1,
        )

    lengths = np.concatenate([np.diff(piece.forest.offsets) for piece in text])
    firsts = offsets_of([len(piece.forest.offsets) - 1 for piece in text])
    uses = [topics(piece) for piece in text]
    key, chance = (np.concatenate([own[part] for own in uses]) for part in range(2))
    sentence = np.concatenate([own[2] + first for own, first in zip(uses, firsts, strict=False)])
    in_gold = Lookup(*np.unique(topics(gold)[0], return_counts=True))(key)

    order = np.lexsort((np.abs(lengths[sentence] - _USUAL), key))
    _, first, topic, frequency = np.unique(
        key[order], return_index=True, return_inverse=True, return_counts=True
    )
    earlier = np.arange(len(order)) - first[topic] + in_gold[order] / 2
    worth = chance[order] * np.sqrt(frequency[topic]) * _REPEAT**earlier
    value = np.bincount(sentence[order], worth, len(lengths)) / (lengths + _OVERHEAD)
    value[(lengths < _SHORTEST) | (lengths > _LONGEST)] = 0
    best = np.argsort(-value, kind="stable")[: np.count_nonzero(value)]
    return np.sort(best[np.cumsum(lengths[best]) <= words])
