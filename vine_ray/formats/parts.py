"""Cut input files into parts that workers can read on their own.

A part is a whole small file, a range of a plain text file's bytes, or a range of Parquet's rows.
What can only be read from its start is a feed, which one worker unrolls into parts.
"""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count, pairwise
from typing import IO, Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from vine_ray.errors import UserError
from vine_ray.formats.conll.context import Context, survey, text_pieces
from vine_ray.formats.files import parquet_at, parse_piece
from vine_ray.formats.layouts.hive import with_partitions
from vine_ray.formats.layouts.names import has_token_rows
from vine_ray.formats.layouts.token_rows import whole_sentences
from vine_ray.formats.parquet import BATCH_BYTES, adopt, read_rows, row_bytes, row_groups
from vine_ray.storage.failures import reading
from vine_ray.storage.listing import Source
from vine_ray.table.schema import concatenate

# Typical sizes of a word. They only size parts and estimate time.
_TEXT_WORD_BYTES, _PACKED_WORD_BYTES = 64, 10
# Repetitive text packs far smaller than is typical, so a small file may hold many parts.
_USUAL_EXPANSION, _LARGE_EXPANSION = 32, 2048
_FEWEST_RANGES = 32  # shorter plain text is streamed: finding its ranges would read it twice
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
Contents: TypeAlias = bytes | pa.Table  # CoNLL-U, Parquet's rows as stored, or a document table


