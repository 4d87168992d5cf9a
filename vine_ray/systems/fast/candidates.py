"""From a batch of sentences to the few words that could be in an MWE, with their features.

One path serves training and annotation. In training, each table is learnt as the path reaches it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vine_ray.arrays import Array
from vine_ray.features.attributes import Attribute, relatives, word_attributes
from vine_ray.features.counts import belief, label_of, positive_level, rate_of
from vine_ray.features.hashing import Index, Lookup, number_columns, sum_columns
from vine_ray.features.keys import feature_keys, key_blocks, values_at
from vine_ray.lexicon.matcher import Matcher, Matches
from vine_ray.systems.fast.match_features import (
    ENTRY,
    SHAPE,
    describe_matches,
    match_attributes,
)
from vine_ray.systems.fast.templates import ModelTemplates
from vine_ray.table.words import Words
from vine_ray.trees.forest import ROOT, Forest

# Each table of keys, and the table that holds a value for each.
LOOKUPS = {
    **{f"{name}_keys": f"{name}_codes" for name in ("word", "match", "arc")},
    "pattern_keys": "pattern_counts",
    "gate_keys": "gate_weights",
    "forms": "form_lemmas",
}


@dataclass(frozen=True)
class Candidates:
    words: Array  # positions in the batch
    forest: Forest  # of those words alone
    cut: Array  # whose head is not among them, so that their arc cannot be labelled
    rows: Array  # [words, templates] in the embedding table; 0 for none
    matches: Matches
    match_codes: Array  # [views, matches]
    attributes: dict[str, Attribute]


class Featuriser:
    def __init__(
        self, tables: dict[str, Array], without: Sequence[str], least_belief: float = 0.0
    ) -> None:
        self.tables, self._least_belief = tables, least_belief
        self.templates = ModelTemplates.of(tables, without)
        self._matcher = Matcher(tables["entry_offsets"], tables["entry_lemmas"])
        self._lookups: dict[str, Lookup] = {}

    def lookup(self, keys: str) -> Lookup:
        if keys not in self._lookups:
            self._lookups[keys] = Lookup(self.tables[keys], self.tables[LOOKUPS[keys]])
        return self._lookups[keys]

    def __call__(self, words: Words, forest: Forest) -> Candidates:
        attributes = word_attributes(words, forest, self.lookup("forms"))
        attributes |= _count_attributes("word", self._word_counts(attributes["lemma"]))
        matches, codes, facts = self._matches(forest, attributes)
        attributes |= match_attributes(matches, codes, facts, len(words))

        # Candidates are the words that pass the gate or link a match, their heads, and matches.
        chosen = np.zeros(len(words) + 1, bool)  # the last is the dummy root
        chosen[:-1] = self._gate(self._gate_keys(forest, attributes))
        chosen[matches.arcs] = True
        chosen[forest.head[chosen[:-1]]] = chosen[matches.words] = True
        kept = np.flatnonzero(chosen[:-1])
        places = relatives(forest, kept)
        attributes |= self._arc_attributes(attributes, places, len(words))

        rows = self._rows(key_blocks(self.templates.network, attributes, places), len(kept))
        chosen[ROOT] = self.tables["joins_roots"][0]  # else no score was ever learnt for that
        cut = ~chosen[places["head"]]
        return Candidates(kept, forest.prune(kept), cut, rows, matches, codes, attributes)

    def gate_odds(self, forest: Forest, attributes: dict[str, Attribute], chance: float) -> Array:
        """The log odds that each word's arc is in an MWE. `chance` is the setting `gate`."""
        attributes = attributes | _count_attributes("word", self._word_counts(attributes["lemma"]))
        return self._gate_margins(self._gate_keys(forest, attributes)) + np.log(
            chance / (1 - chance)
        )

    def _gate_keys(self, forest: Forest, attributes: dict[str, Attribute]) -> Iterable[Array]:
        everything = {"": np.arange(len(forest.head), dtype=np.int32), "head": forest.head}
        return key_blocks(self.templates.gate, attributes, everything)

    def _gate_margins(self, blocks: Iterable[Array]) -> Array:
        gate = self.lookup("gate_keys")
        totals = [sum_columns(gate.index.slots, keys, gate.values) for keys in blocks]
        return np.asarray(np.concatenate(totals) - self.tables["gate_threshold"])

    def _matches(
        self, forest: Forest, attributes: dict[str, Attribute]
    ) -> tuple[Matches, Array, Array]:
        """The matches, their counts and their facts."""
        form, form_keys = attributes["form"]
        usual_lemma = form, self.lookup("forms")(form_keys)
        matches = self._matcher.find(forest, attributes["lemma"], usual_lemma)
        views, facts = describe_matches(matches, forest.head, attributes)
        codes = self._match_counts(matches, views)
        is_known = label_of(codes[ENTRY]) > 0  # in training: seen in another sentence
        chance = belief(codes[ENTRY]) * belief(codes[SHAPE]) / belief(np.zeros(1, np.int32))
        is_likely = (label_of(codes[SHAPE]) > 0) | (chance >= self._least_belief)
        known = np.flatnonzero(is_known & is_likely)
        return matches.take(known), codes[:, known], facts[:, known]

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
            found |= _count_attributes(name, (position, row))
        return found

    # The steps that use a table. Training overrides them, to learn it first.

    def _word_counts(self, lemma: Attribute) -> Attribute:
        return lemma[0], self.lookup("word_keys")(lemma[1])

    def _match_counts(self, matches: Matches, views: Array) -> Array:
        return self.lookup("match_keys")(views)

    def _arc_counts(self, keys: Array, words: Array) -> Array:
        return self.lookup("arc_keys")(keys)

    def _gate(self, blocks: Iterable[Array]) -> Array:
        return self._gate_margins(blocks) > 0

    def _rows(self, blocks: Iterable[Array], size: int) -> Array:
        rows, start = np.zeros((size, len(self.templates.network)), np.int32), 0
        for keys in blocks:
            number_columns(self._features.slots, keys, rows[start:])
            start += keys.shape[1]
        return rows

    @cached_property
    def _features(self) -> Index:
        return Index.of(self.tables["feature_keys"])


def _count_attributes(name: str, counts: Attribute) -> dict[str, Attribute]:
    """The rate of being in an MWE, and the kind of MWE with a coarse count."""
    position, codes = counts[0], counts[1].astype(np.int64)
    kind = 4 * label_of(codes) + positive_level(codes) // 2
    return {f"{name}_rate": (position, rate_of(codes) + 1), f"{name}_kind": (position, kind)}
