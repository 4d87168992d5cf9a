"""Count MWE types in this process if the output is small, and on Ray Data if it is large."""

from collections.abc import Sequence
from functools import partial

from vine_ray.cluster import runtime
from vine_ray.explore.occurrences import READER
from vine_ray.explore.type_counts import Count, TypeCounts, in_this_process
from vine_ray.storage.listing import Source
from vine_ray.threads import local_cpus

_WORDS_WORTH_RAY = 100_000_000
_WORDS_IN_A_TASK = 5_000_000


def here_or_on_ray(
    count: Count, sources: Sequence[Source], use_ray: bool | None, workers: int | None
) -> TypeCounts:
    words = sum(map(READER.estimated_words, sources))
    if use_ray is None:
        many_cores = (workers or local_cpus()) > 1
        use_ray = runtime.in_ray_job() or (many_cores and words > _WORDS_WORTH_RAY)
    if not use_ray:
        return in_this_process(count, sources, workers)
    with runtime.ray_session():
        import ray.data

        from vine_ray.cluster import machines, pools

        tasks = max(round(words / _WORDS_IN_A_TASK), workers or machines.cluster_size(), 1)
        # Each task adds up its own parts, so that only one small result leaves it.
        add_up = partial(pools.relayed, lambda parts: [TypeCounts.total(map(count, parts))])
        compute = ray.data.TaskPoolStrategy(size=workers)
        with ray.data.DataContext.current(pools.quiet_context()), machines.announcing_waits():
            dataset = pools.dataset_of(list(READER.cut_all(sources)), tasks)
            dataset = dataset.map_batches(add_up, compute=compute, **pools.ARROW)
            return TypeCounts.total(pools.results_of(dataset))
