"""Choose among proposed MWEs, and give each a calibrated probability.

The CRF decides word by word, so it cannot tell that a whole span is in the lexicon, or has a shape
that no MWE ever had. A logistic regression, fitted on dev, adds that to the CRF's marginal.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from vine_ray.arrays import Array, owners
from vine_ray.corpus.mwes import Mwes
from vine_ray.corpus.words import Words
from vine_ray.features.candidates import Candidates
from vine_ray.features.hashing import Index
from vine_ray.features.match_features import span_patterns
from vine_ray.features.tally import CATEGORY_SHIFT, belief
from vine_ray.models.card import Tensors
from vine_ray.trees.crf import mwe_probabilities
from vine_ray.trees.encoding import decode_extended
from vine_ray.trees.forest import Forest
from vine_ray.trees.overlap import split_coordinated
from vine_ray.trees.viterbi import best_labelling

# The evidence about a span, and the weights that a small dev set is drawn towards.
PRIOR = {
    "bias": -0.3,
    "marginal": 0.6,
    "known": 0.8,
    "known_marginal": 0.0,
    "known_entry": 0.2,
    "known_shape": 0.2,
    "known_forms": 0.2,
    "known_order": 0.2,
    "new_tags": 0.3,
    "new_pattern": 0.3,
    "links": -0.4,
    "size": -0.3,
    "one_word": 0.0,
}
_NESTED = 0.6  # the probability that an MWE needs to stand inside or around a likelier one


class Decision(BaseModel):
    offset: float = 1.25  # on node scores, when the CRF proposes
    threshold: float = 0.4
    new_threshold: float = 0.3  # for a span that is not in the lexicon
    weights: dict[str, float] = PRIOR  # and one for the new MWEs of each category
    listed: float = 0.8  # how often a lexicon match that was never wrong in training is right


@dataclass(frozen=True)
class Proposals:
    mwes: Mwes  # distinct spans; `probability` is the CRF's, summed over categories
    codes: Array  # [views, spans] of the span's lexicon match, or 0
    component: Array  # shared by spans split out of one; else -1
    listed: Array  # whether only the user's list has it, with its words joined directly
    shares: Array  # [2, spans]: training MWEs of its category with its tags, and its pattern
    links: Array

    def take(self, chosen: Array) -> "Proposals":
        rest = (getattr(self, name)[..., chosen] for name in list(vars(self))[1:])
        return Proposals(self.mwes.take(chosen), *rest)


class Selector:
    def __init__(
        self,
        tables: Tensors,
        in_data: tuple[str, ...],
        categories: tuple[str, ...],
        parallel: list[str],
    ) -> None:
        """The lexicon numbers the categories `in_data`; scores have the model's `categories`."""
        self.categories, self._parallel = categories, parallel
        self._renumber = np.array([categories.index(n) if n in categories else -1 for n in in_data])
        self._in_data = np.array([in_data.index(name) for name in categories])
        self._patterns = Index.of(tables["pattern_keys"])
        self._pattern_counts = np.append(tables["pattern_counts"], 0)
        self._totals = tables["category_counts"][self._in_data]
        self.names = [*PRIOR, *[f"new {name}" for name in categories]]

    def propose(
        self,
        words: Words,
        forest: Forest,
        candidates: Candidates,
        scores: Array,
        offset: float,
    ) -> Proposals:
        """The CRF's best labelling, and every lexicon match."""
        labels = best_labelling(candidates.forest, scores, offset)
        decoded = decode_extended(candidates.forest, labels, self.categories)
        matches, codes = candidates.matches, candidates.match_codes
        category = self._renumber[(codes[0] >> CATEGORY_SHIFT) - 1]
        usable = np.flatnonzero(category >= 0)
        among_candidates = np.searchsorted(candidates.words, matches.words)
        matched = Mwes(
            matches.offsets, among_candidates, category, self.categories, belief(codes[0])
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
        self,
        found: Mwes,
        match: Array,
        component: Array,
        forest: Forest,
        candidates: Candidates,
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
        rows = rows[np.lexsort((belief(candidates.match_codes[0, match[rows]]), ~is_listed))]
        codes = np.zeros((len(candidates.match_codes), len(keys)), np.int32)
        codes[:, span[rows]] = candidates.match_codes[:, match[rows]]
        listed = np.zeros(len(keys), bool)
        listed[span[rows]] = candidates.listed[match[rows]]

        mwes = replace(found.take(example), category=category, probability=by_category.sum(1))
        in_data = replace(mwes, category=self._in_data[category])
        patterns, links = span_patterns(in_data, forest, candidates.attributes)
        shares = self._pattern_counts[self._patterns.rows(patterns)]
        return Proposals(mwes, codes, components, listed & (codes[1] > 0), shares, links)

    def evidence(self, proposals: Proposals) -> Array:
        """[spans, names]."""
        mwes, known = proposals.mwes, proposals.codes[0] > 0
        marginal, size = _logit(mwes.probability), np.diff(mwes.offsets)
        shares = np.log((proposals.shares + 0.5) / self._totals[mwes.category]) + 2
        columns = [
            np.ones(len(mwes)),
            marginal,
            known,
            known * marginal / 3,
            *(known * _logit(belief(proposals.codes)) / 2),
            *(~known * shares / 2),
            proposals.links.clip(max=2),
            size.clip(max=5) - 2,
            size == 1,
            *(0.7 * ~known * (mwes.category == np.arange(len(self.categories))[:, None])),
        ]
        return np.array(columns, np.float64).T

    def choose(self, proposals: Proposals, decision: Decision) -> Mwes:
        weights = [decision.weights.get(name, 0.0) for name in self.names]
        chance = 1 / (1 + np.exp(-(self.evidence(proposals) * weights).sum(1)))
        chance = np.where(proposals.listed, chance.clip(decision.listed), chance)
        least = np.where(proposals.codes[0] > 0, decision.threshold, decision.new_threshold)
        likely = np.flatnonzero((chance >= least) | proposals.listed)
        proposals, chance = proposals.take(likely), chance[likely]
        may_share = (proposals.codes[0] > 0) | (proposals.component >= 0)
        kept = _compatible(proposals.mwes, chance, may_share)
        chance, component = chance[kept], proposals.component[kept] + 1
        shared = np.bincount(component, chance) / np.bincount(component).clip(1)
        chance = np.where(component > 0, shared[component], chance)
        return replace(proposals.mwes.take(kept), probability=chance.astype(np.float32))


def _logit(chance: Array) -> Array:
    chance = chance.clip(1e-4, 0.999)
    return np.asarray(np.log(chance / (1 - chance)))


def _compatible(mwes: Mwes, chance: Array, may_share: Array) -> Array:
    """Likeliest first, drop each span that is only another reading of one already kept."""
    _, word, uses = np.unique(mwes.words, return_inverse=True, return_counts=True)
    rivals = np.unique(owners(mwes.offsets)[uses[word] > 1])
    rivals = rivals[np.argsort(-chance[rivals], kind="stable")]
    kept = np.ones(len(mwes), bool)
    holders: defaultdict[int, list[tuple[str, set[int], bool]]] = defaultdict(list)
    for rival, (category, span) in zip(rivals.tolist(), mwes.take(rivals).spans(), strict=True):
        words, shares = set(span), may_share[rival]
        for other_category, other, other_shares in (held for w in span for held in holders[w]):
            nested = words < other or words > other
            if category == other_category:
                kept[rival] &= shares and other_shares and not nested
            elif nested:
                kept[rival] &= chance[rival] >= _NESTED
        for member in span if kept[rival] else ():
            holders[member].append((category, words, shares))
    return np.flatnonzero(kept)
