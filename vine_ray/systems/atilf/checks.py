"""Whether a saved `atilf` model's card and arrays agree."""

from collections.abc import Sequence

from vine_ray.store.card import Card, Tensors
from vine_ray.systems.transition.checks import check_stage
from vine_ray.systems.transition.stages import OVER_A_PARSE


def check(card: Card, tables: Tensors, members: Sequence[Tensors]) -> None:
    check_stage(OVER_A_PARSE, card, 0, tables, members)
