"""A chain as pools of Ray Data actors: one pool, or with a GPU one for each kind of resource."""

import gc
import logging
import pickle
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

import pyarrow as pa
import ray.data

from vine_ray.cluster import machines
from vine_ray.cluster.relay import Message, delivered, relaying
from vine_ray.errors import UserError
from vine_ray.run.memory import reuse_memory
from vine_ray.run.stages import Chain

ARROW = {"batch_size": None, "batch_format": "pyarrow"}
_LONG_QUEUE_TASKS = 16  # for each actor
_MAX_BLOCKS = 10_000  # the driver's cost grows with blocks, so a huge job puts several items in one
Work = Callable[[pa.Table], Iterable[pa.Table]]


def quiet_context() -> ray.data.DataContext:
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.execution_no_progress_timeout_s = -1  # every spot worker may be gone for hours
    context.max_consecutive_actor_init_deaths = 1000
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    return context


def dataset_of(items: Sequence[Any], blocks: int = _MAX_BLOCKS) -> ray.data.Dataset:
    """Python objects, for `unpacked` to give back."""
    rows = [{"item": pickle.dumps(item)} for item in items]
    return ray.data.from_items(rows, override_num_blocks=min(len(rows), blocks))


def unpacked(block: pa.Table) -> Iterator[Any]:
    return map(pickle.loads, block["item"].to_pylist())


def relayed(work: Callable[[list[Any]], Iterable[Any]], block: pa.Table) -> Iterator[pa.Table]:
    """A block for each result of `work` on a block's items, then for each warning or error."""
    items = list(unpacked(block))
    messages = [item for item in items if isinstance(item, Message)]  # from an earlier pool
    with relaying(messages.append):
        yield from map(_packed, work([item for item in items if not isinstance(item, Message)]))
    yield from map(_packed, messages)


def _packed(item: Any) -> pa.Table:
    return pa.table({"item": pa.array([pickle.dumps(item)], pa.large_binary())})


def results_of(dataset: ray.data.Dataset) -> Generator[Any]:
    """Run a dataset whose steps are `relayed`."""
    with closing(iter(dataset.iter_batches(prefetch_batches=0, **ARROW))) as blocks:
        try:
            yield from delivered(item for block in blocks for item in unpacked(block))
        except UserError as error:
            advice = "Put that right, and run the command again"
            raise UserError(f"On a worker: {error}\n{advice}") from None


def pools_for(
    chain: Chain, gpus: int, tasks: int | None, limit: int | None
) -> list[tuple[Chain, dict[str, Any]]]:
    """Each pool's stages and `map_batches` options. It grows with the cluster, up to `limit`."""
    runs = chain.by_resource() if gpus else [chain]
    on_cpus, pools = sum(not (gpus and run.needs_gpu) for run in runs), []
    for run in runs:
        # Pools share each CPU and a GPU's actor takes none, so that no pool can starve another.
        on_gpu = gpus and run.needs_gpu
        resources = {"num_cpus": 0, "num_gpus": 1} if on_gpu else {"num_cpus": 1 / on_cpus}
        room = gpus or machines.cluster_size()  # beside an encoder, a CPU for each GPU keeps up
        now = max(min(room, limit or room, tasks or room), 1)
        # A longer queue hides the scheduler's delay, but leaves one actor working alone at the end.
        queue = 4 if (tasks or 0) > _LONG_QUEUE_TASKS * now else 2
        compute = ray.data.ActorPoolStrategy(
            min_size=1, initial_size=now, max_size=limit, max_tasks_in_flight_per_actor=queue
        )
        pools.append((run, {"compute": compute, **resources}))
    return pools


def on_actors(
    dataset: ray.data.Dataset, load: Callable[[], Work], **options: Any
) -> ray.data.Dataset:
    return dataset.map_batches(_Actor, fn_constructor_args=(load,), **(ARROW | options))


class _Actor:
    def __init__(self, load: Callable[[], Work]) -> None:
        self._load = load
        pa.set_cpu_count(1)
        reuse_memory()

    @cached_property
    def _work(self) -> Work:
        work = self._load()
        gc.freeze()  # or each full collection sweeps the libraries' objects, for 0.1 s
        return work

    def __call__(self, block: pa.Table) -> Iterator[pa.Table]:
        yield from self._work(block)
