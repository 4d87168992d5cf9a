"""The file of compiled patterns that a model may carry, and all the expressions that it knows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from vine_ray.arrays import Array
from vine_ray.lexicon.patterns import (
    REFLEXIVE_KEY,
    STRING_FIELDS,
    PatternTable,
    PatternWord,
    pack_strings,
    unpack_strings,
)
from vine_ray.storage.locations import Location
from vine_ray.store.card import (
    Card,
    Credit,
    Tensors,
    pack_json,
    read_tensors,
    read_types,
    under,
    unpack_json,
    within,
)
from vine_ray.store.checks import ascending, require, require_range, require_shapes
from vine_ray.table.schema import STRINGS

TRAINING, TEACHER = "training", "teacher"  # sources, beside the dictionaries' names
MOST_SOURCES = 30
_MOST_WORDS = 62
# What is saved for each pattern.
COLUMNS: dict[str, type] = {
    "citation": np.int32,  # a position among the citations, of which the first is empty
    "sources": np.int32,  # a bit for each
    "category": np.int16,
    "is_stated": np.bool_,  # whether a dictionary gave the category
    "use": np.int8,  # a position in `USES`
    "trust": np.float16,  # log odds, before anything is known of a match
    "lessons": np.float16,  # how many of its matches the teacher judged
    "verdict": np.float16,  # the teacher's mean probability for them
}


class About(BaseModel):
    sources: list[Credit]
    categories: list[str]
    reflexives: dict[str, list[str]]


@dataclass(frozen=True)
class Knowledge:
    about: About
    table: PatternTable
    columns: Tensors
    packed_citations: Array
    lookups: Tensors  # the inflections; and features' `keys` and their `weights`

    @classmethod
    def of(cls, tensors: Tensors) -> "Knowledge":
        about = About(**unpack_json(tensors["about"]))
        table, columns, lookups = (within(n, tensors) for n in ("words", "patterns", "lookups"))
        return cls(about, PatternTable(table), columns, tensors["citations"], lookups)

    def tensors(self) -> Tensors:
        columns: Tensors = {name: self.columns[name].astype(kind) for name, kind in COLUMNS.items()}
        return {
            "about": pack_json(self.about.model_dump()),
            "citations": self.packed_citations,
            **under("words", self.table.arrays),
            **under("patterns", columns),
            **under("lookups", self.lookups),
        }

    @cached_property
    def citations(self) -> list[str]:
        return unpack_strings(self.packed_citations)

    @property
    def inflections(self) -> tuple[Array, Array]:
        """The keys of verbs' forms, and of each one's lemma."""
        return self.lookups["forms"], self.lookups["verbs"][self.lookups["verb"]]

    def take(self, chosen: Array) -> "Knowledge":
        columns = {name: column[chosen] for name, column in self.columns.items()}
        used = np.unique(np.append(0, columns["citation"]))
        columns["citation"] = np.searchsorted(used, columns["citation"])
        citations = pack_strings([self.citations[at] for at in used.tolist()])
        table = self.table.take(chosen)
        return replace(self, table=table, columns=columns, packed_citations=citations)

    def check(self) -> None:
        words, offsets, lookups = self.table.arrays, self.table.offsets, self.lookups
        sizes, strings = np.diff(offsets), len(self.table.strings)
        require(ascending(offsets) and offsets[0] == 0, "the patterns' offsets")
        require(sizes.max(initial=0) <= _MOST_WORDS, "the patterns' sizes")
        require_shapes(words, np.integer, dict.fromkeys(PatternWord._fields, (offsets[-1],)))
        require_shapes(words, np.integer, {"frequency": (strings,)})
        for name in STRING_FIELDS:
            require_range(words, name, int(name == "key"), strings)
        require((words["head"] < sizes.repeat(sizes)).all(), "the patterns' heads")
        require_shapes(self.columns, np.generic, dict.fromkeys(COLUMNS, (len(sizes),)))
        require_range(self.columns, "category", 0, len(self.about.categories))
        verbs = lookups["verbs"].size
        require_shapes(lookups, np.int64, {"forms": lookups["verb"].shape, "verbs": (verbs,)})
        require_range(lookups, "verb", 0, verbs)
        require_shapes(lookups, np.number, {"weights": (lookups["keys"].size,)})


def known_expressions(folder: Location, card: Card) -> pa.Table:
    """A row for each way that an expression is spelt in parses: its citation form if a dictionary
    gave one, its lemmas, its category, and where the model knew it from."""
    rows: list[Any] = [
        (None, [*lemmas], name, [TRAINING]) for name, lemmas, _ in read_types(folder, card)
    ]
    if card.patterns_file:
        rows += _pattern_rows(Knowledge.of(read_tensors(folder, card, card.patterns_file)))
    schema = {
        "citation": pa.string(),
        "lemmas": STRINGS,
        "category": pa.string(),
        "sources": STRINGS,
    }
    return pa.table(
        {name: pa.array([row[at] for row in rows], schema[name]) for at, name in enumerate(schema)}
    )


def _pattern_rows(known: Knowledge) -> list[Any]:
    about, table = known.about, known.table
    numbers = (known.columns[name].tolist() for name in ("citation", "category", "sources"))
    return [
        (
            known.citations[citation] or None,
            [form if key == REFLEXIVE_KEY else key for key, form in zip(keys, forms, strict=True)],
            about.categories[category],
            [source.name for bit, source in enumerate(about.sources) if sources >> bit & 1],
        )
        for keys, forms, citation, category, sources in zip(
            table.spelt("key"), table.spelt("form"), *numbers, strict=True
        )
    ]
