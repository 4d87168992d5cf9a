"""From a batch of sentences to the few words that could be in an MWE, with their features.

One path serves training and annotation. In training, each table is learnt as the path reaches it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array, offsets_of, select_groups
from vine_ray.features.attributes import Attribute, lower_keys, relatives, word_attributes
from vine_ray.features.counts import CATEGORY_SHIFT, RATE_BITS, Tally, code_of
from vine_ray.features.hashing import Index
from vine_ray.features.keys import feature_keys, key_blocks, values_at
from vine_ray.lexicon.matcher import Entries, Matcher, Matches, rarest_first
from vine_ray.systems.fast.match_features import (
    describe_matches,
    entry_keys,
    match_attributes,
    take_matches,
)
from vine_ray.systems.fast.templates import ModelTemplates
from vine_ray.table.words import Words
from vine_ray.trees.forest import ROOT, Forest

_LISTED_COUNT = 3  # a user's MWE counts as seen this often, and never as anything else


@dataclass(frozen=True)
class Candidates:
    words: Array  # positions in the batch
    forest: Forest  # of those words alone
    cut: Array  # whose head is not among them, so that their arc cannot be labelled
    rows: Array  # [words, templates] in the embedding table; 0 for none
    matches: Matches
    match_codes: Array  # [views, matches]
    listed: Array  # whether each match is of a user's entry
    attributes: dict[str, Attribute]


class Featuriser:
    def __init__(self, tables: dict[str, Array], without: Sequence[str]) -> None:
        self.tables = tables
        self.templates = ModelTemplates.of(tables, without)
        self._listed = Entries(np.zeros(1, np.int64), np.zeros(0, np.int64))
        self._listed_categories = np.zeros(0, np.int64)
        self._tallies: dict[str, Tally] = {}

    def add_entries(self, categories: Array, lemmas: Sequence[Sequence[str]]) -> None:
        """A user's MWEs, which are matched as if training had had them."""
        offsets = offsets_of(list(map(len, lemmas)))
        keys = lower_keys(pa.array([lemma for entry in lemmas for lemma in entry], pa.string()))
        _, position, in_list = np.unique(keys, return_inverse=True, return_counts=True)
        entries = rarest_first(offsets, keys, in_list[position] << (self._tally("word")(keys) & 7))

        # For an entry that training had in the same category, its real counts say more.
        trained = np.add.reduceat(self.tables["entry_lemmas"], self.tables["entry_offsets"][:-1])
        entry = Index.of(trained).rows(np.add.reduceat(keys, offsets[:-1]))
        usual = self._tally("match")(entry_keys(entry)) >> CATEGORY_SHIFT
        new = np.flatnonzero(usual != categories + 1)
        items, offsets = select_groups(offsets, new)
        self._listed, self._listed_categories = (
            Entries(offsets, entries.lemmas[items]),
            categories[new],
        )
        self.__dict__.pop("_matcher", None)

    def __call__(self, words: Words, forest: Forest) -> Candidates:
        attributes = word_attributes(words, forest, self._known_forms, self.tables["form_lemmas"])
        everything = {"": np.arange(len(words), dtype=np.int32), "head": forest.head}
        attributes |= _tally_attributes("word", self._word_counts(attributes["lemma"]))
        matches, listed, codes, facts = self._matches(forest, attributes)
        attributes |= match_attributes(matches, codes, facts, len(words))

        chosen = np.zeros(len(words) + 1, bool)
        chosen[:-1] = self._gate(key_blocks(self.templates.gate, attributes, everything))
        chosen[matches.arcs] = True
        chosen[forest.head[chosen[:-1]]] = chosen[matches.words] = True
        kept = np.flatnonzero(chosen[:-1])
        places = relatives(forest, kept)
        attributes |= self._arc_attributes(attributes, places, len(words))

        rows = self._rows(key_blocks(self.templates.network, attributes, places), len(kept))
        chosen[ROOT] = self.tables["joins_roots"][0]  # else no score was ever learnt for that
        cut = ~chosen[places["head"]]
        return Candidates(
            kept, forest.prune(kept), cut, rows, matches, codes, listed >= 0, attributes
        )

    def _matches(
        self, forest: Forest, attributes: dict[str, Attribute]
    ) -> tuple[Matches, Array, Array, Array]:
        matches = self._matcher.find(forest, attributes["lemma"], attributes["form"])
        views, facts = describe_matches(matches, forest.head, attributes)
        codes = self._match_counts(matches, views)
        own = matches.entry - (len(self.tables["entry_offsets"]) - 1)
        listed = np.append(self._listed_categories, -1)[own.clip(-1)]
        if (listed >= 0).any():
            direct = np.diff(matches.arc_offsets) < np.diff(matches.offsets)
            assumed = code_of(listed, np.where(listed >= 0, _LISTED_COUNT, 0), 0 * listed)
            codes = np.where(listed >= 0, assumed * (direct | (np.arange(4) != 1)[:, None]), codes)
        known = np.flatnonzero(codes[0] >> CATEGORY_SHIFT)  # in training: seen in another sentence
        return take_matches(matches, known), listed[known], codes[:, known], facts[:, known]

    def _arc_attributes(
        self, attributes: dict[str, Attribute], places: dict[str, Array], size: int
    ) -> dict[str, Attribute]:
        def of(name: str, relative: str) -> Array:
            return values_at(attributes[name], places[relative])

        # German writes the same MWE as one word or as two: aufnehmen, and nehmen ... auf.
        alone = of("spelling", "")
        joined = alone * of("shift", "head") + of("spelling", "head")
        keys = feature_keys(tuple(self.templates.arc_counts.values()), attributes, places)
        codes = self._arc_counts(
            np.vstack([keys, joined + (places["head"] == ROOT), alone]), places[""]
        )
        position = np.full(size, -1, np.int32)
        position[places[""]] = np.arange(len(alone))
        found: dict[str, Attribute] = {}
        for name, row in zip((*self.templates.arc_counts, "joined", "alone"), codes, strict=True):
            found |= _tally_attributes(name, (position, row))
        return found

    # The steps that use a table. Training overrides them, to learn it first.

    def _word_counts(self, lemma: Attribute) -> Attribute:
        return lemma[0], self._tally("word")(lemma[1])

    def _match_counts(self, matches: Matches, views: Array) -> Array:
        return self._tally("match")(views)

    def _arc_counts(self, keys: Array, words: Array) -> Array:
        return self._tally("arc")(keys)

    def _gate(self, blocks: Iterable[Array]) -> Array:
        index, weights = self._gate_tables
        totals = np.concatenate([index.sum_columns(keys, weights) for keys in blocks])
        return np.asarray(totals > self.tables["gate_threshold"])

    def _rows(self, blocks: Iterable[Array], size: int) -> Array:
        rows, start = np.zeros((size, len(self.templates.network)), np.int32), 0
        for keys in blocks:
            self._features.number_columns(keys, rows[start:])
            start += keys.shape[1]
        return rows

    def _tally(self, name: str) -> Tally:
        if name not in self._tallies:
            self._tallies[name] = Tally(self.tables[f"{name}_keys"], self.tables[f"{name}_codes"])
        return self._tallies[name]

    @cached_property
    def _gate_tables(self) -> tuple[Index, Array]:
        return Index.of(self.tables["gate_keys"]), np.append(0, self.tables["gate_weights"]).astype(
            np.float32
        )

    @cached_property
    def _features(self) -> Index:
        return Index.of(self.tables["feature_keys"])

    @cached_property
    def _known_forms(self) -> Index:
        return Index.of(self.tables["forms"])

    @cached_property
    def _matcher(self) -> Matcher:
        offsets, lemmas = self.tables["entry_offsets"], self.tables["entry_lemmas"]
        entries = Entries(
            np.append(offsets, self._listed.offsets[1:] + offsets[-1]),
            np.append(lemmas, self._listed.lemmas),
        )
        return Matcher(entries, self.tables["forms"], self.tables["form_lemmas"])


def _tally_attributes(name: str, counts: Attribute) -> dict[str, Attribute]:
    """The rate of being in an MWE, and the kind of MWE with a coarse count."""
    position, codes = counts[0], counts[1].astype(np.int64)
    kind = (codes >> CATEGORY_SHIFT) * 4 + (codes >> 4 & 3)
    return {f"{name}_rate": (position, (codes & RATE_BITS) + 1), f"{name}_kind": (position, kind)}
