"""Whether a saved pass of the transition engine is safe to run."""

from collections.abc import Sequence

import numpy as np

from vine_ray.store.card import Card, Tensors, within
from vine_ray.store.checks import ascending, require, require_range, require_shapes
from vine_ray.systems.transition import transitions as t
from vine_ray.systems.transition.lexicon import FOLDS
from vine_ray.systems.transition.stages import CATEGORIES, MOVES, RELATIONS, Stage


def check_stage(
    stage: Stage, card: Card, relations: int, tables: Tensors, members: Sequence[Tensors]
) -> None:
    require(all(cell.categories == card.categories for cell in card.cells), "the categories")
    own = within(stage.name, tables)
    require_shapes(own, np.integer, {"system": (1,), "status": (len(own["bags"]), FOLDS + 1)})
    system = int(own["system"][0])
    require(system & ~t.OPTIONAL == stage.system & ~t.OPTIONAL, "the moves")
    require(not system & ~stage.system and len(own[MOVES]) == t.MOVES, "the moves")
    require(ascending(own["bags"]), "the lexicon")
    for decision, labels, moves in (
        (MOVES, t.MOVES, 0),
        (RELATIONS, relations, t.ARCS),
        (CATEGORIES, len(card.categories), t.WITH_CATEGORY),
    ):
        choices = own[decision]
        require_range(own, decision, 0, labels)
        require(ascending(choices) and (len(choices) or not system & moves), f"the {decision}")
        for member in members:
            weights = within(f"{stage.name}/{decision}", member)
            require_range(weights, "classes", 0, choices.max(initial=0) + 1)
            require_shapes(weights, np.int32, {"keys": weights["classes"].shape})
            require_shapes(weights, np.floating, {"values": weights["classes"].shape})
