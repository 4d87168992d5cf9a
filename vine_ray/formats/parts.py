"""Cut input files into parts that workers can read on their own."""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from vine_ray.errors import UserError
from vine_ray.formats.conll.context import MAX_BLOCK_BYTES, Context, endless_block, sentence_end
from vine_ray.formats.files import (
    most_values,
    parquet_at,
    parquet_pieces,
    parse_piece,
    text_pieces,
)
from vine_ray.formats.layouts.hive import with_partitions
from vine_ray.formats.layouts.names import has_token_rows
from vine_ray.formats.parquet import BATCH_BYTES, adopt, read_rows, row_bytes
from vine_ray.storage.failures import reading, with_retries
from vine_ray.storage.listing import Source
from vine_ray.storage.locations import Location
from vine_ray.table.schema import concatenate

# Typical bytes a word. They only size parts and estimate time.
_TEXT, _PACKED = 64, 10
# Repetitive text packs far smaller than is typical, so a small file may hold many parts.
_USUAL_EXPANSION, _LARGE_EXPANSION = 32, 2048
_RANGES = 32  # plain text of fewer parts is streamed: finding its ranges would read it twice
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Part:
    source: Source
    index: int
    last: bool
    size: int  # the bytes of the stored file that it stands for
    start: int = 0  # a byte of text, or a row of Parquet
    stop: int | None = None
    context: Context = field(default_factory=Context)
    data: bytes | pa.Table | None = None  # its contents, if a feed has read them
    stored: bytes | None = None  # the whole file as it is stored, if already downloaded


