"""Count or search annotated output: in this process if it is small, and on Ray Data if large."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from vine_ray.cluster import runtime
from vine_ray.explore.concordance import Mapper
from vine_ray.explore.occurrences import READER
from vine_ray.explore.type_counts import Count, TypeCounts, in_this_process
from vine_ray.formats.parts import Feed, Part
from vine_ray.storage.listing import Source
from vine_ray.threads import local_cpus, streamed, useful_threads

_WORDS_WORTH_RAY = 100_000_000
_WORDS_IN_A_TASK = 5_000_000


def _words(sources: Sequence[Source]) -> float:
    return sum(map(READER.estimated_words, sources))


def _wants_ray(sources: Sequence[Source], use_ray: bool | None, workers: int | None) -> bool:
    if use_ray is not None:
        return use_ray
    many_cores = (workers or local_cpus()) > 1
    return runtime.in_ray_job() or (many_cores and _words(sources) > _WORDS_WORTH_RAY)


def on_ray(
    task: Callable[[list[Any]], Iterable[Any]],
    works: Iterable[Part | Feed],
    words: float,
    workers: int | None,
) -> Iterator[Any]:
    """The results of `task` on runs of the parts, in their order."""
    if not (works := list(works)):
        return
    with runtime.ray_session():
        import ray.data

        from vine_ray.cluster import machines, pools

        tasks = max(round(words / _WORDS_IN_A_TASK), workers or machines.cluster_size(), 1)
        compute, context = ray.data.TaskPoolStrategy(size=workers), pools.quiet_context()
        context.execution_options.preserve_order = True
        with ray.data.DataContext.current(context), machines.announcing_waits():
            dataset = pools.dataset_of(works, tasks)
            relayed = partial(pools.relayed, task)
            yield from pools.results_of(
                dataset.map_batches(relayed, compute=compute, **pools.ARROW)
            )


def here_or_on_ray(
    count: Count, sources: Sequence[Source], use_ray: bool | None, workers: int | None
) -> TypeCounts:
    if not _wants_ray(sources, use_ray, workers):
        return in_this_process(count, sources, workers)

    def add_up(parts: list[Part | Feed]) -> list[TypeCounts]:
        """So that only one small result leaves a task."""
        return [TypeCounts.total(map(count, parts))]

    return TypeCounts.total(on_ray(add_up, READER.cut_all(sources), _words(sources), workers))


def mapper_for(sources: Sequence[Source], use_ray: bool | None, workers: int | None) -> Mapper:
    if _wants_ray(sources, use_ray, workers):
        return lambda find, works: on_ray(partial(map, find), works, _words(sources), workers)
    return partial(streamed, threads=useful_threads(workers))
