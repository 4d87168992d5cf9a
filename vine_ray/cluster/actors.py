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
from vine_ray.formats.parts import Feed, Reader
from vine_ray.run.job import Job
from vine_ray.run.worker import Outcome, Task, Worker, unroll
from vine_ray.storage.locations import digest

_CRASHES = 3
_ACTORS_WHEN_SCALING = 16


def outcomes_of(job: Job, workers: int | None) -> Generator[Outcome]:
    """If the first GPU joins during the work, what is left starts again with it."""
    while tasks := list(job.tasks(_map_on_cluster)):
        gpus = machines.usable_gpus() if job.chain.needs_gpu else 0
        with closing(_run_on_actors(job.worker, tasks, workers, gpus)) as outcomes:
            for outcome in outcomes:
                yield outcome
                if job.chain.needs_gpu and not gpus and machines.usable_gpus():
                    break
            else:
                return
        job.ledger.refresh()


def _run_on_actors(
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
            share = partial(pools.relayed, partial(_split_feeds, worker.reader, large))
            dataset = dataset.map_batches(share, num_cpus=0, compute=readers, **pools.ARROW)
        for pool, (_, options) in enumerate(planned):
            load = partial(_Attempts, name, pool)
            dataset = pools.on_actors(dataset, load, batch_size=1 if gpus else None, **options)
        with machines.announcing_waits("GPU" if gpus else "CPU"):
            yield from pools.results_of(dataset)
    ray.kill(coordinator)


def _large_feeds(tasks: Sequence[Task | Feed | Outcome], actors: int) -> list[Feed]:
    """Those that one actor should not do by itself, since the others would be left waiting."""
    feeds = [work for work in tasks if isinstance(work, Feed)]
    sizes = [sum(part.size for part in feed.rows) or feed.source.size for feed in feeds]
    others = sum(part.size for work in tasks if isinstance(work, Task) for part in work.parts)
    fair = (sum(sizes) + others) / (2 * actors)
    return [feed for feed, size in zip(feeds, sizes, strict=True) if actors > 1 and size > fair]


def _split_feeds(reader: Reader, large: list[Feed], items: list[Any]) -> Iterator[Any]:
    for work in items:
        yield from unroll(reader, work) if work in large else [work]


class _Attempts:
    """Does tasks, and gives up on a part that keeps crashing its actor, as Ray never would.

    A part is retried without limit when its whole node is lost.
    """

    def __init__(self, coordinator: str, pool: int) -> None:
        self._coordinator, self._pool = ray.get_actor(coordinator), pool
        self._worker: Worker = pickle.loads(ray.get(ray.get(self._coordinator.worker.remote(pool))))
        self._node = ray.get_runtime_context().get_node_id()

    def __call__(self, block: pa.Table) -> Iterator[pa.Table]:
        return pools.relayed(self._attempt_all, block)

    def _attempt_all(self, items: list[Task | Feed | Outcome]) -> Iterator[Task | Outcome]:
        for work in items:
            for task in unroll(self._worker.reader, work):
                yield from self._attempt(task)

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
            problem = f"part {part.index} of {part.source.location} crashed its worker"
            advice = "Try a smaller --part-words"
            return [Outcome(failures={part.source.key: f"{problem} {_CRASHES} times. {advice}"})]
        result = self._worker.run(task)
        self._coordinator.finish.remote(key)
        return [result]


def _map_on_cluster(function: Any, items: Sequence[Any]) -> list[Any]:
    remote = ray.remote(max_retries=-1)(lambda item: function(item))
    try:
        with machines.announcing_waits():
            return list(ray.get([remote.remote(item) for item in items]))
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
