"""The actor that hands cells to training runs, and brings their news to the driver.

It imports nothing of the package, so that it starts quickly.
"""

from typing import Any, NamedTuple


class Assignment(NamedTuple):
    """One cell to train."""

    language: str
    label: str
    cost: float
    heavy: bool  # it takes a GPU, or else several cores
    plan: Any = None  # a reference to the pickled plan, in Ray's object store


class Dispatcher:
    def __init__(self) -> None:
        self._waiting: list[Assignment] = []
        self._current: dict[int, Assignment | None] = {}
        self._news: list[bytes] = []

    def add(self, assignments: list[Assignment]) -> None:
        self._waiting = sorted(self._waiting + assignments, key=lambda each: -each.cost)

    def assign(self, run: int, heavy: bool) -> Assignment | None:
        """Give a run the costliest waiting cell of its kind, in place of the one that it had."""
        found = self._current[run] = next((a for a in self._waiting if a.heavy == heavy), None)
        if found:
            self._waiting.remove(found)
        return found

    def current(self, run: int) -> Assignment | None:
        """A run keeps its cell when its worker is lost."""
        return self._current[run]

    def post(self, news: bytes) -> None:
        self._news.append(news)

    def poll(self) -> tuple[list[bytes], set[bool]]:
        """The news since the last call, and the kinds of cell that wait."""
        news, self._news = self._news, []
        return news, {each.heavy for each in self._waiting}
