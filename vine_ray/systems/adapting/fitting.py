"""Fit the layer. Every weight is drawn towards 0, which is what the trained model says."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from vine_ray.arrays import Array
from vine_ray.features.hashing import Lookup, distinct_pairs
from vine_ray.features.regression import logistic_regression
from vine_ray.store.card import Tensors, pack_json
from vine_ray.systems.adapting.layer import TEMPLATES, Layer
from vine_ray.systems.adapting.spans import Attributes, Spans, entries_of
from vine_ray.systems.fast.feature_tables import lexicon_tables
from vine_ray.systems.fast.match_features import SHAPE
from vine_ray.table.mwes import Mwes
from vine_ray.training.data import Labelled

# How far a weight is free to move: the standard deviation of its prior, in log odds.
_OLD_FEATURE, _NEW_FEATURE = 0.15, 0.8  # in a category that the trained model has, and has not
_VIEWS = np.array([2.2, 2.0, 0.5, 1.0])  # a type; and its shape, forms and order
# What is left of those when a type is removed, by how often it was an MWE in training. A literal
# use must not undo all of that, so the type's context gets the freedom instead.
_BY_EXPERIENCE, _CONTEXT = np.array([1, 0.9, 0.7, 0.55, 0.4, 0.3, 0.25, 0.2]), 1.8
# But this many removals, with no use to the contrary, say that it is never an MWE.
_DECISIVE_REMOVALS = np.array([3, 3, 3, 3, 3, 4, 6, 8])
_LEAST_MISSED_TYPES, _LEAST_MISSED_SHARE = 2, 0.01  # for a shape to be proposed
_LEAST_WEIGHT = 0.01


@dataclass(frozen=True)
class Corrections:
    """Every reading of the corrected sentences, the latest last."""

    corpus: Labelled
    judges: Array  # [readings, categories]: whether its labels say anything of the category

    def is_judged(self, mwes: Mwes) -> Array:
        return self.judges[self.corpus.words.sentence[mwes.first_words], mwes.category]


class LearningLayer(Layer):
    """Calling it on the corrections fills `tables`."""

    def __init__(self, corrections: Corrections, attributes: Attributes, is_new: Array) -> None:
        corpus = corrections.corpus
        self._corrections, self._gold = corrections, corpus.mwes
        self._gold_entries = entries_of(corpus.mwes, attributes)
        tables: Tensors = {"templates": pack_json(TEMPLATES), "is_new": is_new}
        tables |= lexicon_tables(corpus, attributes)
        super().__init__(tables, corpus.mwes.categories)
        self._set("entry", "categories", *_commonest(self._gold_entries, corpus.mwes.category))

    def _set(self, name: str, values_name: str, keys: Array, values: Array) -> None:
        self.tables |= {f"{name}_keys": keys, f"{name}_{values_name}": values}

    def _shape_labels(self, spans: Spans, keys: Array, partners: Array) -> Array:
        gold, marked = self._gold, spans.mwes.take(spans.marked).span_keys()
        missed = np.flatnonzero(~np.isin(gold.span_keys(), marked))
        shape, words = np.nonzero(keys)
        pairs, key = self.pairs(words, partners[shape, words], shape), keys[shape, words]
        # Neighbours in the text are proposed only where the tree gives no shape for them.
        first = np.unique(pairs.span_keys(), return_index=True)[1]
        found = Lookup(pairs.span_keys()[first], key[first])(gold.span_keys()[missed])
        missed, found = missed[found != 0], found[found != 0]
        known, labels = _commonest(found, gold.category[missed])
        shape = np.searchsorted(known, found)
        entry = np.unique(self._gold_entries[missed], return_inverse=True)[1]
        types = np.bincount(distinct_pairs(shape, entry)[0], minlength=len(known))
        uses = Lookup(*np.unique(key, return_counts=True))(known)
        kept = types >= np.maximum(_LEAST_MISSED_TYPES, _LEAST_MISSED_SHARE * uses)
        self._set("shape", "categories", known[kept], labels[kept])
        return super()._shape_labels(spans, keys, partners)

    def _by_features(self, spans: Spans, features: Array) -> Array:
        """Each type counts once, since it is to new types that these weights must apply."""
        right, judged = self._verdicts(spans)
        entry, uses = np.unique(spans.entry[judged], return_inverse=True, return_counts=True)[1:]
        is_new = self.tables["is_new"][spans.mwes.category[judged]]
        freedom = np.where(is_new, _NEW_FEATURE, _OLD_FEATURE)
        data = features[:, judged], right[judged], spans.odds[judged], freedom, 1 / uses[entry]
        self._set("feature", "weights", *_fit(*data))
        return super()._by_features(spans, features)

    def _by_views(self, spans: Spans, views: Array) -> Array:
        """Readings of one sentence that agree count once."""
        right, judged = self._verdicts(spans)
        corpus = self._corrections.corpus
        sentence = corpus.original[corpus.words.sentence[spans.mwes.first_words]]
        events = np.column_stack([sentence, views[SHAPE], right])[judged]
        judged = judged[np.unique(events, axis=0, return_index=True)[1]]
        entry = spans.entry[judged]
        removals = Lookup(*np.unique(entry[spans.marked[judged]], return_counts=True))(entry)
        is_decided = removals >= _DECISIVE_REMOVALS[spans.experience[judged]]
        is_decided &= ~np.isin(entry, self._gold_entries)
        left = _BY_EXPERIENCE[spans.experience[judged] * ~(right[judged] | is_decided)]
        contexts = [_CONTEXT * (1 - left)] * (len(views) - len(_VIEWS))
        freedom = np.vstack([_VIEWS[:, None] * left, *contexts])
        data = views[:, judged], right[judged], spans.odds[judged], freedom, 1.0
        self._set("view", "weights", *_fit(*data))
        return super()._by_views(spans, views)

    def _verdicts(self, spans: Spans) -> tuple[Array, Array]:
        """Whether each span is an MWE, and the positions of those that the corrections judge."""
        right = np.isin(spans.mwes.span_keys(), self._gold.span_keys())
        return right, np.flatnonzero(right | self._corrections.is_judged(spans.mwes))


def _commonest(keys: Array, category: Array) -> tuple[Array, Array]:
    """The distinct keys in order, and each one's commonest category + 1: of equals, the latest."""
    votes: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for key, each in zip(keys[::-1].tolist(), category[::-1].tolist(), strict=True):
        votes[key][each] += 1
    known = sorted(votes)
    labels = [votes[key].most_common(1)[0][0] + 1 for key in known]
    return np.array(known, np.int64), np.array(labels, np.int32)


def _fit(
    keys: Array, right: Array, odds: Array, freedom: Array, share: Array | float
) -> tuple[Array, Array]:
    """Weights for [templates, spans] of keys, to add to `odds`. `freedom` is that of each key."""
    known, column = np.unique(keys.ravel(), return_inverse=True)
    spread = np.full(len(known), np.inf)
    np.minimum.at(spread, column, np.broadcast_to(freedom, keys.shape).ravel())
    row = np.tile(np.arange(len(right)), len(keys))
    evidence = sparse.csr_array((spread[column], (row, column)), (len(right), len(known)))
    weights = spread * logistic_regression(evidence, right, np.zeros(len(known)), 1.0, share, odds)
    kept = np.abs(weights) >= _LEAST_WEIGHT
    return known[kept], weights[kept].round(3).astype(np.float32)
