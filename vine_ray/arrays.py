"""Flat arrays with offsets, and the decorators for loops over them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile with Numba and keep the result on disk."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def vector_kernel(function: _Function) -> _Function:
    """A kernel whose sums may be reordered, so that they use SIMD."""
    flags = {"reassoc", "contract", "nsz"}
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=flags)
    return cast(_Function, compile_(function))


def offsets_of(lengths: npt.ArrayLike) -> Array:
    offsets = np.zeros(np.size(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def group_offsets(groups: Array, count: int) -> Array:
    """Offsets of items sorted by their group, a number below `count`."""
    return offsets_of(np.bincount(groups, minlength=count))


def owners(offsets: Array) -> Array:
    """The group of each item."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def ranges(starts: Array, lengths: Array) -> Array:
    """`arange(start, start + length)` for each pair, end to end."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def select_groups(offsets: Array, groups: Array) -> tuple[Array, Array]:
    """The items of the chosen groups, and their new offsets."""
    lengths = offsets[groups + 1] - offsets[groups]
    return ranges(offsets[groups], lengths), offsets_of(lengths)
