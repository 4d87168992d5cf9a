"""Fit the choice among proposed MWEs on sentences that the networks did not learn from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vine_ray.arrays import Array
from vine_ray.evaluation.parseme import Score, spans_of
from vine_ray.features.hashing import ABSENT, Index
from vine_ray.features.regression import logistic_regression
from vine_ray.store.loading import SavedModel
from vine_ray.systems.fast.candidates import Candidates
from vine_ray.systems.fast.model import FastModel
from vine_ray.systems.fast.selection import PRIOR, Decision, evidence_about
from vine_ray.table.mwes import Mwes
from vine_ray.training.data import Labelled

_OFFSETS = (1.25, 2.0)  # generous: the selection can turn a proposal down, but cannot add one
# Of the threshold, for unseen MWEs. F1 is flat near its peak while unseen F1 is still rising.
_NEW_SHARE = 0.85
_PULL_TO_PRIOR = 4.0
_LEAST_THRESHOLD = 0.15


def tune_decision(
    model: FastModel,
    corpus: Labelled,
    candidates: Candidates,
    scores: Array,
    judged: Array,
    is_training_set: bool,
    categories: Sequence[str] = (),
) -> tuple[Decision, Mwes]:
    """The decision with the best F1 on the `judged` sentences, and what it finds there."""
    in_judged = judged[corpus.words.sentence]
    gold = corpus.mwes.take(in_judged[corpus.mwes.first_words])
    gold = gold.in_categories(model.card.categories)
    is_wanted = np.isin(model.card.categories, categories or model.card.categories)
    spans, position = spans_of(gold), Index.of(gold.span_keys())
    outcomes = []
    for offset in _OFFSETS:
        proposals = model.propose(corpus.words, corpus.forest, candidates, scores, offset)
        wanted = in_judged[proposals.mwes.first_words] & corpus.is_judged(proposals.mwes)
        proposals = proposals.take(np.flatnonzero(wanted & is_wanted[proposals.mwes.category]))
        found = position.rows(proposals.mwes.span_keys())
        right = found != ABSENT
        if is_training_set:  # a gold MWE must not vouch for its own pattern
            own = np.append(gold.category, -1)[found] == proposals.mwes.category
            proposals = replace(
                proposals, shares=(proposals.shares - own * corpus.readings).clip(0)
            )
        names, evidence = evidence_about(proposals)
        prior = np.array([PRIOR.get(name, 0) for name in names])
        weights = logistic_regression(evidence, right, prior, _PULL_TO_PRIOR).round(4).tolist()
        decision = Decision(
            offset=offset,
            vouched_share=model.settings.vouched_share,
            weights=dict(zip(names, weights, strict=True)),
        )
        # With calibrated probabilities, F1 is highest at a threshold of half that F1.
        for _ in range(3):
            f1 = Score.of(spans, spans_of(decision.choose(proposals))).f1
            decision.threshold = round(max(f1 / 2, _LEAST_THRESHOLD), 4)
            decision.new_threshold = round(decision.threshold * _NEW_SHARE, 4)
        outcomes.append((f1, decision, decision.choose(proposals)))
    return max(outcomes, key=lambda outcome: outcome[0])[1:]


def tune_for_pupil(
    teacher: SavedModel, dev: Labelled, categories: Sequence[str]
) -> tuple[Decision, float]:
    """A teacher's decision for another model's dev set and categories, and its F1 there."""
    model = teacher.load()
    assert isinstance(model, FastModel)
    candidates = model.featuriser(teacher.card.profile.fitted(dev.words), dev.forest)
    scores, judged = model.scores(dev.words, candidates), np.ones(len(dev.table), bool)
    decision, found = tune_decision(model, dev, candidates, scores, judged, False, categories)
    return decision, Score.of(spans_of(dev.mwes.in_categories(categories)), spans_of(found)).f1
