"""Fit the choice among proposed MWEs on sentences that the networks did not learn from."""

from dataclasses import replace

import numpy as np
from scipy import optimize, special

from vine_ray.arrays import Array
from vine_ray.evaluation.parseme import Score, spans_of
from vine_ray.features.counts import negative_level
from vine_ray.features.hashing import ABSENT, Index
from vine_ray.systems.fast.candidates import Candidates
from vine_ray.systems.fast.match_features import ENTRY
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
) -> tuple[Decision, Mwes]:
    """The decision with the best F1 on the `judged` sentences, and what it finds there."""
    in_judged = judged[corpus.words.sentence]
    gold = corpus.mwes.take(in_judged[corpus.mwes.first_words])
    gold = gold.in_categories(model.card.categories)
    spans, position = spans_of(gold), Index.of(gold.span_keys())
    outcomes = []
    for offset in _OFFSETS:
        proposals = model.propose(corpus.words, corpus.forest, candidates, scores, offset)
        wanted = in_judged[proposals.mwes.first_words] & corpus.is_judged(proposals.mwes)
        proposals = proposals.take(np.flatnonzero(wanted))
        found = position.rows(proposals.mwes.span_keys())
        right = found != ABSENT
        if is_training_set:  # a gold MWE must not vouch for its own pattern
            own = np.append(gold.category, -1)[found] == proposals.mwes.category
            proposals = replace(
                proposals, shares=(proposals.shares - own * corpus.readings).clip(0)
            )
        names, evidence = evidence_about(proposals)
        weights = _logistic_regression(evidence, right, np.array([PRIOR.get(n, 0) for n in names]))
        never_wrong = negative_level(proposals.codes[ENTRY]) == 0
        never_wrong &= proposals.known & (proposals.links == 0)
        # As if four of five more had been right, so that a small dev set gives about 0.8.
        listed = (right[never_wrong].sum() + 4) / (never_wrong.sum() + 5)
        decision = Decision(
            offset=offset,
            weights=dict(zip(names, weights.round(4).tolist(), strict=True)),
            listed=round(float(listed), 4),
        )
        # With calibrated probabilities, F1 is highest at a threshold of half that F1.
        for _ in range(3):
            f1 = Score.of(spans, spans_of(decision.choose(proposals))).f1
            decision.threshold = round(max(f1 / 2, _LEAST_THRESHOLD), 4)
            decision.new_threshold = round(decision.threshold * _NEW_SHARE, 4)
        outcomes.append((f1, decision, decision.choose(proposals)))
    return max(outcomes, key=lambda outcome: outcome[0])[1:]


def _logistic_regression(evidence: Array, right: Array, prior: Array) -> Array:
    """Regularised towards `prior` rather than zero, which scikit-learn cannot do."""

    def loss_and_slope(weights: Array) -> tuple[float, Array]:
        odds, shift = evidence @ weights, weights - prior
        loss = np.logaddexp(0, odds).sum() - odds[right].sum() + _PULL_TO_PRIOR * shift @ shift / 2
        return loss, evidence.T @ (special.expit(odds) - right) + _PULL_TO_PRIOR * shift

    return np.asarray(optimize.minimize(loss_and_slope, prior, jac=True).x)
