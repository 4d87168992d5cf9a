"""The spans that might be MWEs: the CRF's best labelling, and the matches of known expressions."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.features.attributes import Attribute
from vine_ray.features.counts import belief, label_of
from vine_ray.features.hashing import Lookup, hash_strings
from vine_ray.features.keys import values_at
from vine_ray.store.card import PATTERNS, Tensors, unpack_json, within
from vine_ray.store.knowledge import Knowledge
from vine_ray.systems.fast.candidates import Candidates
from vine_ray.systems.fast.match_features import ENTRY, span_patterns
from vine_ray.systems.knowledge.matching import Listed, PatternMatcher
from vine_ray.table.mwes import Mwes, is_verbal
from vine_ray.table.words import VERB_TAGS, Words
from vine_ray.trees.crf import mwe_probabilities
from vine_ray.trees.encoding import decode_extended
from vine_ray.trees.forest import Forest
from vine_ray.trees.overlap import best_around, split_coordinated
from vine_ray.trees.viterbi import best_labelling

_NEGLIGIBLE = 0.002


@dataclass(frozen=True)
class Proposals:
    mwes: Mwes  # distinct spans; `probability` is the CRF's, summed over categories
    codes: Array  # [views, spans] of the span's match in the training lexicon, or 0
    component: Array  # shared by spans split out of one; else -1
    listed: Array  # [fields of Listed, spans] from dictionaries and the teacher
    nesting: Array  # [2, spans]: the chance of the best dictionary match around it, and within it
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
        in_data = labels["categories"]
        self._to_model = np.array([categories.index(n) if n in categories else -1 for n in in_data])
        self._to_data = np.array([in_data.index(name) for name in categories])
        self._pattern_counts = Lookup(tables["pattern_keys"], tables["pattern_counts"])
        self._totals = tables["category_counts"][self._to_data]
        self._patterns = None
        if saved := within(PATTERNS, tables):
            (known := Knowledge.of(saved)).check()
            self._patterns = PatternMatcher(known, categories)

    def __call__(
        self, words: Words, forest: Forest, candidates: Candidates, scores: Array, offset: float
    ) -> Proposals:
        labels = best_labelling(candidates.forest, scores, offset)
        decoded = decode_extended(candidates.forest, labels, self.categories)
        decoded = replace(decoded, words=candidates.words[decoded.words])
        matches, codes = candidates.matches, candidates.match_codes
        category, beliefs = self._to_model[label_of(codes[ENTRY]) - 1], belief(codes[ENTRY])
        # Of two matches with one span, the later wins.
        usable = np.flatnonzero(category >= 0)
        usable = usable[np.argsort(beliefs[usable], kind="stable")]
        trained = Mwes(matches.offsets, matches.words, category, self.categories, beliefs).take(
            usable
        )
        listed, facts = trained.take(usable[:0]), np.zeros((len(Listed._fields), 0), np.float32)
        if self._patterns:
            listed, facts = self._patterns(forest, candidates.attributes)

        every = decoded.joined(trained).joined(listed)
        is_listed = np.arange(len(every)) >= len(every) - len(listed)
        marginals = _marginals(every, is_listed, candidates, scores, len(words))
        every = replace(every, probability=marginals)
        first = np.arange(len(decoded))
        pieces, origin = split_coordinated(words, forest, every.take(first), self._parallel)
        found = pieces.joined(every.take(np.arange(len(decoded), len(every))))
        component = np.where(np.bincount(origin)[origin] > 1, origin, -1)
        return self._merged(found, component, codes[:, usable], facts, forest, candidates)

    def _merged(
        self,
        found: Mwes,
        component: Array,
        match_codes: Array,
        facts: Array,
        forest: Forest,
        candidates: Candidates,
    ) -> Proposals:
        """One proposal for each span of `found`, which has the CRF's, training's and patterns'."""
        keys, span = np.unique(found.span_keys(), return_inverse=True)
        of_crf, of_training, of_patterns = np.split(
            span, [len(component), len(span) - facts.shape[1]]
        )
        by_category = np.zeros((len(keys), len(self.categories)), np.float32)
        np.maximum.at(by_category, (span, found.category), found.probability + np.float32(1e-9))
        example, components = np.empty(len(keys), np.int64), np.full(len(keys), -1)
        example[span] = np.arange(len(span))
        np.maximum.at(components, of_crf, component)
        codes = np.zeros((len(match_codes), len(keys)), np.int32)
        rows = np.zeros((len(facts), len(keys)), np.float32)
        codes[:, of_training], rows[:, of_patterns] = match_codes, facts

        mwes, listed = found.take(example), Listed(*rows)
        stated = (listed.category_is_stated > 0) & (codes[ENTRY] == 0)
        category = np.where(stated, mwes.category, by_category.argmax(1))
        mwes = replace(mwes, category=category, probability=by_category.sum(1))
        if self._patterns:
            # A long idiom is recognisable although its verb has the wrong tag.
            is_short = (listed.in_dictionary == 0) | (np.diff(mwes.offsets) <= 2)
            listed.is_ruled_out[
                is_short & _is_a_noun_phrase(mwes, candidates.attributes["upos"])
            ] = 1
        in_data = replace(mwes, category=self._to_data[category])
        patterns, links = span_patterns(in_data, forest, candidates.attributes)
        chance = listed.in_dictionary / (1 + np.exp(-listed.trust))
        nesting = np.array(best_around(mwes.offsets, mwes.words, chance))
        shares, peers = self._pattern_counts(patterns), self._totals[category]
        return Proposals(mwes, codes, components, rows, nesting, shares, peers, links)


def _is_a_noun_phrase(mwes: Mwes, upos: Attribute) -> Array:
    """Whether a verbal MWE has an article and nothing like a verb: *ein Laden* for *einladen*."""
    tags, keys = values_at(upos, mwes.words), hash_strings(pa.array(["DET", "ADJ", *VERB_TAGS]))
    has_article, has_verb = (
        np.diff(offsets_of(np.isin(tags, wanted))[mwes.offsets]) > 0
        for wanted in (keys[:1], keys[1:])
    )
    return np.asarray(
        np.array([*map(is_verbal, mwes.categories)])[mwes.category] & has_article & ~has_verb
    )


def _marginals(
    mwes: Mwes, is_listed: Array, candidates: Candidates, scores: Array, word_count: int
) -> Array:
    """The CRF's probability of each span, which is 0 if it has a word that was not scored."""
    position = np.full(word_count, -1, np.int64)
    position[candidates.words] = np.arange(len(candidates.words))
    moved = replace(mwes, words=position[mwes.words])
    scored = np.diff(offsets_of(moved.words < 0)[mwes.offsets]) == 0
    marginals = np.where(scored, _NEGLIGIBLE, 0).astype(np.float32)
    if len(scores) and is_listed.any():
        # Most patterns' matches have such low scores that inside-outside is not worth running.
        own = scores[moved.words, mwes.category[owners(mwes.offsets)]]
        bound = np.add.reduceat(own[:, 0] + own[:, 1:].max(1).clip(0), mwes.offsets[:-1])
        scored &= ~is_listed | (bound > np.log(_NEGLIGIBLE))
    marginals[scored] = mwe_probabilities(candidates.forest, scores, moved.take(scored))
    return marginals
