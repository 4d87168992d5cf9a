"""Discovery's passes, in this process if the corpus is small, and on Ray Data if it is large."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any

import pyarrow as pa

from vine_ray.cluster import runtime
from vine_ray.explore.discovery.encoding import Encoded
from vine_ray.explore.discovery.passes import Corpus, Pass, in_this_process
from vine_ray.formats.parts import Feed, Part
from vine_ray.run.annotator import Notices
from vine_ray.run.memory import reuse_memory
from vine_ray.threads import local_cpus

_SECONDS_A_WORD = 5e-7  # on one core, without parsing
_SECONDS_WORTH_RAY, _SECONDS_IN_A_TASK = 60, 5


@contextmanager
def here_or_on_ray(corpus: Corpus, use_ray: bool | None, workers: int | None) -> Iterator[Pass]:
    words = sum(map(corpus.reader.estimated_words, corpus.sources))
    seconds = words * (_SECONDS_A_WORD + corpus.parses_text * corpus.chain.seconds_per_word)
    if use_ray is None:
        spare_cores = min(workers or local_cpus(), local_cpus()) > corpus.chain.threads(workers)
        use_ray = runtime.in_ray_job() or (spare_cores and seconds > _SECONDS_WORTH_RAY)
    if not use_ray:
        reuse_memory()
        with in_this_process(corpus, workers) as over_parts:
            yield over_parts
        return
    with runtime.ray_session():
        import ray.data

        from vine_ray.cluster import machines, pools

        options = {"compute": ray.data.TaskPoolStrategy(size=workers), **pools.ARROW}
        tasks = max(round(seconds / _SECONDS_IN_A_TASK), workers or machines.cluster_size(), 1)

        def encoded(works: list[Part | Feed]) -> Iterator[Encoded]:
            notices = Notices()
            return (corpus.encoded(part, notices) for work in works for part in corpus.parts(work))

        with ray.data.DataContext.current(pools.quiet_context()), machines.announcing_waits():
            works = pools.dataset_of(list(corpus.reader.cut_all(corpus.sources)), tasks)
            # The parts stay in the object store, which spills to disk and remakes any that is lost.
            parts = works.map_batches(partial(pools.relayed, encoded), **options).materialize()
            passes = count()

            def on_ray(action: Callable[[Encoded], Any]) -> Iterable[Any]:
                step = partial(_again if next(passes) else pools.relayed, partial(map, action))
                return pools.results_of(parts.map_batches(step, **options))

            yield on_ray


def _again(
    work: Callable[[Iterable[Encoded]], Iterable[Any]], block: pa.Table
) -> Iterator[pa.Table]:
    """As `relayed`, but without the warnings from reading, which the first pass has given."""
    from vine_ray.cluster import pools

    parts = (item for item in pools.unpacked(block) if isinstance(item, Encoded))
    yield from pools.relayed(lambda _: work(parts), block[:0])