@dataclass(frozen=True)
class Feed:
    """Parts that are read in order: a stream of text or tokens, or one huge Parquet row group."""

    source: Source
    rows: tuple[Part, ...] = ()  # of a row group
    done: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Reader:
    """Cuts and reads parsed corpora. The cuts depend only on a file and `part_words`."""

    part_words: int
    labels: bool
    names: Mapping[str, str] = field(default_factory=dict)

    def identity(self) -> dict[str, Any]:
        return {"part_words": self.part_words, "columns": dict(self.names)}

    def estimated_words(self, source: Source) -> float:
        packed = source.location.compression or source.location.extension == "parquet"
        return source.size / (_PACKED if packed else _TEXT)

    def needs_cutting(self, source: Source) -> bool:
        """Whether the file may hold several parts. A tiny remote file is not worth a request."""
        location = source.location
        if location.compression or location.extension == "parquet":
            tiny = 0 if location.is_local else self.part_words * _TEXT // _LARGE_EXPANSION
            return source.size > tiny
        return self.estimated_words(source) > self.part_words * 1.25

    def cut(self, source: Source, mapper: Mapper = map) -> list[Part | Feed]:
        if not self.needs_cutting(source) or self._unpacks_small(source):
            return [Part(source, 0, True, source.size)]
        if source.location.extension == "parquet":
            with parquet_at(source.location, peek=True) as file:
                return self._cut_rows(source, file)
        step, location = self.part_words * _TEXT, source.location
        if location.compression or location.url.startswith("http") or source.size < _RANGES * step:
            return [Feed(source)]
        surveys = list(mapper(partial(_survey, source, step), range(0, source.size, step)))
        parts: list[Part | Feed] = []
        context = Context()
        for start, stop, left in surveys:
            if stop > start:
                last = stop == source.size
                parts.append(Part(source, len(parts), last, stop - start, start, stop, context))
                context = context.then(left)
        return parts

    def _unpacks_small(self, source: Source) -> bool:
        """Whether a compressed file can share a task with others. A feed has a task to itself."""
        location, limit = source.location, source.size * _USUAL_EXPANSION
        if not location.compression or not location.is_local or source.size > self.part_words // 2:
            return False
        with location.open() as stream:
            return len(stream.read(limit + 1)) <= limit

    def words_in(self, group: pq.RowGroupMetaData) -> float:
        return float(most_values(group))

    def _cut_rows(self, source: Source, file: pq.ParquetFile) -> list[Part | Feed]:
        groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
        groups = [group for group in groups if group.num_rows]
        width = row_bytes(file)
        sizes = [  # in words, or what the strings weigh if that is more
            max(
                self.words_in(group),
                max(group.total_byte_size, width * group.num_rows) / BATCH_BYTES * self.part_words,
            )
            for group in groups
        ]
        if source.size <= self.part_words // 2 and sum(sizes) <= source.size * 2:
            return [Part(source, 0, True, source.size)]
        if has_token_rows(file.schema_arrow, self.names):  # a sentence may span any two rows
            return [Feed(source)]
        runs: list[list[int]] = []  # the bounds of parts that must be read together
        row, room = 0, 0.0
        for group, words in zip(groups, sizes, strict=True):
            end = row + group.num_rows
            if words <= room:
                runs[-1][-1], room = end, room - words
            elif words <= 2 * self.part_words:
                runs.append([row, end])
                room = self.part_words - words
            else:
                step = math.ceil(group.num_rows * self.part_words / words)
                runs.append([*range(row, end, step), end])
                room = 0
            row = end
        work: list[Part | Feed] = []
        index = 0
        for bounds in runs:
            parts = tuple(
                Part(
                    source, index + n, stop == row, source.size * (stop - start) // row, start, stop
                )
                for n, (start, stop) in enumerate(pairwise(bounds))
            )
            work.append(parts[0] if len(parts) == 1 else Feed(source, parts))
            index += len(parts)
        return work or [Part(source, 0, True, source.size)]

    def pieces(self, stream: IO[bytes], source: Source) -> Iterator[tuple[bytes, Context]]:
        return text_pieces(stream, self.part_words * _TEXT)

    def unroll(self, feed: Feed) -> Iterator[Part]:
        """A feed's unfinished parts with their contents, from one pass over the file."""
        if feed.rows:
            parts = self._unroll_rows(feed)
        elif feed.source.location.extension == "parquet":
            parts = self._unroll_tokens(feed.source)
        else:
            parts = self._unroll_text(feed.source)
        return (part for part in parts if part.index not in feed.done)

    def _unroll_text(self, source: Source) -> Iterator[Part]:
        location, held, position = source.location, None, 0
        with location.open(decompress=False) as raw, location.codec(raw, "rb") as stream:
            for index, (data, context) in enumerate(self.pieces(stream, source)):
                if held:
                    yield held
                size, position = raw.tell() - position, raw.tell()
                held = Part(source, index, False, size, context=context, data=data)
        assert held is not None
        yield replace(held, last=True)

    def _unroll_rows(self, feed: Feed) -> Iterator[Part]:
        with parquet_at(feed.source.location) as file:
            start, size = feed.rows[0].start, feed.rows[1].start - feed.rows[0].start
            tables = read_rows(file, start, feed.rows[-1].stop or 0, size)
            for part, table in zip(feed.rows, tables, strict=True):
                yield replace(part, data=table)

    def _unroll_tokens(self, source: Source) -> Iterator[Part]:
        with parquet_at(source.location) as file:
            rows = file.metadata.num_rows
        pieces = parquet_pieces(source.location, self.names, self.part_words)
        for index, (table, start) in enumerate(pieces):
            stop, size = start + len(table), source.size * len(table) // rows
            yield Part(source, index, stop == rows, size, start, stop, data=table)

    def cut_all(self, sources: Iterable[Source]) -> Iterator[Part | Feed]:
        for source in sources:
            with reading(source.location):
                yield from self.cut(source)

    def tables(self, sources: Iterable[Source]) -> Iterator[pa.Table]:
        """Whole files, a part at a time."""
        for work in self.cut_all(sources):
            with reading(work.source.location):
                yield from self.tables_of(work)

    def tables_of(self, work: Part | Feed) -> Iterator[pa.Table]:
        return map(self.read, self.parts_of(work))

    def parts_of(self, work: Part | Feed) -> Iterable[Part]:
        return self.unroll(work) if isinstance(work, Feed) else [work]

    def read(self, part: Part) -> pa.Table:
        return with_partitions(self._read(part), part.source)

    def _read(self, part: Part) -> pa.Table:
        location = part.source.location
        if location.extension == "parquet":
            return self.from_rows(_stored_rows(part), str(location), part.source.name, part.start)
        if part.data is not None:
            return self.from_text(part.data, part)
        if part.stop is not None:
            return self.from_text(location.read(part.start, part.stop), part)
        if location.compression and not part.source.size:
            raise UserError("truncated: it is empty")
        fetched = part.stored is not None
        with (
            location.codec(io.BytesIO(part.stored or b""), "rb")
            if fetched
            else location.open() as stream
        ):
            pieces = self.pieces(stream, part.source)
            return concatenate([self.from_text(d, replace(part, context=c)) for d, c in pieces])

    def from_text(self, data: bytes, part: Part) -> pa.Table:
        return parse_piece(data, part.source.location, part.context, labels=self.labels)

    def from_rows(self, rows: pa.Table, source: str, name: str, first_row: int = 0) -> pa.Table:
        """`source` is the file that the rows come from, and `name` its path below the inputs."""
        return adopt(rows, source, self.names, first_row=first_row, labels=self.labels)

    def sample(self, source: Source, words: int) -> pa.Table:
        """About this many words from the start of a file."""
        first = Part(source, 0, False, 0)
        if source.location.extension == "parquet":
            with parquet_at(source.location, peek=True) as file:
                if has_token_rows(file.schema_arrow, self.names) and file.metadata.num_rows:
                    rows = next(parquet_pieces(source.location, self.names, words))[0]
                else:
                    rows = _rows_between(file, 0, words // 20 + 1)
            return self.from_rows(rows, str(source.location), source.name)
        with source.location.open() as stream:
            return self.from_text(
                next(replace(self, part_words=words).pieces(stream, source))[0], first
            )


def _stored_rows(part: Part) -> pa.Table:
    if isinstance(part.data, pa.Table):
        return part.data
    with parquet_at(part.source.location, part.stored) as file:
        return _rows_between(file, part.start, part.stop or file.metadata.num_rows)


def _rows_between(file: pq.ParquetFile, start: int, stop: int) -> pa.Table:
    tables = list(read_rows(file, start, stop, stop - start))
    return pa.concat_tables(tables or [file.schema_arrow.empty_table()]).combine_chunks()


def _survey(source: Source, step: int, offset: int) -> tuple[int, int, Context]:
    """Where a part of plain text lies, and the line count, header and document that it leaves."""

    def look() -> tuple[int, int, Context]:
        start, stop = (
            _boundary(source.location, at, source.size) for at in (offset, offset + step)
        )
        return (
            start,
            stop,
            Context.left_by(source.location.read(start, stop) if stop > start else b""),
        )

    return with_retries(look)


def _boundary(location: Location, offset: int, size: int) -> int:
    window = 1 << 16
    while 0 < offset < size:
        if end := sentence_end(location.read(offset, min(offset + window, size)), 0):
            return offset + end
        if offset + window >= size:
            return size
        if window >= MAX_BLOCK_BYTES:
            raise endless_block()
        window *= 4
    return min(offset, size)
