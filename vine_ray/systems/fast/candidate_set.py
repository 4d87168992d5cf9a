"""A labelled corpus as the networks see it: only its candidate words."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from vine_ray.arrays import Array
from vine_ray.evaluation.parseme import Score
from vine_ray.features.layers import dropout
from vine_ray.features.vectors import Vectors
from vine_ray.systems.fast.candidates import Candidates
from vine_ray.systems.fast.model import FastSettings, dense_inputs
from vine_ray.systems.fast.network import FastNetwork
from vine_ray.systems.fast.scorer import bags_of
from vine_ray.systems.fast.templates import ModelTemplates
from vine_ray.table.mwes import Mwes
from vine_ray.training.data import Labelled
from vine_ray.trees import crf
from vine_ray.trees.encoding import decode_extended, encode_extended
from vine_ray.trees.forest import Forest
from vine_ray.trees.viterbi import best_labelling

_VECTOR_DROPOUT = 0.5
# Words are hidden often, so that the rest must work for unseen MWEs. Counts are seldom hidden.
_FEATURE_DROPOUT = {"words": 0.6, "tags": 0.05, "counts": 0.05, "lexicon": 0.05}
_JUDGING_OFFSETS = (0.0, 0.5, 1.0)


@dataclass(frozen=True)
class CandidateSet:
    words: Array  # positions in the corpus
    forest: Forest
    cut: Array
    rows: Array
    dense: tuple[Array, Array] | None
    mwes: Mwes  # by position in the corpus
    mwe_sentences: Array
    verbal_only: Array  # whether each word's sentence says nothing of non-verbal MWEs

    @classmethod
    def of(cls, corpus: Labelled, found: Candidates, vectors: Vectors | None) -> "CandidateSet":
        dense = dense_inputs(corpus.words, found.words, vectors) if vectors else None
        sentences = corpus.words.sentence[corpus.mwes.first_words]
        verbal_only = corpus.verbal_only[corpus.words.sentence[found.words]]
        arrays = found.words, found.forest, found.cut, found.rows
        return cls(*arrays, dense, corpus.mwes, sentences, verbal_only)

    def gold(self, categories: tuple[str, ...], least_probability: float = 0.0) -> Array:
        """Compound labels. Only in training are all the words of gold MWEs candidates."""
        mwes = self.mwes.take(~(self.mwes.probability < least_probability)).in_categories(
            categories
        )
        mwes = replace(mwes, words=np.searchsorted(self.words, mwes.words))
        return crf.compound_labels(self.forest, encode_extended(self.forest, mwes))

    def scores(
        self,
        network: FastNetwork,
        forest: Forest,
        words: Array,
        rows: Array,
        inputs: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """For a selection of sentences. `inputs` take the place of word vectors.

        A category that a sentence says nothing of is ruled out there, so it teaches nothing.
        """
        if inputs is None and self.dense is not None:
            vectors = torch.from_numpy(self.dense[0][self.dense[1][words]])
            inputs = dropout(vectors, _VECTOR_DROPOUT * network.training)
        dense = None if network.dense is None else network.dense(inputs)
        scores = network(*bags_of(rows), forest.head, dense)
        unknown = self.verbal_only[words][:, None] & ~network.is_verbal
        cut = self.cut[words][:, None, None] & (np.arange(crf.SCORES) > 0)
        return scores.masked_fill(torch.from_numpy(cut | unknown[:, :, None]), crf.IMPOSSIBLE)

    def f1(
        self, scores: Array, sentences: Array, categories: tuple[str, ...]
    ) -> tuple[float, float]:
        """The F1 of the masked sentences' scores, and that figure's standard error."""
        forest, words = self.forest.select(np.flatnonzero(sentences))
        gold = self.mwes.take(sentences[self.mwe_sentences]).in_categories(categories)
        wanted, results = np.unique(gold.span_keys()), []
        for offset in _JUDGING_OFFSETS:
            found = decode_extended(forest, best_labelling(forest, scores, offset), categories)
            spans = np.unique(replace(found, words=self.words[words[found.words]]).span_keys())
            results.append(Score(int(np.isin(spans, wanted).sum()), len(spans), len(wanted)).f1)
        f1 = float(np.mean(results))
        return f1, (f1 * (1 - f1) / max(len(wanted), 1)) ** 0.5


class FeatureDropout:
    """Hides single features; and in some sentences all that recalls training, as if new."""

    def __init__(self, settings: FastSettings, templates: ModelTemplates, features: int) -> None:
        shares = [_FEATURE_DROPOUT.get(name, settings.feature_dropout) for name in templates.group]
        self._shares, self._recalls = np.array(shares, np.float32), templates.recalls_training
        self._flag = np.int32(features + 1)

    def __call__(self, rows: Array, forest: Forest, blind_share: float) -> Array:
        blind = torch.rand(len(forest.offsets) - 1).numpy() < blind_share
        blind = np.repeat(blind, np.diff(forest.offsets))[:, None]
        shown = (torch.rand(rows.shape).numpy() >= self._shares) & ~(blind & self._recalls)
        return np.hstack([rows * shown, blind * self._flag])
