"""Train a grid on Ray: a task prepares each language, runs train its cells, a task finishes it."""

import pickle
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from vine_ray.cluster import runtime
from vine_ray.cluster.dispatcher import Assignment
from vine_ray.errors import UserError
from vine_ray.storage.locations import Location, digest
from vine_ray.store.card import CARD_FILE, Card
from vine_ray.training.cells import CellProgress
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
    cards: list[Card] = []
    driver, steps = ThreadPoolExecutor(1), {}
    # Finished languages are found without Ray. The first other one is prepared while Ray starts.
    for language in languages:
        if runtime.in_ray_job() and not (models / language.name / CARD_FILE).exists():
            break  # a cluster is already up, and its head may be small
        plan = Plan(language, models)
        if (card := plan.finished_card()) is None:
            steps[language.name] = driver.submit(_prepare, plan)
            break
        cards.append(card)
    else:
        return cards
    try:
        with runtime.ray_session():
            return cards + _train(languages[len(cards) :], models, driver, steps, workers, report)
    finally:
        driver.shutdown(cancel_futures=True)


def _train(
    languages: Sequence[Language],
    models: Location,
    driver: Executor,
    steps: dict[str, Future[Any]],
    workers: int | None,
    report: Callable[[CellProgress], None],
) -> list[Card]:
    """`steps` holds the work under way for each language that is being prepared or finished."""
    import ray

    from vine_ray.cluster import machines
    from vine_ray.cluster.training_runs import Runs, result_of

    machines.check_workers_see([], models)
    runs = Runs(models / "_runs" / digest([language.name for language in languages]), workers)
    submit: dict[str, Callable[..., Future[Any]]] = {each.name: driver.submit for each in languages}
    for language in [language for language in languages if language.name not in steps]:
        with suppress(UserError):  # the driver reads files that workers cannot see
            machines.check_workers_see(language.inputs(), models)
            submit[language.name] = runs.submit
        steps[language.name] = submit[language.name](_read_and_prepare, language, models)
    cards: dict[str, Card] = {}
    plans, untrained = {}, dict[str, set[str]]()  # of the languages whose cells are training
    with machines.announcing_waits():
        while len(cards) < len(languages):
            time.sleep(_POLL_SECONDS)
            # Listed before the poll, which then raises the error of any that failed.
            ended = [name for name, step in steps.items() if step.done()]
            for progress in runs.poll():
                if progress.language in plans:  # a restarted worker may report a cell again
                    report(progress)
                    if progress.done:
                        untrained[progress.language].discard(progress.cell)
            for name in ended:
                if isinstance(result := result_of(steps.pop(name)), Card):
                    cards[name] = result
                    continue
                plans[name] = ray.put(result[0])  # now it outlives the node that made it
                cells = [cell._replace(plan=plans[name]) for cell in result[1]]
                untrained[name] = {cell.label for cell in cells}
                runs.dispatcher.add.remote(cells)
                for cell in cells:
                    report(CellProgress(name, cell.label))
            for name in [name for name in plans if not untrained[name]]:
                steps[name] = submit[name](_finish, ray.get(plans.pop(name)))
    runs.join()
    return [cards[language.name] for language in languages]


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
