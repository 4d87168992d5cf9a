"""The table of MWE types."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.explore.occurrences import lemma_keys
from vine_ray.explore.provenance import Provenance
from vine_ray.explore.type_counts import SEPARATOR, TypeCounts, first_of_each, summed
from vine_ray.table.schema import column_of

VARIANTS = 10


def lexicon(counts: TypeCounts, model: Provenance | None, min_frequency: int = 1) -> pa.Table:
    """A row for each type, the most frequent first."""
    spellings = counts.spellings
    spellings = spellings.append_column(
        "gaps", pc.if_else(spellings["has_gap"], spellings["frequency"], 0)
    )
    sums = ["frequency", "gaps", "probability_sum", "probability_count"]
    types = summed(spellings, ["type", "category"], sums)
    types = types.filter(pc.greater_equal(types["frequency"], min_frequency))
    types = types.sort_by([("frequency", "descending"), ("type", "ascending")])

    def by_type(table: pa.Table, name: str, function: str) -> pa.Array:
        grouped = table.group_by("type", use_threads=False).aggregate([(name, function)])
        rows = pc.index_in(column_of(types, "type"), column_of(grouped, "type"))
        return column_of(grouped, f"{name}_{function}").take(rows)

    def commonest(name: str, count: int) -> pa.Array:
        totals = summed(spellings, ["type", name], ["frequency"])
        order = [("frequency", "descending"), (name, "ascending")]
        return by_type(first_of_each(totals, "type", order, count), name, "list")

    frequency = np.asarray(types["frequency"])
    lemmas = pc.split_pattern(commonest("lemmas", 1).flatten(), SEPARATOR)
    inner = by_type(counts.inner_documents, "documents", "sum").fill_null(0)
    scored = np.asarray(types["probability_count"])
    probability = np.asarray(types["probability_sum"]) / np.maximum(scored, 1)
    known, recall = _coverage(lemmas, types["category"].to_pylist(), model)
    return pa.table(
        {
            "lemmas": lemmas,
            "head": commonest("head", 1).flatten(),
            "category": types["category"],
            "frequency": frequency,
            "per_million_words": frequency * 1e6 / max(counts.words, 1),
            "documents": pc.add(
                inner, by_type(counts.edge_documents, "document", "count").fill_null(0)
            ),
            "mean_probability": pa.array(probability, mask=scored == 0),
            "variant_count": by_type(spellings, "variant", "count_distinct"),
            "variants": commonest("variant", VARIANTS),
            "share_discontinuous": np.asarray(types["gaps"]) / frequency,
            "examples": by_type(counts.examples, "example", "list"),
            "in_training": known,
            "model_recall": recall,
        }
    )


def _coverage(
    lemmas: pa.Array, categories: list[str], model: Provenance | None
) -> tuple[pa.Array, pa.Array]:
    """Whether training had each type, and the test recall of such types in its category."""
    if model is None:
        return pa.nulls(len(lemmas), pa.bool_()), pa.nulls(len(lemmas), pa.float64())
    known = pc.is_in(lemma_keys(lemmas), model.trained_keys)
    kinds = list(zip(known.to_pylist(), categories, strict=True))
    recall = {kind: model.recall(*kind)[0] for kind in set(kinds)}
    return known, pa.array([recall[kind] for kind in kinds], pa.float64())
