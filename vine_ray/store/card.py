"""The saved format: a folder with `model.json` and the safetensors files that it names."""

import json
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ValidationError

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.features.vector_store import VectorsNeeded
from vine_ray.storage.locations import Location, digest
from vine_ray.store.profile import Profile
from vine_ray.systems.spacy.pipeline import Parser

FORMAT_VERSION = 1
CARD_FILE = "model.json"
Tensors = dict[str, Array]


class Cell(BaseModel, frozen=True):
    """One trained member of an ensemble."""

    categories: tuple[str, ...]
    seed: int
    variant: str = ""  # the preset's own word for how this one is trained
    file: str = ""

    @property
    def label(self) -> str:
        scope = self.categories[0] if len(self.categories) == 1 else "all"
        return f"{scope} seed {self.seed} {self.variant}".strip()


class Card(BaseModel):
    format_version: int = FORMAT_VERSION
    language: str
    preset: str
    settings: dict[str, Any]
    categories: tuple[str, ...]
    cells: list[Cell]
    tables_file: str  # what all cells share
    types_file: str  # JSON: the training MWEs as [category, lemmas, count]
    data_fingerprint: str
    train_size: dict[str, int]  # sentences, words, mwes
    profile: Profile
    vectors: VectorsNeeded | None = None
    parser: Parser | None = None  # if the training words were parsed again
    tuned: dict[str, Any] = {}  # what was chosen on dev
    dev_scores: dict[str, Any] = {}

    @property
    def fingerprint(self) -> str:
        """Changes with anything that could change the output."""
        files = [cell.file for cell in self.cells]
        return digest(self.preset, self.settings, files, self.tables_file, self.tuned)

    @property
    def files(self) -> list[str]:
        return [self.tables_file, self.types_file, *[cell.file for cell in self.cells]]


def read_card(folder: Location) -> Card:
    try:
        data = json.loads((folder / CARD_FILE).read())
        version = data["format_version"]
        if version > FORMAT_VERSION:
            raise UserError(f"{folder} is in model format {version}: upgrade vine-ray to read it")
        return Card.model_validate(data)
    except (FileNotFoundError, NotADirectoryError):
        filesystem, path = folder.resolve()
        inner = [folder.at(found).parent for found in filesystem.glob(f"{path}/*/{CARD_FILE}")]
        hint = f". Did you mean {' or '.join(map(str, inner))}?" if inner else ""
        raise UserError(f"{folder} is not a model: it has no {CARD_FILE}{hint}") from None
    except (ValueError, KeyError, TypeError, ValidationError) as error:
        raise UserError(f"{folder / CARD_FILE} is damaged: {error}") from None


def write_card(folder: Location, card: Card) -> None:
    (folder / CARD_FILE).write(card.model_dump_json(indent=1).encode() + b"\n")


def read_tensors(location: Location) -> Tensors:
    try:
        return dict(safetensors.numpy.load(location.read()))
    except (FileNotFoundError, safetensors.SafetensorError) as error:
        raise UserError(f"{location} is missing or damaged ({error}). Train it again") from None


def write_tensors(location: Location, tensors: Tensors) -> None:
    location.write(safetensors.numpy.save({k: v.copy(order="C") for k, v in tensors.items()}))


def pack_json(value: object) -> Array:
    """A few names, to be kept among tensors."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpack_json(array: Array) -> Any:
    return json.loads(array.tobytes())


def read_types(folder: Location, card: Card) -> list[tuple[str, tuple[str, ...], int]]:
    """The training MWEs: category, lemmas in their commonest order, and count."""
    rows = json.loads((folder / card.types_file).read())
    return [(category, tuple(lemmas), count) for category, lemmas, count in rows]
