"""One trained pass of the transition engine."""

from collections.abc import Sequence

import numpy as np

from vine_ray.arrays import Array
from vine_ray.features.templates import format_1_templates
from vine_ray.store.card import Card, Tensors, unpack_json, within
from vine_ray.store.checks import ascending, require, require_range, require_shapes
from vine_ray.systems.transition import engine
from vine_ray.systems.transition import transitions as t
from vine_ray.systems.transition.classifier import Classifier, Weights
from vine_ray.systems.transition.lexicon import FOLDS, Lexicon
from vine_ray.systems.transition.stages import CATEGORIES, DECISIONS, MOVES, RELATIONS, Stage
from vine_ray.systems.transition.templates import compiled
from vine_ray.table.mwes import Mwes


class TrainedStage:
    def __init__(
        self, stage: Stage, card: Card, relations: int, tables: Tensors, members: Sequence[Tensors]
    ) -> None:
        _check(stage, card, relations, tables, members)
        own = within(stage.name, tables)
        self.categories, self.system = card.categories, int(own["system"][0])
        self.lexicon = Lexicon.of(own["bags"], own["status"])
        features = unpack_json(own["templates"]) if "templates" in own else _format_1(stage, card)
        self.classifiers = [
            Classifier.of(
                compiled(features[decision]),
                [Weights(**within(f"{stage.name}/{decision}", member)) for member in members],
                own[decision],
            )
            for decision in DECISIONS
        ]

    def run(self, nodes: Array, offsets: Array) -> Mwes:
        """The non-fixed MWEs. Arcs, those of Merge-F too, are left in `nodes`."""
        offsets = np.array(offsets, np.int64)
        steps = engine.parse(self.system, nodes, offsets, self.lexicon, *self.classifiers)
        return engine.built_mwes(nodes, steps, self.categories)


def _check(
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


def _format_1(stage: Stage, card: Card) -> dict[str, str]:
    """Each decision had the blocks of templates whose conditions its settings met."""
    settings = card.settings.items()
    return {
        decision: " ".join(each["templates"] for each in blocks if each["when"].items() <= settings)
        for decision, blocks in format_1_templates(stage.name).items()
    }
