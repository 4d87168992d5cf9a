"""Run a job's tasks through a Ray Data pool of actors."""

import gc
import logging
import pickle
import uuid
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import pyarrow as pa
import ray
import ray.data

from vine_ray.cluster import nodes
from vine_ray.cluster.desk import Desk
from vine_ray.formats.parts import Reader
from vine_ray.run.memory import reuse_memory
from vine_ray.run.worker import Outcome, Task, Worker, unroll
from vine_ray.storage.failures import explain
from vine_ray.storage.locations import digest

_CRASHES = 3
_ACTORS_WHEN_SCALING = 16
_MAX_BLOCKS = 10_000  # the driver's cost grows with blocks, so a huge job puts several tasks in one


def quiet_context() -> ray.data.DataContext:
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.execution_no_progress_timeout_s = -1  # every spot worker may be gone for hours
    context.max_consecutive_actor_init_deaths = 1000
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    return context


def actor_pool(tasks: int | None, limit: int | None, *, gpu: bool = False) -> dict[str, Any]:
    """`map_batches` options for a pool that fills the cluster, and grows with it up to `limit`."""
    room = nodes.cluster_size("GPU" if gpu else "CPU")
    now = max(min(room, limit or room, tasks or room), 1)
    # A longer queue hides the scheduler's delay, but leaves one actor working alone at the end.
    queue = 4 if (tasks or 0) > 16 * now else 2
    return {
        "compute": ray.data.ActorPoolStrategy(
            min_size=1, initial_size=now, max_size=limit, max_tasks_in_flight_per_actor=queue
        ),
        # A GPU actor takes no CPU slot, so that the two pools cannot starve each other.
        **({"num_cpus": 0, "num_gpus": 1} if gpu else {"num_cpus": 1}),
    }


def run_on_actors(
    worker: Worker, tasks: Sequence[Task], limit: int | None, gpus: int
) -> Generator[Outcome]:
    """Actors read and write storage themselves: only tasks and receipts cross the object store."""
    context = quiet_context()
    context.target_max_block_size = 1  # pass each piece of a feed on as soon as it is read
    expected = max(nodes.cluster_size(), _ACTORS_WHEN_SCALING * nodes.has_dedicated_head())
    tasks = _share_large_feeds(tasks, min(expected, limit or expected))
    feeds = sum(task.shared for task in tasks)
    name = uuid.uuid4().hex
    desk = (
        ray.remote(Desk).options(name=name, **nodes.on_driver_node()).remote(pickle.dumps(worker))
    )
    with ray.data.DataContext.current(context):
        rows = [{"task": pickle.dumps(task)} for task in tasks]
        dataset = ray.data.from_items(rows, override_num_blocks=min(len(rows), _MAX_BLOCKS))
        if feeds:
            # A feed takes no CPU slot, or on a small machine it would wait for the actors' forever.
            readers = max(1, min(feeds, expected // 2))
            dataset = dataset.map_batches(
                partial(_unroll, worker.reader),
                batch_size=None,
                batch_format="pyarrow",
                num_cpus=0,
                compute=ray.data.TaskPoolStrategy(size=readers),
            )
        stages = [("run", actor_pool(None if feeds else len(tasks), limit))]
        if gpus:  # decoding is light: a CPU actor for each GPU keeps up
            stages = [
                ("score", actor_pool(None, limit, gpu=True)),
                ("run", actor_pool(gpus, limit)),
            ]
        for stage, pool in stages:
            dataset = dataset.map_batches(
                _Actor,
                fn_constructor_args=(name, stage),
                batch_size=1 if gpus else None,
                batch_format="pyarrow",
                **pool,
            )
        batches = dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
        with nodes.announcing_waits("GPU" if gpus else "CPU"), closing(iter(batches)) as results:
            for batch in results:
                yield from map(pickle.loads, batch["task"].to_pylist())
    ray.kill(desk)


def _share_large_feeds(tasks: Sequence[Task], actors: int) -> list[Task]:
    """An actor reads a feed by itself, unless the others would be left waiting for it."""

    def size(task: Task) -> int:
        if task.feed and not task.feed.rows:
            return task.feed.source.size
        return sum(part.size for part in (task.feed.rows if task.feed else task.parts))

    fair = sum(map(size, tasks)) / (2 * actors)
    return [
        replace(task, shared=bool(task.feed) and actors > 1 and size(task) > fair) for task in tasks
    ]


def _unroll(reader: Reader, batch: pa.Table) -> Iterator[pa.Table]:
    for task in map(pickle.loads, batch["task"].to_pylist()):
        for piece in unroll(reader, task) if task.shared else [task]:
            yield pa.table({"task": [pickle.dumps(piece)]})


class _Actor:
    """Runs one method of the worker: `score` gives a task for the next stage, `run` an outcome."""

    def __init__(self, desk: str, stage: str) -> None:
        self._desk, self._node = ray.get_actor(desk), ray.get_runtime_context().get_node_id()
        self._stage = stage
        pa.set_cpu_count(1)
        reuse_memory()

    @cached_property
    def _worker(self) -> Worker:
        worker = pickle.loads(ray.get(ray.get(self._desk.worker.remote())))
        gc.freeze()  # or each full collection sweeps the libraries' objects, for 0.1 s
        return worker

    def _work(self, task: Task) -> Task | Outcome:
        return self._worker.score(task) if self._stage == "score" else self._worker.run(task)

    def __call__(self, batch: pa.Table) -> Iterator[pa.Table]:
        for task in map(pickle.loads, batch["task"].to_pylist()):
            for result in self._results(task):
                yield pa.table({"task": [pickle.dumps(result)]})

    def _results(self, task: Task) -> Iterator[Task | Outcome]:
        try:
            for piece in unroll(self._worker.reader, task):
                yield from self._attempt(piece)
        except Exception as error:
            if (message := explain(error)) is None:
                raise
            yield Task({}, fatal=message) if self._stage == "score" else Outcome(fatal=message)

    def _attempt(self, task: Task) -> list[Task | Outcome]:
        """Ray gives a dead actor's task to another without limit, so tries are counted here.

        A try counts only if its node outlived it.
        """
        key = digest(self._stage, [(part.source.location.url, part.index) for part in task.parts])
        earlier = ray.get(self._desk.start.remote(key, self._node))
        if earlier and len(task.parts) > 1:  # find the one file that is to blame
            return [r for part in task.parts for r in self._attempt(Task(task.stems, (part,)))]
        if task.parts and len(earlier) >= _CRASHES and nodes.count_alive(earlier) >= _CRASHES:
            problem = (
                f"{task.label} crashed its worker {_CRASHES} times. Try a smaller --part-words"
            )
            return [self._work(Task({}, failures={task.parts[0].source.key: problem}))]
        result = self._work(task)
        self._desk.finish.remote(key)
        return [result]


def map_on_cluster(function: Any, items: Sequence[Any]) -> list[Any]:
    remote = ray.remote(max_retries=-1)(lambda item: function(item))
    try:
        with nodes.announcing_waits():
            return list(ray.get([remote.remote(item) for item in items]))
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
