"""Whether a saved `fast` model's card and arrays agree."""

import numpy as np

from vine_ray.features.counts import RATES
from vine_ray.store.card import Card, Tensors, unpack_json
from vine_ray.store.checks import ascending, require, require_range, require_shapes
from vine_ray.systems.fast.candidates import LOOKUPS
from vine_ray.trees.crf import SCORES


def check_tables(card: Card, tables: Tensors) -> None:
    in_data = unpack_json(tables["labels"])["categories"]
    require([n for n in in_data if n in card.categories] == [*card.categories], "the categories")
    keys = [*LOOKUPS, "form_lemmas", "feature_keys", "entry_lemmas", "entry_offsets"]
    require_shapes(tables, np.int64, {name: (tables[name].size,) for name in keys})
    require_shapes(tables, np.number, {own: tables[name].shape for name, own in LOOKUPS.items()})
    require_shapes(tables, np.number, {"gate_threshold": (1,), "category_counts": (len(in_data),)})
    require_shapes(tables, np.bool_, {"joins_roots": (1,)})
    for name in (*LOOKUPS, "feature_keys"):
        require(ascending(np.sort(tables[name])), f"{name}, which repeat")
    for name in ("word_codes", "match_codes", "arc_codes"):
        require_range(tables, name, 1, (len(in_data) + 1) * RATES)
    require_range(tables, "pattern_counts", 1, 2**31)
    offsets, end = tables["entry_offsets"], len(tables["entry_lemmas"])
    require(ascending(offsets) and (offsets[0], offsets[-1]) == (0, end), "entry_offsets")


def check_network(
    weights: Tensors, hidden: int, context: bool, features: int, dense: int, categories: int
) -> None:
    scores = categories * SCORES
    shapes = {
        "table": (features + 2, hidden),
        "mix.weight": (hidden, 3 * hidden if context else hidden),
        "mix.bias": (hidden,),
        "output.weight": (scores, hidden),
        "output.bias": (scores,),
    }
    require(("dense.weight" in weights) == bool(dense), "the use of vectors")
    require_shapes(
        weights, np.floating, shapes | {"dense.weight": (hidden, dense)} if dense else shapes
    )
