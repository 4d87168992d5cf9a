"""Tally annotated output: in this process if it is small, and on Ray Data if it is large."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from vine_ray.cluster import machines, runtime
from vine_ray.errors import UserError
from vine_ray.explore.occurrences import READER, Selection, no_labels, read_occurrences
from vine_ray.explore.tally import Tally
from vine_ray.formats.parts import Feed, Part
from vine_ray.storage.failures import explain, with_retries
from vine_ray.storage.listing import Source
from vine_ray.threads import local_cpus, streamed, useful_threads

_WORDS_WORTH_RAY = 100_000_000
_WORDS_IN_A_TASK = 5_000_000


def survey(
    sources: Sequence[Source],
    selection: Selection,
    *,
    sample_size: int = 0,
    use_ray: bool | None = None,
    workers: int | None = None,
) -> Tally:
    words = sum(map(READER.estimated_words, sources))
    if use_ray is None:
        many_cores = (workers or local_cpus()) > 1
        use_ray = runtime.in_ray_job() or (many_cores and words > _WORDS_WORTH_RAY)
    count = partial(_count, selection, sample_size)
    if use_ray:
        with runtime.ray_session(), machines.announcing_waits():
            tasks = max(round(words / _WORDS_IN_A_TASK), workers or machines.cluster_size(), 1)
            tally = Tally.total(_on_ray(count, list(READER.cut_all(sources)), tasks, workers))
    else:
        tally = Tally.total(streamed(count, READER.cut_all(sources), useful_threads(workers)))
    if not tally.labelled:
        raise no_labels()
    return tally


def _count(selection: Selection, sample_size: int, work: Part | Feed) -> Tally:
    def attempt() -> Tally:
        chosen = (found.where(selection.mask(found.rows)) for found in read_occurrences(work))
        return Tally.total(Tally.of(found, sample_size) for found in chosen)

    return with_retries(attempt)


def _on_ray(
    count: Any, work: list[Part | Feed], tasks: int, workers: int | None
) -> Iterator[Tally]:
    """Each task adds up its own parts, so only one small tally leaves it."""
    import ray.data

    from vine_ray.cluster import pools

    def count_block(block: pa.Table) -> pa.Table:
        try:
            return pools.packed(Tally.total(map(count, pools.unpacked(block))))
        except Exception as error:
            if (message := explain(error)) is None:
                raise
            return pools.packed(UserError(f"On a worker: {message}"))

    with ray.data.DataContext.current(pools.quiet_context()):
        compute = ray.data.TaskPoolStrategy(size=workers)
        dataset = pools.dataset_of(work, tasks).map_batches(
            count_block, compute=compute, **pools.ARROW
        )
        for block in dataset.iter_batches(**pools.ARROW):
            for outcome in pools.unpacked(block):
                if isinstance(outcome, UserError):
                    raise outcome
                yield outcome
