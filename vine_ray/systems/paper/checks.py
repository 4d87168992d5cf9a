"""Whether a saved `paper` model's card and arrays agree."""

from collections.abc import Sequence

from vine_ray.store.card import Card, Tensors
from vine_ray.store.checks import require


def check(card: Card, tables: Tensors, members: Sequence[Tensors]) -> None:
    """PyTorch checks each shape as it loads the weights."""
    require(card.vectors, "the use of vectors")
    require(all(len(cell.categories) == 1 for cell in card.cells), "the cells' categories")
    for tags in (card.profile.upos, card.profile.relations):
        require(tags == sorted(set(tags)), "the order of the tags")
