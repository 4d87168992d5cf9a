"""The saved format: a folder with `model.json` and the safetensors files that it names."""

import hashlib
import json
from contextlib import suppress
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, model_validator

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.features.vector_store import VectorsNeeded
from vine_ray.storage.locations import Location, digest
from vine_ray.store.profile import Profile
from vine_ray.systems.spacy.pipeline import Parser

FORMAT_VERSION = 2
CARD_FILE = "model.json"
Tensors = dict[str, Array]
# Where a model's resources are may be edited: their fingerprints say what they must hold.
_MOVABLE = {"vectors": "sources", "parser": "source", "settings": "encoder"}
_SEAL = "_checksum"
PATTERNS = "known"  # what the patterns file's arrays are under, once they join the tables

ADAPTED = "adapted"  # likewise for the weights of an adaptation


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


class Credit(BaseModel, frozen=True):
    """A dictionary, or the teacher, that a model's patterns come from."""

    name: str
    credit: str = ""
    licence: str = ""


class Adaptation(BaseModel):
    """What `train --from` put on top of a trained model."""

    base_fingerprint: str  # of the trained model
    new_categories: tuple[str, ...]  # which no cell has
    size: dict[str, int]  # of the corrections: sentences, words, mwes
    weights_file: str
    corrections_file: str  # Parquet: the corrected sentences of every round


class Card(BaseModel):
    format_version: int = FORMAT_VERSION
    language: str
    preset: str
    settings: dict[str, Any]
    categories: tuple[str, ...]
    cells: list[Cell]
    tables_file: str = ""  # what all cells share
    types_file: str = ""  # JSON: the training MWEs as [category, lemmas, count]
    data_fingerprint: str
    train_size: dict[str, int]  # sentences, words, mwes
    readings: int = 1  # how many parses of each training sentence it learnt from
    profile: Profile
    vectors: VectorsNeeded | None = None
    parser: Parser | None = None  # if the training words were parsed again
    analyser_file: str = ""  # the analyser that the model carries, if any
    patterns_file: str = ""  # what it knows from dictionaries and from a teacher, if anything
    sources: list[Credit] = []  # of those patterns
    sources_fingerprint: str = ""  # of all that the patterns were made from
    adaptation: Adaptation | None = None
    tuned: dict[str, Any] = {}  # what was chosen on dev
    dev_scores: dict[str, Any] = {}
    checksums: dict[str, str] = {}  # each file's SHA-256. Format 1 has none

    @model_validator(mode="after")
    def _agrees_with_its_cells(self) -> "Card":
        groups = {cell.categories for cell in self.cells}
        if not groups or self.trained_categories != tuple(sorted({n for g in groups for n in g})):
            raise ValueError("`categories` must be those of the cells, in alphabetical order")
        if any(len(group) != 1 for group in groups - {self.trained_categories}):
            raise ValueError("a cell must have one category, or all of them in order")
        if self.format_version == 1:  # there, only its file's name vouches for a cell
            shared = self.tables_file.removeprefix("tables-").removesuffix(".safetensors")
            for cell in self.cells:
                if digest(shared, {**cell.model_dump(), "file": ""}) not in cell.file:
                    raise ValueError(f"{cell.file} is not the cell that is described")
        return self

    @property
    def trained_categories(self) -> tuple[str, ...]:
        added = self.adaptation.new_categories if self.adaptation else ()
        return tuple(name for name in self.categories if name not in added)

    @property
    def fingerprint(self) -> str:
        """Changes with anything that could change the output."""
        files = [cell.file for cell in self.cells]
        contents = sorted(self.checksums.values())
        return digest(self.preset, self.settings, files, self.tables_file, self.tuned, *contents)

    @property
    def files(self) -> list[str]:
        named = self.tables_file, self.types_file, self.analyser_file, self.patterns_file
        added = [a.weights_file, a.corrections_file] if (a := self.adaptation) else []
        return [*filter(None, named), *added, *[cell.file for cell in self.cells]]


