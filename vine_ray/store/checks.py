"""Tools for `Model.build`, which checks a saved model before any kernel runs.

Kernels do not check their indices, so arrays that disagree with the card would corrupt memory.
"""

import numpy as np

from vine_ray.arrays import Array
from vine_ray.store.card import Tensors


def require(condition: object, subject: str) -> None:
    if not condition:
        raise ValueError(subject)


def require_shapes(tensors: Tensors, kind: type, shapes: dict[str, tuple[int, ...]]) -> None:
    for name, shape in shapes.items():
        array = tensors[name]
        require(array.shape == shape and np.issubdtype(array.dtype, kind), f"the shape of {name}")


def require_range(tensors: Tensors, name: str, start: int, stop: int) -> None:
    """A list of whole numbers, each in `range(start, stop)`."""
    values = tensors[name]
    require_shapes(tensors, np.integer, {name: (values.size,)})
    require(((start <= values) & (values < stop)).all(), f"the values of {name}")


def ascending(values: Array) -> bool:
    return values.ndim == 1 and bool((values[1:] > values[:-1]).all())
