"""The default model: lexicon and sparse features, small networks, the tree CRF, and selection."""

from collections.abc import Sequence
from itertools import pairwise
from typing import ClassVar

import numpy as np
import torch

from vine_ray.arrays import Array
from vine_ray.corpus.mwes import Mwes
from vine_ray.corpus.words import Words
from vine_ray.features.candidates import Candidates, Featuriser
from vine_ray.features.vectors import Vectors
from vine_ray.models.base import Model, Prediction
from vine_ray.models.card import Card, Tensors, unpack_json
from vine_ray.models.fast_network import FastSettings, dense_inputs, unpack_weights
from vine_ray.models.layers import bags_of, one_thread, project
from vine_ray.models.selection import Decision, Selector
from vine_ray.trees.crf import IMPOSSIBLE, SCORES
from vine_ray.trees.forest import Forest

_BLOCK_WORDS = 2048  # so that a block's activations stay in the processor's cache


class FastModel(Model):
    settings_class: ClassVar[type[FastSettings]] = FastSettings
    # Of the threshold, for unseen MWEs. F1 is flat near its peak while unseen F1 is still rising.
    new_threshold_share: ClassVar[float] = 0.85
    words_per_second = 1_500_000

    def __init__(
        self, card: Card, tables: Tensors, members: Sequence[Tensors], vectors: Vectors | None
    ) -> None:
        super().__init__(card, tables, members, vectors)
        self.settings = self.settings_class(**card.settings)
        self.featuriser = Featuriser(tables, self.settings.groups)
        labels = unpack_json(tables["labels"])
        self._in_data = tuple(labels["categories"])
        self.selector = Selector(tables, self._in_data, card.categories, labels["parallel"])
        self.decision = Decision(**card.tuned)
        self.cells = card.cells
        self.networks = [
            unpack_weights(self.settings, weights, len(cell.categories))
            for cell, weights in zip(card.cells, members, strict=True)
        ]

    def add_mwes(self, entries: Sequence[tuple[str, tuple[str, ...]]]) -> None:
        categories = np.array([self._in_data.index(category) for category, _ in entries])
        self.featuriser.add_entries(categories, [lemmas for _, lemmas in entries])

    def predict(self, words: Words, forest: Forest) -> Prediction:
        if not len(words):
            return Prediction(Mwes.from_spans([]))
        candidates = self.featuriser(words, forest)
        scores = self.scores(words, candidates)
        proposals = self.selector.propose(words, forest, candidates, scores, self.decision.offset)
        return Prediction(self.selector.choose(proposals, self.decision))

    @one_thread()
    @torch.inference_mode()
    def scores(
        self, words: Words, candidates: Candidates, members: Sequence[int] | None = None
    ) -> Array:
        """The mean scores of the ensemble, or of some members, as [candidates, categories, 5]."""
        categories, forest = self.card.categories, candidates.forest
        totals = np.zeros((len(forest.head), len(categories), SCORES), np.float32)
        counts = np.zeros(len(categories), np.float32)
        dense = dense_inputs(words, candidates.words, self.vectors) if self.vectors else None
        networks = []
        for member in range(len(self.networks)) if members is None else members:
            network, cell = self.networks[member], self.cells[member]
            first = categories.index(cell.categories[0])
            columns = slice(first, first + len(cell.categories))
            counts[columns] += 1
            projected = None
            if dense and network.dense is not None:
                projected = project(torch.from_numpy(dense[0]), network.dense.weight)
            networks.append((network, columns, projected))
        starts = forest.offsets[
            np.searchsorted(forest.offsets, range(0, len(totals), _BLOCK_WORDS))
        ]
        for start, stop in pairwise(np.unique([*starts, len(totals)])):
            bags, head = bags_of(candidates.rows[start:stop]), forest.head[start:stop] - start
            for network, columns, projected in networks:
                extra = projected[dense[1][start:stop]] if dense and projected is not None else None
                totals[start:stop, columns] += network(*bags, head, extra).numpy()
        totals /= counts[:, None]
        totals[candidates.cut, :, 1:] = IMPOSSIBLE
        return totals
