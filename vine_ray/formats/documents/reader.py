"""A job's reader for raw text as well as corpora. A subclass says how they are analysed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.formats.conll.context import Context
from vine_ray.formats.documents import files
from vine_ray.formats.documents.decoding import as_utf8
from vine_ray.formats.documents.fields import field_table, field_types, with_fields
from vine_ray.formats.documents.sheets import SHEET_EXTENSIONS
from vine_ray.formats.layouts.names import has_words
from vine_ray.formats.parts import Feed, Mapper, Part, Reader
from vine_ray.formats.reading import parquet_at
from vine_ray.formats.records import Document, Record
from vine_ray.storage.failures import reading
from vine_ray.storage.listing import CORPUS_EXTENSIONS, Place, Source, find_sources
from vine_ray.storage.locations import Location
from vine_ray.table.schema import concatenate

_JSON_EXTENSIONS = ("jsonl", "ndjson", "json")
_RECORD_EXTENSIONS = (*_JSON_EXTENSIONS, *SHEET_EXTENSIONS)
RAW_EXTENSIONS = ("txt", *_RECORD_EXTENSIONS)  # those that count in a folder
_WORD_BYTES, _PACKED_WORD_BYTES = 6, 2.5
_CONLL_OPENING = re.compile(
    rb"\s*+(?:#[^\n]*\n\s*+)*?(?:# *global\.columns|1(?:-\d+)?(?:\t[^\t\n]+){5}\t[\d_]+\t)"
)


@dataclass(frozen=True)
class Batch(Context):
    """Documents, and a table of their other fields with a row for each."""

    documents: Sequence[Document] = ()
    fields: pa.Table = field(default_factory=lambda: pa.table({}))


@dataclass(frozen=True)
class DocumentReader(Reader):
    sampling: bool = field(default=False, kw_only=True)  # whether only the first batch is wanted
    extensions = (*RAW_EXTENSIONS, *CORPUS_EXTENSIONS)  # type: ignore[assignment]

    @property
    def language(self) -> str:
        """It says which code pages are likely."""
        return ""

    def analyse(self, documents: Sequence[Document], source: str) -> tuple[pa.Table, Array]:
        """The documents' sentences, and each one's position among the documents."""
        raise NotImplementedError

    def reanalyse(self, sentences: pa.Table) -> pa.Table:
        return sentences

    def estimated_words(self, source: Source) -> float:
        location = source.location
        if location.extension in ("parquet", "xlsx"):
            return source.size / _PACKED_WORD_BYTES
        if _named_as_corpus(location):
            return super().estimated_words(source)
        return source.size / (_PACKED_WORD_BYTES if location.compression else _WORD_BYTES)

    def words_in(self, group: pq.RowGroupMetaData) -> float:
        text = self.names.get("text", "text").lower()
        columns = map(group.column, range(group.num_columns))
        size = sum(c.total_uncompressed_size for c in columns if c.path_in_schema.lower() == text)
        return max(size / _WORD_BYTES, super().words_in(group))

    def cut(self, source: Source, mapper: Mapper = map) -> list[Part | Feed]:
        location = source.location
        if not (_named_as_corpus(location) or location.compression) and self.needs_cutting(source):
            return [Feed(source)]  # lines and characters can only be counted from the start
        return super().cut(source, mapper)

    def pieces(self, stream: IO[bytes], source: Source) -> Iterator[tuple[bytes, Context]]:
        """A piece of raw text has no bytes: its documents are in its context."""
        if _named_as_corpus(source.location):
            yield from super().pieces(stream, source)
        elif source.location.extension in _RECORD_EXTENSIONS:
            yield from ((b"", batch) for batch in self._record_batches(stream, source))
        elif _CONLL_OPENING.match((text := as_utf8(stream, source.location, self.language)).peek()):
            yield from super().pieces(text, source)
        else:
            for document, _ in files.plain_records(text, source, self._batch_size):
                yield b"", Batch(documents=[document])

    @property
    def _batch_size(self) -> int:
        return self.part_words * _WORD_BYTES

    def _records(self, stream: IO[bytes], source: Source) -> Iterator[list[Record]]:
        self._check_names()
        if source.location.extension in _JSON_EXTENSIONS:
            records = files.json_records(stream, source, self.names)
        else:
            records = files.sheet_records(stream, source, self.names, self.language)
        return files.batches(records, self._batch_size)

    def _record_batches(self, stream: IO[bytes], source: Source) -> Iterator[Batch]:
        """A file of several batches is read twice, so that all have the same columns and types."""
        batches = self._records(stream, source)
        opening = list(islice(batches, 1 if self.sampling else 2))
        if len(opening) == 1:
            types = field_types([[fields for _, fields in opening[0]]])
        else:
            with source.location.open() as again:
                every = self._records(again, source)
                types = field_types([fields for _, fields in batch] for batch in every)
        for batch in chain(opening, batches):
            table = field_table([fields for _, fields in batch], types)
            yield Batch(documents=[document for document, _ in batch], fields=table)

    def from_text(self, data: bytes, part: Part) -> pa.Table:
        if isinstance(part.context, Batch):
            return self._sentences(part.context, part.source)
        return self.reanalyse(super().from_text(data, part))

    def from_rows(self, rows: pa.Table, part: Part) -> pa.Table:
        if has_words(rows.schema, self.names):
            return self.reanalyse(super().from_rows(rows, part))
        self._check_names()
        documents, fields = files.table_documents(rows, part.source, part.start, self.names)
        numbered = ((document, {"row": row}) for row, document in enumerate(documents))
        tables = []
        for batch in islice(files.batches(numbered, self._batch_size), self.sampling or None):
            own = fields.take(np.array([place["row"] for _, place in batch], np.int64))
            stretches = [document for document, _ in batch]
            tables.append(self._sentences(Batch(documents=stretches, fields=own), part.source))
        return concatenate(tables)

    def sample(self, source: Source, words: int) -> pa.Table:
        reader = replace(self, part_words=words, sampling=True)
        if _named_as_corpus(source.location):
            return Reader.sample(reader, source, words)
        with source.location.open() as stream:
            data, context = next(reader.pieces(stream, source))
        return reader.from_text(data, Part(source, 0, False, 0, context=context))

    def _sentences(self, batch: Batch, source: Source) -> pa.Table:
        self._check_names()
        sentences, numbers = self.analyse(batch.documents, str(source.location))
        return with_fields(sentences, numbers, batch.documents, batch.fields)

    def _check_names(self) -> None:
        if unknown := set(self.names) - {"text", "id"}:
            raise UserError(f"--columns: raw text has only 'text' and 'id', not '{min(unknown)}'")


def holds_raw_text(inputs: Sequence[Place], names: Mapping[str, str]) -> bool:
    """Whether the inputs start with raw text. Beside a corpus, a folder's .txt does not count."""
    for extensions in (CORPUS_EXTENSIONS, RAW_EXTENSIONS):
        with suppress(UserError):
            location = find_sources(inputs[:1], extensions)[0].location
            if location.extension == "parquet":
                with reading(location), parquet_at(location) as file:
                    return not has_words(file.schema_arrow, names)
            if _named_as_corpus(location):
                return False
            with suppress(UserError), reading(location), location.open() as stream:
                return not _CONLL_OPENING.match(stream.read(1 << 16).removeprefix(b"\xef\xbb\xbf"))
            return True
    return False


def _named_as_corpus(location: Location) -> bool:
    return location.extension in CORPUS_EXTENSIONS
