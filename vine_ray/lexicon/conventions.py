"""How a language's dictionaries write slots, reflexives and contractions: `conventions.toml`."""

import re
import tomllib
from collections.abc import Callable, Collection, Sequence
from functools import cache, cached_property, lru_cache
from importlib.resources import files

from pydantic import BaseModel

_LEAST_COMMON_WORDS = 3
_SHORTEST_VERB = 3
_SAMPLED_ENTRIES, _REMEMBERED_TOKENS = 1000, 1 << 16


class Conventions(BaseModel, extra="forbid"):
    common: list[str] = []
    prepositions: list[str] = []
    articles: list[str] = []
    particles: list[str] = []
    infixes: list[str] = []
    thing: str = ""
    verb_last: bool = False
    infinitive: str = ""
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
    def function_words(self) -> set[str]:
        return {*self.common, *self.prepositions, *self.articles, *self.reflexives}

    @cached_property
    def _particles(self) -> tuple[str, ...]:
        return tuple(self.particles)

    def evidence(self, word: str) -> float:
        """How strongly a word of a list suggests this language."""
        if self._slots.fullmatch(word):
            return 1 + (len(word) > _SHORTEST_VERB)
        if word in self.function_words:
            return 1
        parts = self.words_of(word, is_first=False)
        return 0.7 * any(part in self.function_words for part in parts) or 0.1 * bool(
            self.separations(word)
        )

    @cached_property
    def _slots(self) -> re.Pattern[str]:
        groups = "|".join(f"({slot})" for slot in self.slots) or "(?!)"
        return re.compile(rf"(?<![\w'-])(?:{groups})(?![\w'-])", re.IGNORECASE)

    def with_slots_filled(self, text: str, mark: str) -> str:
        """Each slot becomes `mark` and a word that could fill it."""
        fillers = list(self.slots.values())
        return self._slots.sub(lambda found: mark + fillers[(found.lastindex or 1) - 1], text)

    def words_of(self, token: str, is_first: bool) -> list[str]:
        """A rule that starts with `^` is only for an expression's first token."""
        return self._split(token if is_first else f" {token}")

    @cached_property
    def _split(self) -> Callable[[str], list[str]]:
        rules = [(re.compile(token), words) for token, words in self.splits.items()]

        @lru_cache(_REMEMBERED_TOKENS)
        def split(text: str) -> list[str]:
            for rule, words in rules:
                text = rule.sub(words, text)
            return text.split()

        return split

    def separations(self, verb: str) -> list[tuple[str, str]]:
        """Each way to take a particle off the verb."""
        if not verb.startswith(self._particles):
            return []
        return [
            (particle, verb.removeprefix(particle))
            for particle in self.particles
            if verb.startswith(particle) and len(verb) >= len(particle) + _SHORTEST_VERB
        ]


def likeliest_language(entries: Sequence[str]) -> str:
    """The code of the table that explains most of a list's words, or "" if none explains any."""
    sample = entries[:: len(entries) // _SAMPLED_ENTRIES + 1]
    words = sorted({word for entry in sample for word in entry.lower().split()})
    scores = {name: sum(map(table.evidence, words)) for name, table in _languages().items()}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ""


@cache
def _languages() -> dict[str, Conventions]:
    tables = tomllib.loads(files(__package__).joinpath("conventions.toml").read_text("utf-8"))
    return {name: Conventions(**table) for name, table in tables.items()}