def read_card(folder: Location) -> Card:
    try:
        text = (folder / CARD_FILE).read()
        data = json.loads(text, parse_constant=int)  # which refuses NaN and Infinity
        version = data["format_version"]
        if version > FORMAT_VERSION:
            raise UserError(f"{folder} is in model format {version}: upgrade vine-ray to read it")
        if (version > 1 or "checksum" in data) and data["checksum"] != _card_checksum(text):
            raise ValueError("it was changed after training, and does not match its checksum")
        return Card.model_validate(data)
    except (FileNotFoundError, NotADirectoryError):
        filesystem, path = folder.resolve()
        inner = [folder.at(found).parent for found in filesystem.glob(f"{path}/*/{CARD_FILE}")]
        hint = f". Did you mean {' or '.join(map(str, inner))}?" if inner else ""
        raise UserError(f"{folder} is not a model: it has no {CARD_FILE}{hint}") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{folder / CARD_FILE} is damaged: {error}") from None


def write_card(folder: Location, card: Card) -> None:
    text = card.model_dump_json()
    data = {**json.loads(text), "checksum": _card_checksum(text)}
    (folder / CARD_FILE).write(json.dumps(data, indent=1, ensure_ascii=False).encode() + b"\n")


def _card_checksum(text: str | bytes) -> str:
    data = json.loads(text, parse_int=float)  # JSON tools may write 1.0 as 1
    data.pop("checksum", None)
    for section, key in _MOVABLE.items():
        (data[section] or {}).pop(key, None)
    return checksum(json.dumps(data, sort_keys=True).encode())


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def damaged(location: Location, reason: object) -> UserError:
    return UserError(f"{location} is damaged: {reason}. Copy the model again, or train it again")


def read_file(folder: Location, card: Card, name: str) -> bytes:
    """One of a model's files, if it is as the card says."""
    try:
        data = (folder / name).read()
    except FileNotFoundError:
        raise damaged(folder, f"{name} is missing") from None
    if card.checksums and card.checksums.get(name) != checksum(data):
        raise damaged(folder / name, "it does not match its checksum")
    return data


def read_tensors(folder: Location, card: Card, name: str) -> Tensors:
    try:
        tensors = safetensors.numpy.load(read_file(folder, card, name))
    except safetensors.SafetensorError as error:
        raise damaged(folder / name, error) from None
    if not all(np.isfinite(array).all() for array in tensors.values()):
        raise damaged(folder / name, "it holds numbers that are not finite")
    return {key: array for key, array in tensors.items() if key != _SEAL}


def tensor_bytes(tensors: Tensors) -> bytes:
    return safetensors.numpy.save({key: array.copy(order="C") for key, array in tensors.items()})


def write_sealed(location: Location, tensors: Tensors) -> None:
    """Cells and checkpoints are written before any card, so they carry their own checksum."""
    location.write(tensor_bytes({**tensors, _SEAL: _seal(location, tensors)}))


def read_sealed(location: Location) -> Tensors | None:
    """None if the file is missing or damaged."""
    with suppress(FileNotFoundError, KeyError, safetensors.SafetensorError):
        tensors = dict(safetensors.numpy.load(location.read()))
        if np.array_equal(tensors.pop(_SEAL), _seal(location, tensors)):
            return tensors
    return None


def _seal(location: Location, tensors: Tensors) -> Array:
    return pack_json(digest(location.name, checksum(tensor_bytes(tensors))))


def under(prefix: str, tensors: Tensors) -> Tensors:
    """So that the tensors of several parts can share a file. `within` takes them out again."""
    return {f"{prefix}/{name}": value for name, value in tensors.items()}


def within(prefix: str, tensors: Tensors) -> Tensors:
    start = f"{prefix}/"
    return {k.removeprefix(start): value for k, value in tensors.items() if k.startswith(start)}


def pack_json(value: object) -> Array:
    """A few names, to be kept among tensors."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpack_json(array: Array) -> Any:
    return json.loads(array.tobytes())


def read_types(folder: Location, card: Card) -> list[tuple[str, tuple[str, ...], int]]:
    """The training MWEs: category, lemmas in their commonest order, and count."""
    try:
        rows = json.loads(read_file(folder, card, card.types_file))
        return [(category, tuple(lemmas), count) for category, lemmas, count in rows]
    except (ValueError, TypeError) as error:
        raise damaged(folder / card.types_file, error) from None
