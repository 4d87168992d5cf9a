"""From annotated output to a lexicon or a report page."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from vine_ray.cluster.survey import survey
from vine_ray.errors import UserError
from vine_ray.evaluation.parseme import Seen
from vine_ray.explore.comparison import compare
from vine_ray.explore.lexicon import lexicon
from vine_ray.explore.occurrences import Selection
from vine_ray.explore.page import render_page
from vine_ray.explore.provenance import Provenance
from vine_ray.explore.spreadsheet import check_table_name, write_table
from vine_ray.formats.reading import read_corpus
from vine_ray.run.ledger import REPORT, SETTINGS, SUCCESS
from vine_ray.run.one_file import OneFile
from vine_ray.storage.listing import Place, Source, find_sources
from vine_ray.storage.locations import Location
from vine_ray.threads import in_parallel

_LOG = logging.getLogger(__name__)


def make_lexicon(
    inputs: Sequence[Place],
    out: Location | None,
    selection: Selection,
    *,
    model: str | None = None,
    min_frequency: int = 1,
    **where: Any,
) -> tuple[pa.Table, int, Provenance | None]:
    """The types, the corpus's size in words, and its model. `where` is passed to `survey`."""
    sources = find_sources(inputs)
    if out:
        check_table_name(out)
        target = OneFile(out, sources, {})
    provenance = Provenance.find(model, _job_reports(sources))
    tally = survey(sources, selection, **where)
    if provenance:
        tally = tally.with_usual_lemmas(provenance.card.profile)[0]
    types = lexicon(tally, provenance, min_frequency)
    if out:
        with target.writing({"words": tally.words, "types": len(types)}) as stream:
            write_table(types, out, stream)
    return types, tally.words, provenance


def make_report(
    inputs: Sequence[Place],
    out: Location,
    *,
    title: str,
    sentences: int,
    gold: Sequence[Place] = (),
    train: Sequence[Place] = (),
    model: str | None = None,
    **where: Any,
) -> None:
    if out.compression or out.extension not in ("html", "htm"):
        raise UserError(f"{out}: name an .html file")
    if train and not gold:
        raise UserError("--train splits the scores into seen and unseen, so it needs --gold")
    sources = find_sources(inputs)
    target = OneFile(out, sources, {})
    provenance = Provenance.find(model, _job_reports(sources))
    tally = survey(sources, Selection(), sample_size=sentences, **where)
    comparison = None
    if gold:
        seen = Seen(read_corpus(train)) if train else None
        comparison = compare(read_corpus(gold), read_corpus(inputs), seen, sentences)
    with target.writing({"words": tally.words}) as stream:
        stream.write(render_page(title, tally, provenance, comparison))


def _job_reports(sources: Sequence[Source]) -> list[dict[str, Any]]:
    """The reports of the jobs that wrote these files. An unfinished job gets a warning."""
    reports = []
    for folder in {source.location.parent for source in sources}:
        present: dict[str, int] = {}
        with suppress(OSError):  # a web server need not list its folders
            present = folder.files()
        if SETTINGS in present and SUCCESS not in present:
            _LOG.warning("Warning: %s is incomplete. Run its job again to finish it", folder)
        names = {f"_{s.location.name}.report.json" for s in sources if s.location.parent == folder}
        reports += [folder / name for name in {REPORT, *names} & present.keys()]
    found = []
    for data in in_parallel(lambda location: location.read(), reports):
        with suppress(ValueError, TypeError):
            found.append(dict(json.loads(data)))
    return found
