"""From counts of spellings to one named type for each expression."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.explore.naming.citations import Citer
from vine_ray.explore.naming.merging import Merge, Merger, Spelt
from vine_ray.explore.naming.uses import Reflexive, Use, Word
from vine_ray.explore.occurrences import type_keys
from vine_ray.explore.provenance import Provenance
from vine_ray.explore.query import OPTIONAL
from vine_ray.explore.tables import first_of_each, summed
from vine_ray.explore.type_counts import SEPARATOR, TypeCounts
from vine_ray.store.knowledge import TRAINING
from vine_ray.table.schema import STRINGS, column_of

NAMES = pa.schema(
    [
        ("type", pa.string()),
        ("citation", pa.string()),
        ("lemmas", STRINGS),
        ("head", pa.string()),
        ("in_training", pa.bool_()),
        ("known_from", STRINGS),
    ]
)
_CITED_USES = 30  # the commonest spellings of a type are enough to cite it


class Name(NamedTuple):
    citation: str
    members: list[str]  # the keys of the types that are this expression; the first stands for it
    spellings: list[str]  # `lemma_keys` of what they were merged under, and then of each


class Namer:
    def __init__(self, counts: TypeCounts, model: Provenance | None) -> None:
        self._model, self.counts, self.moved = model, counts, dict[str, str]()
        if model:
            self.counts, self.moved = counts.with_usual_lemmas(model.card.profile)
        self._spelt, self.listed = _commonest_spellings(self.counts.spellings)
        self.merger = Merger(list(self._spelt.values()), model)
        self._merges = {key: self.merger.merge(each) for key, each in self._spelt.items()}
        self._uses = _uses(self.counts.spellings, self._merges)
        tokens = counts.tokens.sort_by([("frequency", "ascending"), ("token", "ascending")])
        by_forms = dict(
            zip(map(tuple, _split(tokens, "forms")), tokens["token"].to_pylist(), strict=True)
        )
        uses = list(chain.from_iterable(self._uses.values()))
        listed = list(model.reflexives) if model else []
        reflexive = Reflexive(uses, by_forms, self.merger.reflexive, listed)
        self.citer = Citer(uses, by_forms, reflexive, bool(self.merger.joining))

    def names(self) -> Iterator[Name]:
        kin: defaultdict[tuple[str, bool, str], list[str]] = defaultdict(list)
        entries = {key: self._entries(key) for key in self._spelt}
        for key, each in self._spelt.items():
            # What a dictionary gives as spellings of one entry is one expression too.
            name = (entries[key] or self._merges[key].keys)[0]
            kin[each.category, bool(entries[key]), name].append(key)
        cited: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for (category, _, _), members in kin.items():
            uses = sorted(chain(*map(self._uses.__getitem__, members)), key=lambda u: -u.frequency)
            listed = list(chain(*map(entries.__getitem__, members)))
            # Types with one citation form differ only by a mistake of the lemmatiser.
            cited[category, _closest(listed, self.citer.cite(category, uses))] += members
        for (_, citation), members in cited.items():
            members.sort(key=self._rank)
            spellings = [*self._merges[members[0]].keys, *map(_lemma_key, members)]
            yield Name(citation, members, spellings)

    def _entries(self, key: str) -> list[str]:
        """An entry with this very pronoun comes before one with the usual reflexive."""
        merge, own = self._merges[key], _lemma_key(key)
        keys = [own, *merge.keys] if merge.reflexive and not merge.joined else [*merge.keys, own]
        return self._model.entries(self._spelt[key].category, keys) if self._model else []

    def _rank(self, key: str) -> tuple[bool, int]:
        return _lemma_key(key) != self._merges[key].keys[0], -self._spelt[key].frequency


def _lemma_key(type_key: str) -> str:
    return type_key.partition("\t")[2]


def _closest(entries: list[str], made: str) -> str:
    """Dictionaries have `make (a) decision` and `decision making`, so the uses choose."""
    if len(entries) < 2:
        return entries[0] if entries else made
    words = made.lower().split()

    def distance(entry: str) -> tuple[int, int]:
        own = OPTIONAL.sub("", entry).lower().split()
        return len(set(words) ^ set(own)) + (own != words), len(entry)

    return min(entries, key=distance)


def named(counts: TypeCounts, model: Provenance | None) -> tuple[TypeCounts, dict[str, str]]:
    """The counts with one type for each expression, and with `names`.

    Also returns the new key of each type that moved. A type's key is still `type_keys` of its
    category and of the `lemmas` that it is listed under.
    """
    namer, rows, leaders = Namer(counts, model), [], dict[str, str]()
    for citation, (leader, *others), spellings in namer.names():
        leaders.update(dict.fromkeys(others, leader))
        sources = model.sources(spellings) if model else None
        trained = None if sources is None else TRAINING in sources
        rows.append((leader, citation, *namer.listed[leader], trained, sources))
    names = pa.table(list(zip(*rows, strict=True)) or [()] * len(NAMES), schema=NAMES)
    moved = leaders | {old: leaders.get(new, new) for old, new in namer.moved.items()}
    return replace(namer.counts.retyped(leaders), names=names), moved


def _split(table: pa.Table, name: str, *, lower: bool = False) -> list[list[str]]:
    column = pc.utf8_lower(table[name]) if lower else table[name]
    return [text.split(SEPARATOR) for text in column.to_pylist()]


def _commonest_spellings(
    spellings: pa.Table,
) -> tuple[dict[str, Spelt], dict[str, tuple[list[str], str]]]:
    """For each type, what merging needs; and its lemmas and head as they are written."""
    lemmas = pc.split_pattern(column_of(spellings, "lemmas"), SEPARATOR)
    # A rare spelling may have moved with its type, and kept lemmas that are not the type's.
    own = spellings.filter(
        pc.equal(type_keys(column_of(spellings, "category"), lemmas), spellings["type"])
    )

    def commonest(*names: str) -> pa.Table:
        order = [("frequency", "descending"), *((name, "ascending") for name in names)]
        return first_of_each(summed(own, ["type", *names], ["frequency"]), "type", order, 1)

    words, heads = commonest("category", "lemmas", "forms"), commonest("head")["head"]
    keys = words["type"].to_pylist()
    spelt = map(
        Spelt,
        words["category"].to_pylist(),
        _split(words, "lemmas", lower=True),
        _split(words, "forms"),
        pc.utf8_lower(heads).to_pylist(),
        summed(own, ["type"], ["frequency"]).sort_by("type")["frequency"].to_pylist(),
    )
    listed = zip(_split(commonest("lemmas"), "lemmas"), heads.to_pylist(), strict=True)
    return dict(zip(keys, spelt, strict=True)), dict(zip(keys, listed, strict=True))


def _uses(spellings: pa.Table, merges: dict[str, Merge]) -> dict[str, list[Use]]:
    names = ["lemmas", "forms", "roles", "head", "has_gap"]
    order = [("frequency", "descending"), *((name, "ascending") for name in names)]
    totals = summed(spellings, ["type", *names], ["frequency"])
    table = first_of_each(totals, "type", order, _CITED_USES)
    uses = defaultdict(list)
    for lemmas, forms, key, roles, head, gap, frequency in zip(
        _split(table, "lemmas"),
        _split(table, "forms"),
        *(table[name].to_pylist() for name in ("type", "roles", "head", "has_gap", "frequency")),
        strict=True,
    ):
        uses[key].append(
            Use.of(list(map(Word, lemmas, forms, roles)), head, gap, frequency, merges[key])
        )
    return uses
