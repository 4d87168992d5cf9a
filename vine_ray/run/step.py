"""What a job does to the sentences between reading and writing them."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from vine_ray.table.words import Words

Pending = Callable[[Counter[str]], pa.Table]


class Step:
    """This one copies. A step is pickled once for each worker."""

    reads_labels = True
    uses_gpu = False
    thread_safe = True
    part_words = 400_000  # as text, under the 32 MB that glibc will reuse
    words_per_second = float("inf")  # roughly, on one core

    def __call__(self, table: pa.Table, counts: Counter[str] | None = None) -> pa.Table:
        return self.apply(Words(table), Counter() if counts is None else counts)

    def identity(self) -> dict[str, Any]:
        """All that shapes the output."""
        return {}

    def check(self, words: Words, *, opening: bool = True) -> None:
        """Refuse what would give nonsense. `opening` says that a file starts with these words."""

    def apply(self, words: Words, counts: Counter[str]) -> pa.Table:
        """The same rows, changed. `counts` gains what was repaired or passed over."""
        return words.given

    def begin(self, parts: Sequence[Words]) -> list[Pending]:
        """Do any work that several parts can share, and give each one's `apply`."""
        return [partial(self.apply, words) for words in parts]

    def score(self, table: pa.Table) -> pa.Table:
        """Do the GPU's share, and leave the rest of `apply` for a CPU."""
        return table
