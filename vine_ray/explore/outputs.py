"""From annotated output to a lexicon or a report page."""

from collections.abc import Sequence

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.evaluation.parseme import Seen
from vine_ray.explore.comparison import compare
from vine_ray.explore.lexicon import lexicon
from vine_ray.explore.occurrences import Selection
from vine_ray.explore.page import render_page
from vine_ray.explore.provenance import Provenance
from vine_ray.explore.spreadsheet import check_table_name, write_table
from vine_ray.explore.type_counts import Driver, count_types, in_this_process
from vine_ray.formats.reading import read_corpus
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
    if provenance:
        counts = counts.with_usual_lemmas(provenance.card.profile)[0]
    types = lexicon(counts, provenance, min_frequency)
    if out:
        with target.writing({"words": counts.words, "types": len(types)}) as stream:
            write_table(types, out, stream)
    return types, counts.words, provenance


def make_report(
    inputs: Sequence[Place],
    out: Location,
    *,
    title: str,
    sentences: int,
    gold: Sequence[Place] = (),
    train: Sequence[Place] = (),
    model: str | None = None,
    driver: Driver = in_this_process,
) -> None:
    if out.compression or out.extension not in ("html", "htm"):
        raise UserError(f"{out}: name an .html file")
    if train and not gold:
        raise UserError("--train splits the scores into seen and unseen, so it needs --gold")
    sources = find_sources(inputs)
    target = OneFile(out, sources, {})
    provenance = Provenance.find(model, sources)
    counts = count_types(sources, Selection(), driver, sentences)
    comparison = None
    if gold:
        seen = Seen(read_corpus(train)) if train else None
        comparison = compare(read_corpus(gold), read_corpus(inputs), seen, sentences)
    with target.writing({"words": counts.words}) as stream:
        stream.write(render_page(title, counts, provenance, comparison))
