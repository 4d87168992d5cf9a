"""Two-word MWEs among the arcs of a finished parse, as in Vincze et al. (2013)."""

from collections.abc import Mapping

import numpy as np

from vine_ray.arrays import Array, owners
from vine_ray.features.attributes import keys_of
from vine_ray.features.hashing import Index
from vine_ray.store.card import Tensors
from vine_ray.store.checks import require, require_range, require_shapes
from vine_ray.systems.transition import fields as f
from vine_ray.systems.transition.configuration import joined_keys
from vine_ray.systems.transition.lexicon import FOLDS
from vine_ray.table.mwes import Mwes
from vine_ray.trees.analysis import Analysis
from vine_ray.trees.forest import ROOT

NO_MWE = -1
LEAF = -1  # scikit-learn's mark for a missing child
FEATURES = 2 * 6 + 1  # a count and a rate for each description of an arc, and its length
_PAIR, _SHAPE = 0, -1  # the most and the least exact description
_ROOM_FOR_KINDS = 8  # so that descriptions of different kinds get different keys


def arc_keys(nodes: Array, parse: Analysis) -> Array:
    """[words, 6] descriptions of each word's arc, from its two lemmas down to its bare shape."""
    own, above, relation = nodes[:-1], nodes[parse.head], keys_of(parse.relations)
    shape = joined_keys(own[:, f.TAG], above[:, f.TAG], relation)
    keys = [
        own[:, f.BAG] + above[:, f.BAG],
        joined_keys(own[:, f.LEMMA], above[:, f.TAG]),
        joined_keys(above[:, f.LEMMA], shape),
        joined_keys(above[:, f.LEMMA], own[:, f.TAG]),
        joined_keys(own[:, f.SUFFIX], shape),
        shape,
    ]
    return np.stack([key * _ROOM_FOR_KINDS + kind for kind, key in enumerate(keys)], 1)


def gold_arcs(gold: Analysis) -> Array:
    """For each word, the category of the MWE that it and its head make."""
    pairs = gold.mwes.take(np.diff(gold.mwes.offsets) == 2)
    category = np.full(len(gold.head), NO_MWE)
    for word, other in (pairs.words.reshape(-1, 2).T, pairs.words.reshape(-1, 2).T[::-1]):
        linked = gold.head[word] == other
        category[word[linked]] = pairs.category[linked]
    return category


def count_arcs(keys: Array, category: Array, categories: int) -> dict[str, Array]:
    """For each description of an MWE's arc, its count in each category, and last as no MWE."""
    distinct = np.unique(keys[category != NO_MWE])
    counts = np.zeros((len(distinct) + 1, categories + 1), np.int64)
    np.add.at(counts, (Index.of(distinct).rows(keys), category[:, None]), 1)
    counts[-1] = 0
    return {"keys": distinct, "counts": counts}


class ArcCounts:
    """What training said of each arc in a parse."""

    def __init__(self, counted: Mapping[str, Array], keys: Array, parse: Analysis) -> None:
        rows = Index.of(counted["keys"]).rows(keys)
        self.parse, self._counts = parse, counted["counts"]
        seen = (rows[:, _PAIR] >= 0) | (rows[:, _SHAPE] >= 0)
        self.candidates = np.flatnonzero(seen & (parse.head != ROOT))
        self._rows = rows[self.candidates]

    def in_dictionary(self) -> Array:
        return np.asarray(self._rows[:, _PAIR] >= 0)

    def features(self) -> Array:
        positive, total = self._counts[:, :-1].sum(1)[self._rows], self._counts.sum(1)[self._rows]
        offset = self.candidates - self.parse.head[self.candidates]
        return np.column_stack([positive, positive / (total + 1), offset]).astype(np.float32)

    def mwes(self, chosen: Array) -> Mwes:
        """Each chosen candidate, in the commonest category of its most exact description."""
        rows, names = self._rows[chosen], self.parse.mwes.categories
        exact = rows[np.arange(len(rows)), (rows >= 0).argmax(1)]
        return Mwes.from_spans(
            (names[self._counts[row, :-1].argmax()], (word, self.parse.head[word]))
            for row, word in zip(exact, self.candidates[chosen], strict=True)
        )


def held_out_examples(keys: Array, category: Array, gold: Analysis) -> tuple[Array, Array]:
    """Features and answers for a decision tree, each fold's from the counts of the others."""
    fold, features, answers = owners(gold.offsets) % FOLDS, [], []
    for held in range(FOLDS):
        counted = count_arcs(keys[fold != held], category[fold != held], len(gold.mwes.categories))
        arcs = ArcCounts(counted, keys, gold)
        own = fold[arcs.candidates] == held
        features.append(arcs.features()[own])
        answers.append(category[arcs.candidates[own]] != NO_MWE)
    return np.concatenate(features), np.concatenate(answers)


def check_tree(tree: Tensors) -> None:
    size, inner = len(tree["left"]), np.flatnonzero(tree["left"] != LEAF)
    names = "left", "right", "feature", "threshold", "share"
    require_shapes(tree, np.number, dict.fromkeys(names, (size,)))
    require_range({"feature": tree["feature"][inner]}, "feature", 0, FEATURES)
    for side in ("left", "right"):  # a child before its parent could make a walk endless
        require_range(tree, side, LEAF, size)
        require((tree[side][inner] > inner).all(), "the decision tree")


def tree_probability(tree: Mapping[str, Array], features: Array) -> Array:
    """The share of MWEs at the leaf that each row reaches."""
    node = np.zeros(len(features), np.int64)
    while len(inner := np.flatnonzero(tree["left"][node] != LEAF)):
        at = node[inner]
        goes_left = features[inner, tree["feature"][at]] <= tree["threshold"][at]
        node[inner] = np.where(goes_left, tree["left"][at], tree["right"][at])
    return np.asarray(tree["share"][node])
