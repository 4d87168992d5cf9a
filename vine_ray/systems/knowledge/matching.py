"""Find a model's patterns in a batch, with all that is known of each match."""

from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array
from vine_ray.features.attributes import Attribute
from vine_ray.features.hashing import Lookup, sum_columns
from vine_ray.lexicon.finder import Finder, Found
from vine_ray.lexicon.fit import OTHER_SUBJECT
from vine_ray.lexicon.word_lists import USES
from vine_ray.store.knowledge import Knowledge
from vine_ray.systems.knowledge.trust import match_features
from vine_ray.table.mwes import Mwes
from vine_ray.trees.forest import Forest

HOPELESS = -3.0  # log odds under which a match is not worth proposing, whatever else is known
_DOUBT = 1.0  # a verdict counts as if the teacher had also been unsure this many times
_UNSURE = 0.3


class Listed(NamedTuple):
    """What is known of some spans from the patterns that match them; 0 for other spans."""

    in_dictionary: Array
    from_teacher: Array  # and from no dictionary
    trust: Array
    verdict: Array  # log odds, drawn towards 0 if the teacher saw few matches
    category_is_stated: Array
    is_ruled_out: Array  # by its syntax, whatever else speaks for it
    is_vouched: Array  # the dictionary says that these words are nearly always the expression


class PatternMatcher:
    def __init__(self, known: Knowledge, categories: tuple[str, ...]) -> None:
        """`categories` are the model's."""
        self._known, self._categories, columns = known, categories, known.columns
        self.find = finder_of(known)
        self._weights = Lookup(known.lookups["keys"], known.lookups["weights"].astype(np.float32))
        numbers = [categories.index(n) if n in categories else -1 for n in known.about.categories]
        self._category = np.array(numbers, np.int64)[columns["category"]]
        in_dictionary = columns["citation"] > 0
        facts = in_dictionary, ~in_dictionary, columns["trust"], verdict_odds(known)
        self._facts = np.array(
            [
                *facts,
                columns["is_stated"],
                0 * in_dictionary,
                columns["use"] == USES.index("always"),
            ],
            np.float32,
        )

    def _fit(self, found: Found) -> Array:
        """The log odds that the way each match stands in its sentence adds to its pattern's."""
        keys, prior = match_features(found, self._known.columns["category"][found.matches.entry])
        return np.asarray(
            prior + sum_columns(self._weights.index.slots, keys, self._weights.values)
        )

    def __call__(self, forest: Forest, attributes: dict[str, Attribute]) -> tuple[Mwes, Array]:
        """The promising matches, the least trusted first; and a row for each field of `Listed`."""
        found = self.find(forest, attributes)
        matches, facts = found.matches, self._facts[:, found.matches.entry]
        listed, category = Listed(*facts), self._category[matches.entry]
        listed.trust[:] += self._fit(found)
        promise = listed.trust + listed.verdict
        listed.is_ruled_out[:] = ruled_out = listed.in_dictionary * found.facts[OTHER_SUBJECT] > 0
        kept = np.flatnonzero(((promise > HOPELESS) | ruled_out) & (category >= 0))
        kept = kept[np.lexsort((promise[kept], listed.in_dictionary[kept], ruled_out[kept]))]
        chance = np.zeros(len(category), np.float32)
        mwes = Mwes(matches.offsets, matches.words, category, self._categories, chance)
        return mwes.take(kept), facts[:, kept]


def finder_of(known: Knowledge) -> Finder:
    return Finder(known.table, known.about.reflexives, known.inflections)


def verdict_odds(known: Knowledge) -> Array:
    lessons, verdict = (known.columns[name].astype(np.float32) for name in ("lessons", "verdict"))
    chance = ((lessons * verdict + _DOUBT * _UNSURE) / (lessons + _DOUBT)).clip(0.01, 0.99)
    return np.asarray(np.log(chance / (1 - chance) * (1 - _UNSURE) / _UNSURE))
