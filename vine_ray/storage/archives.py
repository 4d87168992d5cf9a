"""A zip or tar archive as a file system whose members can be read in any order.

A compressed tar can only be read from its start, so a process unpacks it once, into a temporary
file that has no name and so cannot be left behind. A zip's members are unpacked as they are needed.
"""

import io
import posixpath
import shutil
import tarfile
import tempfile
import threading
import zipfile
from collections import defaultdict
from contextlib import nullcontext
from functools import lru_cache
from typing import IO, Any

from fsspec.archive import AbstractArchiveFileSystem
from fsspec.spec import AbstractBufferedFile

from vine_ray.errors import UserError
from vine_ray.storage.locations import Location

_OPENING = threading.RLock()  # or each thread would unpack the same archive


def open_archive(location: Location, stamp: str) -> "Archive":
    with _OPENING:
        return _recent_archive(location, stamp)


@lru_cache(maxsize=8)
def _recent_archive(location: Location, stamp: str) -> "Archive":
    return Archive(location, stamp)


@lru_cache(maxsize=4096)
def members(location: Location, stamp: str) -> dict[str, dict[str, Any]]:
    """Remembered for longer than the unpacked bytes, since a job lists its inputs again."""
    entries = open_archive(location, stamp).dir_cache
    return {name: info for name, info in entries.items() if info["type"] != "directory"}


class Archive(AbstractArchiveFileSystem):
    cachable = False

    def __init__(self, location: Location, stamp: str) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._starts: dict[str, int] = {}  # where each member is in `_unpacked`
        self.dir_cache: dict[str, dict[str, Any]] = {}
        if location.extension == "zip":
            self._zip = zipfile.ZipFile(_seekable(location))
            self._unpacked = _temporary_copy(io.BytesIO())
            for entry in self._zip.infolist():
                if not entry.is_dir():
                    self._add(entry.filename, entry.file_size, version=entry.CRC, entry=entry)
        else:
            self._unpacked = _plain_tar(location)
            self._index_tar(stamp)
        for folder in {"", *self._all_dirnames(list(self.dir_cache))}:
            self.dir_cache[folder] = {"name": folder, "type": "directory", "size": 0}
        self._inside = defaultdict(list)  # by folder
        for name in sorted(self.dir_cache.keys() - {""}):
            self._inside[posixpath.dirname(name)].append(self.dir_cache[name])

    def _add(self, stored_name: str, size: int, **more: Any) -> str:
        name = posixpath.normpath("/" + stored_name.replace("\\", "/")).lstrip("/")
        self.dir_cache[name] = {"name": name, "type": "file", "size": size, **more}
        return name

    def _index_tar(self, stamp: str) -> None:
        with tarfile.open(fileobj=self._unpacked, mode="r:") as tar:
            for entry in tar:
                if entry.isfile() and not entry.issparse():
                    name = self._add(entry.name, entry.size, version=stamp)
                    self._starts[name] = entry.offset_data
                elif not entry.isdir():
                    self._add(entry.name, 0, type="other")
            self._unpacked.seek(tar.offset)
        # At a damaged or missing header, tarfile stops as it does at the true end.
        if self._unpacked.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("the archive has no end")

    def _get_dirs(self) -> None:
        """fsspec asks for `dir_cache` to be filled, and it already is."""

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        """fsspec's own goes through the whole archive for each folder."""
        info = self.info(path)
        entries = self._inside.get(info["name"], []) if info["type"] == "directory" else [info]
        return [entry if detail else entry["name"] for entry in entries]

    def _open(self, path: str, mode: str = "rb", **_: Any) -> IO[bytes]:
        if mode != "rb":
            raise UserError(f"{path}: nothing can be written inside an archive")
        # Such a file reads with `cat_file`.
        return AbstractBufferedFile(self, path, cache_type="none", size=self._member(path)["size"])

    def _member(self, path: str) -> dict[str, Any]:
        if (member := self.info(path))["type"] != "file":
            raise UserError(f"{path} is a folder or a link in its archive")
        return member

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **_: Any
    ) -> bytes:
        member = self._member(path)
        start, end, _step = slice(start, end).indices(member["size"])
        with self._lock:
            if path not in self._starts:
                self._starts[path] = self._unzip(member["entry"])
            self._unpacked.seek(self._starts[path] + start)
            return self._unpacked.read(max(end - start, 0))

    def _unzip(self, entry: zipfile.ZipInfo) -> int:
        start = self._unpacked.seek(0, io.SEEK_END)
        try:
            with self._zip.open(entry) as stream:
                shutil.copyfileobj(stream, self._unpacked)
        except RuntimeError:
            cause = "needs a password" if entry.flag_bits & 1 else "has an unusual compression"
            raise UserError(f"its archive {cause}: unpack it first") from None
        return start


def _seekable(location: Location) -> IO[bytes]:
    filesystem, path = location.resolve()
    if location.is_local or location.archive:
        return filesystem.open(path, "rb")
    if location.is_in_object_store:
        return filesystem.open(path, "rb", block_size=4 << 20)
    with location.open(decompress=False) as stream:
        return _temporary_copy(stream)


def _plain_tar(location: Location) -> IO[bytes]:
    file = _seekable(location)
    # tarfile recognises the other compressions, whatever the file's name says.
    stream = location.codec(file, "rb") if location.compression == "zstd" else nullcontext(file)
    with stream as opened, tarfile.open(fileobj=opened) as tar:
        plain: Any = tar.fileobj
        plain.seek(0)
        return file if plain is file else _temporary_copy(plain)


def _temporary_copy(stream: IO[bytes]) -> IO[bytes]:
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as its archive)
    shutil.copyfileobj(stream, copy, 1 << 20)
    copy.seek(0)
    return copy
