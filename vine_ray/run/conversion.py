"""The stage of a conversion that changes how MWEs are represented."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.errors import UserError
from vine_ray.run.stages import Batch, Stage
from vine_ray.table.schema import STRING_FIELDS, column_of, mask_of, with_columns
from vine_ray.table.words import Words
from vine_ray.trees.analysis import (
    Analysis,
    sentence_mask,
    stale_columns,
    with_labels,
    word_column,
)
from vine_ray.trees.representations import from_labels, to_dummy, to_labels
from vine_ray.trees.single_tokens import from_tokens, to_tokens

_IN_THE_TREE = ("dummy", "labels")


@dataclass
class Conversion(Stage):
    """Between two of `column`, `tokens`, `dummy` and `labels`."""

    source: str = "column"
    target: str = "column"

    reads = writes = (*STRING_FIELDS, "head", "mwes")
    may_refuse, words_per_second = True, 500_000

    def identity(self) -> dict[str, Any]:
        return {"mwes_from": self.source, "mwes_as": self.target}

    def __call__(self, batch: Batch) -> pa.Table:
        """The MWEs that the target cannot hold are counted, and stay in the MWE column."""
        words, table, left_out = batch.words, batch.table, Counter[str]()
        in_tree = [name for name in (self.source, self.target) if name in _IN_THE_TREE]
        if batch.opens_file and in_tree and len(words) and (words.head_ids < 0).all():
            raise UserError(f"it has no dependency parse, which '{in_tree[0]}' needs")
        if self.source == "tokens":
            table = from_tokens(table)
        elif self.source != "column":
            table = _out_of_tree(words)
        if self.target == "tokens":
            table = to_tokens(table, left_out)
        elif self.target != "column":
            table = _into_tree(Words(table), self.target == "dummy", left_out)
        for reason, count in left_out.items():
            batch.counts[f"{reason} MWEs left as they were"] += count
        return table


def _out_of_tree(words: Words) -> pa.Table:
    """A tree with no MWE label says that there is no MWE, so its sentence is labelled too."""
    before = Analysis.of(words)
    table = _rewritten(words, before, from_labels(before))
    mwes = column_of(table, "mwes")
    plain = mask_of(mwes.is_null()) & ~words.unparsed & (np.diff(words.offsets) > 0)
    return with_columns(table, mwes=pc.if_else(plain, pa.scalar([], mwes.type), mwes))


def _into_tree(words: Words, dummy: bool, left_out: Counter[str]) -> pa.Table:
    before = Analysis.of(words)
    unparsed = words.unparsed[words.sentence[before.mwes.first_words]]
    left_out["unparsed"] += int(unparsed.sum())
    parsed = replace(before, mwes=before.mwes.take(~unparsed))
    return _rewritten(words, before, (to_dummy if dummy else to_labels)(parsed, left_out))


def _rewritten(words: Words, before: Analysis, after: Analysis) -> pa.Table:
    """Only the sentences whose arcs differ are touched."""
    table, offsets, relations = words.given, words.offsets, after.relation_strings()
    moved = before.head != after.head
    differs = moved | mask_of(pc.not_equal(before.relation_strings(), relations))
    changed = sentence_mask(offsets, differs)
    columns = {"deprel": word_column(table, "deprel", offsets, relations, changed)}
    if moved.any():
        ids, rows = np.where(moved, after.head_ids(), words.head_ids), sentence_mask(offsets, moved)
        columns["head"] = word_column(table, "head", offsets, pa.array(ids, mask=ids < 0), rows)
        columns |= stale_columns(table, words, rows)
    return with_labels(with_columns(table, **columns), after.mwes, offsets, changed)
