"""Choose the sentences of a corpus that are most worth correcting, in one pass.

Each part gives a shortlist, and shortlists are merged in the parts' order. So memory does not grow
with the corpus, and the result is the same wherever the parts were read.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, select_groups
from vine_ray.errors import UserError
from vine_ray.formats.parquet import adopt
from vine_ray.formats.parts import Feed, Part, Reader
from vine_ray.formats.writing import serialise
from vine_ray.run.annotator import Annotator, Notices
from vine_ray.run.identifying import Identify
from vine_ray.run.stages import Batch, Chain
from vine_ray.storage.failures import reading
from vine_ray.storage.listing import Place, Source, as_list
from vine_ray.storage.locations import Location
from vine_ray.systems.adapting.doubts import Doubts, TypeDoubts
from vine_ray.systems.adapting.spans import Spans
from vine_ray.table.schema import NAMES, SCHEMA, column_of, concatenate, with_columns
from vine_ray.table.words import Words
from vine_ray.threads import streamed

_SPARE = 4  # a shortlist holds this many times the sentences wanted, since later parts change worth
_MOST_TYPES, _PARTS_IN_A_MERGE = 200_000, 16
_NOTED_DOUBT = 0.1
# Comments that belong to the place that a sentence had in its file, or to an earlier review.
_STALE_COMMENTS = r"(?m)^#[ \t]*(global\.columns|doubts)[ \t]*=.*\n?"


@dataclass(frozen=True)
class Shortlist:
    table: pa.Table  # annotated, the best first
    doubts: Doubts
    types: TypeDoubts  # in all that was read
    sentences: int  # that were read

    @classmethod
    def merged(cls, lists: Sequence["Shortlist"], count: int) -> "Shortlist":
        types = TypeDoubts.total([each.types for each in lists], _MOST_TYPES)
        doubts = Doubts.joined([each.doubts for each in lists])
        rows, table = doubts.choose(count, types), concatenate([each.table for each in lists])
        return cls(table.take(rows), doubts.take(rows), types, sum(e.sentences for e in lists))


@dataclass(frozen=True)
class Review:
    sources: Sequence[Source]
    reader: Reader
    chain: Chain
    count: int

    @classmethod
    def of(
        cls, annotator: Annotator, inputs: Sequence[Place], names: Mapping[str, str], count: int
    ) -> "Review":
        _check(annotator, count)
        listing, reader, chain = annotator.open(inputs, names)
        return cls(listing.checked(), reader, chain, count)

    def works(self) -> Iterator[Part | Feed]:
        return self.reader.cut_all(self.sources)

    def shortlists(self, works: Iterable[Part | Feed], threads: int = 1) -> Iterator[Shortlist]:
        notices = Notices()

        def parts() -> Iterator[Part]:
            for work in works:
                with reading(work.source.location):
                    yield from self.reader.parts_of(work)

        def of_part(part: Part) -> Shortlist | None:
            with reading(part.source.location):
                return self.shortlist(self.reader.read(part), notices, opens_file=part.index == 0)

        return filter(None, streamed(of_part, parts(), threads))

    def shortlist(self, table: pa.Table, notices: Notices, opens_file: bool) -> Shortlist | None:
        """The chain stops before it identifies, and goes on with only the chosen sentences."""
        stages = self.chain.stages
        at, last = next((n, s) for n, s in enumerate(stages) if isinstance(s, Identify))
        notices(batch := Chain(*stages[:at])(table, opens_file=opens_file))
        if not len(batch.words):
            return None
        doubts, spans = Doubts.of(
            last.opened.model, last.opened.fitted(batch.words), batch.trees[0]
        )
        types = TypeDoubts.total([doubts], _MOST_TYPES)
        if not len(rows := doubts.choose(_SPARE * self.count, types)):
            return None
        chosen = Chain(*stages[at:])(batch.table.take(rows)).table.select(NAMES).cast(SCHEMA)
        chosen = _with_notes(chosen, _notes(batch, doubts, spans, rows))
        return Shortlist(chosen, doubts.take(rows), types, len(batch.table))

    def best(self, shortlists: Iterable[Shortlist]) -> Shortlist:
        held: list[Shortlist] = []
        for shortlist in shortlists:
            held.append(shortlist)
            if len(held) > _PARTS_IN_A_MERGE:
                held = [Shortlist.merged(held, _SPARE * self.count)]
        if not held:
            raise UserError("The input has no sentence that is parsed, and not yet corrected")
        return Shortlist.merged(held, self.count)


def _check(annotator: Annotator, count: int) -> None:
    if count < 1:
        raise UserError(f"count cannot be {count}")
    if annotator.card.preset not in ("fast", "accurate"):
        raise UserError(
            f"A '{annotator.card.preset}' model cannot say what it doubts. Use 'fast' or 'accurate'"
        )


def _notes(batch: Batch, doubts: Doubts, spans: Spans, rows: Array) -> list[str]:
    """For each of these sentences, the spans that its corrector should look at first."""
    at, bounds = select_groups(doubts.offsets, rows)
    mwes, words = spans.mwes.take(at), Words(batch.table)
    forms = column_of(words.table, "form").flatten().take(mwes.words).to_pylist()
    notes = [
        f"{' '.join(' '.join(forms[start:stop]).split())} "
        f"({mwes.categories[mwes.category[n]]} {mwes.probability[n]:.2f}, "
        f"{'marked' if spans.marked[at[n]] else 'unmarked'})"
        if doubts.doubt[at[n]] >= _NOTED_DOUBT
        else ""
        for n, (start, stop) in enumerate(pairwise(mwes.offsets.tolist()))
    ]
    return ["; ".join(filter(None, notes[start:stop])) for start, stop in pairwise(bounds)]


def _with_notes(table: pa.Table, notes: list[str]) -> pa.Table:
    comments = pc.replace_substring_regex(column_of(table, "comments"), _STALE_COMMENTS, "")
    texts = []
    for own, name, note in zip(
        comments.to_pylist(), table["sent_id"].to_pylist(), notes, strict=True
    ):
        if own is None:  # the writer would make this line
            own = f"# sent_id = {' '.join(name.split())}" if name else ""
        texts.append("\n".join(filter(None, [own.rstrip("\n"), note and f"# doubts = {note}"])))
    apart = pa.nulls(len(table), pa.bool_())
    return with_columns(table, comments=pa.array(texts, pa.string()), runs_on=apart)


def new_file(out: Place) -> Location:
    target = Location.of(out)
    if target.extension != "cupt":
        raise UserError(f"{target}: name a .cupt file, which is what `train --from` reads back")
    if target.exists():
        raise UserError(f"{target} exists, and may hold corrections. Move it, or name another file")
    return target


def write_review(table: pa.Table, out: Location) -> None:
    new_file(out).write(serialise(table, "cupt", out, header=True))


def review(
    corpus: Any,
    model: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    count: int = 100,
    vectors: str | os.PathLike[str] | None = None,
    parser: str | None = None,
    force: bool = False,
) -> pa.Table:
    """The sentences most worth correcting, the best first, with the model's MWEs.

    `corpus` is text or parsed files, or a sentence table. `out` names a new .cupt file for them.
    """
    target = new_file(out) if out else None
    annotator = Annotator(model, vectors=vectors, parser=parser, force=force)
    if hasattr(corpus, "__arrow_c_stream__"):
        _check(annotator, count)
        job = Review([], Reader(0, False), annotator.chain(), count)
        whole = Batch(adopt(pa.table(corpus).combine_chunks(), labels=False))
        parts, notices = whole.slices(job.chain.part_words), Notices()
        best = job.best(filter(None, (job.shortlist(p.table, notices, False) for p in parts)))
    elif isinstance(corpus, str | os.PathLike | Sequence) and all(
        isinstance(each, str | os.PathLike) for each in as_list(corpus)
    ):
        job = Review.of(annotator, as_list(corpus), {}, count)
        best = job.best(job.shortlists(job.works(), job.chain.threads()))
    else:
        raise UserError(f"Give files, or a table from vine_ray.read, not {type(corpus).__name__}")
    if target:
        write_review(best.table, target)
    return best.table
