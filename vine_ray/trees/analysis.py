"""A batch's trees and MWEs, apart from its words."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, group_offsets, owners
from vine_ray.table.mwes import Mwes
from vine_ray.table.schema import SCHEMA, column_of, lengths_of, lists_of, mask_of, with_columns
from vine_ray.table.words import Strings, Words
from vine_ray.trees.forest import ROOT, Forest, build_forest, head_ids_of

FIXED = "fixed"
Span = tuple[int, ...]


@dataclass(frozen=True)
class Analysis:
    offsets: Array
    head: Array  # a position in the batch, or ROOT
    relations: Strings
    mwes: Mwes

    @classmethod
    def of(cls, words: Words) -> "Analysis":
        head = build_forest(words.head_ids, words.offsets)[0].head.astype(np.int64)
        return cls(words.offsets, head, words.written("deprel"), Mwes.from_table(words.table))

    def head_ids(self) -> Array:
        return head_ids_of(self.head, self.offsets)

    def forest(self) -> Forest:
        return build_forest(self.head_ids(), self.offsets)[0]

    def has_relation(self, name: str) -> Array:
        return mask_of(pc.equal(self.relations.values, name))[self.relations.codes]

    def relation_strings(self) -> pa.Array:
        return self.relations.values.take(self.relations.codes)

    def continues_fixed(self) -> Array:
        """The words that Merge-F can add: in a flat `fixed` run, with no dependents."""
        position = np.arange(len(self.head))
        is_leaf = np.bincount(self.head + 1, minlength=len(position) + 1)[1:] == 0
        flat = self.has_relation(FIXED) & is_leaf & (self.head != ROOT)
        while True:
            first = np.maximum.accumulate(np.where(flat, 0, position))
            astray = flat & (self.head != first)
            if not astray.any():
                return np.asarray(flat)
            flat &= ~astray


def runs(continues: Array) -> list[Span]:
    """Each run of words under the mask, with the word before it."""
    edges = np.flatnonzero(np.diff(continues, prepend=False, append=False)).reshape(-1, 2)
    return [tuple(range(start - 1, stop)) for start, stop in edges.tolist()]


def renamed(strings: Strings, words: Array | list[int], names: list[str]) -> Strings:
    """With other strings at these positions."""
    values = pa.concat_arrays([strings.values.cast(pa.string()), pa.array(names, pa.string())])
    codes = strings.codes.copy()
    codes[words] = np.arange(len(strings.values), len(values))
    distinct = Strings.of(values)
    return Strings(distinct.values, distinct.codes[codes])


def word_column(
    table: pa.Table, name: str, offsets: Array, values: pa.Array, rows: Array
) -> pa.Array:
    """The table's column, with the masked rows taken from a value for each word."""
    fresh = lists_of(offsets, values)
    if rows.all():
        return fresh
    plain = SCHEMA.field(name).type
    return pc.if_else(rows, fresh.cast(plain), column_of(table, name).cast(plain))


def with_labels(table: pa.Table, mwes: Mwes, offsets: Array, rows: Array) -> pa.Table:
    """With the MWEs of the masked rows replaced. An unlabelled row that gets none stays so."""
    old = column_of(table, "mwes")
    unlabelled = mask_of(old.is_null()) & ~sentence_mask(offsets, mwes.words)
    new = mwes.to_column(offsets, unlabelled)
    column = pc.if_else(rows, new, old.cast(new.type))
    return with_columns(table, mwes=column, mwe_text=_cleared(table, "mwe_text", rows))


def _cleared(table: pa.Table, name: str, rows: Array) -> pa.Array:
    return column_of(table, name).take(pa.array(np.arange(len(table)), mask=rows))


def stale_columns(table: pa.Table, words: Words, rows: Array) -> dict[str, pa.Array]:
    """The columns that a new tree in the masked rows would contradict, cleared there.

    These are the text of odd heads, and the enhanced graph with its empty nodes.
    """
    blank = pa.repeat(pa.scalar("_"), len(words))
    extras = column_of(table, "extra_lines")
    lines = extras.flatten()
    row = np.repeat(np.arange(len(table)), lengths_of(extras))
    kept = ~(rows[row] & mask_of(pc.match_substring_regex(lines.field("line"), r"^\d+\.")))
    return {
        "deps": word_column(table, "deps", words.offsets, blank, rows),
        "head_text": _cleared(table, "head_text", rows),
        "extra_lines": lists_of(
            group_offsets(row[kept], len(table)), lines.filter(kept), mask_of(extras.is_null())
        ),
    }


def with_new_parse(words: Words, columns: dict[str, pa.Array]) -> pa.Table:
    """The same words, sentences and MWEs, with these lemmas, tags and trees."""
    stale = stale_columns(words.given, words, np.ones(len(words.given), bool))
    return with_columns(words.given, **columns, **stale)


def sentence_mask(offsets: Array, words: Array) -> Array:
    """The sentences that hold any of these words, given as positions or as a mask."""
    return np.bincount(owners(offsets)[words], minlength=len(offsets) - 1) > 0
