"""Train the `fast` preset's networks."""

import copy
import json
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.evaluation.parseme import Seen
from vine_ray.features.vectors import Vectors
from vine_ray.store.card import Card, Cell, Tensors
from vine_ray.store.loading import SavedModel
from vine_ray.systems.fast.candidate_set import CandidateSet, FeatureDropout
from vine_ray.systems.fast.candidates import Candidates, Featuriser
from vine_ray.systems.fast.decision import tune_decision
from vine_ray.systems.fast.feature_tables import LearningFeaturiser, selection_tables
from vine_ray.systems.fast.model import CONTEXT, FastModel, FastSettings
from vine_ray.systems.fast.network import FastNetwork, pack_weights
from vine_ray.systems.fast.templates import GROUPS, current_templates
from vine_ray.training.data import TAUGHT_THRESHOLDS, Labelled, WithLessons
from vine_ray.training.loop import run_epochs, seeded
from vine_ray.training.recipe import Assessment, Monitor, Prepared, Recipe
from vine_ray.trees import crf
from vine_ray.trees.crf_loss import crf_loss

_FOLDS = 6  # with no dev set, each seed leaves out its own sixth of train
_AVERAGING = 0.3  # the newest epoch's share in the running mean of the weights
_STEPS_AN_EPOCH = 60  # at least: a small corpus gets small batches


@dataclass(frozen=True)
class Examples:
    train: CandidateSet
    dev: CandidateSet | None
    features: int
    hide: FeatureDropout
    thresholds: tuple[float, ...]  # on the probabilities of the MWEs to learn


@dataclass(kw_only=True)
class _Prepared(Prepared):
    candidates: Candidates  # of dev, or else of train


class _Learner(nn.Module):
    """The network, the running mean of its weights, and the mean at the epoch to keep."""

    record: torch.Tensor  # the best F1, and the epoch that was kept

    def __init__(self, network: FastNetwork) -> None:
        super().__init__()
        self.network = network
        self.kept = copy.deepcopy(network).requires_grad_(False)
        self.mean = AveragedModel(
            self.kept, avg_fn=lambda old, new, n: old.lerp(new, max(_AVERAGING, 1 / (int(n) + 1)))
        )
        self.register_buffer("record", torch.zeros(2))

    def judge(self, epoch: int, f1: float, error: float) -> None:
        """Keep the latest epoch that is within a standard error of the best."""
        self.record[0] = max(f1, float(self.record[0]))
        if f1 >= float(self.record[0]) - error - 1e-6:
            self.kept.load_state_dict(self.mean.module.state_dict())
            self.record[1] = epoch


