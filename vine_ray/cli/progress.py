"""Progress on a terminal, or as plain log lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from rich.console import Console
from rich.live import Live
from rich.progress import BarColumn, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bar
from rich.table import Table
from rich.text import Text

from vine_ray.cluster.runtime import in_ray_job

if TYPE_CHECKING:
    from vine_ray.run.job_report import Progress
    from vine_ray.training.cells import CellProgress

_LOG_SECONDS = 5
_TABLE_ROWS = 20


def duration(seconds: float | None) -> str:
    return "?" if seconds is None else str(timedelta(seconds=round(seconds)))


def _speed(progress: "Progress") -> str:
    return (
        f"{progress.words:,} words, {progress.words_per_second:,.0f} words/s, "
        f"{duration(progress.seconds_left)} left"
    )


@contextmanager
def job_progress() -> Iterator[Callable[["Progress"], None]]:
    if sys.stderr.isatty():
        columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
        with Bar(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("starting", total=None)
            yield lambda p: bar.update(
                task, total=p.size, completed=p.size_done, description=_speed(p)
            )
        return
    logged = -float("inf") if in_ray_job() else time.monotonic()

    def log(progress: "Progress") -> None:
        nonlocal logged
        if progress.words and time.monotonic() - logged >= _LOG_SECONDS:
            share = min(progress.size_done / (progress.size or 1), 1)
            print(f"{share:4.0%}  {_speed(progress)}", file=sys.stderr, flush=True)
            logged = time.monotonic()

    yield log


@contextmanager
def grid_progress() -> Iterator[Callable[["CellProgress"], None]]:
    cells: dict[tuple[str, str], CellProgress] = {}
    logged = time.monotonic()

    def state(cell: "CellProgress") -> str:
        running = f"epoch {cell.epoch}/{cell.epochs}, loss {cell.loss:.4f}"
        return "done" if cell.done else running if cell.epoch else "waiting"

    def trained() -> str:
        return f"{sum(cell.done for cell in cells.copy().values())}/{len(cells)} cells trained"

    def table() -> Table:
        shown = Table("language", "cell", "state", caption=trained(), box=None)
        running_first = sorted(cells.copy().values(), key=lambda c: (c.done, not c.epoch))
        for cell in running_first[:_TABLE_ROWS]:
            shown.add_row(Text(cell.language), Text(cell.cell), state(cell))
        return shown

    def update(cell: "CellProgress") -> None:
        nonlocal logged
        cells[cell.language, cell.cell] = cell
        due = cell.done or (cell.epoch and time.monotonic() - logged >= _LOG_SECONDS)
        if due and not sys.stderr.isatty():
            line = f"{cell.language} {cell.cell}: {state(cell)} ({trained()})"
            print(line, file=sys.stderr, flush=True)
            logged = time.monotonic()

    if sys.stderr.isatty():
        with Live(get_renderable=table, console=Console(stderr=True), transient=True):
            yield update
    else:
        yield update
