"""The files that a user's inputs name."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from glob import has_magic
from typing import Any

from vine_ray.errors import UserError
from vine_ray.storage.locations import Location, stamp_of

CORPUS_EXTENSIONS = ("conllu", "cupt", "conllup", "conll", "parquet")
Place = str | os.PathLike[str] | Location


@dataclass(frozen=True)
class Source:
    location: Location
    size: int
    stamp: str
    name: str  # its path below the input folder, with `/`; or its file name, if given by itself


def find_sources(
    inputs: Iterable[Place],
    extensions: tuple[str, ...] = CORPUS_EXTENSIONS,
    outside: Location | None = None,
) -> list[Source]:
    """Each file once: inputs in the order given, a folder's or pattern's files by name.

    In a folder, only files with one of `extensions` count. Names that start with `_` or `.`
    do not, and neither does anything in the folder `outside`.
    """
    found: dict[str, Source] = {}
    for given in map(Location.of, inputs):
        sources = [
            Source(location, info["size"] or 0, stamp_of(info), _name_below(given, location))
            for location, info in _files(given, extensions)
            if outside is None
            or location == given
            or not location.url.startswith(f"{outside.url}/")
        ]
        if not sources:
            raise UserError(
                f"{given}: no such file, and it matches no .{', .'.join(extensions)} file"
            )
        for source in sources:
            url = source.location.url
            found.setdefault(os.path.realpath(url) if source.location.is_local else url, source)
    return list(found.values())


def _name_below(given: Location, file: Location) -> str:
    below = str(file).removeprefix(f"{given}/")
    return file.name if below == str(file) else below


def _files(given: Location, extensions: tuple[str, ...]) -> list[tuple[Location, dict[str, Any]]]:
    filesystem, path = given.resolve()
    if filesystem.isfile(path):
        return [(given, _followed(given, given.info()))]
    if filesystem.isdir(path):
        matches = {path: {"type": "directory"}}
    else:
        matches = filesystem.glob(path, detail=True) if has_magic(path) else {}
    files = []
    for match, info in sorted(matches.items()):
        if match != path and _hidden(match.rpartition("/")[2]):
            continue
        if info["type"] != "directory":
            files.append((given.at(match), info))
            continue
        for name, inner in sorted(filesystem.find(match, detail=True).items()):
            if given.at(name).extension in extensions and not _hidden(name[len(match) :]):
                files.append((given.at(name), inner))
    return [(location, _followed(location, info)) for location, info in files]


def _hidden(relative: str) -> bool:
    return any(name.startswith(("_", ".")) for name in relative.split("/"))


def _followed(location: Location, info: dict[str, Any]) -> dict[str, Any]:
    """A link changes when the file behind it does."""
    return Location(os.path.realpath(location.url)).info() if info.get("islink") else info
