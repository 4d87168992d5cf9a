"""Ray Train runs. One costs seconds and a gigabyte to start, so it trains cell after cell."""

import logging
import pickle
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any

import ray

from vine_ray.cluster import machines
from vine_ray.cluster.dispatcher import Dispatcher
from vine_ray.cluster.relay import delivered, relaying
from vine_ray.errors import UserError
from vine_ray.storage.locations import Location
from vine_ray.training.cells import CHECKPOINT_SECONDS, MOST_CORES, CellProgress, train_cell

_WORKER_LOSSES = 20
# Each run's controller takes memory on the head.
_RUNS_WHEN_SCALING, _MOST_RUNS = 16, 64


class Runs:
    """As many runs as the waiting cells and the cluster's present size call for."""

    def __init__(self, folder: Location, limit: int | None) -> None:
        self.dispatcher = ray.remote(Dispatcher).options(**machines.on_driver_node()).remote()
        self._folder, self._limit = folder, limit or _MOST_RUNS
        self._started: list[tuple[threading.Thread, dict[str, int]]] = []
        self._failures: list[Exception] = []

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Call it in a task. If it raises an error, that comes from `poll`."""
        task = ray.remote(max_retries=_WORKER_LOSSES)(_call_relaying)
        future: Future[Any] = task.remote(self.dispatcher, function, *arguments).future()
        return future

    def poll(self) -> Iterator[CellProgress]:
        """Start the runs that are due, and pass on what workers have said."""
        news, kinds = ray.get(self.dispatcher.poll.remote())
        for heavy in sorted(kinds, reverse=True):
            resources, room = _resources(heavy)
            live = [held for thread, held in self._started if thread.is_alive()]
            for _ in range(min(room - live.count(resources), self._limit - len(live))):
                if ray.get(self.dispatcher.assign.remote(len(self._started), heavy)):
                    self._start(resources)
        return delivered([*map(pickle.loads, news), *self._failures])

    def _start(self, resources: dict[str, int]) -> None:
        import pyarrow.fs
        from ray import train
        from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

        # Given a bare s3:// path, Ray would ignore the user's endpoint.
        (filesystem, path), run = self._folder.resolve(), len(self._started)
        through_fsspec = pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(filesystem))
        dispatcher, arguments = self.dispatcher, (run, resources["CPU"], CHECKPOINT_SECONDS)
        # One worker a cell needs no process group, which would listen on every interface.
        trainer = DataParallelTrainer(
            lambda: _call_relaying(dispatcher, _train_cells, dispatcher, *arguments),
            scaling_config=train.ScalingConfig(
                num_workers=1, use_gpu="GPU" in resources, resources_per_worker=resources
            ),
            run_config=train.RunConfig(
                name=f"run-{run}",
                storage_path=path,
                storage_filesystem=None if self._folder.is_local else through_fsspec,
                failure_config=train.FailureConfig(max_failures=_WORKER_LOSSES),
            ),
        )
        logging.getLogger("ray.train").setLevel(logging.CRITICAL)

        def fit() -> None:
            try:
                trainer.fit()
            except Exception as error:
                self._failures.append(_lost_work(error))

        # On the main thread, fit() would leave a handler behind that swallows Ctrl-C.
        (thread := threading.Thread(target=fit, daemon=True)).start()
        self._started.append((thread, resources))

    def join(self) -> None:
        for thread, _ in self._started:
            thread.join()
        self._folder.remove(recursive=True)
        self._folder.parent.remove_if_empty()


def result_of(step: Future[Any]) -> Any:
    try:
        return step.result()
    except ray.exceptions.RayError as error:
        raise _lost_work(error) from None


def _lost_work(error: BaseException) -> UserError:
    return UserError(f"A training run failed. Run the command again to resume.\n{error}")


def _resources(heavy: bool) -> tuple[dict[str, int], int]:
    """What a run for this kind of cell takes, and how many such runs there is room for."""
    if heavy and (gpus := machines.usable_gpus()):
        return {"CPU": 1, "GPU": 1}, gpus
    sizes = machines.nodes_with("CPU").values()
    cores = min(min(sizes, default=1), MOST_CORES if heavy else 1)
    room = max(sum(sizes), _RUNS_WHEN_SCALING * machines.has_dedicated_head())
    return {"CPU": cores}, room // cores


def _post(dispatcher: Any, news: object) -> None:
    ray.get(dispatcher.post.remote(pickle.dumps(news)))


def _call_relaying(dispatcher: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    with relaying(partial(_post, dispatcher)):
        return function(*arguments)


def _train_cells(dispatcher: Any, run: int, cores: int, checkpoint_seconds: float) -> None:
    """The body of a Ray Train worker."""
    assignment = ray.get(dispatcher.current.remote(run))
    while assignment:
        plan = pickle.loads(ray.get(assignment.plan))
        [cell] = [cell for cell in plan.card.cells if cell.label == assignment.label]
        train_cell(plan, cell, cores, partial(_post, dispatcher), checkpoint_seconds)
        assignment = ray.get(dispatcher.assign.remote(run, assignment.heavy))
