"""Paths and URLs, through fsspec."""

import hashlib
import io
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, Any, TypeVar

import fsspec
from fsspec.compression import compr
from fsspec.implementations.local import LocalFileSystem

from vine_ray.errors import UserError
from vine_ray.storage.outages import http_status, is_transient, with_retries

COMPRESSIONS = {".gz": "gzip", ".xz": "xz", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd"}
UNFINISHED = "_unfinished-"
# A login has a password, or on the web may be a token alone. Either may contain an `@`.
_SECRETS = re.compile(r"(?<=://)[^/:\s]*:[^/\s]*@|(?<=\S)\?[\w.%-]+=\S*")
_WEB_ADDRESS = re.compile(r"(https?://)(?:[^/?\s]*@)?([^?\s]*)(?:\?\S*)?")
_ARCHIVE = re.compile(r"\.(zip|tgz|tbz2?|txz|tar(\.(gz|bz2|xz|zstd?))?)(?=/|$)", re.I)
_CHAINED_ARCHIVE = re.compile(r"(?:zip|tar)://(.*?)::(.+)")
_VERSION_MARKS = "ETag md5Hash blob_id mtime Last-Modified Content-MD5 Digest etag modify version"
_Result = TypeVar("_Result")


def without_secrets(text: str) -> str:
    """Text whose URLs have no login and no query, where signed URLs keep their tokens."""
    return _SECRETS.sub("", _WEB_ADDRESS.sub(r"\1\2", text)) if "://" in text else text


def digest(*values: object) -> str:
    encoded = json.dumps(values, sort_keys=True, default=str).encode()
    return hashlib.sha256(encoded).hexdigest()[:16]


@dataclass(frozen=True)
class Location:
    """A file or folder. It holds no connection, so it can be sent to any worker.

    A path may go on into an archive, as in `release.tgz/fr/train.cupt`. Outages are waited out.
    """

    url: str  # an absolute path if local, with `/` on any system
    # The archive whose listing named this file, and that archive's stamp.
    listed_in: "tuple[Location, str] | None" = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, place: "str | os.PathLike[str] | Location") -> "Location":
        if isinstance(place, Location):
            return place
        url = os.fspath(place).removeprefix("file://")
        # fsspec's own reader of a compressed tar starts again for each member.
        if (chain := _CHAINED_ARCHIVE.fullmatch(url)) and cls.of(chain[2]).is_archive:
            return cls.of((cls.of(chain[2]) / chain[1].strip("/")).url.replace("/?", "?"))
        if "://" not in url:
            return cls(os.path.abspath(os.path.expanduser(url)).replace(os.sep, "/"))
        return cls(url.rstrip("/"))

    def __str__(self) -> str:
        """With no secrets, and with any bytes of a name that are not UTF-8 escaped."""
        shown = without_secrets(self.url)
        return shown.encode(errors="surrogateescape").decode(errors="backslashreplace")

    def __truediv__(self, name: str) -> "Location":
        path, tail = self._path_and_tail
        return Location(f"{path.removesuffix('/')}/{name}{tail}")

    @cached_property
    def _path_and_tail(self) -> tuple[str, str]:
        """The tail is a web address's query, or the rest of a chain (`zip://path::tail`)."""
        scheme, mark, rest = self.url.partition("://")
        path, *tail = rest.partition("?" if scheme.endswith(("http", "https")) else "::")
        return scheme + mark + path, "".join(tail)

    @cached_property
    def key(self) -> str:
        """Safe to show, like `str`, but different for URLs that differ only in their query."""
        tail = self._path_and_tail[1]
        return f"{self}#{digest(tail)[:8]}" if "?" in tail else str(self)

    @property
    def is_local(self) -> bool:
        """Whether `url` is a path that the operating system can open."""
        return "://" not in self.url and self.archive is None

    @property
    def is_on_web(self) -> bool:
        return self.url.startswith(("http://", "https://")) and self.archive is None

    @property
    def is_in_object_store(self) -> bool:
        return bool(self.resolve()[0].async_impl) and not self.is_on_web

    @property
    def path(self) -> str:
        """As it is shown, without what a chained URL is inside of."""
        return str(Location(self._path_and_tail[0]))

    @cached_property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        path, tail = self._path_and_tail
        above = path.rpartition("/")[0]
        is_root = not above or above.endswith((":", ":/"))  # "/", "C:/" or "zip://"
        return Location(above + "/" * is_root + tail)

    @property
    def real(self) -> "Location":
        return Location.of(os.path.realpath(self.url)) if self.is_local else self

    @property
    def is_archive(self) -> bool:
        return bool(_ARCHIVE.search(self.name))

    def member(self, name: str, stamp: str) -> "Location":
        """A file in this archive. It remembers that, and so need not ask storage."""
        return Location((self / name).url, (self, stamp))

    @cached_property
    def _archive_and_stamp(self) -> "tuple[Location, str] | None":
        """Only storage knows whether `release.zip/` in a path is an archive or a folder."""
        if self.listed_in:
            return self.listed_in
        path, tail = self._path_and_tail
        after_host = path.find("/", path.find("://") + 3 if "://" in path else 0)
        for ending in reversed(list(_ARCHIVE.finditer(path, after_host))):
            if after_host >= 0 and ending.end() < len(path):
                outer = Location(path[: ending.end()] + tail)
                with suppress(FileNotFoundError, NotADirectoryError):
                    if (info := outer.real.info())["type"] == "file":
                        return outer, stamp_of(info)
        return None

    @property
    def archive(self) -> "Location | None":
        """The archive that this is inside."""
        return self._archive_and_stamp[0] if self._archive_and_stamp else None

    @property
    def archive_depth(self) -> int:
        return self.archive.archive_depth + 1 if self.archive else 0

    @property
    def stored_in(self) -> "Location":
        """The file that storage holds: this one, or the outermost archive around it."""
        return self.archive.stored_in if self.archive else self

    @cached_property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(os.path.splitext(self.name)[1].lower())

    @cached_property
    def extension(self) -> str:
        """In lower case, without the dot or a compression's ending."""
        name = os.path.splitext(self.name)[0] if self.compression else self.name
        return os.path.splitext(name)[1].lower().lstrip(".")

    def resolve(self) -> tuple[fsspec.AbstractFileSystem, str]:
        if self._archive_and_stamp:
            from vine_ray.storage.archives import open_archive

            archive, stamp = self._archive_and_stamp
            inside = self._path_and_tail[0].removeprefix(f"{archive._path_and_tail[0]}/")
            return open_archive(archive, stamp), inside
        if self.is_local:
            return LocalFileSystem(), self.url
        # Other processes write here too, so a remembered listing would be wrong.
        options: dict[str, Any] = {"use_listings_cache": False}
        if self.is_on_web:
            from aiohttp import ClientTimeout

            # By default a download is cut off after five minutes, however well it is going.
            options["client_kwargs"] = {"timeout": ClientTimeout(sock_connect=30, sock_read=300)}
        try:
            filesystem, path = fsspec.core.url_to_fs(self.url, **options)
        except (ValueError, ImportError) as error:
            raise UserError(f"{self}: {error}") from error
        return filesystem, path

    def at(self, path: str) -> "Location":
        """The location of a path that this one's file system listed, at the same host."""
        if self.is_local or "://" in path:
            return Location(path)
        (filesystem, own), (url, tail) = self.resolve(), self._path_and_tail
        if not url.endswith(own.strip("/")):
            return Location(filesystem.unstrip_protocol(path))
        top = url.removesuffix(own.strip("/")).removesuffix("/")
        return Location(f"{top}/{path.lstrip('/')}{tail}", self._archive_and_stamp)

    def _ask(self, action: Callable[[fsspec.AbstractFileSystem, str], _Result]) -> _Result:
        def attempt() -> _Result:
            try:
                return action(*self.resolve())
            except FileNotFoundError as error:
                # For http, fsspec calls every failure a missing file.
                cause = error.__cause__
                refused = self.is_on_web and http_status(cause) not in (404, 410)
                if cause and (refused or is_transient(cause)):
                    raise cause from None
                raise

        return with_retries(attempt)

    def exists(self) -> bool:
        try:
            self.info()
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def info(self) -> dict[str, Any]:
        return dict(self._ask(lambda filesystem, path: filesystem.info(path)))

    def files(self) -> dict[str, int]:
        """The size of each file directly inside. A folder that is not there has none."""
        with suppress(FileNotFoundError):
            entries = self._ask(lambda filesystem, path: filesystem.ls(path, detail=True))
            return {
                entry["name"].rpartition("/")[2]: entry["size"]
                for entry in entries
                if entry["type"] == "file"
            }
        return {}

    def read(self, start: int | None = None, end: int | None = None) -> bytes:
        return bytes(self._ask(lambda system, path: system.cat_file(path, start=start, end=end)))

    @contextmanager
    def open(
        self, *, decompress: bool = True, read_ahead: int | None = None
    ) -> Iterator[IO[bytes]]:
        """A buffered stream, to be read from start to end."""
        # A block size of 0 needs no range requests, which plain web servers may not offer.
        options = {"block_size": 0 if self.is_on_web else read_ahead}
        # Some file systems close their files when they are dropped, so this one is held.
        _held, opened = self._ask(lambda system, path: (system, system.open(path, "rb", **options)))
        with opened as file:
            # fsspec's other files give short reads, and slow or no lines.
            raw = file if self.is_local else io.BufferedReader(file)
            with self.codec(raw, "rb") if decompress else nullcontext(raw) as stream:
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
            self._ask(lambda filesystem, path: filesystem.pipe_file(path, data))

    def create(self, data: bytes) -> None:
        """Write unless the file exists: of two writers, exactly one wins."""
        filesystem, path = self.resolve()
        try:
            if self.is_local:
                with self._unfinished() as temporary:
                    filesystem.pipe_file(temporary, data)
                    try:
                        os.link(temporary, path)
                    except OSError:  # FAT and some network disks have no hard links
                        filesystem.pipe_file(path, data, mode="create")
            else:
                with_retries(lambda: filesystem.pipe_file(path, data, mode="create"))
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
                with_retries(lambda: filesystem.rm_file(path))

    def remove_if_empty(self) -> None:
        """Object stores have no empty folders to remove."""
        if self.is_local:
            with suppress(OSError):
                os.rmdir(self.url)


def stamp_of(info: dict[str, Any]) -> str:
    """Changes whenever the file does."""
    marks = [info.get(key) for key in _VERSION_MARKS.split()]
    return digest(info["size"], next((str(mark) for mark in marks if mark), None))
