"""A job's reader that parses: raw text from scratch, and corpora on their own words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.formats.documents.reader import DocumentReader, holds_raw_text
from vine_ray.formats.records import Document
from vine_ray.systems.spacy.documents import numbered_sentences
from vine_ray.systems.spacy.pipeline import Parser
from vine_ray.systems.spacy.tokens import reparse

__all__ = ["PART_WORDS", "ParsingReader", "holds_raw_text"]

PART_WORDS = 25_000  # a few seconds of parsing
_WORDS_PER_SECOND = 6_000


@dataclass(frozen=True)
class ParsingReader(DocumentReader):
    parser: Parser = field(kw_only=True)
    thread_safe = False

    @property
    def language(self) -> str:
        return self.parser.name.partition("_")[0]

    def identity(self) -> dict[str, Any]:
        return {**super().identity(), "parser": f"{self.parser.name} {self.parser.fingerprint}"}

    def estimated_seconds(self, words: float) -> float:
        return words / _WORDS_PER_SECOND

    def analyse(self, documents: Sequence[Document], source: str) -> tuple[pa.Table, Array]:
        return numbered_sentences(documents, self.parser, source)

    def reanalyse(self, sentences: pa.Table) -> pa.Table:
        return reparse(sentences, self.parser)
