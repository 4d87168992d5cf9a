"""Checks on the openings of a job's inputs, before any work."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from vine_ray.errors import UserError
from vine_ray.formats.parts import Part, Reader
from vine_ray.run.stages import Chain
from vine_ray.run.worker import Worker
from vine_ray.storage.failures import reading
from vine_ray.storage.listing import Source
from vine_ray.storage.locations import Location
from vine_ray.table.schema import NAMES, concatenate, count_words

_SAMPLE_WORDS, _SAMPLE_FILES = 5000, 50


def check_fit(reader: Reader, chain: Chain, sources: Sequence[Source]) -> None:
    """Refuse at once if the first files, taken together, are not what the chain is for.

    Files too small to judge alone are judged here. One bad file among good ones fails later.
    """
    samples, problems, checks = [], [], chain.checks()
    for source in sources[: _SAMPLE_FILES if checks.stages else 0]:
        with suppress(UserError), reading(source.location):
            sample = reader.sample(source, _SAMPLE_WORDS)
            try:
                sample = checks(sample).table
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
            checks(concatenate([sample.select(NAMES) for sample in samples]))


def dry_run(worker: Worker, sources: Sequence[Source], cores: int) -> dict[str, Any]:
    """Check every input's opening and write access, and time a sample."""
    reader, usable, failures = worker.reader, [], []
    check_fit(reader, worker.chain, sources)
    for source in sources:
        try:
            with reading(source.location):
                worker.chain.checks()(reader.sample(source, _SAMPLE_WORDS // 5))
            usable.append(source)
        except UserError as error:
            failures.append(str(error))
    _check_writable(worker.one_file.parent if worker.one_file else worker.folder)
    words, speed = sum(map(reader.estimated_words, usable)), 0.0
    for source in sorted(usable, key=lambda source: -source.size)[:1] * 2:  # once to warm up
        started = time.perf_counter()
        with reading(source.location):
            batch = worker.chain(reader.sample(source, reader.part_words // 5 + 1))
            worker.serialised(Part(source, 0, False, 0), batch)
        speed = count_words(batch.table) / (time.perf_counter() - started)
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
