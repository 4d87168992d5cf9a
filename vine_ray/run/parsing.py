"""The stage that parses: raw text from scratch, and if asked a corpus on its own words."""

from typing import Any

import pyarrow as pa

from vine_ray.formats.documents.prose import TextParser, parse_documents
from vine_ray.formats.documents.table import is_documents
from vine_ray.run.stages import ANALYSIS, Batch, Stage
from vine_ray.table.schema import concatenate
from vine_ray.trees.analysis import with_new_parse


class Parse(Stage):
    reads = ("text", "form")
    writes = (*ANALYSIS, "deps")

    def __init__(self, parser: TextParser, *, corpora: bool) -> None:
        self._parser, self._corpora, self.thread_safe = parser, corpora, parser.thread_safe
        self.part_words, self.words_per_second = parser.part_words, parser.words_per_second

    def identity(self) -> dict[str, Any]:
        return {"parser": f"{self._parser.name} {self._parser.fingerprint}"}

    def __call__(self, batch: Batch) -> pa.Table:
        if is_documents(batch.table):
            return parse_documents(batch.table, self._parser)
        if not self._corpora:
            return batch.table
        slices = [each.words for each in batch.slices(self.part_words)]
        return concatenate(
            [with_new_parse(each, self._parser.parse_words(each)) for each in slices]
        )
