"""Train one cell, from its last checkpoint if it has one."""

import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from vine_ray.storage.failures import with_retries
from vine_ray.store.card import Cell, Tensors, read_sealed, write_sealed
from vine_ray.training.recipe import Monitor

if TYPE_CHECKING:
    from vine_ray.training.plan import Plan

_LOG = logging.getLogger(__name__)
MOST_CORES = 8  # for a heavy cell, whose batches are too small to share among more
CHECKPOINT = "_checkpoint-"  # before the cell's file name, so that any later run finds it
CHECKPOINT_SECONDS = float(os.environ.get("VINE_RAY_CHECKPOINT_SECONDS", 20))
# On a busy machine, threads that spin while they wait make a heavy cell many times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@dataclass(frozen=True)
class CellProgress:
    language: str
    cell: str
    epoch: int = 0
    epochs: int = 0
    loss: float = 0.0
    done: bool = False


def train_cell(
    plan: "Plan",
    cell: Cell,
    cores: int = 1,
    report: Callable[[CellProgress], object] = lambda _: None,
    checkpoint_seconds: float = CHECKPOINT_SECONDS,
) -> None:
    """A cell that is already saved, as after a worker's restart, is only reported."""
    target, checkpoint = plan.folder / cell.file, plan.folder / f"{CHECKPOINT}{cell.file}"
    names, saved_at, first = (plan.card.language, cell.label), time.monotonic(), True

    def epoch_done(epoch: int, epochs: int, loss: float, state: Callable[[], Tensors]) -> None:
        nonlocal saved_at, first
        if first and epoch > 1:
            _LOG.warning("%s %s: resumed after epoch %d", *names, epoch - 1)
        first = False
        if epoch < epochs and time.monotonic() - saved_at >= checkpoint_seconds:
            with_retries(lambda: write_sealed(checkpoint, state()))
            saved_at = time.monotonic()
        report(CellProgress(*names, epoch, epochs, loss))

    if with_retries(lambda: read_sealed(target)) is None:
        monitor = Monitor(with_retries(lambda: read_sealed(checkpoint)), epoch_done, cores)
        weights = plan.recipe.train(plan.prepared.examples, cell, monitor)
        with_retries(lambda: write_sealed(target, weights))
    with_retries(checkpoint.remove)
    report(CellProgress(*names, done=True))
