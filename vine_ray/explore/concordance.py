"""The sentences in which an MWE occurs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.explore.occurrences import (
    GAP,
    READER,
    Occurrences,
    Selection,
    no_labels,
    normal_words,
    places,
    read_occurrences,
    surfaces,
)
from vine_ray.storage.listing import Source
from vine_ray.table.normal import normal
from vine_ray.table.schema import column_of, lengths_of, mask_of


@dataclass(frozen=True)
class Hit:
    place: str
    category: str
    probability: float | None
    forms: list[str]  # the sentence's
    marked: list[int]  # positions in `forms`


def matches(rows: pa.Table, query: str) -> Array:
    """The MWEs that have every word of the query, as a lemma or a form, in any order or case."""
    mwe = owners(offsets_of(lengths_of(rows["words"])))
    spellings = [pc.utf8_lower(strings.to_array()) for strings in normal_words(rows)]
    words = query.encode(errors="replace").decode().split()
    terms = pc.utf8_lower(pa.array(map(normal, words), pa.string()))
    wanted = np.ones(len(rows), bool)
    for term, count in Counter(terms.to_pylist()).items():
        same = np.logical_or(*[mask_of(pc.equal(spelling, term)) for spelling in spellings])
        wanted &= np.bincount(mwe[same], minlength=len(rows)) >= count
    return wanted


def search(sources: Iterable[Source], query: str, selection: Selection) -> Iterator[Hit]:
    """Hits in reading order. The corpus is read only as far as they are asked for."""
    labelled = False
    for work in READER.cut_all(sources):
        for found in read_occurrences(work):
            labelled |= found.labelled
            yield from _hits(found.where(selection.mask(found.rows) & matches(found.rows, query)))
    if not labelled:
        raise no_labels()


def _hits(found: Occurrences) -> Iterator[Hit]:
    rows = found.rows
    written = surfaces(rows, column_of(rows, "forms"))
    columns = places(rows), rows["category"], rows["probability"], rows["words"], written
    for position, values in enumerate(zip(*columns, strict=True)):
        place, category, probability, ids, surface = (value.as_py() for value in values)
        if found.sentences is None or found.sentence is None:
            forms = surface.split(" ")
            marked = [word for word, form in enumerate(forms) if form != GAP] or [0]
        else:
            forms = found.sentences["form"][found.sentence[position]].as_py()
            marked = [word - 1 for word in ids]
        yield Hit(place, category, probability, [form or "_" for form in forms], marked)
