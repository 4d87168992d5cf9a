"""Open a saved model."""

from pkgutil import resolve_name

from vine_ray.corpus.sources import Place
from vine_ray.corpus.storage import Location
from vine_ray.errors import UserError
from vine_ray.features.vectors import find_vectors
from vine_ray.models.base import Model
from vine_ray.models.card import Card, read_card, read_tensors

# By name, so that a preset's libraries are imported only when it is used.
_MODELS = {
    "fast": "vine_ray.models.fast:FastModel",
    "paper": "vine_ray.models.paper:GlobalModel",
    "paper-local": "vine_ray.models.paper:LocalModel",
}


def model_class(card: Card) -> type[Model]:
    if card.preset not in _MODELS:
        raise UserError(f"This version of vine-ray has no preset '{card.preset}'")
    found: type[Model] = resolve_name(_MODELS[card.preset])
    return found


def model_folder(model: Place) -> Location:
    return Location.of(model)


def load_model(model: Place, vectors: str | None = None) -> Model:
    folder = model_folder(model)
    return assemble(folder, read_card(folder), vectors)


def assemble(folder: Location, card: Card, vectors: str | None = None) -> Model:
    if vectors is not None and card.vectors is None:
        raise UserError(f"The model {folder} was trained without vectors, so it cannot use them")
    return model_class(card)(
        card,
        read_tensors(folder / card.tables_file),
        [read_tensors(folder / cell.file) for cell in card.cells],
        find_vectors(card.vectors, folder, vectors) if card.vectors else None,
    )
