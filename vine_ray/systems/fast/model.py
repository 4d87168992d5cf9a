"""The default model: lexicon and sparse features, small networks, the tree CRF, and selection."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field

from vine_ray.arrays import Array
from vine_ray.features.vectors import Vectors
from vine_ray.store.card import Tensors
from vine_ray.store.checks import require
from vine_ray.store.model import Model, Prediction
from vine_ray.systems.fast.candidates import Candidates, Featuriser
from vine_ray.systems.fast.checks import check_network, check_tables
from vine_ray.systems.fast.proposals import Proposer
from vine_ray.systems.fast.scorer import Scorer, add_scores, bags_of
from vine_ray.systems.fast.selection import Decision
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words
from vine_ray.trees.crf import IMPOSSIBLE, SCORES
from vine_ray.trees.forest import Forest

_VECTOR_LENGTH = 8
CONTEXT = "context"  # in `without`: the round that mixes in the head and children
Names = Annotated[list[str], BeforeValidator(lambda v: v.split(",") if isinstance(v, str) else v)]


class FastSettings(BaseModel, extra="forbid"):
    epochs: int = Field(14, ge=1)  # at most: dev chooses
    batch_size: int = Field(64, ge=1)
    hidden: int = Field(48, ge=1)
    step_size: float = Field(0.005, gt=0)
    dropout: float = Field(0.45, ge=0, lt=1)
    feature_dropout: float = Field(0.3, ge=0, lt=1)
    blind: float = Field(0.25, ge=0, lt=1)  # the share of sentences learnt without the lexicon
    features: int = Field(8_000, ge=1)
    min_count: int = Field(3, ge=1)
    gate: float = Field(0.015, gt=0, lt=1)  # the chance below which a word is not scored
    least_belief: float = Field(0.0, ge=0, lt=1)  # for a lexicon match in a shape that is new
    # Of the threshold, for a dictionary's entry that is long or marked `always`. Annotators pass
    # over many of these, and users expect them.
    vouched_share: float = Field(0.6, gt=0, le=1)
    without: Names = []  # groups of features to leave out

    @property
    def context(self) -> bool:
        return CONTEXT not in self.without


class FastModel(Model):
    settings_class: ClassVar[type[FastSettings]] = FastSettings
    words_per_second = 2_000_000

    def build(self, tables: Tensors, members: Sequence[Tensors]) -> None:
        """`members` are those of the card's last cells: `accurate` has its encoder's first."""
        card, self.cells = self.card, self.card.cells[-len(members) :]
        self.settings = settings = self.settings_class(**card.settings)
        check_tables(card, tables)
        require(
            {n for cell in self.cells for n in cell.categories} == {*card.categories}, "the cells"
        )
        sizes = len(tables["feature_keys"]), card.vectors.size if card.vectors else 0
        for cell, weights in zip(self.cells, members, strict=True):
            check_network(weights, settings.hidden, settings.context, *sizes, len(cell.categories))
        self.featuriser = Featuriser(tables, settings.without, settings.least_belief)
        self.propose = Proposer(tables, card.categories)
        self.decision = Decision(**card.tuned)
        self._scorers = list(map(Scorer.of, members))

    def predict(self, words: Words, forest: Forest) -> Prediction:
        if not len(words):
            return Prediction(Mwes.from_spans([]))
        candidates = self.featuriser(words, forest)
        scores = self.scores(words, candidates)
        proposals = self.propose(words, forest, candidates, scores, self.decision.offset)
        return Prediction(self.decision.choose(proposals))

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
