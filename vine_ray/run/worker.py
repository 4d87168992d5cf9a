"""What happens to a part, on an actor or in the driver's own process."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.errors import UserError
from vine_ray.formats.parts import Feed, Part, Reader
from vine_ray.formats.writing import EXTENSIONS, Format, serialise
from vine_ray.run.ledger import Receipt, write_receipts
from vine_ray.run.repeats import opening_of
from vine_ray.run.step import Pending, Step
from vine_ray.storage.failures import about, reading
from vine_ray.storage.listing import Source
from vine_ray.storage.locations import Location
from vine_ray.storage.outages import is_transient, patiently
from vine_ray.table.schema import column_of, count_words
from vine_ray.table.words import Words
from vine_ray.threads import in_parallel

_LISTED_UNREADABLE = 1000  # for each part; all are counted


@dataclass(frozen=True)
class Task:
    """One large part, or several small ones, or a feed that yields more tasks."""

    stems: dict[str, str]
    parts: tuple[Part, ...] = ()
    feed: Feed | None = None
    shared: bool = False  # whether its feed is so large that all actors should share it
    scored: dict[int, pa.Table] = field(default_factory=dict)  # by place in `parts`, from a GPU
    # What went wrong in an earlier stage, on its way to the driver.
    failures: dict[str, str] = field(default_factory=dict)
    fatal: str | None = None

    @property
    def label(self) -> str:
        first = self.parts[0]
        return f"part {first.index} of {first.source.location}"


@dataclass
class Outcome:
    receipts_file: str | None = None
    receipts: list[Receipt] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # by source
    fatal: str | None = None  # nothing else will work either

    @contextmanager
    def blaming(self, source: Source) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.failures[source.key] = str(about(source.location, error))


def unroll(reader: Reader, task: Task) -> Iterator[Task]:
    """A feed's parts as tasks. After an outage, reading starts again and skips what it gave."""
    if task.feed is None:
        yield task
        return
    feed, parts, given = task.feed, None, set(task.feed.done)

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
        while part := patiently(advance):
            given.add(part.index)
            yield Task(task.stems, (part,))
    except UserError as error:
        yield Task(task.stems, failures={feed.source.key: str(error)})


@dataclass(frozen=True)
class Worker:
    reader: Reader
    step: Step
    folder: Location
    format: Format
    one_file: Location | None  # what the parts will be joined into
    first_source: Source

    def score(self, task: Task) -> Task:
        """The GPU stage. What is wrong with a part will come out again when it is run."""
        scored = {}
        for place, part in enumerate(_fetched(task.parts)):
            with suppress(UserError):
                scored[place] = self.step.score(self._read(part))
        return replace(task, scored=scored)

    def _read(self, part: Part) -> pa.Table:
        with reading(part.source.location):
            return patiently(partial(self.reader.read, part))

    def run(self, task: Task) -> Outcome:
        outcome, contents = Outcome(failures=dict(task.failures), fatal=task.fatal), {}
        readable: list[tuple[Part, Words]] = []
        for place, part in enumerate(task.parts if task.scored else _fetched(task.parts)):
            with outcome.blaming(part.source):
                words = Words(task.scored[place] if place in task.scored else self._read(part))
                self.step.check(words, opening=part.index == 0)
                readable.append((part, words))
        begun = self.step.begin([words for _, words in readable])
        for (part, _), pending in zip(readable, begun, strict=True):
            with outcome.blaming(part.source):
                receipt, data = self.finish(part, pending, task.stems[part.source.key])
                if part.index == 0:
                    opening = opening_of(part.source.location, part.source.size, part.stored)
                    receipt = replace(receipt, opening=opening)
                outcome.receipts.append(receipt)
                contents[receipt.file] = data
        if contents:
            outcome.receipts_file = write_receipts(self.folder, outcome.receipts)
            each = map if self.folder.is_local else in_parallel
            list(each(self._publish, list(contents.items())))
        return outcome

    def finish(self, part: Part, pending: Pending, stem: str) -> tuple[Receipt, bytes]:
        counts: Counter[str] = Counter()
        table = pending(counts)
        data = serialise(
            table,
            self.format,
            self.one_file or self.folder / "part",
            header=self._needs_header(part, table),
        )
        unreadable = table.select(["line", "unreadable_cause"]).rename_columns(["line", "cause"])
        unreadable = unreadable.drop_null()
        counts.update(
            words=count_words(table), sentences=len(table), unreadable_sentences=len(unreadable)
        )
        categories = pc.value_counts(column_of(table, "mwes").flatten().field("category"))
        return Receipt(
            source=part.source.key,
            stamp=part.source.stamp,
            stem=stem,
            index=part.index,
            last=part.last,
            file=f"{stem}-{part.index:08}.{EXTENSIONS[self.format]}",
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
        source = part.source
        if part.data is None and part.stop is None and not source.location.stored_in.is_local:
            with suppress(Exception):  # reading it again will say what is wrong
                return replace(part, stored=source.location.read())
        return part

    remote = len(parts) > 1 and any(not part.source.location.stored_in.is_local for part in parts)
    return in_parallel(fetch, parts) if remote else parts