class FastRecipe(Recipe):
    settings_class: ClassVar[type[FastSettings]] = FastSettings
    takes: ClassVar[tuple[str, ...]] = ("analyser", "dictionaries", "unlabelled", "teacher")

    def __init__(self, card: Card) -> None:
        super().__init__(card)
        self.settings = self.settings_class(**card.settings)
        without, known = set(self.settings.without), [*GROUPS, CONTEXT]
        if without - set(known) or without >= set(GROUPS):
            raise UserError(
                f"Settings of {card.language}: without: choose some of {', '.join(known)}"
            )

    @classmethod
    def other_inputs(cls, settings: Any) -> list[str]:
        return [json.dumps(current_templates())]

    def prepare(self, train: Labelled, dev: Labelled | None, vectors: Vectors | None) -> Prepared:
        both = WithLessons(train, self.taught) if self.taught else train
        learner = LearningFeaturiser(both, self.settings, train)
        candidates = learner(both.words, both.forest)
        tables = learner.tables | selection_tables(train, candidates)
        features = len(tables["feature_keys"])
        hide = FeatureDropout(self.settings, learner.templates, features)
        thresholds = TAUGHT_THRESHOLDS if self.taught else (0.0,)
        examples = Examples(
            CandidateSet.of(both, candidates, vectors), None, features, hide, thresholds
        )
        if dev is not None:
            featuriser = Featuriser(tables, self.settings.without, self.settings.least_belief)
            candidates = featuriser(dev.words, dev.forest)
            examples = replace(examples, dev=CandidateSet.of(dev, candidates, vectors))
        return _Prepared(tables, examples, dev, candidates=candidates)

    def left_out(self, seed: int) -> Array:
        """The training sentences that stand in for dev."""
        fold = np.arange(self.card.train_size["sentences"]) % _FOLDS
        return np.tile(fold == seed % _FOLDS, self.card.readings)

    def train(self, examples: Examples, cell: Cell, monitor: Monitor) -> Tensors:
        settings, train = self.settings, examples.train
        golds = [train.gold(cell.categories, least) for least in examples.thresholds]
        learnt, dev = np.diff(train.forest.offsets) > 0, examples.dev or train
        judged = np.ones(len(dev.forest.offsets) - 1, bool)
        if examples.dev is None:
            judged = self.left_out(cell.seed)
            learnt &= ~judged
        dev_forest, dev_words = dev.forest.select(np.flatnonzero(judged))

        def loss_of(sentences: Array) -> torch.Tensor:
            forest, words = train.forest.select(sentences)
            rows = examples.hide(train.rows[words], forest, settings.blind)
            gold = golds[sentences[0] % len(golds)]
            return crf_loss(train.scores(learner.network, forest, words, rows), forest, gold[words])

        def after_epoch(epoch: int) -> None:
            learner.mean.update_parameters(learner.network)
            mean = cast(FastNetwork, learner.mean.module)
            scores = dev.scores(mean, dev_forest, dev_words, dev.rows[dev_words])
            learner.judge(epoch, *dev.f1(scores.numpy(), judged, cell.categories))

        with seeded(cell.seed):
            dense = train.dense[0].shape[1] if train.dense else 0
            learner = _Learner(FastNetwork(settings, examples.features, dense, cell.categories))
            run_epochs(
                learner,
                torch.optim.AdamW(learner.network.parameters(), weight_decay=0.1, fused=True),
                monitor,
                seed=cell.seed,
                epochs=settings.epochs,
                items=np.flatnonzero(learnt),
                batch_size=min(settings.batch_size, max(int(learnt.sum()) // _STEPS_AN_EPOCH, 2)),
                step_size=lambda _: settings.step_size,
                loss_of=loss_of,
                after_epoch=after_epoch,
            )
        return {**pack_weights(learner.kept), "epoch": learner.record[1:].numpy()}

    def assess(self, saved: SavedModel, train: Labelled, prepared: Prepared) -> Assessment:
        model, corpus = saved.load(), prepared.dev or train
        assert isinstance(model, FastModel) and isinstance(prepared, _Prepared)
        candidates = prepared.candidates
        scores, judged = self.held_out_scores(model, corpus, candidates, prepared.dev is None)
        decision, found = tune_decision(
            model, corpus, candidates, scores, judged, prepared.dev is None
        )
        epochs = [int(member["epoch"][0]) for member in saved.members]
        saved.card.tuned = {**decision.model_dump(), "epochs": epochs}
        if prepared.dev is not None:
            return Assessment(corpus, found, Seen(train.table))
        position = np.cumsum(judged[corpus.words.sentence]) - 1
        found = replace(found, words=position[found.words])
        seen = Seen(train.table, at_least=train.readings + 1)
        return Assessment(corpus.select(judged), found, seen, "held-out parts of train")

    def held_out_scores(
        self, model: FastModel, corpus: Labelled, candidates: Candidates, is_training_set: bool
    ) -> tuple[Array, Array]:
        """Scores, and the sentences in which they come from networks that never saw them."""
        if not is_training_set:
            return model.scores(corpus.words, candidates), np.ones(len(corpus.table), bool)
        scores = np.zeros(
            (len(candidates.words), len(self.card.categories), crf.SCORES), np.float32
        )
        judged = np.zeros(len(corpus.table), bool)
        for seed in self.held_out_seeds():
            members = [n for n, cell in enumerate(model.cells) if cell.seed == seed]
            words = self.left_out(seed)[corpus.words.sentence[candidates.words]]
            scores[words] = model.scores(corpus.words, candidates, members)[words]
            judged |= self.left_out(seed)
        return scores, judged

    def held_out_seeds(self) -> list[int]:
        return sorted({cell.seed for cell in self.card.cells})
