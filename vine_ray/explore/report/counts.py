"""What the page needs from each part of a corpus: counts fine enough to answer any filter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, ranges
from vine_ray.explore.groups import field_values
from vine_ray.explore.occurrences import (
    Occurrences,
    by_mwe,
    multiword_tokens,
    normal_words,
    type_keys,
)
from vine_ray.explore.query import fold
from vine_ray.explore.report.slider import last_steps
from vine_ray.explore.tables import distinct, summed
from vine_ray.explore.type_counts import TypeCounts
from vine_ray.features.hashing import SPREAD, hash_strings
from vine_ray.table.schema import column_of, with_columns
from vine_ray.table.words import Strings

SPELLING = ["spelling", "type", "words"]
_PARTS_IN_A_MERGE = 8


def labels_of(found: Occurrences, roles: pa.Table | None = None) -> pa.Table:
    """For each MWE its `SPELLING`, which decides what phrases match it, and its step or `roles`.

    `words` has a line for each word, with tabs between its folded form, its lemma if that differs,
    and any multiword token that it is part of.
    """
    lemmas, forms = normal_words(found.rows)
    types = type_keys(column_of(found.rows, "category"), by_mwe(found.rows, lemmas))
    form, lemma = (fold(each.values).take(each.codes) for each in (forms, lemmas))
    lemma = pc.if_else(pc.equal(form, lemma), "", lemma)
    spelt = pc.binary_join_element_wise(form, lemma, _tokens(found), "\t", null_handling="skip")
    words = pc.binary_join(by_mwe(found.rows, Strings.of(spelt)), "\n")
    keys = hash_strings(types) * SPREAD + hash_strings(words)
    labels = pa.table([keys, types, words], SPELLING)
    if roles is None:
        probabilities = column_of(found.rows, "probability").to_numpy(zero_copy_only=False)
        roles = pa.table({"step": last_steps(probabilities)})
    return with_columns(labels, **{name: column_of(roles, name) for name in roles.column_names})


def _tokens(found: Occurrences) -> pa.Array:
    """For each word of each MWE, the multiword token that it is part of, folded."""
    if found.sentences is None:
        return pa.nulls(len(column_of(found.rows, "words").flatten()), pa.string())
    first, size, text, _ = multiword_tokens(found.sentences)
    tokens = Strings.of(text)
    inside = pc.index_in(pa.array(found.positions), pa.array(ranges(first, size)))
    return fold(tokens.values).take(tokens.codes.repeat(size)).take(inside)


def group_keys(values: pa.Array) -> Array:
    return hash_strings(values.fill_null("\0"))


def sentence_groups(sentences: pa.Table, field: str | None) -> pa.Array:
    values = None if field is None else field_values(sentences, field)
    return pa.nulls(len(sentences), pa.string()) if values is None else values


@dataclass(frozen=True)
class PageCounts:
    types: TypeCounts
    spellings: pa.Table  # each `SPELLING` once
    cells: pa.Table  # the `count` of each spelling in each group, with each step or roles
    sentences: int  # with an MWE

    @classmethod
    def of(
        cls, found: Occurrences, sample_size: int, by: str | None, roles: pa.Table | None = None
    ) -> "PageCounts":
        types = TypeCounts.of(found, sample_size, [] if by is None else [by])
        labels, ones = labels_of(found, roles), np.ones(len(found.rows), np.int64)
        groups, sentences = ones, 0
        if found.sentences is not None and found.sentence is not None:
            groups = group_keys(sentence_groups(found.sentences, by))[found.sentence]
            sentences = len(np.unique(found.sentence))
        cells = with_columns(
            labels.drop_columns(SPELLING[1:]), group=pa.array(groups), count=pa.array(ones)
        )
        return cls(types, distinct(labels.select(SPELLING)), added_up(cells), sentences)

    @classmethod
    def merged(cls, parts: Sequence["PageCounts"]) -> "PageCounts":
        return cls(
            TypeCounts.merged([part.types for part in parts]),
            distinct(pa.concat_tables([part.spellings for part in parts])),
            added_up(pa.concat_tables([part.cells for part in parts])),
            sum(part.sentences for part in parts),
        )

    @classmethod
    def total(cls, parts: Iterable["PageCounts"]) -> list["PageCounts"]:
        """One count, or none if there are no parts. Merging waits until it is worth its time."""
        held: list[PageCounts] = []
        waiting = 0
        for part in parts:
            held.append(part)
            waiting += part.size
            if waiting > 2 * held[0].size and len(held) > _PARTS_IN_A_MERGE:
                held = [cls.merged(held)]
                waiting = held[0].size
        return [cls.merged(held)] if len(held) > 1 else held

    @property
    def size(self) -> int:
        return self.types.size + len(self.cells)


def added_up(cells: pa.Table) -> pa.Table:
    return summed(cells, [name for name in cells.column_names if name != "count"], ["count"])
