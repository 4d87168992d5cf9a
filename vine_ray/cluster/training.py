"""Train a grid's cells in parallel on Ray Train."""

import logging
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from logging.handlers import QueueHandler
from typing import Any

from vine_ray.cluster import nodes, runtime
from vine_ray.errors import UserError
from vine_ray.storage.failures import explain
from vine_ray.storage.locations import Location, digest
from vine_ray.store.card import Card, Cell
from vine_ray.training.cells import CHECKPOINT_SECONDS, CellProgress, train_cell
from vine_ray.training.grid import Language
from vine_ray.training.plan import Plan
from vine_ray.training.recipe import Recipe

__all__ = ["CellProgress", "train_grid"]
_RUNS_FOLDER = "_runs"
_RUNS_WHEN_SCALING = 16  # each run's controller takes memory on the head
_WORKER_LOSSES = 20


@dataclass(frozen=True)
class _Assignment:
    recipe: Recipe
    examples: Any  # a reference in Ray's object store
    cell: Cell
    folder: Location


def train_grid(
    languages: Sequence[Language],
    models: Location,
    *,
    workers: int | None = None,
    report: Callable[[CellProgress], None] = lambda _: None,
) -> list[Card]:
    """Train what is missing or changed, and return each language's card."""
    plans = [Plan(language, models) for language in languages]
    finished = [plan.finished_card() for plan in plans]
    waiting = [plan for plan, card in zip(plans, finished, strict=True) if card is None]
    cells = [(plan, cell) for plan in waiting for cell in plan.missing_cells()]
    for plan, cell in cells:
        report(CellProgress(plan.card.language, cell.label))
    with ThreadPoolExecutor(1) as while_ray_starts:
        prepared = {plan: while_ray_starts.submit(plan.prepare) for plan in waiting}
        if cells:
            with runtime.ray_session(), nodes.announcing_waits():
                import ray

                nodes.check_workers_see([], models)
                examples = {plan: ray.put(prepared[plan].result().examples) for plan in waiting}
                work = [_Assignment(p.recipe, examples[p], cell, p.folder) for p, cell in cells]
                _run_all(work, models, workers, report)
    return [
        card or plan.finish(prepared[plan].result())
        for plan, card in zip(plans, finished, strict=True)
    ]


def _share_out(work: list[_Assignment], runs: int) -> list[list[_Assignment]]:
    """A run costs seconds and a gigabyte to start, so each trains several cells."""

    def cost(assignment: _Assignment) -> float:
        return assignment.recipe.cost(assignment.cell)

    shares: list[list[_Assignment]] = [[] for _ in range(min(runs, len(work)))]
    for assignment in sorted(work, key=cost, reverse=True):
        min(shares, key=lambda share: sum(map(cost, share))).append(assignment)
    return shares


def _run_all(
    work: list[_Assignment],
    models: Location,
    workers: int | None,
    report: Callable[[CellProgress], None],
) -> None:
    from ray.util.queue import Empty, Queue

    gpus = nodes.usable_gpus() if any(assignment.recipe.uses_gpu for assignment in work) else 0
    cpus = max(nodes.cluster_size(), _RUNS_WHEN_SCALING * nodes.has_dedicated_head())
    events = Queue(actor_options=nodes.on_driver_node())
    shares = _share_out(work, workers or gpus or min(cpus, 4 * _RUNS_WHEN_SCALING))
    trainers = [_trainer(share, models, events, gpus > 0) for share in shares]
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)

    def fit(trainer: Any) -> None:
        failure = None
        try:
            trainer.fit()
        except Exception as error:
            failure = UserError(f"A training run failed. Run the command again to resume.\n{error}")
        with suppress(Exception):  # Ray is already gone after Ctrl-C
            events.put(failure)

    # On the main thread, fit() would leave a handler behind that swallows Ctrl-C.
    for trainer in trainers:
        threading.Thread(target=fit, args=[trainer], daemon=True).start()
    running = len(trainers)
    while running:
        with suppress(Empty):
            event = events.get(timeout=1)
            if isinstance(event, Exception):
                raise event
            if event is None:
                running -= 1
            elif isinstance(event, logging.LogRecord):
                logging.getLogger(event.name).handle(event)
            else:
                report(event)
    for trainer in trainers:
        (models / _RUNS_FOLDER / trainer.run_config.name).remove(recursive=True)
    (models / _RUNS_FOLDER).remove_if_empty()


def _trainer(share: list[_Assignment], models: Location, events: Any, gpu: bool) -> Any:
    import pyarrow.fs
    from ray import train
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    # Given a bare s3:// path, Ray would ignore the user's endpoint.
    filesystem, path = (models / _RUNS_FOLDER).resolve()
    through_fsspec = pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(filesystem))
    # One worker a cell needs no process group, which would listen on every interface.
    return DataParallelTrainer(
        _train_share,
        train_loop_config={"share": share, "events": events, "every": CHECKPOINT_SECONDS},
        scaling_config=train.ScalingConfig(
            num_workers=1,
            use_gpu=gpu,
            resources_per_worker={"CPU": 1} | ({"GPU": 1} if gpu else {}),
        ),
        run_config=train.RunConfig(
            name=digest([(str(each.folder), each.cell.file) for each in share]),
            storage_path=path,
            storage_filesystem=None if models.is_local else through_fsspec,
            failure_config=train.FailureConfig(max_failures=_WORKER_LOSSES),
        ),
    )


def _train_share(config: dict[str, Any]) -> None:
    """The body of a Ray Train worker. After a restart it skips the cells that are saved."""
    import ray

    events, every = config["events"], config["every"]
    logging.getLogger("vine_ray").addHandler(QueueHandler(events))
    try:
        for each in config["share"]:
            examples = ray.get(each.examples)
            train_cell(each.recipe, examples, each.cell, each.folder, events.put, every)
    except Exception as error:  # starting again would only fail again
        message = explain(error)
        events.put(UserError(message) if message else RuntimeError(traceback.format_exc()))
