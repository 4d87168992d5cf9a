"""A corpus job: inputs through a step to an output, every sentence exactly once."""

import json
import logging
import math
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import islice
from typing import Any

from vine_ray.cluster import nodes, runtime
from vine_ray.errors import UserError
from vine_ray.formats.parts import Mapper, Reader
from vine_ray.formats.writing import Format, format_of
from vine_ray.run.job_report import Progress, job_report
from vine_ray.run.ledger import REPORT, Ledger
from vine_ray.run.memory import reuse_memory
from vine_ray.run.one_file import OneFile
from vine_ray.run.preflight import check_fit
from vine_ray.run.repeats import recognise
from vine_ray.run.step import Step
from vine_ray.run.tasks import FILES_IN_A_TASK, plan_tasks
from vine_ray.run.worker import Outcome, Task, Worker, unroll
from vine_ray.storage.listing import Place, Source, a_few, list_inputs, log_skipped
from vine_ray.storage.locations import Location
from vine_ray.table.schema import FORMAT_VERSION
from vine_ray.threads import local_cpus, streamed, useful_threads

_RAY_START_SECONDS = 7
_LONG_JOB_SECONDS = 60  # beside these, the start is a small price for workers that may crash
_FILE_SECONDS = 0.003  # the cost of a file, however small
_LISTED_FILES = 1000
_LOG = logging.getLogger(__name__)


class Job:
    """Making one checks the inputs and the output, and writes nothing."""

    def __init__(
        self,
        inputs: Sequence[Place],
        out: Place,
        step: Step,
        reader: Reader,
        out_format: Format | None = None,
    ) -> None:
        self.inputs, self.out, self.step, self.reader = inputs, Location.of(out), step, reader
        self.format, one_file = format_of(out, out_format)
        self.listing = list_inputs(inputs, reader.extensions, outside=self.out)
        log_skipped(self.listing.skipped)
        self.sources = self.listing.sources
        self.settings = {
            "format": self.format,
            "format_version": FORMAT_VERSION,
            **reader.identity(),
            **step.identity(),
        }
        if one_file:  # its parts are of no use to a job that starts with another file
            self.settings["first_input"] = str(self.sources[0].location)
        self.one_file = OneFile(self.out, self.sources, self.settings) if one_file else None
        folder = self.one_file.parts_folder if self.one_file else self.out
        if inside := next((s for s in self.sources if s.location.parent == folder), None):
            raise UserError(f"The input {inside.location} is in the output folder: choose another")
        self.ledger = Ledger(folder, self.settings)
        self.sources = recognise(self.sources, self.ledger, refuse=not one_file)
        self.worker = Worker(
            reader, step, folder, self.format, self.out if one_file else None, self.sources[0]
        )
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

    def _threads(self, workers: int | None) -> int:
        return useful_threads(workers) if self.step.thread_safe and self.reader.thread_safe else 1

    def _repays_ray(self, workers: int | None) -> bool:
        words = sum(map(self.reader.estimated_words, self.waiting))
        work = words / self.step.words_per_second + self.reader.estimated_seconds(words)
        files = _FILE_SECONDS * len(self.waiting)  # this is Python, which threads do not speed up
        tasks = math.ceil(
            max(words / self.reader.part_words, len(self.waiting) / FILES_IN_A_TASK, 1)
        )
        here = work / min(self._threads(workers), tasks) + files
        on_ray = (work + files) / min(workers or tasks, tasks, local_cpus()) + _RAY_START_SECONDS
        return here > min(on_ray, _LONG_JOB_SECONDS)

    def run(
        self,
        *,
        workers: int | None = None,
        use_ray: bool | None = None,
        report: Callable[[Progress], None] = lambda _: None,
    ) -> dict[str, Any]:
        """Do what is unfinished, and return the report. Its `failures` name the bad files."""
        if others := self._not_named():
            _LOG.warning(
                "%s also holds the parts of inputs that this run does not name: %s",
                self.out,
                a_few(others),
            )
        if report_before := self._finished_report():
            return report_before
        check_fit(self.reader, self.step, self.waiting)
        if use_ray is None:
            use_ray = runtime.in_ray_job() or self._repays_ray(workers)
        progress = Progress(sum(self._size_left(source) for source in self.waiting))
        with ExitStack() as stack:
            outcomes = self._start(stack, workers, use_ray and bool(self.waiting))
            started = time.perf_counter()
            report(progress)
            for outcome in outcomes:
                if outcome.fatal:
                    raise UserError(f"{outcome.fatal}\nPut that right, and run the command again")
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
        if not self.ledger.succeeded:
            return None
        before = dict(json.loads((self.ledger.folder / REPORT).read()))
        now = self._left_out() | {"files": len(self.ledger.sources())}
        return before if now.items() <= before.items() else None

    def _size_left(self, source: Source) -> int:
        done = self.ledger.finished(source.key, source.stamp)
        return source.size - sum(receipt.input_size for receipt in done.values())

    def _tasks(self, mapper: Mapper) -> Iterable[Task]:
        stems = self.ledger.stems(self.sources)
        return plan_tasks(self.reader, self._unfinished(), self.ledger, stems, mapper)

    def _start(self, stack: ExitStack, workers: int | None, use_ray: bool) -> Iterable[Outcome]:
        if not use_ray:
            reuse_memory()
            self.ledger.begin(self.waiting)
            tasks = self._tasks(map) if self.waiting else []
            pieces = (piece for task in tasks for piece in unroll(self.reader, task))
            outcomes = streamed(self.worker.run, pieces, self._threads(workers))
            return stack.enter_context(closing(outcomes))
        stack.enter_context(runtime.ray_session())
        nodes.check_workers_see([source.location for source in self.waiting], self.ledger.folder)
        self.ledger.begin(self.waiting)
        return stack.enter_context(closing(self._on_ray(workers)))

    def _on_ray(self, workers: int | None) -> Generator[Outcome]:
        """If the first GPU joins during the work, what is left starts again with it."""
        from vine_ray.cluster.actors import map_on_cluster, run_on_actors

        while tasks := list(self._tasks(map_on_cluster)):
            gpus = nodes.usable_gpus() if self.step.uses_gpu else 0
            with closing(run_on_actors(self.worker, tasks, workers, gpus)) as outcomes:
                for outcome in outcomes:
                    yield outcome
                    if self.step.uses_gpu and not gpus and nodes.usable_gpus():
                        break
                else:
                    return
            self.ledger.refresh()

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
            listed = list_inputs(self.inputs, self.reader.extensions, outside=self.out).sources
            now = {source.location: source.stamp for source in listed}
        stamps: dict[str, str | None] = dict.fromkeys(
            [] if self.one_file else self.ledger.sources()
        )
        for source in self.sources:
            name = source.key
            stamps[name] = source.stamp
            if now.get(source.location, source.stamp) != source.stamp:
                self.failures[name] = f"{name}: it changed during the run. Run the command again"
            elif not self.ledger.is_complete(name, source.stamp):
                self.failures.setdefault(name, f"{name}: parts are missing. Run the command again")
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
