"""Run a job's tasks through Ray Data."""

import pickle
import uuid
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import ray
import ray.data

from vine_ray.cluster import machines, pools
from vine_ray.cluster.coordinator import Coordinator
from vine_ray.errors import UserError
from vine_ray.formats.parts import Feed, Reader
from vine_ray.run.worker import Outcome, Task, Worker, unroll
from vine_ray.storage.failures import explain
from vine_ray.storage.locations import digest

_CRASHES = 3
_ACTORS_WHEN_SCALING = 16


def run_on_actors(
    worker: Worker, tasks: Sequence[Task | Feed | Outcome], limit: int | None, gpus: int
) -> Generator[Outcome]:
    """Actors read and write storage themselves: only tasks and receipts cross the object store."""
    context = pools.quiet_context()
    context.target_max_block_size = 1  # pass each piece of a feed on as soon as it is read
    expected = max(machines.cluster_size(), _ACTORS_WHEN_SCALING * machines.has_dedicated_head())
    large = _large_feeds(tasks, min(expected, limit or expected))
    planned = pools.pools_for(worker.chain, gpus, None if large else len(tasks), limit)
    workers = [replace(worker, chain=run, writes=run is planned[-1][0]) for run, _ in planned]
    name = uuid.uuid4().hex
    coordinator = ray.remote(Coordinator).options(name=name, **machines.on_driver_node())
    coordinator = coordinator.remote([pickle.dumps(each) for each in workers])
    with ray.data.DataContext.current(context):
        dataset = pools.dataset_of(tasks)
        if large:
            # A feed takes no CPU slot, or on a small machine it would wait for the actors' forever.
            readers = ray.data.TaskPoolStrategy(size=max(1, min(len(large), expected // 2)))
            share = partial(_share, worker.reader, large)
            dataset = dataset.map_batches(share, num_cpus=0, compute=readers, **pools.ARROW)
        for pool, (_, options) in enumerate(planned):
            load = partial(_Attempts, name, pool)
            dataset = pools.on_actors(dataset, load, batch_size=1 if gpus else None, **options)
        blocks = dataset.iter_batches(prefetch_batches=0, **pools.ARROW)
        with machines.announcing_waits("GPU" if gpus else "CPU"), closing(iter(blocks)) as results:
            for block in results:
                yield from pools.unpacked(block)
    ray.kill(coordinator)


def _large_feeds(tasks: Sequence[Task | Feed | Outcome], actors: int) -> list[Feed]:
    """Those that one actor should not do by itself, since the others would be left waiting."""
    feeds = [work for work in tasks if isinstance(work, Feed)]
    sizes = [sum(part.size for part in feed.rows) or feed.source.size for feed in feeds]
    others = sum(part.size for work in tasks if isinstance(work, Task) for part in work.parts)
    fair = (sum(sizes) + others) / (2 * actors)
    return [feed for feed, size in zip(feeds, sizes, strict=True) if actors > 1 and size > fair]


def _share(reader: Reader, large: list[Feed], block: pa.Table) -> Iterator[pa.Table]:
    for work in pools.unpacked(block):
        yield from map(pools.packed, unroll(reader, work) if work in large else [work])


class _Attempts:
    """Ray gives a dead actor's task to another without limit, so tries are counted here.

    A try counts only if its node outlived it.
    """

    def __init__(self, coordinator: str, pool: int) -> None:
        self._coordinator, self._pool = ray.get_actor(coordinator), pool
        self._worker: Worker = pickle.loads(ray.get(ray.get(self._coordinator.worker.remote(pool))))
        self._node = ray.get_runtime_context().get_node_id()

    def __call__(self, block: pa.Table) -> Iterator[pa.Table]:
        for work in pools.unpacked(block):
            try:
                for task in unroll(self._worker.reader, work):
                    yield from map(pools.packed, self._attempt(task))
            except Exception as error:
                if (message := explain(error)) is None:
                    raise
                yield pools.packed(Outcome(fatal=message))

    def _attempt(self, task: Task | Outcome) -> list[Task | Outcome]:
        if isinstance(task, Outcome):
            return [task]
        key = digest(self._pool, [(part.source.location.url, part.index) for part in task.parts])
        earlier = ray.get(self._coordinator.start.remote(key, self._node))
        if earlier and len(task.parts) > 1:  # find the one file that is to blame
            alone = [
                Task([part], task.batches and [task.batches[place]])
                for place, part in enumerate(task.parts)
            ]
            return [result for each in alone for result in self._attempt(each)]
        if len(earlier) >= _CRASHES and machines.count_alive(earlier) >= _CRASHES:
            [part] = task.parts
            problem = f"part {part.index} crashed its worker {_CRASHES} times"
            return [
                Outcome.failed(part.source, UserError(f"{problem}. Try a smaller --part-words"))
            ]
        result = self._worker.run(task)
        self._coordinator.finish.remote(key)
        return [result]


def map_on_cluster(function: Any, items: Sequence[Any]) -> list[Any]:
    remote = ray.remote(max_retries=-1)(lambda item: function(item))
    try:
        with machines.announcing_waits():
            return list(ray.get([remote.remote(item) for item in items]))
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
