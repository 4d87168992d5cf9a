"""The annotator as a stage in a user's own Ray Data pipeline."""

import logging
import pickle
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import ray
import ray.data

from vine_ray.api import open_annotator
from vine_ray.cluster import nodes
from vine_ray.cluster.actors import actor_pool
from vine_ray.errors import UserError
from vine_ray.formats.layouts.names import has_token_rows, our_names
from vine_ray.formats.parquet import adopt
from vine_ray.run.annotator import Annotator
from vine_ray.storage.listing import Place
from vine_ray.table.schema import plain_schema, with_columns
from vine_ray.table.words import Words

_SENTENCE_WORDS = 20
_FEW_CPUS = 4
_LOG = logging.getLogger(__name__)


def annotate_dataset(
    dataset: ray.data.Dataset,
    model: Place,
    *,
    columns: Mapping[str, str] | None = None,
    workers: int | None = None,
    **options: Any,
) -> ray.data.Dataset:
    """Add `mwes` to a dataset with a row for each sentence. `options` are those of `load`."""
    annotator = open_annotator(model, **options)
    pickled, cpus = pickle.dumps(annotator), nodes.cluster_size()
    gpus = nodes.cluster_size("GPU") * annotator.uses_gpu
    # The dataset's own reads and writes each wait for a whole free CPU, so one is left to them.
    pool = actor_pool(gpus or cpus - 1 or 1, workers)
    if 0 < cpus <= _FEW_CPUS:
        size = min(workers or cpus, cpus)
        pool = {"compute": ray.data.ActorPoolStrategy(size=size), "num_cpus": (cpus - 1) / cpus}
    stages: list[tuple[type[_Stage], dict[str, Any]]] = (
        [(_Scorer, actor_pool(None, workers, gpu=True))] if gpus else []
    )
    for stage, resources in [*stages, (_Stage, pool)]:
        dataset = dataset.map_batches(
            stage,
            fn_constructor_args=(pickled, dict(columns or {})),
            batch_size=annotator.part_words // _SENTENCE_WORDS,
            batch_format="pyarrow",
            **resources,
        )
    return dataset


class _Stage:
    def __init__(self, pickled: bytes, columns: dict[str, str]) -> None:
        self._annotator: Annotator = pickle.loads(pickled)
        self._columns = columns

    def _work(self, words: Words) -> pa.Table:
        return self._annotator.apply(words, Counter())

    def __call__(self, batch: pa.Table) -> pa.Table:
        if has_token_rows(batch.schema, self._columns):
            raise UserError(
                "The dataset has a row for each token, and its batches would split sentences. "
                "Run `vine-ray convert` on it first"
            )
        table = adopt(batch, names=self._columns, labels=False)
        if "line" not in batch.column_names:  # a batch does not know its place in the dataset
            table = with_columns(table, line=pa.nulls(len(table), pa.int64()))
        # Any batch may be unparsed. Only the lack of a column of heads shows that all are.
        headless = "head" not in our_names(batch.schema, self._columns)
        self._annotator.check(words := Words(table), opening=headless)
        if self._annotator.model.needs_parse and (unparsed := words.unparsed.sum()):
            _LOG.warning("%d sentences have no dependency parse: their `mwes` is null", unparsed)
        result = self._work(words)
        return result.cast(plain_schema(result.schema))


class _Scorer(_Stage):
    def _work(self, words: Words) -> pa.Table:
        return self._annotator.score(words.given)
