"""Types, comparisons and concordances for Python, as Arrow tables. None of it starts Ray."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.explore import type_counts
from vine_ray.explore.concordance import Search, concordance, limited
from vine_ray.explore.occurrences import Occurrences, Selection, no_labels
from vine_ray.explore.outputs import check_query, table_of_types
from vine_ray.explore.provenance import Provenance
from vine_ray.explore.type_counts import TypeCounts, in_this_process
from vine_ray.formats.parquet import adopt
from vine_ray.storage.listing import Source, find_sources

Path: TypeAlias = str | os.PathLike[str]
# Annotated files or folders; or sentences in memory, as an Arrow table or a DataFrame.
Annotated: TypeAlias = Path | Sequence[Path] | pa.Table | Any


def count_types(
    corpus: Annotated,
    *,
    by: str | None = None,
    categories: str | Sequence[str] = (),
    min_frequency: int = 1,
    min_probability: float = 0.0,
    model: Path | None = None,
) -> pa.Table:
    """The table that `vine-ray lexicon` writes: a row for each type, the most frequent first.

    With `by`, it has a row for each type and each value of that field, with their keyness.
    """
    sources, found, known = _opened(corpus, model)
    selection, fields = _selection(categories, min_probability), [] if by is None else [by]
    if found is None:
        counts = type_counts.count_types(sources, selection, in_this_process, by=fields)
    else:
        counts = TypeCounts.of(selection.of(found), by=fields).checked()
    return table_of_types(counts, known, min_frequency).result


def search(
    query: str,
    corpus: Annotated,
    *,
    unmarked: bool = False,
    categories: str | Sequence[str] = (),
    min_probability: float = 0.0,
    limit: int | None = None,
    model: Path | None = None,
) -> pa.Table:
    """The concordance that `vine-ray search` writes: a row for each match, in reading order."""
    check_query(query)
    if limit is not None and limit < 0:
        raise UserError(f"limit cannot be {limit}")
    sources, found, known = _opened(corpus, model)
    selection = _selection(categories, min_probability)
    if found is None:
        parts = concordance(sources, query, selection, unmarked=unmarked, model=known)
    elif found.labelled or unmarked:
        parts = iter([Search.of(query, selection, unmarked, [found], known).lines(found)])
    else:
        raise no_labels()
    return pa.concat_tables(lines.table for lines in limited(parts, limit or None))


def _selection(categories: str | Sequence[str], min_probability: float) -> Selection:
    names = categories.split(",") if isinstance(categories, str) else categories
    return Selection([name.strip() for name in names if name.strip()], min_probability)


def _opened(
    corpus: Annotated, model: Path | None
) -> tuple[list[Source], Occurrences | None, Provenance | None]:
    paths = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    sources, found = [], None
    if hasattr(corpus, "__arrow_c_stream__"):
        found = Occurrences.of(adopt(pa.table(corpus).combine_chunks()))
    elif isinstance(paths, Sequence) and all(isinstance(p, str | os.PathLike) for p in paths):
        sources = find_sources([os.fspath(path) for path in paths])
    else:
        raise UserError(
            f"Give annotated files, or a table from annotate_table, not {type(corpus).__name__}"
        )
    return sources, found, Provenance.find(os.fspath(model) if model else None, sources)
