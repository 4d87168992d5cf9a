"""From annotated output to a lexicon."""

from collections.abc import Sequence

import pyarrow as pa

from vine_ray.explore.lexicon import lexicon
from vine_ray.explore.occurrences import Selection
from vine_ray.explore.provenance import Provenance
from vine_ray.explore.spreadsheet import check_table_name, write_table
from vine_ray.explore.type_counts import Driver, count_types
from vine_ray.run.one_file import OneFile
from vine_ray.storage.listing import Place, find_sources
from vine_ray.storage.locations import Location


def make_lexicon(
    inputs: Sequence[Place],
    out: Location | None,
    selection: Selection,
    *,
    model: str | None,
    min_frequency: int,
    driver: Driver,
) -> tuple[pa.Table, int, Provenance | None]:
    """The types, the corpus's size in words, and its model."""
    sources = find_sources(inputs)
    if out:
        check_table_name(out)
        target = OneFile(out, sources, {})
    provenance = Provenance.find(model, sources)
    counts = count_types(sources, selection, driver)
    types = lexicon(counts, provenance, min_frequency)
    if out:
        with target.writing({"words": counts.words, "types": len(types)}) as stream:
            write_table(types, out, stream)
    return types, counts.words, provenance
