"""What happens to a part, on an actor or in the driver's own process."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.errors import UserError
from vine_ray.formats.parts import Feed, Part, Reader
from vine_ray.formats.writing import Format, part_extension, serialise
from vine_ray.run.ledger import Receipt, write_receipts
from vine_ray.run.repeats import opening_of
from vine_ray.run.stages import Batch, Chain
from vine_ray.storage.failures import about, reading
from vine_ray.storage.listing import Source
from vine_ray.storage.locations import Location
from vine_ray.storage.outages import is_transient, with_retries
from vine_ray.table.schema import column_of, concatenate, count_words
from vine_ray.threads import in_parallel

_LISTED_UNREADABLE = 1000  # for each part; all are counted


@dataclass
class Outcome:
    """What came of a task: receipts for the parts that were written, and what went wrong."""

    receipts_file: str | None = None
    receipts: list[Receipt] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # by source

    @classmethod
    def failed(cls, source: Source, error: UserError) -> "Outcome":
        return cls(failures={source.key: str(about(source.location, error))})


@dataclass(frozen=True)
class Task:
    """One large part, or several small ones, to take through the chain together."""

    parts: Sequence[Part]
    batches: list[Batch] | None = None  # their tables, if an earlier actor has begun


def unroll(reader: Reader, work: Task | Feed | Outcome) -> Iterator[Task | Outcome]:
    """A feed's parts as tasks. After an outage, reading starts again and skips what it gave."""
    if not isinstance(work, Feed):
        yield work
        return
    feed, parts, given = work, None, set(work.done)

    def advance() -> Part | None:
        nonlocal parts
        try:
            parts = parts or reader.unroll(replace(feed, done=frozenset(given)))
            with reading(feed.source.location):
                return next(parts, None)
        except Exception as error:
            parts = None if is_transient(error) else parts
            raise

    try:
        while part := with_retries(advance):
            given.add(part.index)
            yield Task([part])
    except UserError as error:
        yield Outcome.failed(feed.source, error)


@dataclass(frozen=True)
class Worker:
    """Reads a task's parts, runs the chain, and writes each part after its receipt."""

    reader: Reader
    chain: Chain
    folder: Location
    format: Format
    one_file: Location | None  # what the parts will be joined into
    first_source: Source
    stems: dict[str, str]  # what each source's parts are called
    writes: bool = True  # or else it hands its task on to a worker with the rest of the chain

    def run(self, task: Task | Outcome) -> Task | Outcome:
        if isinstance(task, Outcome):
            return task
        parts = task.parts if task.batches else _fetched(task.parts)
        batches = self.chain.run(task.batches or [self._read(part) for part in parts])
        return self._write(parts, batches) if self.writes else Task(task.parts, batches)

    def _read(self, part: Part) -> Batch:
        try:
            with reading(part.source.location):
                return Batch(with_retries(partial(self.reader.read, part)), part.index == 0)
        except UserError as error:
            return Batch(concatenate([]), error=error)

    def _write(self, parts: Sequence[Part], batches: list[Batch]) -> Outcome:
        outcome, contents = Outcome(), {}
        for part, batch in zip(parts, batches, strict=True):
            try:
                if batch.error:
                    raise batch.error
                receipt, contents[receipt.file] = self.serialised(part, batch)
                outcome.receipts.append(receipt)
            except UserError as error:
                outcome.failures |= Outcome.failed(part.source, error).failures
        if contents:
            outcome.receipts_file = write_receipts(self.folder, outcome.receipts)
            each = map if self.folder.is_local else in_parallel
            list(each(self._publish, list(contents.items())))
        return outcome

    def serialised(self, part: Part, batch: Batch) -> tuple[Receipt, bytes]:
        table, counts, source = batch.table, batch.counts, part.source
        stem = self.stems[source.key]
        target = self.one_file or self.folder / "part"
        data = serialise(table, self.format, target, header=self._needs_header(part, table))
        unreadable = table.select(["line", "unreadable_cause"]).rename_columns(["line", "cause"])
        unreadable = unreadable.drop_null()
        counts.update(
            words=count_words(table), sentences=len(table), unreadable_sentences=len(unreadable)
        )
        categories = pc.value_counts(column_of(table, "mwes").flatten().field("category"))
        opening = None if part.index else opening_of(source.location, source.size, part.stored)
        return Receipt(
            source=source.key,
            stamp=source.stamp,
            opening=opening,
            stem=stem,
            index=part.index,
            last=part.last,
            file=f"{stem}-{part.index:08}.{part_extension(self.format)}",
            file_size=len(data),
            checksum=zlib.crc32(data),
            input_size=part.size,
            counts=dict(+counts),
            mwes={row["values"] or "_": row["counts"] for row in categories.to_pylist()},
            unreadable=unreadable[:_LISTED_UNREADABLE].to_pylist(),
        ), data

    def _needs_header(self, part: Part, table: pa.Table) -> bool:
        """In one joined file, a piece from the middle of a text must not repeat its header."""
        if self.one_file is None or not len(table):
            return self.one_file is None or part.source == self.first_source
        opening = part.source == self.first_source or table["line"][0].as_py() == 1
        return part.index == 0 and opening

    def _publish(self, named: tuple[str, bytes]) -> None:
        target = self.folder / named[0]
        try:
            target.write(named[1])
        except FileNotFoundError:  # a second driver finished, and swept up our temporary file
            if not target.exists():
                raise


def _fetched(parts: Sequence[Part]) -> Sequence[Part]:
    """Small remote files are downloaded side by side, since each is mostly a wait."""

    def fetch(part: Part) -> Part:
        location = part.source.location
        if part.data is None and part.stop is None and not location.stored_in.is_local:
            with suppress(Exception):  # reading it again will say what is wrong
                return replace(part, stored=location.read())
        return part

    remote = len(parts) > 1 and any(not part.source.location.stored_in.is_local for part in parts)
    return in_parallel(fetch, parts) if remote else parts
