"""The table of MWE types."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.explore.naming.names import named
from vine_ray.explore.provenance import Provenance
from vine_ray.explore.tables import first_of_each, summed
from vine_ray.explore.type_counts import TypeCounts
from vine_ray.table.schema import column_of

VARIANTS = 10


def lexicon(counts: TypeCounts, model: Provenance | None, min_frequency: int = 1) -> pa.Table:
    """A row for each type, the most frequent first."""
    counts = named(counts, model)[0] if counts.names is None else counts
    assert counts.names is not None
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

    keys, frequency = column_of(types, "type"), np.asarray(types["frequency"])
    names = counts.names.take(pc.index_in(keys, column_of(counts.names, "type")))
    variants = summed(spellings, ["type", "variant"], ["frequency"])
    order = [("frequency", "descending"), ("variant", "ascending")]
    scored = np.asarray(types["probability_count"])
    probability = np.asarray(types["probability_sum"]) / np.maximum(scored, 1)
    kinds = list(zip(names["in_training"].to_pylist(), types["category"].to_pylist(), strict=True))
    recall = {kind: model.recall(*kind)[0] if model else None for kind in set(kinds)}
    return pa.table(
        {
            "citation": names["citation"],
            "lemmas": names["lemmas"],
            "head": names["head"],
            "category": types["category"],
            "frequency": frequency,
            "per_million_words": frequency * 1e6 / max(counts.words, 1),
            "documents": np.bincount(counts.documents.uses_of(keys)[0], minlength=len(keys)),
            "mean_probability": pa.array(probability, mask=scored == 0),
            "variant_count": by_type(variants, "variant", "count"),
            "variants": by_type(
                first_of_each(variants, "type", order, VARIANTS), "variant", "list"
            ),
            "share_discontinuous": np.asarray(types["gaps"]) / frequency,
            "examples": by_type(counts.examples, "example", "list"),
            "in_training": names["in_training"],
            "model_recall": pa.array([recall[kind] for kind in kinds], pa.float64()),
            "known_from": names["known_from"],
        }
    )
