"""The spans that might be MWEs: those of the CRF's best labelling, and the lexicon's matches."""

from dataclasses import dataclass, replace

import numpy as np

from vine_ray.arrays import Array
from vine_ray.features.counts import belief, label_of
from vine_ray.features.hashing import Lookup
from vine_ray.store.card import Tensors, unpack_json
from vine_ray.systems.fast.candidates import Candidates
from vine_ray.systems.fast.match_features import ENTRY, SHAPE, span_patterns
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words
from vine_ray.trees.crf import mwe_probabilities
from vine_ray.trees.encoding import decode_extended
from vine_ray.trees.forest import Forest
from vine_ray.trees.overlap import split_coordinated
from vine_ray.trees.viterbi import best_labelling


@dataclass(frozen=True)
class Proposals:
    mwes: Mwes  # distinct spans; `probability` is the CRF's, summed over categories
    codes: Array  # [views, spans] of the span's lexicon match, or 0
    component: Array  # shared by spans split out of one; else -1
    listed: Array  # whether only the user's list has it, with its words joined directly
    shares: Array  # [2, spans]: training MWEs of its category with its tags, and its pattern
    peers: Array  # all training MWEs of its category
    links: Array  # nodes that join its words without being among them

    @property
    def known(self) -> Array:
        return self.codes[ENTRY] > 0

    def take(self, chosen: Array) -> "Proposals":
        rest = (getattr(self, name)[..., chosen] for name in list(vars(self))[1:])
        return Proposals(self.mwes.take(chosen), *rest)


class Proposer:
    def __init__(self, tables: Tensors, categories: tuple[str, ...]) -> None:
        """The lexicon numbers all the categories `in_data`; scores have only the model's."""
        labels = unpack_json(tables["labels"])
        self.categories, self._parallel = categories, labels["parallel"]
        self.in_data = in_data = labels["categories"]
        self._to_model = np.array([categories.index(n) if n in categories else -1 for n in in_data])
        self._to_data = np.array([in_data.index(name) for name in categories])
        self._pattern_counts = Lookup(tables["pattern_keys"], tables["pattern_counts"])
        self._totals = tables["category_counts"][self._to_data]

    def __call__(
        self, words: Words, forest: Forest, candidates: Candidates, scores: Array, offset: float
    ) -> Proposals:
        labels = best_labelling(candidates.forest, scores, offset)
        decoded = decode_extended(candidates.forest, labels, self.categories)
        matches, codes = candidates.matches, candidates.match_codes
        category = self._to_model[label_of(codes[ENTRY]) - 1]
        usable = np.flatnonzero(category >= 0)
        among_candidates = np.searchsorted(candidates.words, matches.words)
        matched = Mwes(
            matches.offsets, among_candidates, category, self.categories, belief(codes[ENTRY])
        )
        both = decoded.joined(matched.take(usable))
        marginal = mwe_probabilities(candidates.forest, scores, both)
        both = replace(both, words=candidates.words[both.words], probability=marginal)

        first = np.arange(len(decoded))
        pieces, origin = split_coordinated(words, forest, both.take(first), self._parallel)
        found = pieces.joined(both.take(np.arange(len(decoded), len(both))))
        match = np.append(np.full(len(pieces), -1), usable)
        component = np.where(np.bincount(origin)[origin] > 1, origin, -1)
        return self._merged(found, match, component, forest, candidates)

    def _merged(
        self, found: Mwes, match: Array, component: Array, forest: Forest, candidates: Candidates
    ) -> Proposals:
        """One proposal for each span: in the user's category, or else in the likeliest."""
        keys, span = np.unique(found.span_keys(), return_inverse=True)
        by_category = np.zeros((len(keys), len(self.categories)), np.float32)
        np.maximum.at(by_category, (span, found.category), found.probability + np.float32(1e-9))
        example, components = np.empty(len(keys), np.int64), np.full(len(keys), -1)
        example[span] = np.arange(len(span))
        np.maximum.at(components, span[: len(component)], component)
        category = by_category.argmax(1)

        rows = np.flatnonzero(match >= 0)
        is_listed = candidates.listed[match[rows]]
        category[span[rows[is_listed]]] = found.category[rows[is_listed]]
        # The last match written wins: training's over the user's, the likelier over the rest.
        rows = rows[np.lexsort((belief(candidates.match_codes[ENTRY, match[rows]]), ~is_listed))]
        codes = np.zeros((len(candidates.match_codes), len(keys)), np.int32)
        codes[:, span[rows]] = candidates.match_codes[:, match[rows]]
        listed = np.zeros(len(keys), bool)
        listed[span[rows]] = candidates.listed[match[rows]]

        mwes = replace(found.take(example), category=category, probability=by_category.sum(1))
        in_data = replace(mwes, category=self._to_data[category])
        patterns, links = span_patterns(in_data, forest, candidates.attributes)
        shares = self._pattern_counts(patterns)
        listed &= codes[SHAPE] > 0
        return Proposals(mwes, codes, components, listed, shares, self._totals[category], links)
