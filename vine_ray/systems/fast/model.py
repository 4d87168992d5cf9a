"""The default model: lexicon and sparse features, small networks, the tree CRF, and selection."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from vine_ray.arrays import Array
from vine_ray.features.vectors import Vectors
from vine_ray.store.card import Card, Tensors, unpack_json
from vine_ray.store.model import Model, Prediction
from vine_ray.systems.fast.candidates import Candidates, Featuriser
from vine_ray.systems.fast.proposals import Proposer
from vine_ray.systems.fast.scorer import Scorer, add_scores, bags_of
from vine_ray.systems.fast.selection import Decision, Selector
from vine_ray.systems.fast.settings import FastSettings
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words
from vine_ray.trees.crf import IMPOSSIBLE, SCORES
from vine_ray.trees.forest import Forest

_VECTOR_LENGTH = 8


class FastModel(Model):
    settings_class: ClassVar[type[FastSettings]] = FastSettings
    words_per_second = 2_000_000

    def __init__(
        self, card: Card, tables: Tensors, members: Sequence[Tensors], vectors: Vectors | None
    ) -> None:
        super().__init__(card, tables, members, vectors)
        self.settings = self.settings_class(**card.settings)
        self.featuriser = Featuriser(tables, self.settings.without)
        labels = unpack_json(tables["labels"])
        self._in_data = tuple(labels["categories"])
        self.propose = Proposer(tables, self._in_data, card.categories, labels["parallel"])
        self.selector = Selector(card.categories)
        self.decision = Decision(**card.tuned)
        self.cells = card.cells
        self._scorers = list(map(Scorer.of, members))

    def add_mwes(self, entries: Sequence[tuple[str, tuple[str, ...]]]) -> None:
        categories = np.array([self._in_data.index(category) for category, _ in entries])
        self.featuriser.add_entries(categories, [lemmas for _, lemmas in entries])

    def predict(self, words: Words, forest: Forest) -> Prediction:
        if not len(words):
            return Prediction(Mwes.from_spans([]))
        candidates = self.featuriser(words, forest)
        scores = self.scores(words, candidates)
        proposals = self.propose(words, forest, candidates, scores, self.decision.offset)
        return Prediction(self.selector.choose(proposals, self.decision))

    def scores(
        self, words: Words, candidates: Candidates, members: Sequence[int] | None = None
    ) -> Array:
        """The mean scores of the ensemble, or of some members, as [candidates, categories, 5]."""
        categories, forest = self.card.categories, candidates.forest
        totals = np.zeros((len(forest.head), len(categories) * SCORES), np.float32)
        counts = np.zeros(len(categories) * SCORES, np.float32)
        bags, dense = bags_of(candidates.rows), dense_inputs(words, candidates.words, self.vectors)
        for member in range(len(self.cells)) if members is None else members:
            own = self.cells[member].categories
            first = categories.index(own[0])
            columns = SCORES * first, SCORES * (first + len(own))
            counts[slice(*columns)] += 1
            add_scores(self._scorers[member], bags, *dense, forest, totals, columns)
        totals /= counts
        scores = totals.reshape(-1, len(categories), SCORES)
        scores[candidates.cut, :, 1:] = IMPOSSIBLE
        return scores


def dense_inputs(words: Words, chosen: Array, vectors: Vectors | None) -> tuple[Array, Array]:
    """The distinct vectors of the chosen words' lemmas, and each word's."""
    if vectors is None:
        return np.zeros((1, 0), np.float32), np.zeros(len(chosen), np.int64)
    distinct, position = np.unique(words["lemma"].codes[chosen], return_inverse=True)
    directions, row = vectors.directions(words["lemma"].values.take(distinct))
    return _VECTOR_LENGTH * directions, row[position]
