"""The tree CRF's losses for PyTorch. Annotation does not import this."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from vine_ray.arrays import Array
from vine_ray.trees.crf import likelihood_loss
from vine_ray.trees.forest import Forest

Objective = Callable[[Forest, Array, Array, bool], tuple[float, Array]]


def crf_loss(
    scores: Tensor,
    forest: Forest,
    gold: Array,
    constrained: bool = True,
    objective: Objective = likelihood_loss,
) -> Tensor:
    """The loss of [words, categories, 5] scores, given gold compound labels."""
    loss: Tensor = _Loss.apply(scores, lambda values: objective(forest, values, gold, constrained))
    return loss


class _Loss(torch.autograd.Function):
    """Inside-outside gives the gradient along with the loss, so `backward` only scales it."""

    @staticmethod
    def forward(context: Any, scores: Tensor, objective: Any) -> Tensor:
        loss, context.gradient = objective(scores.detach().numpy())
        return scores.new_tensor(loss)

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor, None]:
        return scale * torch.from_numpy(context.gradient), None
