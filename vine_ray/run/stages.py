"""A job's work is a chain of stages, each of which turns a table into another.

The command line, the Python API, spaCy and Ray Data all run the same chain. Stages are pickled
once for each worker.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from vine_ray.arrays import offsets_of
from vine_ray.errors import UserError
from vine_ray.table.schema import NAMES, column_of, concatenate, with_columns
from vine_ray.table.words import Words
from vine_ray.threads import useful_threads
from vine_ray.trees.forest import Forest, build_forest

PART_WORDS = 400_000  # as text, under the 32 MB that glibc will reuse
ANALYSIS = ("form", "lemma", "upos", "xpos", "feats", "head", "deprel")


@dataclass
class Batch:
    """A table on its way through a chain. Stages that leave it unchanged share its views."""

    table: pa.Table
    opens_file: bool = True
    counts: Counter[str] = field(default_factory=Counter)  # of what was repaired or passed over
    error: UserError | None = None  # why a stage refused it

    def __reduce__(self) -> tuple[Any, ...]:
        return Batch, (self.table, self.opens_file, self.counts, self.error)

    @cached_property
    def words(self) -> Words:
        return Words(self.table)

    @cached_property
    def trees(self) -> tuple[Forest, int]:
        """The trees, and how many heads had to be repaired."""
        return build_forest(self.words.head_ids, self.words.offsets)

    def slices(self, words: int) -> list["Batch"]:
        """The batch in slices of about this many words, which bounds a model's memory."""
        count, offsets = round(len(self.words) / words), self.words.offsets
        if count <= 1:
            return [self]
        cuts = np.searchsorted(offsets, np.arange(count) * offsets[-1] // count).tolist()
        return [Batch(self.table[a:b]) for a, b in pairwise([*cuts, len(self.table)])]


class Stage(ABC):
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    needs_gpu = False  # if the cluster has one
    thread_safe = True
    may_refuse = False  # if so, it is tried on a sample before a job starts
    # Whether it maps row to row, with the same result in any batch. Small parts then share a call.
    row_by_row = False
    part_words = PART_WORDS
    words_per_second = float("inf")  # roughly, on one core

    def identity(self) -> dict[str, Any]:
        """All that shapes the output."""
        return {}

    @abstractmethod
    def __call__(self, batch: Batch) -> pa.Table:
        """The new table. A `UserError` refuses the batch's file."""


class Chain:
    def __init__(self, *stages: Stage) -> None:
        self.stages = stages
        self.needs_gpu = any(stage.needs_gpu for stage in stages)
        self.part_words = min([stage.part_words for stage in stages], default=PART_WORDS)
        self.seconds_per_word = sum(1 / stage.words_per_second for stage in stages)
        # Labels that a stage replaces without looking at them need not be read from the file.
        self.reads_labels = all("mwes" in s.reads for s in stages if "mwes" in s.writes)

    def identity(self) -> dict[str, Any]:
        return {key: value for stage in self.stages for key, value in stage.identity().items()}

    def threads(self, limit: int | None = None) -> int:
        return useful_threads(limit) if all(stage.thread_safe for stage in self.stages) else 1

    def checks(self) -> "Chain":
        """The stages up to the last that may refuse an input."""
        ends = [number for number, stage in enumerate(self.stages, 1) if stage.may_refuse]
        return Chain(*self.stages[: max(ends, default=0)])

    def by_resource(self) -> list["Chain"]:
        """Runs of stages that need the same resources, so that each run can share an actor."""
        return [Chain(*run) for _, run in groupby(self.stages, lambda stage: stage.needs_gpu)]

    def __call__(self, table: pa.Table, *, opens_file: bool = True) -> Batch:
        [batch] = self.run([Batch(table, opens_file)])
        if batch.error:
            raise batch.error
        return batch

    def run(self, batches: list[Batch]) -> list[Batch]:
        """A batch that is refused keeps its place, with its `error`."""
        for stage in self.stages:
            if stage.row_by_row and sum(not batch.error for batch in batches) > 1:
                batches = _together(stage, batches)
            else:
                batches = [batch if batch.error else _alone(stage, batch) for batch in batches]
        return batches


def _alone(stage: Stage, batch: Batch) -> Batch:
    try:
        table = stage(batch)
    except UserError as error:
        return Batch(batch.table, error=error)
    return batch if table is batch.table else Batch(table, batch.opens_file, batch.counts)


def _together(stage: Stage, batches: Sequence[Batch]) -> list[Batch]:
    tables = [batch.table.select(NAMES)[: 0 if batch.error else None] for batch in batches]
    result = stage(Batch(concatenate(tables).combine_chunks()))
    written, done = {name: column_of(result, name) for name in stage.writes}, []
    for batch, (start, stop) in zip(
        batches, pairwise(offsets_of([*map(len, tables)])), strict=True
    ):
        own = {name: column[start:stop] for name, column in written.items() if not batch.error}
        table = with_columns(batch.table, **own)
        done.append(Batch(table, batch.opens_file, batch.counts, batch.error))
    return done
