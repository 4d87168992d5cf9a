"""The words of a batch of sentences, as flat arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.table.schema import column_of, filled, lengths_of, mask_of, without_words


@dataclass(frozen=True)
class Strings:
    """A string for each word, as distinct values and each word's position among them."""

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

    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.values))


class Words:
    """Columns are flattened when first asked for. An unreadable sentence has no words."""

    def __init__(self, table: pa.Table) -> None:
        self.given = table
        self.unreadable = mask_of(column_of(table, "unreadable_cause").is_valid())
        self.table = without_words(table, self.unreadable) if self.unreadable.any() else table
        self.offsets = offsets_of(lengths_of(column_of(self.table, "form")))
        self._strings: dict[str, Strings] = {}

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def __getitem__(self, column: str) -> Strings:
        if column not in self._strings:
            self._strings[column] = Strings.of(column_of(self.table, column).flatten())
        return self._strings[column]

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
