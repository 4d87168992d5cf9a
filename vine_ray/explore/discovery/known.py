"""The expressions of a model and of a user's list, as keys of multisets of words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array, offsets_of
from vine_ray.explore.discovery.encoding import ANY_REFLEXIVE, Encoded, bag_keys, keys_of
from vine_ray.explore.discovery.passes import Pass
from vine_ray.lexicon.compiler import compile_entries
from vine_ray.lexicon.conventions import Conventions
from vine_ray.lexicon.patterns import REFLEXIVE_KEY
from vine_ray.lexicon.word_lists import Entry
from vine_ray.table.normal import normal_strings

_COMMON_WORDS = 200


@dataclass(frozen=True)
class Known:
    lemmas: Sequence[list[str]] = ()  # of the model's expressions
    entries: Sequence[Entry] = ()
    language: str = ""  # the model's

    def bags(self, over_parts: Pass) -> Array:
        """The corpus says in which language the list's placeholders and reflexives are."""
        if not (self.lemmas or self.entries):
            return np.empty(0, np.int64)
        conventions = Conventions.fitting(max(over_parts(_common_words))[-1], self.language)
        spellings = [*self.lemmas, *(entry.text.split() for entry in self.entries)]
        spellings += [
            [word.form if word.key == REFLEXIVE_KEY else word.key for word in pattern.words]
            for pattern in compile_entries(self.entries, conventions, None)
        ]
        spellings += [  # nothing says which word is the verb, or how the corpus writes its particle
            [*spelling[:at], *apart, *spelling[at + 1 :]]
            for spelling in spellings[len(self.lemmas) :]
            for at, word in enumerate(spelling)
            for apart in conventions.separations(word)
        ]
        words = pa.array([word for spelling in spellings for word in spelling], pa.string())
        keys, offsets = keys_of(normal_strings(words)), offsets_of([*map(len, spellings)])
        reflexive = np.isin(keys, keys_of(pa.array(conventions.reflexives.keys(), pa.string())))
        any_person = np.where(reflexive, ANY_REFLEXIVE, keys)
        return np.append(bag_keys(keys, offsets), bag_keys(any_person, offsets))


def _common_words(part: Encoded) -> tuple[int, int, list[str]]:
    commonest = np.argsort(-np.bincount(part.tokens.form))[:_COMMON_WORDS]
    return len(part), part.number, [form.lower() for form in part.forms.take(commonest).to_pylist()]
