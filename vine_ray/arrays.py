"""Flat arrays with offsets, and the decorators for loops over them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
import numpy.typing as npt

from vine_ray.cache import kernel_folder

Array = npt.NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function, **options: Any) -> _Function:
    """Compile with Numba and keep the result on disk, if there is anywhere to keep it."""
    folder, config = kernel_folder(), cast(Any, numba.config)
    # Numba reads the folder now. It is put back for other users of Numba in this process.
    usual, config.CACHE_DIR = config.CACHE_DIR, str(folder or "")
    try:
        compile_ = numba.njit(cache=bool(folder), nogil=True, error_model="numpy", **options)
        return cast(_Function, compile_(function))
    finally:
        config.CACHE_DIR = usual


def vector_kernel(function: _Function) -> _Function:
    """A kernel whose sums may be reordered, so that they use SIMD."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


def inner_kernel(function: _Function) -> _Function:
    """A kernel for innermost loops. It may make no array, and so need not count references."""
    return kernel(function, _nrt=False, forceinline=True)


def offsets_of(lengths: npt.ArrayLike) -> Array:
    offsets = np.zeros(np.size(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def group_offsets(groups: Array, count: int) -> Array:
    """Offsets of items sorted by their group, a number below `count`."""
    return offsets_of(np.bincount(groups, minlength=count))


def owners(offsets: Array) -> Array:
    """The group of each item."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def ranges(starts: Array, lengths: Array) -> Array:
    """`arange(start, start + length)` for each pair, end to end."""
    return _ranges(starts.astype(np.int64), (starts + lengths).astype(np.int64))[0]


@kernel
def _ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    offsets = np.zeros(len(starts) + 1, np.int64)
    for group in range(len(starts)):
        offsets[group + 1] = offsets[group] + max(stops[group] - starts[group], 0)
    items = np.empty(offsets[-1], np.int64)
    for group in range(len(starts)):
        for step in range(stops[group] - starts[group]):
            items[offsets[group] + step] = starts[group] + step
    return items, offsets


def select_groups(offsets: Array, groups: Array) -> tuple[Array, Array]:
    """The items of the chosen groups, and their new offsets."""
    return _ranges(offsets[groups].astype(np.int64), offsets[groups + 1].astype(np.int64))
