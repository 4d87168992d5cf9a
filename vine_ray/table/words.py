"""The words of a batch of sentences, as flat arrays."""

from collections.abc import Callable, Collection
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.table.normal import normal, normal_strings
from vine_ray.table.schema import column_of, filled, lengths_of, mask_of, without_words

BLANK = ("_", "")
VERB_TAGS = ("VERB", "AUX")
TAG_CASE = {"upos": str.upper, "deprel": str.lower}


@dataclass(frozen=True)
class Strings:
    """A string for each word, as few values and each word's position among them."""

    values: pa.Array
    codes: Array

    @classmethod
    def of(cls, strings: pa.Array) -> "Strings":
        if pa.types.is_dictionary(strings.type) and (
            strings.null_count or len(strings.dictionary) > len(strings)
        ):
            strings = strings.dictionary_decode()
        if not pa.types.is_dictionary(strings.type):
            strings = filled(strings, "_").dictionary_encode()
        return cls(strings.dictionary, np.array(strings.indices, np.int32))

    def to_list(self) -> list[str]:
        values = self.values.to_pylist()
        return [values[code] for code in self.codes.tolist()]

    def to_array(self) -> pa.Array:
        return self.values.take(self.codes)

    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.values))

    def among(self, wanted: Collection[str]) -> Array:
        """Whether each word's string is one of these."""
        found = mask_of(pc.is_in(self.values, pa.array(wanted, self.values.type)))
        return found[self.codes] if found.any() else np.zeros(len(self.codes), bool)

    def renamed(self, rename: Callable[[str], str]) -> "Strings":
        """For columns with few values. Those that become equal get one code."""
        names = self.values.to_pylist()
        if (changed := list(map(rename, names))) == names:
            return self
        distinct = Strings.of(pa.array(changed, pa.string()))
        return Strings(distinct.values, distinct.codes[self.codes])

    def normal(self) -> "Strings":
        return Strings(normal_strings(self.values), self.codes)


def lemmas_or_forms(lemma: Strings, form: Strings) -> Strings:
    """A form stands in for a missing lemma, under a code that no real lemma has."""
    missing = lemma.among(BLANK)
    if not missing.any():
        return lemma
    used = np.zeros(len(form.values), bool)
    used[form.codes[missing]] = True
    stand_in = np.cumsum(used, dtype=np.int32) + (len(lemma.values) - 1)
    return Strings(
        pa.concat_arrays([lemma.values, form.values.filter(used)]),
        np.where(missing, stand_in[form.codes], lemma.codes),
    )


class Words:
    """Columns are flattened when first asked for. An unreadable sentence has no words.

    `words[column]` is in the normal form, which is what models read: UPOS in upper case, relations
    in lower case, and the form where the lemma is missing. Output is made from `written(column)`.
    """

    def __init__(self, table: pa.Table) -> None:
        self.given = table
        self.unreadable = mask_of(column_of(table, "unreadable_cause").is_valid())
        self.table = without_words(table, self.unreadable) if self.unreadable.any() else table
        self.offsets = offsets_of(lengths_of(column_of(self.table, "form")))
        self._written: dict[str, Strings] = {}
        self._strings: dict[str, Strings] = {}

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def __getitem__(self, column: str) -> Strings:
        if column not in self._strings:
            self._strings[column] = self._normal(column)
        return self._strings[column]

    def _normal(self, column: str) -> Strings:
        written = self.written(column)
        if column in TAG_CASE:
            return written.renamed(lambda tag: TAG_CASE[column](normal(tag)))
        if column == "lemma":
            return lemmas_or_forms(written.normal(), self["form"])
        return written.normal()

    def written(self, column: str) -> Strings:
        if column not in self._written:
            self._written[column] = Strings.of(column_of(self.table, column).flatten())
        return self._written[column]

    def respelt(self, **columns: Strings) -> "Words":
        """The same words, with these in the place of the normal columns."""
        other = copy(self)
        other._strings = self._strings | columns
        return other

    @cached_property
    def lemmaless(self) -> Array:
        return self.written("lemma").among(BLANK)

    @cached_property
    def sentence(self) -> Array:
        return owners(self.offsets)

    @cached_property
    def head_ids(self) -> Array:
        """HEAD as written: a CoNLL-U id, 0 for a root, or -1 for none."""
        return np.array(filled(column_of(self.table, "head").flatten(), -1), np.int32)

    @cached_property
    def unparsed(self) -> Array:
        """The sentences that have words, none of which has a head."""
        lengths = np.diff(self.offsets)
        headless = np.searchsorted(np.flatnonzero(self.head_ids < 0), self.offsets)
        return np.asarray((np.diff(headless) == lengths) & (lengths > 0))

    @cached_property
    def missing_heads(self) -> int:
        """How many words have no head, in the sentences that have a parse."""
        return int(np.count_nonzero(self.head_ids < 0) - np.diff(self.offsets)[self.unparsed].sum())
