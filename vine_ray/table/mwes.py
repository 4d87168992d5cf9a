"""The MWEs of a batch of sentences, as flat arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array, group_offsets, offsets_of, owners, select_groups
from vine_ray.table.schema import MWE, column_of, filled, lengths_of, lists_of, with_columns

VERBAL = "verbal"  # stands for all of these, from every edition of PARSEME and from STREUSLE
_VERBAL_CATEGORIES = "vid lvc irv vpc ivpc iav mvc ls id ireflv oth v".split()


@dataclass(frozen=True)
class Mwes:
    """MWE `m` is `words[offsets[m]:offsets[m + 1]]`: ascending positions in the batch."""

    offsets: Array
    words: Array
    category: Array  # positions in `categories`
    categories: tuple[str, ...]
    probability: Array  # NaN where there is none

    @classmethod
    def from_spans(cls, spans: Iterable[tuple[str, Sequence[int]]]) -> "Mwes":
        """From pairs of a category and word positions."""
        pairs = list(spans)
        categories = sorted({category for category, _ in pairs})
        return cls(
            offsets_of([len(words) for _, words in pairs]),
            np.fromiter(chain.from_iterable(sorted(words) for _, words in pairs), np.int64),
            np.array([categories.index(category) for category, _ in pairs], np.int64),
            tuple(categories),
            np.full(len(pairs), np.nan, np.float32),
        )

    @classmethod
    def from_table(cls, table: pa.Table) -> "Mwes":
        column = column_of(table, "mwes")
        structs = column.flatten()
        first_word = offsets_of(lengths_of(table["form"]))[:-1]
        offsets = offsets_of(lengths_of(structs.field("words")))
        sentence = np.repeat(np.arange(len(table)), lengths_of(column))
        ids = np.asarray(structs.field("words").flatten(), np.int64)
        category = filled(structs.field("category"), "_").dictionary_encode()
        return cls(
            offsets,
            np.sort(owners(offsets) << 32 | ids - 1 + first_word[sentence][owners(offsets)])
            & 0xFFFFFFFF,
            np.asarray(category.indices, np.int64),
            tuple(category.dictionary.to_pylist()),
            np.asarray(structs.field("probability").to_numpy(zero_copy_only=False), np.float32),
        )

    def __len__(self) -> int:
        return len(self.category)

    @property
    def first_words(self) -> Array:
        return self.words[self.offsets[:-1]]

    def sentences(self, sentence_offsets: Array) -> Array:
        return np.searchsorted(sentence_offsets, self.first_words, side="right") - 1

    def places(self, sentence_offsets: Array) -> tuple[Array, Array]:
        """Each MWE's sentence, and the CoNLL-U id of each of `words`."""
        sentence = self.sentences(sentence_offsets)
        ids = self.words - sentence_offsets[sentence][owners(self.offsets)] + 1
        return sentence, ids.astype(np.int32)

    def spans(self) -> list[tuple[str, tuple[int, ...]]]:
        words, bounds = self.words.tolist(), pairwise(self.offsets.tolist())
        return [
            (self.categories[category], tuple(words[start:stop]))
            for category, (start, stop) in zip(self.category.tolist(), bounds, strict=True)
        ]

    def take(self, chosen: Array) -> "Mwes":
        """The MWEs at these positions, or under this mask."""
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        items, offsets = select_groups(self.offsets, chosen)
        return Mwes(
            offsets,
            self.words[items],
            self.category[chosen],
            self.categories,
            self.probability[chosen],
        )

    def joined(self, other: "Mwes") -> "Mwes":
        """These and then the others, which have the same `categories`."""
        return Mwes(
            np.append(self.offsets, other.offsets[1:] + self.offsets[-1]),
            np.append(self.words, other.words),
            np.append(self.category, other.category),
            self.categories,
            np.append(self.probability, other.probability),
        )

    def in_categories(self, categories: Sequence[str]) -> "Mwes":
        """Only the MWEs of these categories, numbered in the given order."""
        known = {name: position for position, name in enumerate(categories)}
        renumber = np.array([known.get(name, -1) for name in self.categories], np.int64)
        moved = replace(self, category=renumber[self.category], categories=tuple(categories))
        return moved.take(moved.category >= 0)

    def span_keys(self) -> Array:
        return span_keys(self.offsets, self.words)

    def distinct(self) -> "Mwes":
        """Each span once, in its most probable category, in reading order."""
        if len(self) < 2:
            return self
        likeliest = np.argsort(-self.probability, kind="stable")
        kept = likeliest[np.unique(self.span_keys()[likeliest], return_index=True)[1]]
        order = np.lexsort(
            (
                self.words[self.offsets[kept + 1] - 1],
                np.diff(self.offsets)[kept],
                self.first_words[kept],
            )
        )
        return self.take(kept[order])

    def to_column(self, sentence_offsets: Array, unlabelled: Array | None = None) -> pa.Array:
        """The `mwes` column. MWEs keep their order within a sentence."""
        sentence, ids = self.places(sentence_offsets)
        mwes = self
        if (np.diff(sentence) < 0).any():
            mwes = self.take(np.argsort(sentence, kind="stable"))
            sentence, ids = mwes.places(sentence_offsets)
        structs = pa.StructArray.from_arrays(
            [
                pa.array(mwes.categories, pa.string()).take(mwes.category),
                lists_of(mwes.offsets, pa.array(ids)),
                pa.array(mwes.probability.astype(np.float32), mask=np.isnan(mwes.probability)),
            ],
            fields=list(MWE),
        )
        return lists_of(group_offsets(sentence, len(sentence_offsets) - 1), structs, unlabelled)


def span_keys(offsets: Array, words: Array) -> Array:
    """A 64-bit key that is the same for spans with the same words."""
    mixed = (words.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.add.reduceat(mixed ^ mixed >> np.uint64(29), offsets[:-1]).view(np.int64)


def with_mwes(table: pa.Table, column: pa.Array) -> pa.Table:
    """The table with its labels replaced."""
    return with_columns(table, mwes=column, mwe_text=pa.nulls(len(table), table["mwe_text"].type))


def category_matches(category: str, wanted: Iterable[str]) -> bool:
    """Whether a user's names cover a category: `LVC` covers `LVC.full` and `LVC.cause`."""
    names = [name.lower() for name in wanted]
    names += _VERBAL_CATEGORIES * (VERBAL in names)
    return any(f"{category}.".lower().startswith(f"{name}.") for name in names)


def is_verbal(category: str) -> bool:
    return category_matches(category, [VERBAL])
