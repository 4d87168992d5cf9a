"""A corpus job: inputs through a step to an output, every sentence exactly once."""

import json
import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any

from vine_ray.cluster import nodes, runtime
from vine_ray.errors import UserError
from vine_ray.formats.parts import Reader
from vine_ray.formats.writing import Format, format_of
from vine_ray.run.job_report import Progress, job_report
from vine_ray.run.ledger import REPORT, Ledger
from vine_ray.run.memory import reuse_memory
from vine_ray.run.one_file import OneFile
from vine_ray.run.preflight import check_fit
from vine_ray.run.step import Step
from vine_ray.run.tasks import FILES_IN_A_TASK, plan_tasks
from vine_ray.run.worker import Outcome, Worker, unroll
from vine_ray.storage.failures import patiently
from vine_ray.storage.listing import Place, Source, find_sources
from vine_ray.storage.locations import Location
from vine_ray.table.schema import FORMAT_VERSION
from vine_ray.threads import local_cpus, streamed, useful_threads

_RAY_START_SECONDS = 7
_LONG_JOB_SECONDS = 60  # beside these, the start is a small price for workers that may crash
_FILE_SECONDS = 0.003  # the cost of a file, however small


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
        self.format, one_file = format_of(self.out, out_format)
        self.sources = find_sources(inputs, reader.extensions, outside=self.out)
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
        self.worker = Worker(
            reader, step, folder, self.format, self.out if one_file else None, self.sources[0]
        )
        self.waiting = [
            source
            for source in self.sources
            if not self.ledger.is_complete(str(source.location), source.stamp)
            and not (self.one_file and self.one_file.finished_report)
        ]
        self._refuse_moved_inputs()
        self.failures: dict[str, str] = {}
        self.about: dict[str, str] = {}  # for the report; unlike settings, it may change

    def _refuse_moved_inputs(self) -> None:
        """A moved file looks new, and its sentences would be in the output twice."""
        named = {str(source.location) for source in self.sources}
        absent = {
            (name.rpartition("/")[2], receipt.stamp): name
            for name in (self.ledger.sources() if not self.one_file else [])
            if name not in named
            for receipt in self.ledger.finished(name).values()
        }
        for source in self.waiting:
            before = absent.get((source.location.name, source.stamp))
            if before and not Location(before).exists():
                raise UserError(
                    f"{self.out} already has {source.location}, from when it was at {before}. "
                    "Move it back, or choose a new --out"
                )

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
        if self.one_file and self.one_file.finished_report:
            return self.one_file.finished_report
        if not self.waiting and self.ledger.succeeded and not self._unfinished_before():
            return dict(json.loads((self.ledger.folder / REPORT).read()))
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
        return patiently(lambda: self._finish(progress))

    def _size_left(self, source: Source) -> int:
        done = self.ledger.finished(str(source.location), source.stamp)
        return source.size - sum(receipt.input_size for receipt in done.values())

    def _start(self, stack: ExitStack, workers: int | None, use_ray: bool) -> Iterable[Outcome]:
        stems = self.ledger.stems(self.sources)
        tasks_with = partial(plan_tasks, self.reader, self.waiting, self.ledger, stems)
        if not use_ray:
            reuse_memory()
            self.ledger.begin(self.waiting)
            pieces = (piece for task in tasks_with(map) for piece in unroll(self.reader, task))
            outcomes = streamed(self.worker.run, pieces, self._threads(workers))
            return stack.enter_context(closing(outcomes))
        stack.enter_context(runtime.ray_session())
        from vine_ray.cluster.actors import map_on_cluster, run_on_actors

        nodes.check_workers_see([source.location for source in self.waiting], self.ledger.folder)
        self.ledger.begin(self.waiting)
        tasks = list(tasks_with(map_on_cluster))
        return (
            stack.enter_context(closing(run_on_actors(self.worker, tasks, workers)))
            if tasks
            else []
        )

    def _unfinished_before(self) -> dict[str, str]:
        """Sources that another run left half done, and this one was not given."""
        named = {str(source.location) for source in self.sources}
        return {
            name: f"{name}: an earlier run left it half done. Give it as an input again, or delete "
            f"its parts ({next(iter(self.ledger.finished(name).values())).stem}-*)"
            for name in (self.ledger.sources() if not self.one_file else [])
            if name not in named and not self.ledger.is_complete(name)
        }

    def _finish(self, progress: Progress) -> dict[str, Any]:
        self.ledger.refresh()
        now = {}
        with suppress(UserError):
            now = {s.location: s.stamp for s in find_sources(self.inputs, self.reader.extensions)}
        stamps: dict[str, str | None] = dict.fromkeys(
            [] if self.one_file else self.ledger.sources()
        )
        for source in self.sources:
            name = str(source.location)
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
        failures = list((self._unfinished_before() | self.failures).values())
        report = job_report(receipts, failures, progress, self.settings) | self.about
        if not receipts and not self.ledger.sources():
            self.ledger.abandon()
        elif not self.one_file:
            self.ledger.end(report)
        elif not failures:
            self.one_file.join([receipt.file for receipt in receipts], self.format, report)
        return report
