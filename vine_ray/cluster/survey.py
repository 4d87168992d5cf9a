"""Tally annotated output: in this process if it is small, and on Ray Data if it is large."""

import pickle
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from vine_ray.cluster import nodes, runtime
from vine_ray.errors import UserError
from vine_ray.explore.occurrences import READER, Selection, cut, no_labels, read_occurrences
from vine_ray.explore.tally import Tally
from vine_ray.formats.parts import Feed, Part
from vine_ray.storage.failures import explain, patiently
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
        with runtime.ray_session(), nodes.announcing_waits():
            tasks = max(round(words / _WORDS_IN_A_TASK), workers or nodes.cluster_size(), 1)
            tally = Tally.total(_on_ray(count, list(cut(sources)), tasks, workers))
    else:
        tally = Tally.total(streamed(count, cut(sources), useful_threads(workers)))
    if not tally.labelled:
        raise no_labels()
    return tally


def _count(selection: Selection, sample_size: int, work: Part | Feed) -> Tally:
    def attempt() -> Tally:
        chosen = (found.where(selection.mask(found.rows)) for found in read_occurrences(work))
        return Tally.total(Tally.of(found, sample_size) for found in chosen)

    return patiently(attempt)


def _on_ray(
    count: Any, work: list[Part | Feed], tasks: int, workers: int | None
) -> Iterator[Tally]:
    """Each task adds up its own parts, so only one small tally leaves it."""
    import ray.data

    from vine_ray.cluster.actors import quiet_context

    with ray.data.DataContext.current(quiet_context()):
        rows = [{"work": pickle.dumps(each)} for each in work]
        dataset = ray.data.from_items(rows, override_num_blocks=min(tasks, len(rows))).map_batches(
            partial(_count_batch, count),
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.TaskPoolStrategy(size=workers),
        )
        batch: pa.Table
        for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
            for outcome in map(pickle.loads, batch["outcome"].to_pylist()):
                if isinstance(outcome, str):
                    raise UserError(f"On a worker: {outcome}")
                yield outcome


def _count_batch(count: Any, batch: pa.Table) -> pa.Table:
    outcome: Tally | str
    try:
        outcome = Tally.total(count(pickle.loads(work)) for work in batch["work"].to_pylist())
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        outcome = message
    return pa.table({"outcome": pa.array([pickle.dumps(outcome)], pa.large_binary())})
