"""The reader for raw text as well as corpora. It gives raw text as the document table."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vine_ray.errors import UserError
from vine_ray.formats.conll.context import Context
from vine_ray.formats.documents import files
from vine_ray.formats.documents.decoding import as_utf8
from vine_ray.formats.documents.fields import field_table, field_types
from vine_ray.formats.documents.sheets import SHEET_EXTENSIONS
from vine_ray.formats.documents.table import document_table
from vine_ray.formats.files import OPENING_BYTES, opens_like_conllu, parquet_at
from vine_ray.formats.layouts.names import has_words
from vine_ray.formats.parts import Contents, Feed, Mapper, Part, Reader
from vine_ray.formats.records import WORD_CHARACTERS, NoDocuments, Record
from vine_ray.storage.failures import reading
from vine_ray.storage.listing import CORPUS_EXTENSIONS, Listing, Place, Source, list_inputs
from vine_ray.storage.locations import Location

_JSON_EXTENSIONS = ("jsonl", "ndjson", "json")
_RECORD_EXTENSIONS = (*_JSON_EXTENSIONS, *SHEET_EXTENSIONS)
RAW_EXTENSIONS = ("txt", *_RECORD_EXTENSIONS)  # those that count in a folder
_PACKED_WORD_BYTES = 2.5
_SIDE_FILES = 20  # more files of one kind than this are not notes beside a corpus


@dataclass(frozen=True)
class DocumentReader(Reader):
    language: str = ""  # it says which code pages are likely

    def estimated_words(self, source: Source) -> float:
        location = source.location
        if location.extension in ("parquet", "xlsx"):
            return source.size / _PACKED_WORD_BYTES
        if _named_as_corpus(location):
            return super().estimated_words(source)
        return source.size / (_PACKED_WORD_BYTES if location.compression else WORD_CHARACTERS)

    def words_in(self, group: pq.RowGroupMetaData) -> float:
        text = self.names.get("text", "text").lower()
        columns = map(group.column, range(group.num_columns))
        size = sum(c.total_uncompressed_size for c in columns if c.path_in_schema.lower() == text)
        return max(size / WORD_CHARACTERS, super().words_in(group))

    def cut(self, source: Source, mapper: Mapper = map) -> list[Part | Feed]:
        location = source.location
        if not (_named_as_corpus(location) or location.compression) and self.needs_cutting(source):
            return [Feed(source)]  # lines and characters can only be counted from the start
        return super().cut(source, mapper)

    def pieces(self, stream: IO[bytes], source: Source) -> Iterator[tuple[Contents, Context]]:
        location = source.location
        if _named_as_corpus(location):
            return super().pieces(stream, source)
        if location.extension in _RECORD_EXTENSIONS:
            tables = self._record_tables(stream, source)
        elif opens_like_conllu((text := as_utf8(stream, location, self.language)).peek()):
            return super().pieces(text, source)
        else:
            stretches = files.plain_stretches(text, source, self._batch_size)
            tables = (document_table([each], source=str(location)) for each in stretches)
        self._check_names()
        return ((table, Context()) for table in tables)

    @property
    def _batch_size(self) -> int:
        return self.part_words * WORD_CHARACTERS

    def _records(self, stream: IO[bytes], source: Source) -> Iterator[list[Record]]:
        if source.location.extension in _JSON_EXTENSIONS:
            records = files.json_records(stream, source, self.names)
        else:
            records = files.sheet_records(stream, source, self.names, self.language)
        return files.batches(records, self._batch_size)

    def _record_tables(self, stream: IO[bytes], source: Source) -> Iterator[pa.Table]:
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
            yield document_table([document for document, _ in batch], table, str(source.location))

    def from_rows(self, rows: pa.Table, source: str, name: str, first_row: int = 0) -> pa.Table:
        if has_words(rows.schema, self.names):
            return super().from_rows(rows, source, name, first_row)
        self._check_names()
        documents, fields = files.table_documents(rows, name, first_row, self.names)
        # Long documents are cut, and each stretch remembers the row that has its fields.
        numbered = ((document, {"row": row}) for row, document in enumerate(documents))
        batches = islice(files.batches(numbered, self._batch_size), self.sampling or None)
        records = list(chain.from_iterable(batches))
        own = fields.take(np.array([place["row"] for _, place in records], np.int64))
        return document_table([stretch for stretch, _ in records], own, source)

    def _check_names(self) -> None:
        if unknown := set(self.names) - {"text", "id"}:
            raise UserError(f"--columns: raw text has only 'text' and 'id', not '{min(unknown)}'")


def open_inputs(
    inputs: Sequence[Place], reader: DocumentReader, out: Location | None = None, *, parse: bool
) -> tuple[Listing, Reader]:
    """The files of inputs that may be raw text, and a plain `Reader` if none is.

    Unless all is to be parsed, raw text counts in a folder only if no corpus is beside it.
    """
    listing = list_inputs(inputs, (*RAW_EXTENSIONS, *CORPUS_EXTENSIONS), out)
    named, kinds = set(map(Location.of, inputs)), defaultdict(list)
    for source in listing.sources:
        kinds[_kind(source)].append(source)
    raw = {kind for kind, alike in kinds.items() if _is_raw(alike[0], reader.names)}
    beside_corpus = not parse and any(e in CORPUS_EXTENSIONS for e, _ in kinds.keys() - raw)
    for kind in raw if len(kinds) > 1 else ():
        found = [source for source in kinds[kind] if source.location not in named]
        if beside_corpus and kind[0] != "parquet":
            listing.skip(found, "raw text beside a parsed corpus. Name it to read it")
        elif len(found) <= _SIDE_FILES and not any(_may_hold_text(each, reader) for each in found):
            listing.skip(found, "it has no field 'text'")
    if parse or raw.intersection(map(_kind, listing.sources)):
        return listing, reader
    return listing, Reader(reader.part_words, reader.labels, reader.names)


def _kind(source: Source) -> tuple[str, str | None]:
    return source.location.extension, source.location.compression


def _may_hold_text(source: Source, reader: DocumentReader) -> bool:
    with suppress(UserError), reading(source.location):  # the job will report any other fault
        try:
            reader.sample(source, 1)
        except NoDocuments:
            return False
    return True


def _is_raw(source: Source, names: Mapping[str, str]) -> bool:
    location = source.location
    with suppress(UserError), reading(location):
        if location.extension == "parquet":
            with parquet_at(location) as file:
                return not has_words(file.schema_arrow, names)
        if not _named_as_corpus(location):
            with location.open() as stream:
                return not opens_like_conllu(stream.read(OPENING_BYTES))
    return not _named_as_corpus(location)


def _named_as_corpus(location: Location) -> bool:
    return location.extension in CORPUS_EXTENSIONS
