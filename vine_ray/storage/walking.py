"""What a folder holds, or a pattern matches, on any storage."""

import glob
import os
import stat
from contextlib import suppress
from typing import Any

from vine_ray.storage.locations import Location
from vine_ray.storage.outages import with_retries

Info = dict[str, Any]  # as fsspec gives it: "type", "size", and marks of the file's version


def entries(folder: Location, *, deep: bool = False) -> dict[str, Info]:
    """By name. With `deep`, storage that can list a whole tree at once gives paths with `/`."""
    if folder.is_local:
        return {name: _local_info(f"{folder.url}/{name}") for name in os.listdir(folder.url)}
    filesystem, path = with_retries(folder.resolve)
    if deep and (folder.is_in_object_store or folder.archive):
        listed = with_retries(lambda: filesystem.find(path, detail=True)).values()
    else:
        listed = with_retries(lambda: filesystem.ls(path, detail=True))
    named = {info["name"].strip("/").removeprefix(path.strip("/")): info for info in listed}
    # An object store may hold an empty object whose name is a folder's.
    return {
        name.lstrip("/"): info
        for name, info in named.items()
        if name and not (info["name"].endswith("/") and info["type"] == "file")
    }


def matches(pattern: Location) -> list[tuple[Location, Info]]:
    if pattern.is_local:
        paths = glob.glob(pattern.url, recursive=True)
        return [(Location.of(path), _local_info(path)) for path in sorted(paths)]
    filesystem, path = with_retries(pattern.resolve)
    found = with_retries(lambda: filesystem.glob(path, detail=True))
    return [(pattern.at(match), info) for match, info in sorted(found.items())]


def _local_info(path: str) -> Info:
    """Of what a link leads to, so that a link changes when the file behind it does."""
    with suppress(OSError):
        status = os.stat(path)
        kind = {stat.S_IFDIR: "directory", stat.S_IFREG: "file"}.get(stat.S_IFMT(status.st_mode))
        return {"type": kind or "other", "size": status.st_size, "mtime": status.st_mtime}
    # If it is no link, reading it will say what is wrong.
    return {"type": "broken link" if os.path.islink(path) else "file", "size": 0}
