"""Train the `fast` preset's networks."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from vine_ray.arrays import Array, offsets_of
from vine_ray.corpus.mwes import Mwes
from vine_ray.evaluation.parseme import Score, Seen
from vine_ray.features.candidates import Candidates, Featuriser
from vine_ray.features.templates import GROUPS
from vine_ray.features.vectors import Vectors
from vine_ray.models.card import Cell, Tensors
from vine_ray.models.fast import FastModel
from vine_ray.models.fast_network import FastNetwork, FastSettings, dense_inputs, pack_weights
from vine_ray.models.layers import dropout
from vine_ray.models.loading import SavedModel
from vine_ray.training.data import Labelled
from vine_ray.training.decision import tune_decision
from vine_ray.training.feature_tables import LearningFeaturiser, selection_tables
from vine_ray.training.loop import run_epochs, seeded
from vine_ray.training.recipe import Assessment, Monitor, Prepared, Recipe
from vine_ray.trees import crf
from vine_ray.trees.encoding import decode_extended, encode_extended
from vine_ray.trees.forest import Forest
from vine_ray.trees.viterbi import best_labelling

_FOLDS = 6  # with no dev set, each seed leaves out its own sixth of train
_AVERAGING = 0.3  # the newest epoch's share in the running mean of the weights
_STEPS_AN_EPOCH = 60  # at least: a small corpus gets small batches
_VECTOR_DROPOUT = 0.3
# Words are hidden often, so that the rest must work for unseen MWEs. Counts are seldom hidden.
_FEATURE_DROPOUT = {"words": 0.5, "tags": 0.05, "counts": 0.05, "lexicon": 0.05}
_JUDGING_OFFSETS = (0.0, 0.5, 1.0)


@dataclass(frozen=True)
class _Split:
    """A corpus as the networks see it: only its candidate words."""

    words: Array
    forest: Forest
    cut: Array
    rows: Array
    dense: tuple[Array, Array] | None
    mwes: Mwes  # by position in the whole corpus
    mwe_sentences: Array

    @classmethod
    def of(cls, corpus: Labelled, found: Candidates, vectors: Vectors | None) -> "_Split":
        dense = dense_inputs(corpus.words, found.words, vectors) if vectors else None
        sentences = corpus.words.sentence[corpus.mwes.first_words]
        return cls(found.words, found.forest, found.cut, found.rows, dense, corpus.mwes, sentences)

    def scores(
        self, network: FastNetwork, forest: Forest, words: Array, shown: Array
    ) -> torch.Tensor:
        """For a selection of sentences, with only the `shown` features."""
        dense = None
        if self.dense is not None and network.dense is not None:
            vectors = torch.from_numpy(self.dense[0][self.dense[1][words]])
            dense = network.dense(dropout(vectors, _VECTOR_DROPOUT * network.training))
        scores = network(self.rows[words][shown], offsets_of(shown.sum(1)), forest.head, dense)
        barred = torch.from_numpy(self.cut[words][:, None, None] & (np.arange(crf.SCORES) > 0))
        return scores.masked_fill(barred, crf.IMPOSSIBLE)


@dataclass(frozen=True)
class _Examples:
    train: _Split
    dev: _Split | None
    features: int


@dataclass(kw_only=True)
class _Prepared(Prepared):
    candidates: Candidates  # of dev, or else of train


def _left_out(sentence_count: int, seed: int) -> Array:
    return np.asarray(np.arange(sentence_count) % _FOLDS == seed % _FOLDS)


class _Learner(nn.Module):
    """The network, the running mean of its weights, and the mean's best epoch so far."""

    record: torch.Tensor  # the best F1, and the epoch that was kept

    def __init__(self, network: FastNetwork) -> None:
        super().__init__()
        self.network = network
        self.mean, self.kept = (copy.deepcopy(network).requires_grad_(False) for _ in range(2))
        self.register_buffer("record", torch.zeros(2))

    def end_epoch(self, epoch: int, judge: Callable[[FastNetwork], tuple[float, float]]) -> None:
        """Keep the latest epoch that is within a standard error of the best."""
        for mean, newest in zip(self.mean.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(newest.detach(), max(_AVERAGING, 1 / epoch))
        f1, error = judge(self.mean)
        self.record[0] = max(f1, float(self.record[0]))
        if f1 >= float(self.record[0]) - error:
            self.kept.load_state_dict(self.mean.state_dict())
            self.record[1] = epoch


class FastRecipe(Recipe):
    settings_class = FastSettings

    def prepare(self, train: Labelled, dev: Labelled | None, vectors: Vectors | None) -> Prepared:
        settings = FastSettings(**self.card.settings)
        learner = LearningFeaturiser(train, settings, settings.groups)
        candidates = learner(train.words, train.forest)
        tables = learner.tables | selection_tables(train, candidates)
        examples = _Examples(
            _Split.of(train, candidates, vectors), None, len(tables["feature_keys"])
        )
        if dev is not None:
            candidates = Featuriser(tables, settings.groups)(dev.words, dev.forest)
            examples = replace(examples, dev=_Split.of(dev, candidates, vectors))
        return _Prepared(tables, examples, dev, candidates=candidates)

    def train(self, examples: _Examples, cell: Cell, monitor: Monitor) -> Tensors:
        settings, train = FastSettings(**self.card.settings), examples.train
        mwes = train.mwes.in_categories(cell.categories)
        mwes = replace(mwes, words=np.searchsorted(train.words, mwes.words))
        gold = crf.compound_labels(train.forest, encode_extended(train.forest, mwes))
        hidden_share = np.array(
            [
                _FEATURE_DROPOUT.get(g, settings.feature_dropout)
                for g in settings.groups
                for _ in GROUPS[g]
            ],
            np.float32,
        )
        learnt = np.diff(train.forest.offsets) > 0
        if examples.dev is None:
            judged = _left_out(len(learnt), cell.seed)
            learnt &= ~judged
        else:
            judged = np.ones(len(examples.dev.forest.offsets) - 1, bool)
        judge = _judge(examples.dev or train, judged, cell.categories)

        def backward(sentences: Array) -> float:
            forest, words = train.forest.select(sentences)
            dice = torch.rand(len(words), len(hidden_share)).numpy()
            scores = train.scores(
                learner.network, forest, words, (train.rows[words] > 0) & (dice >= hidden_share)
            )
            loss, gradient = crf.likelihood_loss(forest, scores.detach().numpy(), gold[words], True)
            scores.backward(torch.from_numpy(gradient))
            return loss

        with seeded(cell.seed):
            dense = train.dense[0].shape[1] if train.dense else 0
            learner = _Learner(
                FastNetwork(settings, examples.features, dense, len(cell.categories))
            )
            run_epochs(
                learner,
                torch.optim.AdamW(learner.network.parameters(), weight_decay=0.1, fused=True),
                monitor,
                seed=cell.seed,
                epochs=settings.epochs,
                items=np.flatnonzero(learnt),
                batch_size=min(settings.batch_size, max(int(learnt.sum()) // _STEPS_AN_EPOCH, 2)),
                step_size=lambda _: settings.step_size,
                backward=backward,
                after_epoch=lambda epoch: learner.end_epoch(epoch, judge),
            )
        return {**pack_weights(learner.kept), "epoch": learner.record[1:].numpy()}

    def assess(self, saved: SavedModel, train: Labelled, prepared: Prepared) -> Assessment:
        model, corpus = saved.load(), prepared.dev or train
        assert isinstance(model, FastModel) and isinstance(prepared, _Prepared)
        candidates = prepared.candidates
        scores = model.scores(corpus.words, candidates)
        judged = np.full(len(corpus.table), prepared.dev is not None)
        for seed in {cell.seed for cell in saved.card.cells} if prepared.dev is None else ():
            members = [n for n, cell in enumerate(saved.card.cells) if cell.seed == seed]
            left_out = _left_out(len(judged), seed)
            words = left_out[corpus.words.sentence[candidates.words]]
            scores[words] = model.scores(corpus.words, candidates, members)[words]
            judged |= left_out
        decision, found = tune_decision(
            model.selector, corpus, candidates, scores, judged, corpus is train
        )
        epochs = [int(member["epoch"][0]) for member in saved.members]
        saved.card.tuned = {**decision.model_dump(), "epochs": epochs}
        if prepared.dev is not None:
            return Assessment(corpus, found, Seen(train.table))
        position = np.cumsum(judged[corpus.words.sentence]) - 1
        found = replace(found, words=position[found.words])
        return Assessment(
            corpus.select(judged), found, Seen(train.table, 2), "held-out parts of train"
        )


def _judge(
    split: _Split, sentences: Array, categories: tuple[str, ...]
) -> Callable[[FastNetwork], tuple[float, float]]:
    """A network's F1 on the masked sentences, and that figure's standard error."""
    forest, words = split.forest.select(np.flatnonzero(sentences))
    gold = split.mwes.take(sentences[split.mwe_sentences]).in_categories(categories)
    wanted, shown = np.unique(gold.span_keys()), split.rows[words] > 0

    def judge(network: FastNetwork) -> tuple[float, float]:
        scores, results = split.scores(network, forest, words, shown).numpy(), []
        for offset in _JUDGING_OFFSETS:
            found = decode_extended(forest, best_labelling(forest, scores, offset), categories)
            spans = np.unique(replace(found, words=split.words[words[found.words]]).span_keys())
            results.append(Score(int(np.isin(spans, wanted).sum()), len(spans), len(wanted)).f1)
        f1 = float(np.mean(results))
        return f1, (f1 * (1 - f1) / max(len(wanted), 1)) ** 0.5

    return judge
