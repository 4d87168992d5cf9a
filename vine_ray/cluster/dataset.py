"""Our reader and our chain in a user's own Ray Data pipeline."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa
import ray.data

from vine_ray.cluster import machines, pools
from vine_ray.errors import UserError
from vine_ray.formats.documents.reader import DocumentReader, open_inputs
from vine_ray.formats.documents.table import is_documents
from vine_ray.formats.layouts.names import has_token_rows, has_words, our_names
from vine_ray.formats.parts import Reader
from vine_ray.formats.reading import PIECE_WORDS
from vine_ray.run.annotator import Annotator, Notices
from vine_ray.run.stages import Chain
from vine_ray.storage.failures import reading
from vine_ray.storage.listing import Place, as_list
from vine_ray.table.schema import plain_schema, with_columns

_SENTENCE_WORDS = 20
_FEW_CPUS = 4


def read_dataset(
    paths: Place | Sequence[Place], *, columns: Mapping[str, str] | None = None, language: str = ""
) -> ray.data.Dataset:
    """A row for each sentence of a corpus, or for each document of raw text.

    `language` says which code pages are likely, if some text is not Unicode.
    """
    wanted = DocumentReader(PIECE_WORDS, True, dict(columns or {}), language)
    listing, reader = open_inputs(as_list(paths), wanted, parse=False)
    work = list(reader.cut_all(listing.checked()))
    return pools.dataset_of(work).map_batches(partial(_read, reader), **pools.ARROW)


def _read(reader: Reader, block: pa.Table) -> Iterator[pa.Table]:
    for work in pools.unpacked(block):
        with reading(work.source.location):
            yield from map(_plain, reader.tables_of(work))


def _plain(table: pa.Table) -> pa.Table:
    return table.cast(plain_schema(table.schema))


def annotate_dataset(
    dataset: ray.data.Dataset,
    model: Place | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    workers: int | None = None,
    **options: Any,
) -> ray.data.Dataset:
    """A dataset of sentences or documents as sentences with `mwes`. `options` are `load`'s."""
    annotator, cpus = Annotator(model, **options), machines.cluster_size()
    chain = annotator.chain(annotator.takes_text)
    gpus = machines.usable_gpus() if chain.needs_gpu else 0
    # The dataset's own reads and writes each wait for a whole free CPU, so one is left to them.
    planned = pools.pools_for(chain, gpus, cpus - 1 or 1, workers)
    for run, resources in planned:
        if 0 < cpus <= _FEW_CPUS and resources["num_cpus"]:
            resources["compute"] = ray.data.ActorPoolStrategy(size=min(workers or cpus, cpus))
            resources["num_cpus"] *= (cpus - 1) / cpus
        work = _TableWork(run, dict(columns or {}) if run is planned[0][0] else None)
        load = partial(pickle.loads, pickle.dumps(work))
        size = chain.part_words // _SENTENCE_WORDS
        dataset = pools.on_actors(dataset, load, batch_size=size, **resources)
    return dataset


@dataclass
class _TableWork:
    chain: Chain
    names: dict[str, str] | None  # the user's column names, for the pool that meets their table
    notices: Notices = field(default_factory=Notices)

    def __call__(self, block: pa.Table) -> Iterator[pa.Table]:
        table, headless = block, False
        if self.names is not None and not is_documents(block):
            table = _adopted(block, self.names, self.chain)
            # Any block may be unparsed. Only the lack of a column of heads shows that all are.
            headless = "head" not in our_names(block.schema, self.names)
        self.notices(batch := self.chain(table, opens_file=headless))
        yield _plain(batch.table)


def _adopted(block: pa.Table, names: dict[str, str], chain: Chain) -> pa.Table:
    if has_token_rows(block.schema, names):
        raise UserError(
            "The dataset has a row for each token, and its batches would split sentences. "
            "Read it with vine_ray.read_dataset"
        )
    reader = DocumentReader if "text" in chain.stages[0].reads else Reader
    table = reader(chain.part_words, False, names).from_rows(block, "", "row")
    if "line" in block.column_names or not has_words(block.schema, names):
        return table
    return with_columns(table, line=pa.nulls(len(table), pa.int64()))  # a block has no place
