"""What to train: a grid file, or the same thing from flags."""

import glob
import logging
import os
import re
import tomllib
from collections.abc import Collection, Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    model_validator,
)

from vine_ray.errors import UserError
from vine_ray.features.vector_files import SPACY, spacy_folder
from vine_ray.features.vector_store import absolute_source
from vine_ray.storage.failures import reading
from vine_ray.storage.locations import Location
from vine_ray.store.bundled import bundled_models

_LOG = logging.getLogger(__name__)
FILE_KEYS = ("train", "dev", "machine_parsed", "unlabelled")


def _as_list(given: Any) -> Any:
    items = given if isinstance(given, list | tuple) else [given]
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in items]


PathText = Annotated[str, BeforeValidator(lambda given: _as_list(given)[0])]
Files = Annotated[list[str], BeforeValidator(_as_list)]


class Dictionary(BaseModel, extra="forbid"):
    file: str
    name: str = ""  # by default the file's
    credit: str = ""
    licence: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        given = {"file": os.fspath(given)} if isinstance(given, str | os.PathLike) else given
        if isinstance(given, dict) and isinstance(given.get("file"), str):
            stem = re.sub(
                r"(\.(tsv|csv|txt|xlsx|parquet)\b.*)?$", "", Location.of(given["file"]).name
            )
            return {"name": stem, **given}
        return given


class Lessons(NamedTuple):
    """What `run/teaching.py` made of a language's unlabelled text."""

    text: Sequence[str] = ()  # parsed
    taught: str | None = None  # the part of it that the teacher labelled
    fingerprint: str = ""


class Language(BaseModel, extra="forbid"):
    """One model folder's worth of cells."""

    name: str = Field(pattern=r"^[^\W_][\w.+-]*$")
    train: Files = Field(min_length=1)
    dev: Files = []
    preset: str = "fast"
    # A model to adapt, or another language of the same grid. `from` is a keyword of Python.
    from_model: PathText | None = Field(None, validation_alias=AliasChoices("from", "from_model"))
    vectors: str | None = None
    parser: str | None = None  # parses the training words again
    analyser: PathText | None = None  # a model whose analyser this one learns from, and carries
    machine_parsed: Files = []  # more trees for an analyser, trusted less than `train`
    unlabelled: Files = []  # text for an analyser, for dictionaries and for a teacher
    dictionaries: Annotated[list[Dictionary], BeforeValidator(_as_list)] = []
    teacher: PathText | None = None  # a model, or another language of the same grid
    teacher_words: int = Field(default=400_000, ge=1)  # how much of the text it labels
    categories: list[str] | None = Field(default=None, min_length=1)  # all in the data
    seeds: list[Annotated[int, Field(ge=0, lt=2**31)]] | None = Field(default=None, min_length=1)
    per_category: bool | None = None  # as the preset prefers
    settings: dict[str, Any] = {}
    _lessons: Lessons = Lessons()

    @property
    def lessons(self) -> Lessons:
        return self._lessons

    def with_lessons(self, lessons: Lessons) -> "Language":
        copy = self.model_copy()
        copy._lessons = lessons
        return copy

    def from_anywhere(self) -> "Language":
        """A copy whose paths mean the same in another working directory."""
        copy = self.model_copy(deep=True)
        for key in FILE_KEYS:
            setattr(copy, key, [Location.of(path).url for path in getattr(self, key)])
        for dictionary in copy.dictionaries:
            dictionary.file = Location.of(dictionary.file).url
        if self.analyser and self.analyser not in bundled_models():
            copy.analyser = Location.of(self.analyser).url
        copy.vectors = self.vectors and absolute_source(self.vectors)
        if self.parser and self.parser.startswith(SPACY):
            copy.parser = absolute_source(self.parser)
        if os.path.isdir(encoder := str(self.settings.get("encoder", ""))):
            copy.settings["encoder"] = os.path.abspath(encoder)
        return copy

    def inputs(self) -> list[Location]:
        """What preparing the language reads."""
        files = [path for key in FILE_KEYS for path in getattr(self, key)]
        files += [*(each.file for each in self.dictionaries), *self.lessons.text]
        analyser = None if self.analyser in bundled_models() else self.analyser
        return [
            Location.of(spacy_folder(name.removeprefix(SPACY)) if name.startswith(SPACY) else name)
            for name in filter(None, [*files, self.vectors, self.parser, analyser])
        ]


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
    `release` names a PARSEME release, each of whose languages is an entry.
    """
    with reading(file):
        try:
            defaults = tomllib.loads(file.read().decode("utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise UserError(f"not a TOML grid ({error})") from None
        root = Location.of(_under(file.parent, str(defaults.pop("data", ""))))
        root = Location.of(data) if data else root
        entries, release = defaults.pop("languages", {}), defaults.pop("release", None)
        if not isinstance(entries, dict) or not (entries or release):
            raise UserError("it has no [languages.NAME] table, and no release")
        released = _release(Location.of(_under(root, str(release)))) if release else {}
        entries = {n.lower() if n.lower() in released else n: e for n, e in entries.items()}
        return [
            _language(
                name,
                [defaults, released.get(name, {}), entries.get(name, {}), overrides or {}],
                root,
                {*released, *entries},
            )
            for name in {**released, **entries}
        ]


def _release(folder: Location) -> dict[str, dict[str, str]]:
    """The `train` and `dev` files in each language's folder, by its name in lower case."""
    filesystem, path = folder.resolve()
    found: dict[str, dict[str, str]] = {}
    for file in map(folder.at, sorted(filesystem.glob(f"{glob.escape(path)}/*/*.cupt*"))):
        files = found.setdefault(file.parent.name.lower(), {})
        part, _, ending = file.name.partition(".")
        if part in ("train", "dev") and ending.startswith("cupt") and file.extension == "cupt":
            files.setdefault(part, file.url)
    languages = {name: files for name, files in found.items() if "train" in files}
    if not languages:
        raise UserError(f"{folder} is not a PARSEME release: it has no LANGUAGE/train.cupt")
    if skipped := sorted(found.keys() - languages.keys()):
        _LOG.warning("Skipped, for want of a train.cupt: %s", ", ".join(skipped))
    return languages


