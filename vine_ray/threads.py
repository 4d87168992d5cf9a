"""Work side by side in one process. Kernels, Arrow and storage calls all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_THREADS = 4  # with more, the Python between kernels is the limit


def local_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def useful_threads(limit: int | None = None) -> int:
    return min(local_cpus(), _MOST_THREADS, limit or _MOST_THREADS)


def streamed(
    action: Callable[[_Item], _Result], items: Iterable[_Item], threads: int
) -> Generator[_Result]:
    """`map`, which takes items only a little ahead of the results that it has given."""
    if threads <= 1:
        yield from map(action, items)
        return
    pool = ThreadPoolExecutor(threads)
    started: deque[Future[_Result]] = deque()
    try:
        for item in items:
            started.append(pool.submit(action, item))
            if len(started) >= 2 * threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_parallel(action: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """For storage calls, whose time is mostly waiting."""
    return list(streamed(action, items, min(len(items), 16)))
