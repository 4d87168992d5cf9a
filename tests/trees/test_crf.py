"""The tree CRF against brute-force enumeration."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from vine_ray.table.mwes import Mwes
from vine_ray.trees import crf
from vine_ray.trees.encoding import ARC, NODE, decode_extended, encode_extended
from vine_ray.trees.forest import ROOT, build_forest
from vine_ray.trees.viterbi import best_labelling


@st.composite
def scored_trees(draw):
    size = draw(st.integers(1, 5))
    heads = draw(st.lists(st.integers(0, size), min_size=size, max_size=size))
    forest, _ = build_forest(np.array(heads), np.array([0, size]))
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    scale = draw(st.sampled_from([0.3, 2, 8]))
    return forest, random.normal(0, scale, (size, 1, 5)).astype(np.float32)


def labellings(forest, constrained):
    """Every labelling, as [labellings, words]."""
    size = len(forest.head)
    labels = np.array(list(product(range(4), repeat=size)), np.uint8)
    if not constrained:
        return labels
    allowed = np.ones(len(labels), bool)
    for node in [*range(size), ROOT]:
        touching = [word for word in range(size) if node in (word, forest.head[word])]
        degree = (labels[:, touching] & ARC > 0).sum(1)
        allowed &= (degree != 1) | (False if node == ROOT else labels[:, node] & NODE > 0)
    return labels[allowed]


def compounds(forest, labels):
    head = np.where(forest.head == ROOT, 0, labels[:, forest.head] & NODE)
    return 4 * (labels & NODE) + (labels & ARC) + head


def totals(forest, scores, labels):
    compound, scores = compounds(forest, labels), scores[:, 0].astype(float)
    arcs = scores[np.arange(len(scores)), 1 + 2 * (compound >> 2) + (compound & 1)]
    return (scores[:, 0] * (compound >> 2) + np.where(compound & 2, arcs, 0)).sum(1)


def enumerated(forest, scores, constrained):
    labels = labellings(forest, constrained)
    total = totals(forest, scores, labels)
    log_z = logsumexp(total)
    return log_z, np.einsum(
        "l,lwc->wc", np.exp(total - log_z), np.eye(8)[compounds(forest, labels)]
    )


@given(scored_trees(), st.booleans())
def test_partition_and_marginals(tree, constrained):
    log_z, marginals = crf.marginals(*tree, constrained)
    expected_log_z, expected = enumerated(*tree, constrained)
    assert log_z[0, 0] == pytest.approx(expected_log_z)
    np.testing.assert_allclose(marginals[:, 0], expected, rtol=1e-7)


@pytest.mark.parametrize("objective", ["marginals", "likelihood"])
@given(scored_trees(), st.booleans(), st.integers(0, 10**6))
def test_losses_and_gradients(objective, tree, constrained, pick):
    forest, scores = tree
    allowed = labellings(forest, True)
    labels = allowed[[pick % len(allowed)]]
    gold = crf.compound_labels(forest, labels.T)

    def expected_loss(at):
        log_z, marginals = enumerated(forest, at, constrained)
        if objective == "likelihood":
            return log_z - totals(forest, at, labels)[0]
        return -np.log(marginals[np.arange(len(gold)), gold[:, 0]]).sum()

    function = crf.marginal_loss if objective == "marginals" else crf.likelihood_loss
    loss, gradient = function(forest, scores, gold, constrained)
    assert loss == pytest.approx(expected_loss(scores), abs=1e-4)
    for index in np.ndindex(scores.shape):
        step = np.zeros(scores.shape)
        step[index] = 1e-5
        slope = (expected_loss(scores + step) - expected_loss(scores - step)) / 2e-5
        assert gradient[index] == pytest.approx(slope, abs=1e-4)


@given(scored_trees(), st.sampled_from([-3.0, 0.0, 0.5]))
def test_best_labelling(tree, offset):
    forest, scores = tree
    best, allowed = best_labelling(forest, scores, offset).T, labellings(forest, True)
    shifted = scores + np.array([offset, 0, 0, 0, 0])
    assert (allowed == best).all(1).any()
    assert totals(forest, shifted, best)[0] == pytest.approx(
        totals(forest, shifted, allowed).max(), abs=1e-4
    )


@given(scored_trees(), st.integers(0, 10**6))
def test_probability_that_exactly_these_words_are_one_mwe(tree, pick):
    forest, scores = tree
    size = len(forest.head)
    span = tuple(word for word in range(size) if (1 + pick % (2**size - 1)) >> word & 1)
    labels = labellings(forest, True)
    total = totals(forest, scores, labels)
    decoded = decode_extended(forest, np.ascontiguousarray(labels.T), tuple(range(len(labels))))
    holding = [labelling for labelling, words in decoded.spans() if words == span]
    found = crf.mwe_probabilities(forest, scores, Mwes.from_spans([("X", span)]))
    assert found[0] == pytest.approx(np.exp(total - logsumexp(total))[holding].sum(), abs=1e-6)


@given(scored_trees())
def test_decoding_then_encoding_gives_the_labelling_back(tree):
    labels = best_labelling(*tree, 0.0)
    assert (encode_extended(tree[0], decode_extended(tree[0], labels, ("X",))) == labels).all()


@pytest.mark.parametrize("heads", [np.arange(3000), np.minimum(np.arange(3000), 1)])
def test_deep_and_wide_trees_with_large_scores_stay_finite(heads):
    forest, _ = build_forest(heads, np.array([0, len(heads)]))
    scores = np.random.default_rng(0).normal(0, 12, (len(heads), 1, 5)).astype(np.float32)
    np.testing.assert_allclose(crf.marginals(forest, scores, True)[1].sum(2), 1)
    gold = np.zeros((len(heads), 1), np.uint8)
    assert np.isfinite(crf.marginal_loss(forest, scores, gold, True)[1]).all()


@given(st.lists(st.lists(st.integers(-1, 9), max_size=7), max_size=4))
def test_any_heads_become_trees(sentences):
    offsets = np.cumsum([0, *map(len, sentences)])
    written = np.array([head for sentence in sentences for head in sentence], np.int32)
    forest, repairs = build_forest(written, offsets)
    place = np.argsort(forest.order)
    assert sorted(forest.order) == list(range(len(written)))
    assert all(head == ROOT or place[word] < place[head] for word, head in enumerate(forest.head))
    assert repairs == np.count_nonzero((written > 0) & (forest.head == ROOT))
