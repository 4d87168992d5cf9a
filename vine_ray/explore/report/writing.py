"""From annotated output to a report page."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.evaluation.parseme import Seen
from vine_ray.explore.interface import Annotated, Path
from vine_ray.explore.occurrences import READER, UNUSED, Occurrences, no_labels, read_occurrences
from vine_ray.explore.provenance import Provenance
from vine_ray.explore.report.comparison import Comparison
from vine_ray.explore.report.contents import Sample, page_data
from vine_ray.explore.report.counts import PageCounts, sentence_groups
from vine_ray.explore.report.page import Page, render_page
from vine_ray.explore.type_counts import SHOWN_COLUMNS, shuffled
from vine_ray.formats.parquet import adopt
from vine_ray.formats.parts import Feed, Part
from vine_ray.formats.reading import read_corpus
from vine_ray.run.one_file import OneFile
from vine_ray.storage.failures import reading
from vine_ray.storage.listing import Source, find_sources
from vine_ray.storage.locations import Location
from vine_ray.storage.outages import with_retries
from vine_ray.table.schema import column_of, sentence_table
from vine_ray.threads import streamed, useful_threads

Mapper: TypeAlias = Callable[[Callable[[Part | Feed], Any], Iterator[Part | Feed]], Iterable[Any]]


def report(
    corpus: Annotated,
    out: Path | None = None,
    *,
    by: str | None = None,
    gold: Annotated | None = None,
    train: Annotated | None = None,
    sentences: int = 1000,
    title: str | None = None,
    model: Path | None = None,
) -> Page:
    """The page that `vine-ray report` makes of annotated files, or of a table in memory.

    It is also written to `out`, if that is given.
    """
    return make_report(corpus, out, by, gold, train, sentences, title, model, _in_threads)


def _in_threads(_: Sequence[Source]) -> Mapper:
    return partial(streamed, threads=useful_threads(None))


def make_report(
    corpus: Annotated,
    out: Path | None,
    by: str | None,
    gold: Annotated | None,
    train: Annotated | None,
    size: int,
    title: str | None,
    model: Path | None,
    mapper_for: Callable[[Sequence[Source]], Mapper],
) -> Page:
    location = None if out is None else Location.of(out)
    if location and (location.compression or location.extension not in ("html", "htm")):
        raise UserError(f"{location}: name an .html file")
    if train is not None and gold is None:
        raise UserError("--train splits the scores into seen and unseen, so it needs --gold")
    if size < 1:
        raise UserError(f"sentences cannot be {size}")
    given = _opened(corpus)
    sources = find_sources(given) if isinstance(given, list) else []
    target = location and OneFile(location, sources, {})
    provenance = Provenance.find(os.fspath(model) if model else None, sources)
    if gold is None:
        counts = (
            _streamed_counts(sources, size, by, mapper_for(sources))
            if isinstance(given, list)
            else PageCounts.of(Occurrences.of(given), size, by)
        )
        counts.types.checked()
        data = page_data(counts, _random_sample(counts, by), provenance, None)
    else:
        predicted = _whole(given)
        if predicted["mwes"].null_count == len(predicted):
            raise no_labels()
        seen = None if train is None else Seen(_whole(_opened(train)))
        comparison = Comparison.of(_whole(_opened(gold)), predicted, seen)
        found = Occurrences.of(comparison.sentences)
        counts = PageCounts.of(found, 0, by, comparison.roles)
        counts.types.checked()
        sample = _mistakes_first(found, comparison.roles, size, by)
        data = page_data(counts, sample, provenance, comparison.scores)
    page = render_page(title or _title(given), data, provenance)
    if target:
        with target.writing({"words": data["words"]}) as stream:
            stream.write(page.html.encode())
    return page


def _opened(corpus: Annotated) -> pa.Table | list[str]:
    if hasattr(corpus, "__arrow_c_stream__"):
        return adopt(pa.table(corpus).combine_chunks())
    paths = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    if not isinstance(paths, Sequence) or not all(isinstance(p, str | os.PathLike) for p in paths):
        raise UserError(f"A report is made of files or of a table, not {type(corpus).__name__}")
    return [os.fspath(path) for path in paths]


def _whole(corpus: pa.Table | list[str]) -> pa.Table:
    return read_corpus(corpus) if isinstance(corpus, list) else corpus


def _title(corpus: pa.Table | list[str]) -> str:
    if not isinstance(corpus, list) or not corpus:
        return "a corpus"
    return Location.of(corpus[0]).name + f" and {len(corpus) - 1:,} more" * (len(corpus) > 1)


def _streamed_counts(
    sources: Sequence[Source], size: int, by: str | None, mapper: Mapper
) -> PageCounts:
    unused = set(UNUSED) - set(SHOWN_COLUMNS)

    def count(work: Part | Feed) -> list[PageCounts]:
        def of_part(found: Occurrences) -> PageCounts:
            with reading(work.source.location):
                return PageCounts.of(found, size, by)

        return PageCounts.total(map(of_part, read_occurrences(work, unused)))

    parts = mapper(lambda work: with_retries(lambda: count(work)), READER.cut_all(sources))
    if not (total := PageCounts.total(chain.from_iterable(parts))):
        raise no_labels()
    return total[0]


def _random_sample(counts: PageCounts, by: str | None) -> Sample:
    sample = counts.types.sample.sort_by([("source", "ascending"), ("line", "ascending")])
    table = sentence_table({name: column_of(sample, name) for name in [*SHOWN_COLUMNS, "mwes"]})
    groups = pa.nulls(len(sample), pa.string()) if by is None else column_of(sample, f"by:{by}")
    return Sample(Occurrences.of(table), groups)


def _mistakes_first(found: Occurrences, roles: pa.Table, size: int, by: str | None) -> Sample:
    assert found.sentences is not None and found.sentence is not None
    is_wrong = (np.asarray(roles["step"]) < 0) | (np.asarray(roles["inGold"]) == 0)
    candidates = np.unique(found.sentence)
    ranks = shuffled(found.sentences.select(SHOWN_COLUMNS).take(candidates))["rank"]
    order = np.lexsort((ranks, ~np.isin(candidates, found.sentence[is_wrong])))
    chosen = np.sort(candidates[order[:size]])
    table = found.sentences.take(chosen).combine_chunks()
    kept = roles.filter(pa.array(np.isin(found.sentence, chosen)))
    return Sample(Occurrences.of(table), sentence_groups(table, by), kept)
