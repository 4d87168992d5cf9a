"""Several passes over a corpus that is read, and if need be parsed, only once."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from vine_ray.errors import UserError
from vine_ray.explore.discovery.encoding import OBJECT, Encoded
from vine_ray.formats.documents.reader import DocumentReader
from vine_ray.formats.documents.table import is_documents
from vine_ray.formats.parts import Feed, Part, Reader
from vine_ray.run.annotator import Notices
from vine_ray.run.stages import Batch, Chain
from vine_ray.storage.failures import reading
from vine_ray.storage.listing import Source
from vine_ray.storage.outages import with_retries
from vine_ray.threads import streamed


@dataclass(frozen=True)
class Corpus:
    sources: Sequence[Source]
    reader: Reader
    chain: Chain

    @property
    def parses_text(self) -> bool:
        return isinstance(self.reader, DocumentReader)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {source.key: position for position, source in enumerate(self.sources)}

    def parts(self, work: Part | Feed) -> Iterator[Part]:
        with reading(work.source.location):
            yield from self.reader.parts_of(work)

    def encoded(self, part: Part, notices: Notices) -> Encoded:
        with reading(part.source.location):
            table = with_retries(lambda: self.reader.read(part))
            number = self._positions[part.source.key] << 32 | part.index
            return encode(Batch(table, part.index == 0), number, self.chain, notices)


def encode(batch: Batch, number: int, chain: Chain, notices: Notices) -> Encoded:
    """Only what has no parse goes through the chain: a corpus keeps its own trees and MWEs."""
    if "form" not in batch.table.column_names and not is_documents(batch.table):
        raise UserError("it holds only MWEs, and not the sentences around them")
    if is_documents(batch.table) or (batch.words.head_ids < 0).all():
        batch = chain(batch.table, opens_file=batch.opens_file)
    notices(batch)
    return Encoded.of(batch, number)


# Gives a function's result for each part, in any order.
Pass = Callable[[Callable[[Encoded], Any]], Iterable[Any]]
Driver = Callable[[Corpus], AbstractContextManager[Pass]]


@contextmanager
def in_this_process(corpus: Corpus, workers: int | None = None) -> Iterator[Pass]:
    """The parts wait in a file with no name, which is gone however the process ends."""
    threads, notices, count = corpus.chain.threads(workers), Notices(), 0
    parts = (part for work in corpus.reader.cut_all(corpus.sources) for part in corpus.parts(work))
    with tempfile.TemporaryFile() as file:
        for encoded in streamed(lambda part: corpus.encoded(part, notices), parts, threads):
            pickle.dump(encoded, file, pickle.HIGHEST_PROTOCOL)
            count += 1

        def over_parts(action: Callable[[Encoded], Any]) -> Iterable[Any]:
            file.seek(0)
            return streamed(action, (pickle.load(file) for _ in range(count)), threads)

        yield over_parts


def with_word_order(over_parts: Pass) -> tuple[Pass, bool]:
    """Whether objects mostly come before an uninflected verb, and passes whose parts say so.

    If they do, *gab … auf* is the verb *aufgeben*. If not, *set up* is not *upset*.
    """
    verb_last = sum(over_parts(_objects_before_less_after)) > 0

    def knowing(action: Callable[[Encoded], Any]) -> Iterable[Any]:
        return over_parts(lambda part: action(replace(part, verb_last=verb_last)))

    return knowing, verb_last


def _objects_before_less_after(part: Encoded) -> int:
    tokens = part.tokens
    objects = np.flatnonzero(tokens.relation == OBJECT)
    verb = tokens.head[objects]
    uninflected = tokens.lemma_keys[tokens.lemma[verb]] == tokens.form_keys[tokens.form[verb]]
    return int(np.sign(verb - objects)[uninflected].sum())
