"""Find patterns in trees."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.features.attributes import Attribute
from vine_ray.features.hashing import Lookup, hash_strings
from vine_ray.lexicon.fit import LABELS, POSSIBLE, CitedWords, Labels, TextWords, measure_fit
from vine_ray.lexicon.matcher import Matcher, Matches, rarest_first
from vine_ray.lexicon.patterns import (
    REFLEXIVE_KEY,
    PatternTable,
)
from vine_ray.trees.forest import Forest


class Found(NamedTuple):
    matches: Matches  # `entry` is the pattern
    facts: Array  # [FACTS, matches]
    dependents: Array  # [MOST_DEPENDENTS, matches]: keys of a word's role and a relation, or 0

    def take(self, chosen: Array) -> "Found":
        return Found(self.matches.take(chosen), self.facts[:, chosen], self.dependents[:, chosen])


def _keys(strings: Sequence[str]) -> Array:
    return hash_strings(pa.array(strings, pa.string()))


class Finder:
    def __init__(
        self,
        table: PatternTable,
        reflexives: Mapping[str, Sequence[str]],
        inflections: tuple[Array, Array] | None = None,
    ) -> None:
        """`inflections` are keys of forms and their lemmas, for when a parse's lemma is wrong."""
        arrays, keys = table.arrays, table.keys("key")
        self._cited = CitedWords(
            table.offsets,
            *(table.keys(name) for name in CitedWords._fields[1:6]),
            *(arrays[name].astype(np.int8) for name in CitedWords._fields[6:]),
        )
        frequency = arrays["frequency"][arrays["key"]]
        self._matcher = Matcher(table.offsets, rarest_first(table.offsets, keys, frequency))
        pronouns, distinct = _keys(list(reflexives)), np.unique(keys)
        as_reflexive = _keys([REFLEXIVE_KEY] * len(pronouns))
        forms, lemmas = inflections or (keys[:0], keys[:0])
        # A form's second key, and the one for when its lemma is the form. The first row counts.
        self._second_keys = [
            Lookup(np.concatenate([pronouns, *own[0]]), np.concatenate([as_reflexive, *own[1]]))
            for own in (([distinct, forms], [distinct, lemmas]), ([forms], [lemmas]))
        ]
        agreeing = [(form, subject) for form, own in reflexives.items() for subject in own]
        self._agreeing = _keys([word for pair in agreeing for word in pair]).reshape(-1, 2)
        self._labels = Labels(*_keys(LABELS).tolist())

    def __call__(self, forest: Forest, attributes: dict[str, Attribute]) -> Found:
        form, form_keys = attributes["form"]
        lemma, lemma_keys = attributes["lemma"]
        choice = form + np.int32(len(form_keys)) * (lemma_keys[lemma] == form_keys[form])
        second = choice, np.concatenate([keys(form_keys) for keys in self._second_keys])
        matches = self._matcher.find(forest, attributes["lemma"], second)
        text = TextWords(second, *(attributes[name] for name in TextWords._fields[1:]))
        found = Found(
            matches, *measure_fit(matches, forest, self._cited, text, self._agreeing, self._labels)
        )
        return found.take(np.flatnonzero(found.facts[POSSIBLE]))
