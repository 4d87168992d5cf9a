"""A corpus job: inputs through a step to an output, every sentence exactly once."""

import json
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from vine_ray.corpus.parts import Feed, Mapper, Part, Reader
from vine_ray.corpus.sources import Place, Source, find_sources
from vine_ray.corpus.storage import Location, patiently, reading
from vine_ray.corpus.table import FORMAT_VERSION, SCHEMA, concatenate, count_words
from vine_ray.corpus.writing import Format, format_of
from vine_ray.errors import UserError
from vine_ray.pipelines import runtime
from vine_ray.pipelines.ledger import REPORT, Ledger, Receipt, in_parallel
from vine_ray.pipelines.one_file import OneFile
from vine_ray.pipelines.worker import Outcome, Step, Task, Worker, unroll

_RAY_START_SECONDS = 8
_FILE_SECONDS = 0.004  # the cost of a file, however small
_FILES_IN_A_TASK = 200
_SAMPLE_WORDS, _SAMPLE_FILES = 5000, 50
_SURVEY_ON_CLUSTER_BYTES = 2 << 30
_LISTED_UNREADABLE = 10_000


@dataclass
class Progress:
    size: int  # input bytes to do in this run
    size_done: int = 0
    words: int = 0
    seconds: float = 0.0

    @property
    def words_per_second(self) -> float:
        return self.words / self.seconds if self.seconds else 0.0

    @property
    def seconds_left(self) -> float | None:
        left = max(self.size - self.size_done, 0)
        return self.seconds * left / self.size_done if self.size_done else None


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

    def _check_fit(self) -> None:
        """Refuse at once if the first files, taken together, are not what the step is for.

        Files too small to judge alone are judged here. One bad file among good ones fails later.
        """
        samples, problems = [], []
        for source in self.waiting[:_SAMPLE_FILES]:
            with suppress(UserError), reading(source.location):
                sample = self.reader.sample(source, _SAMPLE_WORDS)
                try:
                    self.step.check(sample)
                except UserError as error:
                    problems.append(f"{source.location}: {error}")
                    continue
                if count_words(sample) >= _SAMPLE_WORDS // 2:
                    return
                samples.append(sample)
                if sum(map(count_words, samples)) >= _SAMPLE_WORDS:
                    break
        if problems and len(problems) == min(len(self.waiting), _SAMPLE_FILES):
            raise UserError(problems[0])
        if len(samples) > 1:
            with reading(self.waiting[0].location.parent):
                self.step.check(concatenate([s.select(SCHEMA.names) for s in samples]))

    def core_seconds(self) -> float:
        words = sum(map(self.reader.estimated_words, self.waiting))
        work = words / self.step.words_per_second + self.reader.estimated_seconds(words)
        return work + _FILE_SECONDS * len(self.waiting)

    def dry_run(self, workers: int | None = None) -> dict[str, Any]:
        """Check every input's opening and write access, and time a sample."""
        self._check_fit()
        for source in self.waiting:
            try:
                with reading(source.location):
                    self.step.check(self.reader.sample(source, _SAMPLE_WORDS // 5))
            except UserError as error:
                self.failures[str(source.location)] = str(error)
        folder = self.out.parent if self.one_file else self.out
        existed, probe = folder.exists(), folder / f"_write-test-{os.getpid()}"
        probe.write(b"")
        probe.remove()
        if not existed:
            folder.remove_if_empty()
        usable = [source for source in self.waiting if str(source.location) not in self.failures]
        words, speed = sum(map(self.reader.estimated_words, usable)), 0.0
        for source in sorted(usable, key=lambda source: -source.size)[:1] * 2:  # once to warm up
            started = time.perf_counter()
            with reading(source.location):
                sample = self.reader.sample(source, self.reader.part_words // 5 + 1)
                self.worker.process(Part(source, 0, False, 0), sample, "sample")
            speed = count_words(sample) / (time.perf_counter() - started)
        cores = workers or runtime.local_cpus()
        if runtime.in_ray_job():
            with runtime.ray_session():
                runtime.check_workers_see(self._places(), folder)
                cores = workers or runtime.cluster_size() or 1
        return {
            "files": len(self.sources),
            "files_to_do": len(self.waiting),
            "estimated_words": round(words),
            "words_per_core_second": round(speed),
            "workers": cores,
            "estimated_seconds": words / (speed or 1) / cores,
            "failures": list(self.failures.values()),
        }

    def _places(self) -> list[Location]:
        """One input from each folder."""
        return list({source.location.parent: source.location for source in self.waiting}.values())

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
        self._check_fit()
        if use_ray is None:
            saved = self.core_seconds() * (1 - 1 / (workers or runtime.local_cpus()))
            use_ray = runtime.in_ray_job() or saved > _RAY_START_SECONDS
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
        if not use_ray:
            self.ledger.begin(self.waiting)
            pieces = (piece for task in self._tasks(map) for piece in unroll(self.reader, task))
            return map(self.worker.run, pieces)
        stack.enter_context(runtime.ray_session())
        from vine_ray.pipelines.actors import map_on_cluster, run_on_actors

        runtime.check_workers_see(self._places(), self.ledger.folder)
        self.ledger.begin(self.waiting)
        huge = max(source.size for source in self.waiting) > _SURVEY_ON_CLUSTER_BYTES
        tasks = list(self._tasks(map_on_cluster if huge and runtime.in_ray_job() else in_parallel))
        return (
            stack.enter_context(closing(run_on_actors(self.worker, tasks, workers)))
            if tasks
            else []
        )

    def _tasks(self, mapper: Mapper) -> Iterator[Task]:
        def cut(source: Source) -> list[Part | Feed]:
            try:
                with reading(source.location):
                    return patiently(lambda: self.reader.cut(source, mapper))
            except UserError as error:
                self.failures[str(source.location)] = str(error)
                return []

        large = [source for source in self.waiting if self.reader.needs_cutting(source)]
        footers = [source for source in large if source.location.extension == "parquet"]
        cuts = dict(zip(footers, in_parallel(cut, footers), strict=True))
        stems = self.ledger.stems(self.sources)
        small: list[Part] = []
        small_words = 0.0

        def task(parts: Sequence[Part], feed: Feed | None = None) -> Task:
            names = [str(each.source.location) for each in ([feed] if feed else parts)]
            return Task({name: stems[name] for name in names}, tuple(parts), feed)

        for source in self.waiting:
            done = frozenset(self.ledger.finished(str(source.location), source.stamp))
            for work in cuts[source] if source in cuts else cut(source):
                if isinstance(work, Feed):
                    if not work.rows or not done >= {part.index for part in work.rows}:
                        yield task([], replace(work, done=done))
                elif work.index in done:
                    continue
                elif work.stop is not None:
                    yield task([work])
                else:
                    small.append(work)
                    small_words += self.reader.estimated_words(source)
                    if small_words >= self.reader.part_words / 2 or len(small) >= _FILES_IN_A_TASK:
                        yield task(small)
                        small, small_words = [], 0
        if small:
            yield task(small)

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
        report = _report(receipts, failures, progress, self.settings) | self.about
        if not receipts and not self.ledger.sources():
            self.ledger.abandon()
        elif not self.one_file:
            self.ledger.end(report)
        elif not failures:
            self.one_file.join([receipt.file for receipt in receipts], self.format, report)
        return report


def _report(
    receipts: Sequence[Receipt], failures: list[str], progress: Progress, settings: dict[str, Any]
) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    mwes: Counter[str] = Counter()
    for receipt in receipts:
        counts.update(receipt.counts)
        mwes.update(receipt.mwes)
    unreadable = ({"source": r.source, **row} for r in receipts for row in r.unreadable)
    return {
        "complete": not failures,
        "files": len({receipt.source for receipt in receipts}),
        "parts": len(receipts),
        **{name: counts.pop(name, 0) for name in ("words", "sentences")},
        "mwes": mwes.total(),
        "mwes_by_category": dict(sorted(mwes.items())),
        "repairs": {name: counts.pop(name, 0) for name in ("repaired_heads", "missing_heads")},
        **{name: counts.pop(name, 0) for name in ("unparsed_sentences", "unreadable_sentences")},
        "other_counts": dict(counts),
        "unreadable": list(islice(unreadable, _LISTED_UNREADABLE)),
        "failures": failures,
        "words_this_run": progress.words,
        "seconds": round(progress.seconds, 3),
        "words_per_second": round(progress.words_per_second),
        "model_fingerprint": settings.get("model"),
        "settings": settings,
    }
