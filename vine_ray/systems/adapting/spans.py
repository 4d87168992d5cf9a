"""The spans that a model weighs, with what adapting and reviewing need to know of each."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from vine_ray.arrays import Array, kernel
from vine_ray.features.attributes import Attribute
from vine_ray.features.counts import positive_level
from vine_ray.features.hashing import Lookup, mix
from vine_ray.features.keys import values_at
from vine_ray.systems.fast.match_features import ENTRY
from vine_ray.systems.fast.model import FastModel
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words
from vine_ray.trees.forest import Forest

Attributes = dict[str, Attribute]
UNPROPOSED = -4.5  # the log odds of a span that the trained model has no use for
_SUREST = 4.0  # so that a few corrections can outweigh anything


@dataclass(frozen=True)
class Spans:
    mwes: Mwes  # with the trained model's probabilities, or 0
    entry: Array  # the key of each span's type: its lemmas in any order
    odds: Array  # log odds of being an MWE
    marked: Array
    experience: Array  # how often its type was an MWE in training, as a level of `counts.py`

    @classmethod
    def unproposed(cls, mwes: Mwes, entry: Array) -> "Spans":
        size = len(mwes)
        odds, experience = np.full(size, UNPROPOSED), np.zeros(size, np.int32)
        return cls(mwes, entry, odds, np.zeros(size, bool), experience)

    def __len__(self) -> int:
        return len(self.entry)

    @property
    def _columns(self) -> list[Array]:
        return [self.entry, self.odds, self.marked, self.experience]

    def take(self, chosen: Array) -> "Spans":
        return Spans(self.mwes.take(chosen), *(column[chosen] for column in self._columns))

    def with_others(self, others: "Spans") -> tuple["Spans", Array]:
        """These, and then any others with different words; and where each of the others is."""
        columns = map(np.append, self._columns, others._columns)
        every = Spans(self.mwes.joined(others.mwes), *columns)
        _, first, span = np.unique(every.mwes.span_keys(), return_index=True, return_inverse=True)
        kept = np.sort(first)
        return every.take(kept), np.searchsorted(kept, first[span[len(self) :]])

    def in_category(self, at: Array, category: Array) -> "Spans":
        changed = self.mwes.category.copy()
        changed[at] = category
        return replace(self, mwes=replace(self.mwes, category=changed))


def proposed_by(model: FastModel, words: Words, forest: Forest) -> tuple[Spans, Attributes]:
    """What a trained model marks, and what it turns down but finds possible."""
    candidates, decision = model.featuriser(words, forest), model.decision
    scores = model.scores(words, candidates)
    proposals = model.propose(words, forest, candidates, scores, decision.offset)
    chosen = decision.choose(proposals)
    chance = Lookup(chosen.span_keys(), chosen.probability)(proposals.mwes.span_keys())
    marked = chance > 0
    chance = np.where(marked, chance, decision.chances(proposals)).astype(np.float32)
    mwes, codes = replace(proposals.mwes, probability=chance), proposals.codes[ENTRY]
    experience = positive_level(codes)
    odds = logit(chance.astype(np.float64)).clip(UNPROPOSED, _SUREST)
    spans = Spans(mwes, entries_of(mwes, candidates.attributes), odds, marked, experience)
    return spans, candidates.attributes


def entries_of(mwes: Mwes, attributes: Attributes) -> Array:
    return group_keys(mwes.offsets, values_at(attributes["lemma"], mwes.words), False)


def sentence_keys(offsets: Array, attributes: Attributes) -> Array:
    """The same for sentences with the same words, whatever their letter case and parse."""
    codes, keys = attributes["form"]
    return group_keys(offsets, keys[codes], True)


@kernel
def group_keys(offsets: Array, values: Array, ordered: bool) -> Array:
    keys = np.zeros(len(offsets) - 1, np.int64)
    for group in range(len(keys)):
        for at in range(offsets[group], offsets[group + 1]):
            keys[group] += mix(mix(1 + ordered * (at - offsets[group]), values[at]), 0)
    return keys
