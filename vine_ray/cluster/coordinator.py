"""An actor on the driver's node. It imports nothing heavy, so that it starts at once."""

from collections import defaultdict
from typing import Any

import ray


class Coordinator:
    """Keeps each pool's pickled `Worker`, and the nodes on which each unfinished task was tried."""

    def __init__(self, workers: list[bytes]) -> None:
        self._workers = [ray.put(worker) for worker in workers]
        self._nodes: defaultdict[str, list[str]] = defaultdict(list)

    def worker(self, pool: int) -> Any:
        return self._workers[pool]

    def start(self, task: str, node: str) -> list[str]:
        """Note a try, and give the nodes of the earlier ones."""
        self._nodes[task].append(node)
        return self._nodes[task][:-1]

    def finish(self, task: str) -> None:
        self._nodes.pop(task, None)
