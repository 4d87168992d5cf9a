"""A corpus job: inputs through a chain of stages to an output, every sentence exactly once."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import islice
from typing import Any, cast

from vine_ray.errors import UserError
from vine_ray.formats.parts import Feed, Mapper, Reader
from vine_ray.formats.writing import Format, format_of
from vine_ray.run.job_report import Progress, job_report
from vine_ray.run.ledger import Ledger
from vine_ray.run.memory import reuse_memory
from vine_ray.run.one_file import OneFile
from vine_ray.run.preflight import check_fit
from vine_ray.run.repeats import recognise
from vine_ray.run.stages import Chain
from vine_ray.run.tasks import plan_tasks
from vine_ray.run.worker import Outcome, Task, Worker, unroll
from vine_ray.storage.listing import Listing, Place, Source, a_few, list_inputs, log_skipped
from vine_ray.storage.locations import Location
from vine_ray.table.schema import FORMAT_VERSION
from vine_ray.threads import streamed

_LISTED_FILES = 1000
_LOG = logging.getLogger(__name__)


class Job:
    """Making one checks the inputs and the output, and writes nothing."""

    def __init__(
        self,
        listing: Listing,
        out: Place,
        chain: Chain,
        reader: Reader,
        out_format: Format | None = None,
    ) -> None:
        self.listing, self.out, self.chain, self.reader = listing, Location.of(out), chain, reader
        self.format, one_file = format_of(out, out_format)
        log_skipped(self.listing.skipped)
        self.sources = self.listing.sources
        self.settings = {
            "format": self.format,
            "format_version": FORMAT_VERSION,
            **reader.identity(),
            **chain.identity(),
        }
        if one_file:  # its parts are of no use to a job that starts with another file
            self.settings["first_input"] = str(self.sources[0].location)
        self.one_file = OneFile(self.out, self.sources, self.settings) if one_file else None
        folder = self.one_file.parts_folder if self.one_file else self.out
        if inside := next((s for s in self.sources if s.location.parent == folder), None):
            raise UserError(f"The input {inside.location} is in the output folder: choose another")
        self.ledger = Ledger(folder, self.settings)
        self.sources = recognise(self.sources, self.ledger, refuse=not one_file)
        joined, stems = self.out if one_file else None, self.ledger.stems(self.sources)
        self.worker = Worker(reader, chain, folder, self.format, joined, self.sources[0], stems)
        finished = self.one_file and self.one_file.finished_report
        self.waiting = [] if finished else self._unfinished()
        self.failures: dict[str, str] = {}
        self.about: dict[str, str] = {}  # for the report; unlike settings, it may change

    def _unfinished(self) -> list[Source]:
        return [s for s in self.sources if not self.ledger.is_complete(s.key, s.stamp)]

    def _not_named(self) -> list[str]:
        """Sources of earlier runs whose parts are in the output folder."""
        named = {source.key for source in self.sources}
        return [] if self.one_file else sorted(set(self.ledger.sources()) - named)

    def _left_out(self) -> dict[str, Any]:
        """For the report: where the output differs from all that the inputs hold."""
        skipped, others = self.listing.skipped, self._not_named()
        return {
            "skipped_files": len(skipped),
            "skipped": dict(islice(skipped.items(), _LISTED_FILES)),
            "other_input_files": len(others),
            "other_inputs": others[:_LISTED_FILES],
        }

    def run(
        self, driver: "Driver", report: Callable[[Progress], None] = lambda _: None
    ) -> dict[str, Any]:
        """Do what is unfinished, and return the report. Its `failures` name the bad files."""
        if others := self._not_named():
            warning = "%s also holds the parts of inputs that this run does not name: %s"
            _LOG.warning(warning, self.out, a_few(others))
        if report_before := self._finished_report():
            return report_before
        check_fit(self.reader, self.chain, self.waiting)
        progress = Progress(sum(self._size_left(source) for source in self.waiting))
        with (driver if self.waiting else in_this_process)(self) as outcomes:
            started = time.perf_counter()
            report(progress)
            for outcome in outcomes:
                self.failures |= outcome.failures
                if outcome.receipts_file:
                    self.ledger.record(outcome.receipts_file, outcome.receipts)
                progress.words += sum(r.counts.get("words", 0) for r in outcome.receipts)
                progress.size_done += sum(receipt.input_size for receipt in outcome.receipts)
                progress.seconds = time.perf_counter() - started
                report(progress)
        return self._finish(progress)

    def _finished_report(self) -> dict[str, Any] | None:
        """The last run's report, if nothing is left to do or to say."""
        if self.waiting or self.listing.failures or self._unfinished_before():
            return None
        if self.one_file:
            return self.one_file.finished_report
        before = self.ledger.last_report()
        now = self._left_out() | {"files": len(self.ledger.sources())}
        return before if now.items() <= before.items() else None

    def _size_left(self, source: Source) -> int:
        done = self.ledger.finished(source.key, source.stamp)
        return source.size - sum(receipt.input_size for receipt in done.values())

    def tasks(self, mapper: Mapper = map) -> Iterator[Task | Feed | Outcome]:
        sources = self._unfinished() if self.waiting else []
        return plan_tasks(self.reader, sources, self.ledger, mapper)

    def _unfinished_before(self) -> dict[str, str]:
        """Sources that another run left half done, and this one was not given."""
        return {
            name: f"{name}: an earlier run left it half done. Give it as an input again, or delete "
            f"its parts ({next(iter(self.ledger.finished(name).values())).stem}-*)"
            for name in self._not_named()
            if not self.ledger.is_complete(name)
        }

    def _finish(self, progress: Progress) -> dict[str, Any]:
        self.ledger.refresh()
        now = {}
        with suppress(UserError):
            listed = list_inputs(*self.listing.arguments).sources
            now = {source.location: source.stamp for source in listed}
        for source in self.sources:
            name = source.key
            if now.get(source.location, source.stamp) != source.stamp:
                self.failures[name] = f"{name}: it changed during the run. Run the command again"
            elif not self.ledger.is_complete(name, source.stamp):
                self.failures.setdefault(name, f"{name}: parts are missing. Run the command again")
        # The report covers a folder's earlier inputs too, whatever their stamps.
        earlier = dict.fromkeys([] if self.one_file else self.ledger.sources())
        stamps = earlier | {source.key: source.stamp for source in self.sources}
        receipts = [
            receipt
            for name, stamp in stamps.items()
            for _, receipt in sorted(self.ledger.finished(name, stamp).items())
        ]
        failures = [*self.listing.failures, *(self._unfinished_before() | self.failures).values()]
        report = job_report(receipts, failures, progress, self.settings)
        report |= self._left_out() | self.about
        if not receipts and not self.ledger.sources():
            self.ledger.abandon()
        elif not self.one_file:
            self.ledger.end(report)
        elif not failures:
            self.one_file.join([receipt.file for receipt in receipts], self.format, report)
        return report


# A driver claims the output folder, has the job's worker do its tasks, and gives the outcomes.
Driver = Callable[[Job], AbstractContextManager[Iterator[Outcome]]]


@contextmanager
def in_this_process(job: Job, workers: int | None = None) -> Iterator[Iterator[Outcome]]:
    reuse_memory()
    job.ledger.begin(job.waiting)
    tasks = (task for work in job.tasks() for task in unroll(job.reader, work))
    with closing(streamed(job.worker.run, tasks, job.chain.threads(workers))) as outcomes:
        yield cast(Iterator[Outcome], outcomes)
