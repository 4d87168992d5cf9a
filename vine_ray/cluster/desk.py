"""An actor on the driver's node. It imports nothing heavy, so that it starts at once."""

from collections import defaultdict
from typing import Any

import ray


class Desk:
    """Hands actors their worker, and knows where each task was started and never finished."""

    def __init__(self, worker: bytes) -> None:
        self._worker = ray.put(worker)
        self._nodes: defaultdict[str, list[str]] = defaultdict(list)

    def worker(self) -> Any:
        return self._worker

    def start(self, task: str, node: str) -> list[str]:
        self._nodes[task].append(node)
        return self._nodes[task][:-1]

    def finish(self, task: str) -> None:
        self._nodes.pop(task, None)