@dataclass(frozen=True)
class Part:
    source: Source
    index: int
    last: bool
    size: int  # the bytes of the stored file that it stands for
    start: int = 0  # a byte of text, or a row of Parquet
    stop: int | None = None
    context: Context = field(default_factory=Context)
    data: Contents | None = None  # if a feed has read it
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
    sampling: bool = field(default=False, kw_only=True)  # whether only a first part is wanted

    def identity(self) -> dict[str, Any]:
        return {"part_words": self.part_words, "columns": dict(self.names)}

    def estimated_words(self, source: Source) -> float:
        return source.size / (_PACKED_WORD_BYTES if _is_packed(source) else _TEXT_WORD_BYTES)

    def words_in(self, group: pq.RowGroupMetaData) -> float:
        """The length of a row group's longest column, which in a parsed corpus is its words."""
        return float(max(group.column(index).num_values for index in range(group.num_columns)))

    @property
    def _part_bytes(self) -> int:
        return self.part_words * _TEXT_WORD_BYTES

    def needs_cutting(self, source: Source) -> bool:
        """Whether the file may hold several parts. A tiny remote file is not worth a request."""
        if _is_packed(source):
            tiny = 0 if source.location.is_local else self._part_bytes // _LARGE_EXPANSION
            return source.size > tiny
        return self.estimated_words(source) > self.part_words * 1.25

    def cut(self, source: Source, mapper: Mapper = map) -> list[Part | Feed]:
        """`mapper` finds the bounds of the parts of a huge plain text file."""
        location, step = source.location, self._part_bytes
        if not self.needs_cutting(source) or self._unpacks_small(source):
            return [Part(source, 0, True, source.size)]
        if location.extension == "parquet":
            return self._cut_rows(source)
        on_web = location.stored_in.is_on_web
        if location.compression or on_web or source.size < _FEWEST_RANGES * step:
            return [Feed(source)]
        parts: list[Part | Feed] = []
        context = Context()
        for start, stop, left in mapper(partial(survey, source, step), range(0, source.size, step)):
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

    def _group_sizes(self, file: pq.ParquetFile) -> Iterator[tuple[int, float]]:
        """Each row group's rows and words. Long strings count too: `BATCH_BYTES` fill a part."""
        width = row_bytes(file)
        for group in row_groups(file.metadata):
            weight = max(group.total_byte_size, width * group.num_rows) / BATCH_BYTES
            yield group.num_rows, max(self.words_in(group), weight * self.part_words)

    def _cut_rows(self, source: Source) -> list[Part | Feed]:
        """Small row groups share a part, and a huge one is a feed."""
        with parquet_at(source.location, peek=True) as file:
            groups = list(self._group_sizes(file))
            total = sum(words for _, words in groups)
            if not groups or (source.size <= self.part_words // 2 and total <= source.size * 2):
                return [Part(source, 0, True, source.size)]
            if has_token_rows(file.schema_arrow, self.names):  # a sentence may span any two rows
                return [Feed(source)]
        runs: list[list[int]] = []  # the bounds of parts that must be read together
        row, room = 0, 0.0  # `room` is how many more words the latest part can take
        for rows, words in groups:
            if words <= room:
                runs[-1][-1], room = row + rows, room - words
            else:
                huge = words > 2 * self.part_words
                step = math.ceil(rows * self.part_words / words) if huge else rows
                runs.append([*range(row, row + rows, step), row + rows])
                room = self.part_words - words
            row += rows
        part, indices = partial(_part_of_rows, source, row), count()
        together = [tuple(part(next(indices), *each) for each in pairwise(run)) for run in runs]
        return [parts[0] if len(parts) == 1 else Feed(source, parts) for parts in together]

    def unroll(self, feed: Feed) -> Iterator[Part]:
        """A feed's unfinished parts with their contents, from one pass over the file."""
        parts = _filled(feed.rows) if feed.rows else _ending(self._from_start(feed.source))
        return (part for part in parts if part.index not in feed.done)

    def _from_start(self, source: Source) -> Iterator[Part]:
        """A file's parts with their contents. There is at least one."""
        if source.location.extension != "parquet":
            yield from self._text_parts(source)
            return
        with parquet_at(source.location, peek=True) as file:
            sizes, total = self._group_sizes(file), file.metadata.num_rows
            step = math.ceil(min((n * self.part_words / words for n, words in sizes), default=1))
        with parquet_at(source.location, peek=self.sampling) as file:
            tables, stop = whole_sentences(read_rows(file, 0, total, step), self.names, step), 0
            for index, table in enumerate(tables):
                start, stop = stop, stop + len(table)
                yield replace(_part_of_rows(source, total, index, start, stop), data=table)

    def _text_parts(self, source: Source, stored: bytes | None = None) -> Iterator[Part]:
        location, position = source.location, 0
        file = location.open(decompress=False) if stored is None else io.BytesIO(stored)
        with file as raw, location.codec(raw, "rb") as stream:
            for index, (data, context) in enumerate(self.pieces(stream, source)):
                before, position = position, raw.tell() if raw.seekable() else 0  # not in a pipe
                if location.compression and not position:
                    raise UserError("truncated: it is empty")
                yield Part(source, index, False, position - before, context=context, data=data)

    def pieces(self, stream: IO[bytes], source: Source) -> Iterator[tuple[Contents, Context]]:
        return text_pieces(stream, self._part_bytes)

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
        location, data = part.source.location, part.data
        if location.extension == "parquet":
            rows = _stored_rows(part) if data is None else data
            return self.from_rows(rows, str(location), part.source.name, part.start)
        if data is None and part.stop is None:
            return concatenate(list(map(self._read, self._text_parts(part.source, part.stored))))
        if data is None:
            data = location.read(part.start, part.stop)
        if isinstance(data, bytes):
            return parse_piece(data, location, part.context, labels=self.labels)
        return data

    def from_rows(self, rows: pa.Table, source: str, name: str, first_row: int = 0) -> pa.Table:
        """`source` is the file that the rows come from, and `name` its path below the inputs."""
        return adopt(rows, source, self.names, first_row=first_row, labels=self.labels)

    def sample(self, source: Source, words: int) -> pa.Table:
        """About this many words from the start of a file."""
        reader = replace(self, part_words=words, sampling=True)
        return reader._read(next(reader._from_start(source)))


def _is_packed(source: Source) -> bool:
    return bool(source.location.compression) or source.location.extension == "parquet"


def _part_of_rows(source: Source, total: int, index: int, start: int, stop: int) -> Part:
    size = source.size * (stop - start) // (total or 1)
    return Part(source, index, stop == total, size, start, stop)


def _ending(parts: Iterable[Part]) -> Iterator[Part]:
    """The parts of a stream, with the last one marked."""
    for part, following in pairwise(chain(parts, [None])):
        assert part is not None
        yield replace(part, last=following is None)


def _filled(parts: Sequence[Part]) -> Iterator[Part]:
    """The parts of one row group, with their contents."""
    start, step = parts[0].start, parts[1].start - parts[0].start
    with parquet_at(parts[0].source.location) as file:
        tables = read_rows(file, start, parts[-1].stop or 0, step)
        for part, table in zip(parts, tables, strict=True):
            yield replace(part, data=table)


def _stored_rows(part: Part) -> pa.Table:
    with parquet_at(part.source.location, part.stored) as file:
        stop = part.stop or file.metadata.num_rows
        tables = read_rows(file, part.start, stop, stop - part.start)
        return pa.concat_tables(tables).combine_chunks()
