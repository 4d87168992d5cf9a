"""Epochs of Adam that resume exactly where a checkpoint left off."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from vine_ray.arrays import Array
from vine_ray.features.layers import one_thread
from vine_ray.store.card import Tensors, under
from vine_ray.training.recipe import Monitor


@contextmanager
def seeded(seed: int, cores: int = 1) -> Iterator[None]:
    """Repeatable on the same number of cores, and with no slow denormals."""
    torch.set_flush_denormal(True)
    try:
        with one_thread(), torch.random.fork_rng(devices=[]):
            torch.set_num_threads(cores)  # which `one_thread` undoes
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_flush_denormal(False)


def weights_of(network: nn.Module) -> Tensors:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def run_epochs(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    monitor: Monitor,
    *,
    seed: int,
    epochs: int,
    items: Array,
    batch_size: int,
    step_size: Callable[[float], float],
    loss_of: Callable[[Array], torch.Tensor],
    after_epoch: Callable[[int], None] = lambda _: None,
) -> None:
    """Minimise `loss_of`, which takes a batch of `items`.

    `step_size` takes the fractional epoch. All that `after_epoch` remembers must be in the
    network's buffers, to be part of a checkpoint.
    """
    first = _restore(network, optimiser, monitor.resume_from) if monitor.resume_from else 0
    for epoch in range(first, epochs):
        random = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(random.integers(1 << 62)))
        shuffled, total = random.permutation(items), 0.0
        network.train()
        for start in range(0, len(items), batch_size):
            for group in optimiser.param_groups:
                group["lr"] = step_size(epoch + start / len(items)) * group.get("scale", 1)
            optimiser.zero_grad()
            loss = loss_of(shuffled[start : start + batch_size])
            loss.backward()
            total += loss.item()
            optimiser.step()
        network.eval()
        after_epoch(epoch + 1)

        def checkpoint(done: int = epoch + 1) -> Tensors:
            state = under("weights", weights_of(network))
            for index, entries in optimiser.state_dict()["state"].items():
                state |= {f"{index}/{name}": value.cpu().numpy() for name, value in entries.items()}
            return {**state, "epochs": np.array(done)}

        monitor.epoch_done(epoch + 1, epochs, total / max(len(items), 1), checkpoint)


def _restore(network: nn.Module, optimiser: torch.optim.Optimizer, saved: Tensors) -> int:
    groups: dict[str, dict[str, torch.Tensor]] = {}
    for key, value in saved.items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = torch.tensor(value)
    network.load_state_dict(groups.pop("weights"))
    epochs = int(groups.pop("epochs")[""])
    state = {int(index): entries for index, entries in groups.items()}
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return epochs
