"""What every kind of model offers the annotator."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import pyarrow as pa

from vine_ray.features.vectors import Vectors
from vine_ray.store.card import Card, Tensors
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words
from vine_ray.trees.forest import Forest

SCORES_COLUMN = "_scores"  # carries `heavy_scores` from a GPU stage to the stage that decodes


@dataclass(frozen=True)
class Prediction:
    mwes: Mwes
    columns: dict[str, pa.Array] = field(default_factory=dict)  # others to replace, for a parser


class Model(ABC):
    needs_parse: ClassVar[bool] = True
    gives_probabilities: ClassVar[bool] = True
    # With PyTorch, rounding depends on the batch, and the number of threads is a global setting.
    uses_torch: ClassVar[bool] = False
    uses_gpu: ClassVar[bool] = False
    batch_words: ClassVar[int] = 400_000  # also the default size of a part
    # Roughly, on one core. It only decides whether starting Ray is worth it.
    words_per_second: ClassVar[float] = 1_000_000

    def __init__(
        self, card: Card, tables: Tensors, members: Sequence[Tensors], vectors: Vectors | None
    ) -> None:
        """`members` are the weights of `card.cells`."""
        self.card, self.vectors = card, vectors
        self.build(tables, members)

    @abstractmethod
    def build(self, tables: Tensors, members: Sequence[Tensors]) -> None:
        """Check the arrays against the card, with the tools of `checks.py`, and get ready."""

    @abstractmethod
    def predict(self, words: Words, forest: Forest) -> Prediction:
        """The MWEs of a batch. Labels in `words` are never read."""

    def heavy_scores(self, words: Words, forest: Forest) -> pa.Array:
        """For a model that `uses_gpu`: that part of its work, as a list for each sentence."""
        raise NotImplementedError
