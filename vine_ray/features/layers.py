"""Operations that PyTorch's own CPU routines do at half the speed or less."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vine_ray.arrays import Array, vector_kernel


@contextmanager
def one_thread() -> Iterator[None]:
    """So that sums, and with them the output's bytes, do not depend on the machine's size."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def project(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A linear layer. oneDNN uses AVX-512 on AMD processors, where MKL does not."""
    if weight.requires_grad or len(inputs) < 256 or not torch.backends.mkldnn.is_available():
        return functional.linear(inputs, weight, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return result


def dropout(values: Tensor, share: float) -> Tensor:
    return values * ((torch.rand_like(values) >= share) / (1 - share)) if share else values


def sum_rows(table: Tensor, rows: Array, offsets: Array) -> Tensor:
    """`embedding_bag`, with a backward pass that does not sort."""
    result: Tensor = _SumRows.apply(table, rows.astype(np.int32, copy=False), offsets)
    return result


class _SumRows(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, rows: Array, offsets: Array) -> Tensor:
        context.saved = rows, offsets, table.shape
        starts = torch.from_numpy(offsets[:-1].astype(np.int32))
        return torch.embedding_bag(table.detach(), torch.from_numpy(rows), starts)[0]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        rows, offsets, shape = context.saved
        result = torch.zeros(shape)
        _spread(gradient.contiguous().numpy(), rows, offsets, result.numpy())
        return result, None, None


@vector_kernel
def _spread(gradient: Array, rows: Array, offsets: Array, result: Array) -> None:
    for bag in range(len(offsets) - 1):
        source = gradient[bag]
        for row in rows[offsets[bag] : offsets[bag + 1]]:
            target = result[row]
            for unit in range(len(source)):
                target[unit] += source[unit]
