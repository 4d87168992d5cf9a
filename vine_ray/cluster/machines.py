"""What the nodes of the Ray that we have joined are, and what they can see."""

import logging
import os
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import ray

from vine_ray.errors import UserError
from vine_ray.storage.failures import explain
from vine_ray.storage.locations import Location

_ANSWER_SECONDS = 30
_LOOK_SECONDS = 2
_LOG = logging.getLogger(__name__)


def _on_node(node: str) -> dict[str, Any]:
    return {"num_cpus": 0, "label_selector": {"ray.io/node-id": node}}


def _this_node() -> str:
    return str(ray.get_runtime_context().get_node_id())


def on_driver_node() -> dict[str, Any]:
    """Options for a bookkeeping actor that must outlive any worker node."""
    return _on_node(_this_node())


def nodes_with(resource: str) -> dict[str, int]:
    """How much of it each live node has, for those that have some."""
    live = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    return {node: int(has[resource]) for node, has in live.items() if has.get(resource, 0) >= 1}


def cluster_size(resource: str = "CPU") -> int:
    return int(ray.cluster_resources().get(resource, 0))


def usable_gpus() -> int:
    """The GPUs that torch can use. Ray also counts Apple's, and those beside a CPU-only torch."""
    count = 0
    for node, gpus in nodes_with("GPU").items():
        with suppress(ray.exceptions.RayError):  # a node that has just been lost
            count += gpus * _has_cuda(node)
    return count


@cache
def _has_cuda(node: str) -> bool:
    def look() -> bool:
        if os.environ.get("CUDA_VISIBLE_DEVICES") == "":  # hidden, as this task reserves no GPU
            del os.environ["CUDA_VISIBLE_DEVICES"]
        import torch

        return torch.cuda.is_available()

    probe = ray.remote(max_calls=1, **_on_node(node))(look)
    return bool(ray.get(probe.remote(), timeout=4 * _ANSWER_SECONDS))


@contextmanager
def announcing_waits(resource: str = "CPU") -> Iterator[None]:
    """While inside, say so each time that the cluster is left without this resource."""
    ended = threading.Event()

    def watch() -> None:
        had_some = True
        with suppress(ray.exceptions.RayError):
            while not ended.is_set():
                has_some = cluster_size(resource) > 0
                if had_some and not has_some:
                    _LOG.warning(
                        "Waiting for workers: the cluster has no %s. `ray status` shows whether "
                        "any are starting",
                        resource,
                    )
                had_some = has_some
                ended.wait(_LOOK_SECONDS)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join(_ANSWER_SECONDS)


def has_dedicated_head() -> bool:
    """Whether the driver's node runs no work, so that workers may come and go."""
    return _this_node() not in nodes_with("CPU")


def check_workers_see(inputs: Sequence[Location], out: Location) -> None:
    """Refuse local paths that some worker node lacks, or has its own private copy of."""
    others = [_on_node(node) for node in nodes_with("CPU") if node != _this_node()]
    others = others or [{"num_cpus": 1}] * has_dedicated_head()
    stored = (path.stored_in for path in inputs)
    one_per_folder = {path.parent: path for path in stored if path.is_local}
    wanted = {path.url: path for path in one_per_folder.values()}
    if not others or not (wanted or out.is_local):
        return
    marker = out / f"_visible-{secrets.token_hex(8)}"
    marker.write(b"")
    try:
        wanted[marker.url] = out
        probe = ray.remote(_first_missing)
        for answer in [probe.options(**node).remote(list(wanted)) for node in others]:
            with announcing_waits(), suppress(ray.exceptions.RayError):  # a node was just lost
                if missing := ray.get(answer):
                    raise UserError(
                        f"The cluster's workers cannot see {wanted[missing]}. "
                        "Use object storage (s3://...) or a folder that every node mounts"
                    )
    finally:
        marker.remove()


def _first_missing(urls: list[str]) -> str | None:
    try:
        return next((url for url in urls if not Location(url).exists()), None)
    except Exception as error:
        if explain(error) is None:
            raise
        return urls[-1]


def count_alive(nodes: list[str]) -> int:
    """How many of these ids are of live nodes. Ray may not know yet that one is gone: ask it."""
    ping, answered = ray.remote(max_retries=0)(lambda: None), 0
    for node in {node["NodeID"] for node in ray.nodes() if node["Alive"]}.intersection(nodes):
        with suppress(ray.exceptions.RayError):
            ray.get(ping.options(**_on_node(node)).remote(), timeout=_ANSWER_SECONDS)
            answered += nodes.count(node)
    return answered
