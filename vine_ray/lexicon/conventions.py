"""How a language's dictionaries write slots, reflexives and contractions: `conventions.toml`."""

import re
import tomllib
from collections.abc import Collection
from functools import cache, cached_property
from importlib.resources import files

from pydantic import BaseModel

_LEAST_COMMON_WORDS = 3
_SHORTEST_VERB = 3


class Conventions(BaseModel, extra="forbid"):
    common: list[str] = []
    articles: list[str] = []
    particles: list[str] = []
    infixes: list[str] = []
    verb_last: bool = False
    slots: dict[str, str] = {}
    reflexives: dict[str, list[str]] = {}
    splits: dict[str, str] = {}

    @classmethod
    def fitting(cls, words: Collection[str], name: str = "") -> "Conventions":
        """Those of the language that has these frequent words, or else this name; or none."""

        def shared(table: Conventions) -> int:
            return sum(word in words for word in table.common)

        best = max(_languages().values(), key=shared)
        return best if shared(best) >= _LEAST_COMMON_WORDS else _languages().get(name, cls())

    @cached_property
    def _slots(self) -> re.Pattern[str]:
        groups = "|".join(f"({slot})" for slot in self.slots) or "(?!)"
        return re.compile(rf"(?<![\w'-])(?:{groups})(?![\w'-])", re.IGNORECASE)

    @cached_property
    def _splits(self) -> list[tuple[re.Pattern[str], str]]:
        return [(re.compile(token), words) for token, words in self.splits.items()]

    def with_slots_filled(self, text: str, mark: str) -> str:
        """Each slot becomes `mark` and a word that could fill it."""
        fillers = list(self.slots.values())
        return self._slots.sub(lambda found: mark + fillers[(found.lastindex or 1) - 1], text)

    def words_of(self, token: str, is_first: bool) -> list[str]:
        """A rule that starts with `^` is only for an expression's first token."""
        text = token if is_first else f" {token}"
        for rule, words in self._splits:
            text = rule.sub(words, text)
        return text.split()

    def separations(self, verb: str) -> list[tuple[str, str]]:
        """Each way to take a particle off the verb."""
        return [
            (particle, verb.removeprefix(particle))
            for particle in self.particles
            if verb.startswith(particle) and len(verb) >= len(particle) + _SHORTEST_VERB
        ]


@cache
def _languages() -> dict[str, Conventions]:
    tables = tomllib.loads(files(__package__).joinpath("conventions.toml").read_text("utf-8"))
    return {name: Conventions(**table) for name, table in tables.items()}
