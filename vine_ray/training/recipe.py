"""What a preset must say for the grid to train it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pydantic import BaseModel

from vine_ray.evaluation.parseme import Seen
from vine_ray.features.vectors import Vectors
from vine_ray.store.card import Card, Cell, Tensors
from vine_ray.store.loading import SavedModel
from vine_ray.table.mwes import Mwes
from vine_ray.training.data import Labelled


@dataclass
class Prepared:
    """Made once per language."""

    tables: Tensors  # saved with the model
    examples: Any  # sent to the training workers
    dev: Labelled | None = None  # held out of training


@dataclass
class Assessment:
    """What a finished ensemble found in sentences that it did not learn from."""

    sentences: Labelled
    found: Mwes
    seen: Seen
    on: str = "dev"
    other_scores: dict[str, Any] = field(default_factory=dict)


@dataclass
class Monitor:
    """A cell's link to whatever runs it."""

    resume_from: Tensors | None = None
    # Called with the epochs done, the epochs planned, the loss, and a way to get a checkpoint.
    epoch_done: Callable[[int, int, float, Callable[[], Tensors]], None] = field(
        default=lambda *_: None
    )
    cores: int = 1  # that a heavy cell may use


class Recipe(ABC):
    settings_class: ClassVar[type[BaseModel]]
    default_seeds: ClassVar[tuple[int, ...]] = (1, 2, 3)
    per_category: ClassVar[bool] = False  # unless the grid says otherwise
    can_share_categories: ClassVar[bool] = True
    needs_vectors: ClassVar[bool] = False
    needs_mwes: ClassVar[bool] = True  # a parser can learn from a bare treebank
    reads_labels: ClassVar[bool] = True
    takes_vectors: ClassVar[bool] = True
    learns_from_dev: ClassVar[bool] = True  # if so, another dev set means other cells
    takes: ClassVar[tuple[str, ...]] = ()  # which of a language's further inputs it uses

    def __init__(self, card: Card) -> None:
        self.card = card
        self.files: dict[str, list[str]] = {}  # those inputs
        self.taught: Labelled | None = None  # a teacher's labels, with their probabilities

    @classmethod
    def cells(cls, settings: Any, groups: list[tuple[str, ...]], seeds: list[int]) -> list[Cell]:
        """By default one for each group of categories and each seed."""
        categories = tuple(name for group in groups for name in group)
        return cls.shared_cells(categories, seeds[0]) + [
            Cell(categories=group, seed=seed, variant=cls.variant(position))
            for group in groups
            for position, seed in enumerate(seeds)
        ]

    @classmethod
    def other_inputs(cls, settings: Any) -> list[str]:
        """Checksums of any files that the settings name, since these shape the weights too."""
        return []

    @classmethod
    def variant(cls, position: int) -> str:
        """How the cell with the seed at this position differs from the others."""
        return ""

    @classmethod
    def shared_cells(cls, categories: tuple[str, ...], first_seed: int) -> list[Cell]:
        """Cells that are trained once, whatever the grid's seeds and categories."""
        return []

    def is_heavy(self, cell: Cell) -> bool:
        """Whether it is worth a GPU, or else several cores."""
        return False

    def cost(self, cell: Cell) -> float:
        """In no particular unit: the costliest cells start first."""
        return self.card.train_size["words"] * float(self.card.settings.get("epochs") or 10)

    @abstractmethod
    def prepare(self, train: Labelled, dev: Labelled | None, vectors: Vectors | None) -> Prepared:
        """Do what all cells share. The same data must give the same result."""

    @abstractmethod
    def train(self, examples: Any, cell: Cell, monitor: Monitor) -> Tensors:
        """A cell's weights. The same seed must give the same ones, resumed or not."""

    def assess(self, saved: SavedModel, train: Labelled, prepared: Prepared) -> Assessment | None:
        """Annotate any held-out sentences. A preset may also fill in `saved.card.tuned`."""
        if (dev := prepared.dev) is None:
            return None
        found = saved.load().predict(dev.words, dev.forest).mwes
        return Assessment(dev, found, Seen(train.table))
