"""Open a saved model."""

from dataclasses import dataclass
from pkgutil import resolve_name

from vine_ray.errors import UserError
from vine_ray.features.vector_store import find_vectors
from vine_ray.storage.listing import Place
from vine_ray.storage.locations import Location
from vine_ray.store.bundled import bundled_models
from vine_ray.store.card import (
    ADAPTED,
    CARD_FILE,
    PATTERNS,
    Card,
    Tensors,
    damaged,
    read_card,
    read_file,
    read_tensors,
    under,
)
from vine_ray.store.checks import require
from vine_ray.store.model import Model
from vine_ray.systems.presets import preset_part


def model_folder(model: Place) -> Location:
    """A model folder, or else the bundled model of that name."""
    folder = Location.of(model)
    if not isinstance(model, str) or not model.isalpha() or (folder / CARD_FILE).exists():
        return folder
    bundled = bundled_models()
    if model not in bundled and not folder.exists():
        raise UserError(
            f"'{model}' is not a model: neither a folder nor a bundled one ({', '.join(bundled)})"
        )
    return bundled.get(model, folder)


@dataclass(frozen=True)
class SavedModel:
    """A model's files in memory, so that workers need not see its folder."""

    folder: Location
    card: Card
    tables: Tensors
    members: list[Tensors]
    analyser: Tensors | None = None

    @classmethod
    def read(cls, model: Place, card: Card | None = None) -> "SavedModel":
        folder = model_folder(model)
        card = card or read_card(folder)
        if card.checksums:  # annotation does not use this file, but a model is whole or refused
            read_file(folder, card, card.types_file)
        members = [read_tensors(folder, card, cell.file) for cell in card.cells]
        analyser = read_tensors(folder, card, card.analyser_file) if card.analyser_file else None
        tables = read_tensors(folder, card, card.tables_file)
        if card.patterns_file:
            tables |= under(PATTERNS, read_tensors(folder, card, card.patterns_file))
        if card.adaptation:
            read_file(folder, card, card.adaptation.corrections_file)
            tables |= under(ADAPTED, read_tensors(folder, card, card.adaptation.weights_file))
        return cls(folder, card, tables, members, analyser)

    def load(self, vectors: str | None = None) -> Model:
        needed = self.card.vectors
        if vectors is not None and needed is None:
            raise UserError(f"The model {self.folder} was trained without vectors: drop --vectors")
        found = find_vectors(needed, self.folder, vectors) if needed else None
        kind: type[Model] = preset_part(self.card.preset, "model")
        if self.card.adaptation:
            kind = resolve_name("vine_ray.systems.adapting.model:AdaptedModel")
        try:
            require(not (needed and found) or needed.size == found.size, "the vectors' size")
            return kind(self.card, self.tables, self.members, found)
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            raise damaged(self.folder, f"{CARD_FILE} and the arrays disagree on {error}") from None
