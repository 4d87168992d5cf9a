"""Turn the unfinished parts of a job's inputs into tasks of a useful size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from vine_ray.errors import UserError
from vine_ray.formats.parts import Feed, Mapper, Part, Reader
from vine_ray.run.ledger import Ledger
from vine_ray.run.worker import Outcome, Task
from vine_ray.storage.failures import reading, with_retries
from vine_ray.storage.listing import Source
from vine_ray.threads import in_parallel

FILES_IN_A_TASK = 200


def plan_tasks(
    reader: Reader, sources: Sequence[Source], ledger: Ledger, mapper: Mapper
) -> Iterator[Task | Feed | Outcome]:
    """`mapper` finds the bounds of parts in a huge plain text file."""

    def cut(source: Source) -> list[Part | Feed] | Outcome:
        try:
            with reading(source.location):
                return with_retries(lambda: reader.cut(source, mapper))
        except UserError as error:
            return Outcome.failed(source, error)

    large = [source for source in sources if reader.needs_cutting(source)]
    cuts = dict(zip(large, in_parallel(cut, large), strict=True))
    small: list[Part] = []
    small_words = 0.0
    for source in sources:
        done = frozenset(ledger.finished(source.key, source.stamp))
        pieces = cuts[source] if source in cuts else cut(source)
        if isinstance(pieces, Outcome):
            yield pieces
            continue
        for work in pieces:
            if isinstance(work, Feed):
                if not work.rows or not done >= {part.index for part in work.rows}:
                    yield replace(work, done=done)
            elif work.stop is not None:
                yield from [Task([work])] if work.index not in done else []
            else:
                small.append(work)
                small_words += reader.estimated_words(source)
        if small_words >= reader.part_words / 2 or len(small) >= FILES_IN_A_TASK:
            yield Task(small)
            small, small_words = [], 0
    if small:
        yield Task(small)