def _language(name: str, layers: list[Any], root: Location, names: Collection[str]) -> Language:
    if not all(isinstance(x, dict) and isinstance(x.get("settings", {}), dict) for x in layers):
        raise UserError(f"languages.{name} and its settings must be tables")
    if any("from" in layer for layer in layers[1:]):  # the other defaults are for training
        layers[0] = {key: layers[0][key] for key in ("train", "dev") if key in layers[0]}
    values = {key: value for layer in layers for key, value in layer.items()}
    values["settings"] = {k: v for layer in layers for k, v in layer.get("settings", {}).items()}
    language: Language = checked(Language, {**values, "name": name}, f"languages.{name}")
    for key in FILE_KEYS:
        if key not in layers[-1]:
            setattr(language, key, [_under(root, path) for path in getattr(language, key)])
    if language.analyser not in (None, *bundled_models()) and "analyser" not in layers[-1]:
        language.analyser = _under(root, str(language.analyser))
    for dictionary in language.dictionaries if "dictionaries" not in layers[-1] else ():
        dictionary.file = _under(root, dictionary.file)
    if language.teacher == name:  # a default for all the others
        language.teacher = None
    if language.teacher not in (None, *names, *bundled_models()) and "teacher" not in layers[-1]:
        language.teacher = _under(root, str(language.teacher))
    if language.from_model not in (None, *names, *bundled_models()) and "from" not in layers[-1]:
        language.from_model = _under(root, str(language.from_model))
    if language.vectors and "vectors" not in layers[-1]:
        language.vectors = _source_under(root, language.vectors)
    if language.parser and language.parser.startswith(SPACY) and "parser" not in layers[-1]:
        language.parser = _source_under(root, language.parser)
    return language


def _source_under(root: Location, source: str) -> str:
    if not source.startswith(SPACY):
        return _under(root, source)
    folder = Location.of(_under(root, source.removeprefix(SPACY)))
    return f"{SPACY}{folder.url}" if folder.is_local and folder.exists() else source


def _under(root: Location, path: str) -> str:
    if path == ".":  # object stores give it no meaning
        return root.url
    return path if "://" in path or path.startswith(("/", "~")) else (root / path).url
