"""Choose among proposed MWEs, and give each a calibrated probability.

The CRF decides word by word, so it cannot tell that a whole span is in the lexicon, or has a shape
that no MWE ever had, and it has not read the dictionaries. A logistic regression, fitted on dev,
adds that to the CRF's marginal.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from vine_ray.arrays import Array, owners
from vine_ray.features.counts import belief
from vine_ray.systems.fast.match_features import VIEWS
from vine_ray.systems.fast.proposals import Proposals
from vine_ray.systems.knowledge.matching import Listed
from vine_ray.table.mwes import Mwes
from vine_ray.trees.overlap import best_around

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
    "known_listed": 0.3,
    "known_trust": 0.1,
    "known_verdict": 0.2,
    "in_dictionary": 0.3,
    "dictionary_trust": 1.2,
    "dictionary_marginal": 0.4,
    "dictionary_unscored": 0.0,
    "dictionary_verdict": 0.4,
    "from_teacher": -1.0,
    "teacher_fit": 0.8,
    "teacher_marginal": 0.8,
    "teacher_verdict": 0.8,
    "inside_listed": -1.0,
    "around_listed": -1.0,
}
# A network that has not met an idiom says nothing against it by a still lower probability.
_LEAST_LISTED_MARGINAL = 0.003
_RULED_OUT = -10.0  # log odds
_UNSCORED = 1e-6
_NESTED = 0.6  # the probability that an MWE needs to stand inside or around a likelier one


class Decision(BaseModel):
    offset: float = 1.25  # on node scores, when the CRF proposes
    threshold: float = 0.4
    new_threshold: float = 0.3  # for a span that is not in the lexicon
    vouched_share: float = 1.0  # as in the settings
    weights: dict[str, float] = PRIOR  # and one each for a category's new and listed MWEs

    def chances(self, proposals: Proposals) -> Array:
        names, evidence = evidence_about(proposals)
        weights = [self.weights.get(name, 0.0) for name in names]
        odds = (evidence * weights).sum(1) + _RULED_OUT * Listed(*proposals.listed).is_ruled_out
        return 1 / (1 + np.exp(-odds))

    def choose(self, proposals: Proposals) -> Mwes:
        chance = self.chances(proposals)
        least = np.where(proposals.known, self.threshold, self.new_threshold)
        # A dictionary's entry may match with and without its article. The two share its chance.
        mwes, listed = proposals.mwes, Listed(*proposals.listed)
        in_dictionary = listed.in_dictionary > 0
        variants = np.max(best_around(mwes.offsets, mwes.words, chance * in_dictionary), 0)
        is_long = in_dictionary & (np.diff(mwes.offsets) > 2)
        support = chance + is_long * np.minimum(variants, chance)
        least = np.where(is_long | (listed.is_vouched > 0), least * self.vouched_share, least)
        likely = np.flatnonzero(support >= least)
        proposals, chance = proposals.take(likely), chance[likely]
        may_share = proposals.known | (proposals.component >= 0)
        kept = compatible(proposals.mwes, chance, may_share)
        # The pieces of one split span share their mean probability.
        chance, component = chance[kept], proposals.component[kept] + 1
        shared = np.bincount(component, chance) / np.bincount(component).clip(1)
        chance = np.where(component > 0, shared[component], chance)
        return replace(proposals.mwes.take(kept), probability=chance.astype(np.float32))


def evidence_about(proposals: Proposals) -> tuple[list[str], Array]:
    """The names of the weights, and what each is multiplied by, as [spans, names]."""
    mwes, known = proposals.mwes, proposals.known
    listed = Listed(*proposals.listed)
    in_dictionary, from_teacher = listed.in_dictionary * ~known, listed.from_teacher * ~known
    is_listed = in_dictionary + from_teacher > 0
    is_new = ~known & ~is_listed
    marginal, size = _logit(mwes.probability), np.diff(mwes.offsets)
    listed_marginal = _logit(mwes.probability.clip(_LEAST_LISTED_MARGINAL)) / 2
    beliefs = known * _logit(belief(proposals.codes)) / 2
    tags, pattern = is_new * (np.log((proposals.shares + 0.5) / proposals.peers) + 2) / 2
    # Each is scaled to about the same spread, since one penalty serves all the weights.
    columns = {
        "bias": ~is_listed,
        "marginal": marginal * ~is_listed,
        "known": known,
        "known_marginal": known * marginal / 3,
        **{f"known_{view}": row for view, row in zip(VIEWS, beliefs, strict=True)},
        "new_tags": tags,
        "new_pattern": pattern,
        "links": proposals.links.clip(max=2) * ~is_listed,
        "size": (size.clip(max=5) - 2) * ~is_listed,
        "one_word": size == 1,
        "known_listed": known * listed.in_dictionary,
        "known_trust": known * listed.in_dictionary * listed.trust / 2,
        "known_verdict": known * listed.verdict / 2,
        "in_dictionary": in_dictionary,
        "dictionary_trust": in_dictionary * listed.trust / 2,
        "dictionary_marginal": in_dictionary * listed_marginal,
        "dictionary_unscored": in_dictionary * (mwes.probability < _UNSCORED),
        "dictionary_verdict": in_dictionary * listed.verdict / 2,
        "from_teacher": from_teacher,
        "teacher_fit": from_teacher * listed.trust / 2,
        "teacher_marginal": from_teacher * listed_marginal,
        "teacher_verdict": from_teacher * listed.verdict / 2,
        "inside_listed": proposals.nesting[0],
        "around_listed": proposals.nesting[1] * ~is_listed,
    }
    for number, name in enumerate(mwes.categories):
        columns[f"new {name}"] = 0.7 * (is_new & (mwes.category == number))
        columns[f"listed {name}"] = 0.6 * (is_listed & (mwes.category == number))
    return list(columns), np.array(list(columns.values()), np.float64).T


def _logit(chance: Array) -> Array:
    chance = chance.clip(1e-4, 0.999)
    return np.asarray(np.log(chance / (1 - chance)))


def compatible(mwes: Mwes, chance: Array, may_share: Array) -> Array:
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
