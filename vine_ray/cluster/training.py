"""Train a grid on Ray: a task prepares each language, runs train its cells, a task finishes it."""

import logging
import pickle
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

from vine_ray.cluster import machines, runtime
from vine_ray.cluster.dispatcher import Assignment
from vine_ray.cluster.training_runs import WORKER_LOSSES, News, Runs, lost_work
from vine_ray.errors import UserError
from vine_ray.storage.locations import Location, digest
from vine_ray.store.card import CARD_FILE, Card
from vine_ray.training.cells import CellProgress as CellProgress
from vine_ray.training.grid import Language
from vine_ray.training.plan import Plan

_POLL_SECONDS = 0.1


def train_grid(
    languages: Sequence[Language],
    models: Location,
    *,
    workers: int | None = None,
    report: Callable[[CellProgress], None] = lambda _: None,
) -> list[Card]:
    """Train what is missing or changed, and return each language's card."""
    languages = [language.from_anywhere() for language in languages]
    grid = _Grid(languages, models, driver := ThreadPoolExecutor(1))
    try:
        if not grid.is_finished():
            with runtime.ray_session(), machines.announcing_waits():
                grid.train(workers, report)
    finally:
        driver.shutdown(cancel_futures=True)
    return [grid.cards[language.name] for language in languages]


class _Grid:
    def __init__(self, languages: Sequence[Language], models: Location, driver: Executor) -> None:
        self.cards: dict[str, Card] = {}
        self._languages, self._models, self._driver = languages, models, driver
        self._steps: dict[str, Future[Any]] = {}  # of the languages being prepared or finished
        self._training: dict[str, tuple[Any, set[str]]] = {}  # each one's plan and cells to come

    def is_finished(self) -> bool:
        """Found without Ray. The first language that is not finished is prepared as Ray starts."""
        for language in self._languages:
            if runtime.in_ray_job() and not (self._models / language.name / CARD_FILE).exists():
                return False  # a cluster is already up, and its head may be small
            plan = Plan(language, self._models)
            if (card := plan.finished_card()) is None:
                self._steps[language.name] = self._driver.submit(_prepare, plan)
                return False
            self.cards[language.name] = card
        return True

    def train(self, workers: int | None, report: Callable[[CellProgress], None]) -> None:
        import ray

        machines.check_workers_see([], self._models)
        runs = Runs(self._models / "_runs" / digest([x.name for x in self._languages]), workers)
        task = ray.remote(max_retries=WORKER_LOSSES)(_on_worker)
        later = self._languages[len(self.cards) + len(self._steps) :]
        on_cluster = {language.name for language in later if self._workers_see(language)}

        def start(name: str, step: Callable[..., Any], *arguments: Any) -> None:
            self._steps[name] = (
                task.remote(runs.dispatcher, step, *arguments).future()
                if name in on_cluster
                else self._driver.submit(step, *arguments)
            )

        for language in later:
            start(language.name, _read_and_prepare, language, self._models)
        while len(self.cards) < len(self._languages):
            time.sleep(_POLL_SECONDS)
            # Listed first, since a step that failed has by then put its error in the news.
            ended = [name for name, step in self._steps.items() if step.done()]
            for news in runs.poll():
                self._hear(news, report)
            for name in ended:
                assignments = self._take_result(name)
                runs.dispatcher.add.remote(assignments)
                for assignment in assignments:
                    report(CellProgress(name, assignment.label))
            for name in [name for name, (_, cells) in self._training.items() if not cells]:
                start(name, _finish, ray.get(self._training.pop(name)[0]))
        runs.join()

    def _workers_see(self, language: Language) -> bool:
        """If they do not, the driver reads the language's files."""
        try:
            machines.check_workers_see(language.inputs(), self._models)
        except UserError:
            return False
        return True

    def _hear(self, news: Any, report: Callable[[CellProgress], None]) -> None:
        if isinstance(news, Exception):
            raise news
        if isinstance(news, logging.LogRecord):
            logging.getLogger(news.name).handle(news)
        elif news.language in self._training:  # a restarted worker may report a cell again
            report(news)
            if news.done:
                self._training[news.language][1].discard(news.cell)

    def _take_result(self, name: str) -> list[Assignment]:
        import ray

        try:
            result = self._steps.pop(name).result()
        except ray.exceptions.RayError as error:
            raise lost_work(error) from None
        if isinstance(result, Card):
            self.cards[name] = result
            return []
        plan, assignments = ray.put(result[0]), result[1]  # now it outlives the node that made it
        self._training[name] = plan, {assignment.label for assignment in assignments}
        return [assignment._replace(plan=plan) for assignment in assignments]


def _on_worker(dispatcher: Any, step: Callable[..., Any], *arguments: Any) -> Any:
    with News(dispatcher).of_logs_and_errors():
        return step(*arguments)


def _read_and_prepare(language: Language, models: Location) -> Any:
    plan = Plan(language, models)
    return plan.finished_card() or _prepare(plan)


def _prepare(plan: Plan) -> tuple[bytes, list[Assignment]]:
    """The plan travels as bytes, so that the driver need not import the preset's libraries."""
    plan.prepare()
    return pickle.dumps(plan), [
        Assignment(plan.card.language, c.label, plan.recipe.cost(c), plan.recipe.is_heavy(c))
        for c in plan.missing_cells()
    ]


def _finish(plan: bytes) -> Card:
    card: Card = pickle.loads(plan).finish()
    return card
