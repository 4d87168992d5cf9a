"""From annotated output to a report page."""

from collections.abc import Sequence

from vine_ray.errors import UserError
from vine_ray.evaluation.parseme import Seen
from vine_ray.explore.occurrences import Selection
from vine_ray.explore.provenance import Provenance
from vine_ray.explore.report.comparison import compare
from vine_ray.explore.report.page import render_page
from vine_ray.explore.type_counts import Driver, count_types, in_this_process
from vine_ray.formats.reading import read_corpus
from vine_ray.run.one_file import OneFile
from vine_ray.storage.listing import Place, find_sources
from vine_ray.storage.locations import Location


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
