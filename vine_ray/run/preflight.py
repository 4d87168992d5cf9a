"""Checks on the openings of a job's inputs, before any work."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from vine_ray.cluster import nodes, runtime
from vine_ray.errors import UserError
from vine_ray.formats.parts import Part, Reader
from vine_ray.run.step import Step
from vine_ray.run.worker import Worker
from vine_ray.storage.failures import reading
from vine_ray.storage.listing import Source
from vine_ray.storage.locations import Location
from vine_ray.table.schema import NAMES, concatenate, count_words
from vine_ray.table.words import Words
from vine_ray.threads import local_cpus

_SAMPLE_WORDS, _SAMPLE_FILES = 5000, 50


def check_fit(reader: Reader, step: Step, sources: Sequence[Source]) -> None:
    """Refuse at once if the first files, taken together, are not what the step is for.

    Files too small to judge alone are judged here. One bad file among good ones fails later.
    """
    samples, problems = [], []
    for source in sources[:_SAMPLE_FILES]:
        with suppress(UserError), reading(source.location):
            sample = reader.sample(source, _SAMPLE_WORDS)
            try:
                step.check(Words(sample))
            except UserError as error:
                problems.append(f"{source.location}: {error}")
                continue
            if count_words(sample) >= _SAMPLE_WORDS // 2:
                return
            samples.append(sample)
            if sum(map(count_words, samples)) >= _SAMPLE_WORDS:
                break
    if problems and len(problems) == min(len(sources), _SAMPLE_FILES):
        raise UserError(problems[0])
    if len(samples) > 1:
        with reading(sources[0].location.parent):
            step.check(Words(concatenate([s.select(NAMES) for s in samples])))


def dry_run(worker: Worker, sources: Sequence[Source], workers: int | None) -> dict[str, Any]:
    """Check every input's opening and write access, and time a sample."""
    reader, usable, failures = worker.reader, [], []
    check_fit(reader, worker.step, sources)
    for source in sources:
        try:
            with reading(source.location):
                worker.step.check(Words(reader.sample(source, _SAMPLE_WORDS // 5)))
            usable.append(source)
        except UserError as error:
            failures.append(str(error))
    folder = worker.one_file.parent if worker.one_file else worker.folder
    _check_writable(folder)
    words, speed = sum(map(reader.estimated_words, usable)), 0.0
    for source in sorted(usable, key=lambda source: -source.size)[:1] * 2:  # once to warm up
        started = time.perf_counter()
        with reading(source.location):
            sample = reader.sample(source, reader.part_words // 5 + 1)
            worker.finish(Part(source, 0, False, 0), partial(worker.step, sample), "sample")
        speed = count_words(sample) / (time.perf_counter() - started)
    cores = workers or local_cpus()
    if runtime.in_ray_job():
        with runtime.ray_session():
            nodes.check_workers_see([source.location for source in sources], folder)
            cores = workers or nodes.cluster_size() or 1
    return {
        "estimated_words": round(words),
        "words_per_core_second": round(speed),
        "workers": cores,
        "estimated_seconds": words / (speed or 1) / cores,
        "failures": failures,
    }


def _check_writable(folder: Location) -> None:
    existed, probe = folder.exists(), folder / f"_write-test-{os.getpid()}"
    probe.write(b"")
    probe.remove()
    if not existed:
        folder.remove_if_empty()
