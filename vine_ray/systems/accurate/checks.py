"""Whether a saved `accurate` model's card and arrays agree."""

from collections.abc import Sequence

from vine_ray.store.card import Card, Tensors
from vine_ray.store.checks import require
from vine_ray.systems.accurate.model import ENCODER_CELL, AccurateSettings
from vine_ray.systems.fast import checks as fast


def check(card: Card, tables: Tensors, members: Sequence[Tensors]) -> None:
    """The encoder's own layers are checked when it is loaded."""
    settings, (first, *others) = AccurateSettings(**card.settings), card.cells
    require((first.variant, first.categories) == (ENCODER_CELL, card.categories), "the encoder")
    fast.check(card.model_copy(update={"cells": others}), tables, members[1:], settings)
    sizes = len(tables["feature_keys"]), len(members[0]["centre"]), len(card.categories)
    for scorer in ("seeing.", "blind."):
        weights = {name.removeprefix(scorer): array for name, array in members[0].items()}
        fast.check_network(weights, settings.of_encoder_scorers(), *sizes)
