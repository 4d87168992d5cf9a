"""Read a corpus from start to end, in one process."""

import logging
from collections.abc import Iterable, Iterator, Mapping

import pyarrow as pa

from vine_ray.formats.parts import Reader
from vine_ray.storage.listing import Place, find_sources
from vine_ray.table.schema import concatenate, unreadable_sentences

PIECE_WORDS = 250_000
_LOG = logging.getLogger(__name__)


def read_tables(
    inputs: Iterable[Place], *, labels: bool = True, names: Mapping[str, str] | None = None
) -> Iterator[pa.Table]:
    """The sentences of files, folders and patterns, a piece at a time."""
    return Reader(PIECE_WORDS, labels, names or {}).tables(find_sources(inputs))


def read_corpus(inputs: Iterable[Place], *, labels: bool = True) -> pa.Table:
    """A whole corpus in memory. Unreadable sentences keep their rows, and are logged."""
    table = concatenate(list(read_tables(inputs, labels=labels))).combine_chunks()
    for message in unreadable_sentences(table):
        _LOG.warning("Unreadable sentence: %s", message)
    return table
