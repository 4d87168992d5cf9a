"""Paths and URLs, through fsspec."""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

import fsspec
from fsspec.compression import compr
from fsspec.implementations.local import LocalFileSystem

from vine_ray.errors import UserError

COMPRESSIONS = {".gz": "gzip", ".xz": "xz", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd"}
UNFINISHED = "_unfinished-"
_SECRETS = re.compile(r"(?<=://)[^/@\s]*:[^/@\s]*@|(?<=\S)\?[\w.%-]+=\S*")


def without_secrets(text: str) -> str:
    """Text whose URLs have no password and no query, where signed URLs keep their tokens."""
    return _SECRETS.sub("", text) if "://" in text else text


def digest(*values: object) -> str:
    encoded = json.dumps(values, sort_keys=True, default=str).encode()
    return hashlib.sha256(encoded).hexdigest()[:16]


@dataclass(frozen=True)
class Location:
    """A file or folder. It holds no connection, so it can be sent to any worker."""

    url: str  # an absolute path if local

    @classmethod
    def of(cls, place: "str | os.PathLike[str] | Location") -> "Location":
        if isinstance(place, Location):
            return place
        url = os.fspath(place).removeprefix("file://")
        if "://" not in url:
            return cls(os.path.abspath(os.path.expanduser(url)))
        return cls(url.rstrip("/"))

    def __str__(self) -> str:
        return without_secrets(self.url)

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.url.rstrip('/')}/{name}")

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        return Location(self.url.rpartition("/")[0] or "/")

    @cached_property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(os.path.splitext(self.name)[1].lower())

    @cached_property
    def extension(self) -> str:
        """In lower case, without the dot or a compression's ending."""
        name = os.path.splitext(self.name)[0] if self.compression else self.name
        return os.path.splitext(name)[1].lower().lstrip(".")

    def resolve(self) -> tuple[fsspec.AbstractFileSystem, str]:
        if self.is_local:
            return LocalFileSystem(), self.url
        try:
            # Other processes write here too, so a remembered listing would be wrong.
            filesystem, path = fsspec.core.url_to_fs(self.url, use_listings_cache=False)
        except (ValueError, ImportError) as error:
            raise UserError(f"{self}: {error}") from error
        return filesystem, path

    def at(self, path: str) -> "Location":
        """The location of a path that this one's file system listed."""
        if self.is_local or "://" in path:
            return Location(path)
        return Location(self.resolve()[0].unstrip_protocol(path))

    def exists(self) -> bool:
        filesystem, path = self.resolve()
        return bool(filesystem.exists(path))

    def info(self) -> dict[str, Any]:
        filesystem, path = self.resolve()
        return dict(filesystem.info(path))

    def files(self) -> dict[str, int]:
        """The size of each file directly inside. A folder that is not there has none."""
        filesystem, path = self.resolve()
        with suppress(FileNotFoundError):
            entries = filesystem.ls(path, detail=True)
            return {
                entry["name"].rpartition("/")[2]: entry["size"]
                for entry in entries
                if entry["type"] == "file"
            }
        return {}

    def read(self, start: int | None = None, end: int | None = None) -> bytes:
        filesystem, path = self.resolve()
        return bytes(filesystem.cat_file(path, start=start, end=end))

    @contextmanager
    def open(self, *, decompress: bool = True) -> Iterator[IO[bytes]]:
        filesystem, path = self.resolve()
        # A stream needs no range requests, which plain web servers may not offer.
        options = {"block_size": 0} if decompress and self.url.startswith("http") else {}
        with (
            filesystem.open(path, "rb", **options) as raw,
            self.codec(raw, "rb") if decompress else nullcontext(raw) as stream,
        ):
            yield stream

    def codec(self, raw: IO[bytes], mode: str) -> AbstractContextManager[IO[bytes]]:
        """`raw` through the compression that this file's name calls for. It is left open."""
        if self.compression is None:
            return nullcontext(raw)
        # gzip's default level is four times as slow for a few percent, and its clock is noise.
        options = {"compresslevel": 4, "mtime": 0} if self.compression == "gzip" else {}
        stream: IO[bytes] = compr[self.compression](raw, mode=mode, **options)
        return stream

    @contextmanager
    def replace(self) -> Iterator[IO[bytes]]:
        """A stream whose bytes appear here whole, or not at all."""
        filesystem, path = self.resolve()
        if not self.is_local:
            stream = filesystem.open(path, "wb", autocommit=False)
            try:
                with stream:
                    yield stream
            except BaseException:
                with suppress(Exception):
                    stream.discard()
                raise
            stream.commit()
            return
        with self._unfinished() as temporary:
            with open(temporary, "wb") as file:
                yield file
            os.replace(temporary, path)

    @contextmanager
    def _unfinished(self) -> Iterator[str]:
        os.makedirs(self.parent.url, exist_ok=True)
        temporary = f"{self.parent.url}/{UNFINISHED}{uuid.uuid4().hex}"
        try:
            yield temporary
        except OSError as error:
            error.filename = self.url
            raise
        finally:
            with suppress(FileNotFoundError):
                os.remove(temporary)

    def write(self, data: bytes) -> None:
        """Put the bytes here whole, or not at all."""
        if self.is_local:
            with self.replace() as stream:
                stream.write(data)
        else:
            filesystem, path = self.resolve()
            filesystem.pipe_file(path, data)

    def create(self, data: bytes) -> None:
        """Write unless the file exists: of two writers, exactly one wins."""
        filesystem, path = self.resolve()
        try:
            if self.is_local:
                with self._unfinished() as temporary:
                    filesystem.pipe_file(temporary, data)
                    try:
                        os.link(temporary, path)
                    except PermissionError:  # FAT and some network disks have no hard links
                        filesystem.pipe_file(path, data, mode="create")
            else:
                filesystem.pipe_file(path, data, mode="create")
        except OSError:  # S3 servers differ in how they say that the key exists
            if not self.exists():
                raise

    def remove(self, *, recursive: bool = False) -> None:
        filesystem, path = self.resolve()
        with suppress(FileNotFoundError):
            if recursive and self.is_local:
                shutil.rmtree(path)
            elif recursive:
                for name in filesystem.find(path):
                    filesystem.rm_file(name)
            else:
                filesystem.rm_file(path)

    def remove_if_empty(self) -> None:
        """Object stores have no empty folders to remove."""
        if self.is_local:
            with suppress(OSError):
                os.rmdir(self.url)


def stamp_of(info: dict[str, Any]) -> str:
    """Changes whenever the file does."""
    marks = [info.get(key) for key in ("ETag", "md5Hash", "blob_id", "mtime")]
    return digest(info["size"], next((str(mark) for mark in marks if mark), None))
