"""What to train: a grid file, or the same thing from flags."""

import tomllib
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from vine_ray.corpus.storage import Location, reading
from vine_ray.errors import UserError
from vine_ray.features.vector_files import SPACY

Files = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class Language(BaseModel, extra="forbid"):
    """One model folder's worth of cells."""

    name: str = Field(pattern=r"^[^\W_][\w.+-]*$")
    train: Files = Field(min_length=1)
    dev: Files = []
    preset: str = "fast"
    vectors: str | None = None
    categories: list[str] | None = Field(None, min_length=1)  # all in the data
    seeds: list[Annotated[int, Field(ge=0, lt=2**31)]] | None = Field(None, min_length=1)
    per_category: bool | None = None  # as the preset prefers
    settings: dict[str, Any] = {}


def checked(kind: type[BaseModel], values: dict[str, Any], about: str) -> Any:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
        known = f" (known: {', '.join(kind.model_fields)})" * ("extra_forbidden" in str(error))
        raise UserError(f"{about}: {'; '.join(problems)}{known}") from None


def read_grid(
    file: Location, data: str | None = None, overrides: dict[str, Any] | None = None
) -> list[Language]:
    """Top-level keys are defaults for each `[languages.NAME]`, and `overrides` beat both.

    Relative paths start at `data`, or else the file's own `data` key, or else its folder.
    """
    with reading(file):
        try:
            defaults = tomllib.loads(file.read().decode("utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise UserError(f"not a TOML grid ({error})") from None
        root = Location.of(_under(file.parent, str(defaults.pop("data", ""))))
        root = Location.of(data) if data else root
        entries = defaults.pop("languages", None)
        if not entries or not isinstance(entries, dict):
            raise UserError("it has no [languages.NAME] table")
        return [
            _language(name, [defaults, entry, overrides or {}], root)
            for name, entry in entries.items()
        ]


def _language(name: str, layers: list[Any], root: Location) -> Language:
    if not all(isinstance(x, dict) and isinstance(x.get("settings", {}), dict) for x in layers):
        raise UserError(f"languages.{name} and its settings must be tables")
    values = {key: value for layer in layers for key, value in layer.items()}
    values["settings"] = {k: v for layer in layers for k, v in layer.get("settings", {}).items()}
    language: Language = checked(Language, {**values, "name": name}, f"languages.{name}")
    language.train = [_under(root, path) for path in language.train]
    language.dev = [_under(root, path) for path in language.dev]
    if (vectors := language.vectors) and "vectors" not in layers[-1]:
        if not vectors.startswith(SPACY):
            language.vectors = _under(root, vectors)
        elif (folder := Location.of(_under(root, vectors.removeprefix(SPACY)))).is_local:
            language.vectors = f"{SPACY}{folder.url}" if folder.exists() else vectors
    return language


def _under(root: Location, path: str) -> str:
    return path if "://" in path or path.startswith(("/", "~")) else (root / path).url
