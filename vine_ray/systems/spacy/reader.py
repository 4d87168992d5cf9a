"""A job's reader that parses: raw text from scratch, and corpora on their own words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from vine_ray.errors import UserError
from vine_ray.formats import records
from vine_ray.formats.conll.context import Context, pieces
from vine_ray.formats.parts import Feed, Mapper, Part, Reader
from vine_ray.formats.reading import parquet_at
from vine_ray.formats.records import Document
from vine_ray.storage.failures import reading
from vine_ray.storage.listing import CORPUS_EXTENSIONS, Place, Source, find_sources
from vine_ray.storage.locations import Location
from vine_ray.systems.spacy.documents import MAX_PASSAGE, parse_documents
from vine_ray.systems.spacy.pipeline import Parser
from vine_ray.systems.spacy.tokens import reparse

PART_WORDS = 25_000  # a few seconds of parsing
_WORDS_PER_SECOND = 6_000
_WORD_BYTES, _PACKED_WORD_BYTES = 6, 2.5
_BLANK_LINE = re.compile(rb"\n[ \t\r]*\n")
# Failing a blank line: a sentence's end, a line's, a word's, or a character's.
_CUTS = [
    re.compile(end)
    for end in (rb"[.!?]\s*\n", rb"[.!?]\s", rb"\n", rb"\s", rb"(?s).(?=[^\x80-\xbf])|.{4}\Z")
]


@dataclass(frozen=True)
class ParsingReader(Reader):
    parser: Parser = field(kw_only=True)
    character_limit: int | None = field(default=None, kw_only=True)  # for a sample of raw text
    extensions = (*records.RAW_EXTENSIONS, *CORPUS_EXTENSIONS)  # type: ignore[assignment]
    thread_safe = False

    def identity(self) -> dict[str, Any]:
        return {**super().identity(), "parser": f"{self.parser.name} {self.parser.fingerprint}"}

    def estimated_words(self, source: Source) -> float:
        location = source.location
        if location.extension == "parquet" or (_is_raw_text(location) and location.compression):
            return source.size / _PACKED_WORD_BYTES
        if _is_raw_text(location):
            return source.size / _WORD_BYTES
        return super().estimated_words(source)

    def estimated_seconds(self, words: float) -> float:
        return words / _WORDS_PER_SECOND

    def words_in(self, group: pq.RowGroupMetaData) -> float:
        columns = [group.column(index) for index in range(group.num_columns)]
        if _has_words([column.path_in_schema.partition(".")[0] for column in columns], self.names):
            return super().words_in(group)
        size = max(column.total_uncompressed_size for column in columns)
        return float(max(size / _WORD_BYTES, group.num_rows))

    def cut(self, source: Source, mapper: Mapper = map) -> list[Part | Feed]:
        if _is_raw_text(source.location) and self.needs_cutting(source):
            return [Feed(source)]  # character offsets can only be counted from the start
        return super().cut(source, mapper)

    def pieces(self, stream: IO[bytes], source: Source) -> Iterator[tuple[bytes, Context]]:
        if not _is_raw_text(source.location):
            yield from super().pieces(stream, source)
            return
        is_json, context = source.location.extension in records.JSON_EXTENSIONS, Context()
        for data in pieces(stream, self.part_words * _WORD_BYTES, _line if is_json else _paragraph):
            yield data, context
            length = 0 if is_json else len(records.decoded(data, context))
            line = context.line + data.count(b"\n")
            context = Context(line, characters=context.characters + length)

    def from_text(self, data: bytes, part: Part) -> pa.Table:
        location = part.source.location
        if not _is_raw_text(location):
            return reparse(super().from_text(data, part), self.parser)
        if location.extension in records.JSON_EXTENSIONS:
            documents = records.json_documents(data, location, part.context, self.names)
        else:
            documents = [records.plain_document(data, location, part.context)]
        return self._parse(documents, location)

    def from_rows(self, rows: pa.Table, part: Part) -> pa.Table:
        if _has_words(rows.column_names, self.names):
            return reparse(super().from_rows(rows, part), self.parser)
        location = part.source.location
        return self._parse(records.row_documents(rows, location, part.start, self.names), location)

    def sample(self, source: Source, words: int) -> pa.Table:
        return Reader.sample(replace(self, character_limit=words * _WORD_BYTES), source, words)

    def _parse(self, documents: list[Document], location: Location) -> pa.Table:
        if unknown := set(self.names) - {"text", "id"}:
            raise UserError(f"--columns: raw text has only 'text' and 'id', not '{min(unknown)}'")
        if (room := self.character_limit) is not None:
            whole, documents = documents, []
            for document in whole:
                documents.append(replace(document, text=document.text[:room]))
                room -= len(documents[-1].text)
        return parse_documents(documents, self.parser, str(location))


def holds_raw_text(inputs: Sequence[Place], names: Mapping[str, str]) -> bool:
    """Whether the inputs start with raw text. Beside a corpus, a folder's .txt does not count."""
    for extensions in (CORPUS_EXTENSIONS, records.RAW_EXTENSIONS):
        with suppress(UserError):
            location = find_sources(inputs[:1], extensions)[0].location
            if location.extension != "parquet":
                return _is_raw_text(location)
            with reading(location), parquet_at(location) as file:
                return not _has_words(file.schema_arrow.names, names)
    return False


def _is_raw_text(location: Location) -> bool:
    return location.extension not in CORPUS_EXTENSIONS


def _has_words(columns: list[str], names: Mapping[str, str]) -> bool:
    return "text" not in names and ("form" in names or "form" in map(str.lower, columns))


def _line(data: bytearray, start: int) -> int | None:
    return data.find(b"\n", start) + 1 or None


def _paragraph(data: bytearray, start: int) -> int | None:
    stop = start + MAX_PASSAGE
    if blank := _BLANK_LINE.search(data, start, stop):
        return blank.end()
    if len(data) < stop:
        return None
    return next(found.end() for cut in _CUTS if (found := cut.search(data, start, stop)))
