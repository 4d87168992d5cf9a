"""Learn the `fast` preset's lexicon, counts, gate and feature vocabulary."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from vine_ray.arrays import Array, kernel, offsets_of
from vine_ray.features.attributes import Attribute, word_attributes
from vine_ray.features.counts import UNKNOWN, count_events
from vine_ray.features.hashing import ABSENT, Index, Lookup
from vine_ray.lexicon.matcher import Matches, rarest_first
from vine_ray.store.card import pack_json
from vine_ray.systems.fast.candidates import Candidates, Featuriser
from vine_ray.systems.fast.match_features import match_labels, span_patterns
from vine_ray.systems.fast.model import FastSettings
from vine_ray.systems.fast.templates import current_templates
from vine_ray.table.mwes import is_verbal
from vine_ray.table.words import VERB_TAGS
from vine_ray.training.data import Labelled
from vine_ray.trees.encoding import ARC, NODE, encode_extended
from vine_ray.trees.forest import ROOT
from vine_ray.trees.overlap import parallel_relations

_GATE_FEATURES, _GATE_EPOCHS, _GATE_STEP = 30_000, 3, 0.12


class LearningFeaturiser(Featuriser):
    """Calling it on its corpus fills `tables`. No word's features use its own sentence's labels."""

    def __init__(
        self, train: Labelled, settings: FastSettings, gold: Labelled | None = None
    ) -> None:
        """`gold` is the part of `train` that no teacher labelled. Only that part is counted."""
        tables = lexicon_tables(gold or train) | {"templates": pack_json(current_templates())}
        super().__init__(tables, settings.without, settings.least_belief)
        self._train, self._settings = train, settings
        labels = encode_extended(train.forest, train.mwes)
        self._node, self._arc = (_category_of(labels & bit) for bit in (NODE, ARC))
        self.tables["joins_roots"] = np.array([self._arc[train.forest.head == ROOT].any()])
        mwes, self._alone = train.mwes, np.zeros(len(labels), np.int64)
        single = np.diff(mwes.offsets) == 1
        self._alone[mwes.first_words[single]] = mwes.category[single] + 1
        self._in_doubt = train.verbal_only[train.words.sentence]
        self._is_verb = np.append(train.words["upos"].among(VERB_TAGS), False)

    def _learn(
        self, name: str, keys: Array, labels: Array, words: Array, verbal: Array, least: int
    ) -> Array:
        """An event that is not `verbal` is no negative where only verbal MWEs are labelled."""
        sentence = self._train.words.sentence[words]
        unknown = self._train.is_taught[sentence] | (labels == 0) & self._in_doubt[words] & ~verbal
        labels, sentence = np.where(unknown, UNKNOWN, labels), self._train.original[sentence]
        kept, codes, elsewhere = count_events(keys, labels, sentence, least, self._train.readings)
        self.tables |= {f"{name}_keys": kept, f"{name}_codes": codes.astype(np.uint16)}
        return elsewhere

    def _word_counts(self, lemma: Attribute) -> Attribute:
        words = np.arange(len(lemma[0]), dtype=np.int32)
        keys = lemma[1][lemma[0]]
        return words, self._learn("word", keys, self._node, words, self._near_verb(words), 2)

    def _match_counts(self, matches: Matches, views: Array) -> Array:
        labels = match_labels(matches, self._train.mwes)
        mwes = self._train.mwes
        verbal = np.array([False, *map(is_verbal, mwes.categories)])[labels]
        verbal = np.isin(matches.entry, matches.entry[verbal])
        return self._learn("match", views, labels, matches.words[matches.offsets[:-1]], verbal, 1)

    def _arc_counts(self, keys: Array, words: Array) -> Array:
        labels = np.vstack([*[self._arc[words]] * (len(keys) - 1), self._alone[words]])
        return self._learn("arc", keys, labels, words, self._near_verb(words), 2)

    def _near_verb(self, words: Array) -> Array:
        return np.asarray(self._is_verb[words] | self._is_verb[self._train.forest.head[words]])

    def _gate(self, blocks: Iterable[Array]) -> Array:
        """Logistic regression for "this arc is labelled, or this word is an MWE by itself"."""
        keys = np.hstack(list(blocks))
        wanted = (self._arc > 0) | (self._alone > 0)
        known = _frequent(keys, 3 * self._train.readings, _GATE_FEATURES)
        rows = np.ascontiguousarray(Index.of(known).rows(keys).T)
        order = np.random.default_rng(0).permutation(len(rows))
        order = order[(wanted | ~self._in_doubt | self._near_verb(np.arange(len(rows))))[order]]
        prior = np.log((wanted.sum() + 1) / ((~wanted).sum() + 1))
        weights = _adagrad(rows, wanted, order, len(known), prior)
        chance = self._settings.gate
        self.tables |= {
            "gate_keys": known,
            "gate_weights": weights[:-1].astype(np.float16),
            "gate_threshold": np.array([np.log(chance / (1 - chance)) - prior], np.float32),
        }
        return np.asarray(super()._gate([keys]) | wanted)

    def _rows(self, blocks: Iterable[Array], size: int) -> Array:
        keys = np.hstack(list(blocks))
        self.tables["feature_keys"] = _frequent(
            keys, self._settings.min_count * self._train.readings, self._settings.features
        )
        return super()._rows([keys], size)


def _category_of(labelled: Array) -> Array:
    return np.where(labelled.any(1), labelled.argmax(1) + 1, 0)


def _frequent(keys: Array, least: int, most: int) -> Array:
    """The `most` commonest keys, of those that occur at `least` this often."""
    distinct, counts = np.unique(keys[keys != 0], return_counts=True)
    order = np.argsort(-counts, kind="stable")[:most]
    return distinct[order[counts[order] >= least]]


def lexicon_tables(
    train: Labelled, attributes: dict[str, Attribute] | None = None
) -> dict[str, Array]:
    nothing = np.zeros(0, np.int64)
    attributes = attributes or word_attributes(train.words, train.forest, Lookup(nothing, nothing))
    lemma, form = (keys[codes] for codes, keys in (attributes["lemma"], attributes["form"]))
    members = train.mwes.words
    pairs = Counter(zip(form[members].tolist(), lemma[members].tolist(), strict=True))
    usual: dict[int, int] = {}
    for (spelt, its_lemma), _ in pairs.most_common():
        usual.setdefault(spelt, its_lemma)
    entries = sorted({tuple(sorted(lemma[list(span)].tolist())) for _, span in train.mwes.spans()})
    keys = np.array([key for entry in entries for key in entry], np.int64)
    distinct, counts = np.unique(lemma, return_counts=True)
    offsets = offsets_of(list(map(len, entries)))
    return {
        "entry_offsets": offsets,
        "entry_lemmas": rarest_first(offsets, keys, counts[np.searchsorted(distinct, keys)]),
        "forms": np.array(list(usual), np.int64),
        "form_lemmas": np.array(list(usual.values()), np.int64),
    }


@kernel
def _adagrad(rows: Array, wanted: Array, order: Array, size: int, prior: float) -> Array:
    weights, squares = np.zeros(size + 1), np.full(size + 1, 0.1)
    for _ in range(_GATE_EPOCHS):
        for item in order:
            score = prior
            for row in rows[item]:
                score += weights[row]
            error = 1 / (1 + np.exp(-score)) - wanted[item]
            for row in rows[item]:
                if row != ABSENT:
                    squares[row] += error * error
                    weights[row] -= _GATE_STEP * error / np.sqrt(squares[row])
    return weights


def selection_tables(train: Labelled, candidates: Candidates) -> dict[str, Array]:
    """How often each category has each pattern, and what joins coordinated MWEs."""
    patterns = span_patterns(train.mwes, train.forest, candidates.attributes)[0]
    keys, counts = np.unique(patterns, return_counts=True)
    parallel = parallel_relations(train.words, train.forest, train.mwes)
    return {
        "pattern_keys": keys,
        "pattern_counts": counts.astype(np.int32),
        "category_counts": np.bincount(train.mwes.category),
        "labels": pack_json({"categories": train.mwes.categories, "parallel": parallel}),
    }
