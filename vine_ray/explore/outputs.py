"""From annotated output to a file of types, or of a concordance."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.explore.concordance import Lines
from vine_ray.explore.groups import keyness
from vine_ray.explore.lexicon import lexicon
from vine_ray.explore.naming.names import named
from vine_ray.explore.occurrences import Selection
from vine_ray.explore.provenance import Provenance
from vine_ray.explore.query import Query
from vine_ray.explore.spreadsheet import check_table_name, write_table
from vine_ray.explore.type_counts import Driver, TypeCounts, count_types
from vine_ray.run.one_file import OneFile
from vine_ray.storage.listing import Source
from vine_ray.storage.locations import Location


@dataclass(frozen=True)
class Types:
    lexicon: pa.Table
    words: int
    groups: pa.Table | None  # their sizes, if a field was named
    result: pa.Table  # the lexicon, or the comparison of the groups


def table_of_types(counts: TypeCounts, model: Provenance | None, min_frequency: int) -> Types:
    counts = named(counts, model)[0]
    types = lexicon(counts, model, min_frequency)
    for groups in counts.groups.values():
        return Types(types, counts.words, groups.sizes(), keyness(groups, types))
    return Types(types, counts.words, None, types)


def _target(out: Location, sources: Sequence[Source]) -> OneFile:
    check_table_name(out)
    return OneFile(out, sources, {})


def make_lexicon(
    sources: Sequence[Source],
    out: Location | None,
    selection: Selection,
    *,
    by: str | None,
    model: Provenance | None,
    min_frequency: int,
    driver: Driver,
) -> Types:
    target = _target(out, sources) if out else None
    counts = count_types(sources, selection, driver, by=[] if by is None else [by])
    types = table_of_types(counts, model, min_frequency)
    if target:
        with target.writing({"words": counts.words, "types": len(types.lexicon)}) as stream:
            write_table(types.result, target.out, stream)
    return types


def check_query(typed: str) -> None:
    if not Query.of(typed).terms:
        raise UserError("The query is empty: give an MWE's words, as in 'take decision'")


def write_concordance(
    parts: Iterable[Lines], out: Location, sources: Sequence[Source]
) -> list[int]:
    """Returns how many of the lines are marked, and how many are not."""
    counts = [0, 0]

    def tables() -> Iterator[pa.Table]:
        for lines in parts:
            counts[1] += lines.table["category"].null_count
            counts[0] += len(lines.table) - lines.table["category"].null_count
            yield lines.table

    with _target(out, sources).writing({}) as stream:
        write_table(tables(), out, stream)
    return counts
