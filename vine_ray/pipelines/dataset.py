"""The annotator as a stage in a user's own Ray Data pipeline."""

import pickle
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import ray
import ray.data

from vine_ray.corpus.parquet import adopt
from vine_ray.corpus.sources import Place
from vine_ray.corpus.table import plain_schema
from vine_ray.models.annotator import Annotator, Options
from vine_ray.models.loading import SavedModel
from vine_ray.pipelines import runtime
from vine_ray.pipelines.actors import actor_pool

_SENTENCE_WORDS = 20
_FEW_CPUS = 4


def annotate_dataset(
    dataset: ray.data.Dataset,
    model: Place,
    *,
    columns: Mapping[str, str] | None = None,
    workers: int | None = None,
    **options: Any,
) -> ray.data.Dataset:
    """Add `mwes` to a dataset with a row for each sentence. `options` are those of `Options`."""
    annotator = Annotator(SavedModel.read(model), Options(**options))
    pickled = ray.put(pickle.dumps(annotator))
    cpus = runtime.cluster_size()
    # The dataset's own reads and writes each wait for a whole free CPU, so one is left to them.
    pool = actor_pool(cpus - 1 or 1, workers, annotator.uses_gpu)
    if 0 < cpus <= _FEW_CPUS and not pool["num_gpus"]:
        size = min(workers or cpus, cpus)
        pool = {"compute": ray.data.ActorPoolStrategy(size=size), "num_cpus": (cpus - 1) / cpus}
    return dataset.map_batches(
        _Stage,
        fn_constructor_args=([pickled], dict(columns or {})),
        batch_size=annotator.part_words // _SENTENCE_WORDS,
        batch_format="pyarrow",
        **pool,
    )


class _Stage:
    def __init__(self, pickled: list[Any], columns: dict[str, str]) -> None:
        self._annotator: Annotator = pickle.loads(ray.get(pickled[0]))
        self._columns = columns

    def __call__(self, batch: pa.Table) -> pa.Table:
        table = adopt(batch, names=self._columns, labels=False)
        if "line" not in batch.column_names:  # a batch does not know its place in the dataset
            table = table.set_column(3, "line", pa.nulls(len(table), pa.int64()))
        self._annotator.check(table)
        annotated = self._annotator(table)
        return annotated.cast(plain_schema(annotated.schema))
