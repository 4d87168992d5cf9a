"""What training shares across transition systems: the oracle's decisions as examples."""

import logging
from collections import Counter
from typing import Any

import numpy as np

from vine_ray.arrays import Array, owners
from vine_ray.errors import UserError
from vine_ray.store.card import Card, Tensors, pack_json, under
from vine_ray.systems.transition import engine, fields, transitions
from vine_ray.systems.transition.classifier import Examples
from vine_ray.systems.transition.configuration import with_tokens
from vine_ray.systems.transition.lexicon import Lexicon, count_bags
from vine_ray.systems.transition.oracle import derive
from vine_ray.systems.transition.stages import CATEGORIES, MOVES, RELATIONS, Stage
from vine_ray.systems.transition.templates import compiled
from vine_ray.training.recipe import Recipe
from vine_ray.trees.analysis import Analysis, runs

_LOG = logging.getLogger(__name__)


class TransitionRecipe(Recipe):
    takes_vectors = False
    learns_from_dev = False

    def __init__(self, card: Card) -> None:
        super().__init__(card)
        if any(cell.categories != card.categories for cell in card.cells):
            raise UserError(f"The preset '{card.preset}' finds all categories in one pass")
        self.settings: Any = self.settings_class(**card.settings)

    @classmethod
    def other_inputs(cls, settings: Any) -> list[str]:
        return [text for stage in settings.stages().values() for text in stage.features().values()]

    def report_simplified(self, counts: Counter[str]) -> None:
        if +counts:
            listed = "; ".join(f"{what}: {count:,}" for what, count in (+counts).items())
            _LOG.warning("%s: simplified for training. %s", self.card.language, listed)


def stage_examples(
    stage: Stage,
    nodes: Array,
    gold: Analysis,
    fixed: Array,
    continues: Array,
    min_count: int,
    counts: Counter[str],
) -> tuple[Tensors, dict[str, Examples]]:
    """What the stage's cells share, and examples of each decision.

    `fixed` masks the later words of fixed MWEs for the lexicon, and `continues` those that the
    stage treats as one token. With no Merge-F, it gets these already merged.
    """
    spans = [span for _, span in gold.mwes.spans()]
    bags, status = count_bags(nodes[:, fields.BAG], owners(gold.offsets), runs(fixed), spans)
    if not stage.system & 1 << transitions.MERGE_F:
        nodes = with_tokens(nodes, continues)
    steps, built = derive(stage.system, nodes, gold, continues)
    if stage.system & transitions.NON_FIXED:
        counts["MWEs that the transitions cannot build"] += len(spans) - len(built)

    # A merge that training never shows has no label to choose, and is not offered.
    move = steps[:, engine.MOVE]
    unused = transitions.OPTIONAL & ~int(np.bitwise_or.reduce(1 << move))
    system, legal = stage.system & ~unused, steps[:, engine.LEGAL] & ~unused
    tables = {"system": np.array([system]), "bags": bags, "status": status}
    tables["templates"] = pack_json(stage.features())
    lexicon, examples = Lexicon.of(bags, status), {}
    for decision, wanted in (
        (MOVES, legal & legal - 1 > 0),  # where more than one is legal
        (RELATIONS, 1 << move & transitions.ARCS > 0),
        (CATEGORIES, 1 << move & transitions.WITH_CATEGORY > 0),
    ):
        templates = compiled(stage.features()[decision])
        keys = engine.replay(system, nodes.copy(), gold.offsets, lexicon, templates, steps, wanted)
        if decision == MOVES:
            answer, allowed = move[wanted], legal[wanted]
            tables[decision] = np.arange(transitions.MOVES)
        else:
            answer, allowed = steps[wanted, engine.LABEL], np.full(len(keys), -1)
            tables[decision] = np.unique(answer)
        examples[f"{stage.name}/{decision}"] = Examples.of(keys, answer, allowed, min_count)
    return under(stage.name, tables), examples
