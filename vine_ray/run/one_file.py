"""An output that is joined from parts at the end, and replaces only what a job wrote.

It is one file, or a folder of files that each hold whole documents.
"""

import io
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import IO, Any, cast

from vine_ray.errors import UserError
from vine_ray.formats.documents.reader import RAW_EXTENSIONS
from vine_ray.formats.exports.documents import Stretch
from vine_ray.formats.writing import (
    DOCUMENT_FORMATS,
    EXTENSIONS,
    Format,
    document_stretches,
    join_files,
)
from vine_ray.storage.earlier_output import report_beside
from vine_ray.storage.listing import CORPUS_EXTENSIONS, Source
from vine_ray.storage.locations import COMPRESSIONS, UNFINISHED, Location, digest
from vine_ray.threads import in_parallel

_STEM_BYTES = 200  # a file's whole name may have 255
_INPUT_ENDINGS = {*COMPRESSIONS, *(f".{name}" for name in (*CORPUS_EXTENSIONS, *RAW_EXTENSIONS))}


class _Checksummed(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._size, self.checksum = stream, 0, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, data: Any) -> int:
        self._stream.write(data)
        self._size, self.checksum = self._size + len(data), zlib.crc32(data, self.checksum)
        return len(data)


class OneFile:
    def __init__(self, out: Location, sources: Sequence[Source], settings: dict[str, Any]) -> None:
        self.out = out
        self.report_file = report_beside(out)
        self.parts_folder = out.parent / f"_{out.name}.parts-{digest(settings)}"
        self._job = digest(settings, [(source.key, source.stamp) for source in sources])
        self._checksum: int | None = None
        self.finished_report: dict[str, Any] | None = None
        self._files: dict[str, int] = {}  # in a folder, the checksums of those that we wrote
        out_format = settings.get("format")
        self._extension = (
            EXTENSIONS[out_format] if out_format in DOCUMENT_FORMATS else out.extension
        )
        self.is_folder = self._extension != out.extension
        if not out.exists():
            return
        if any(_same_file(source.location, out) for source in sources):
            raise UserError(f"{out} is also an input, and inputs are never overwritten")
        report: dict[str, Any] = {}
        with suppress(FileNotFoundError, ValueError):
            report = json.loads(self.report_file.read())
        intact = self._check_folder(report) if self.is_folder else self._check_file(report)
        if intact and report.get("job") == self._job:
            self.finished_report = report

    def _check_file(self, report: dict[str, Any]) -> bool:
        """Refuse another's file, and say whether ours is the one that the report describes."""
        with suppress(FileNotFoundError, IsADirectoryError):
            self._checksum = _checksum(self.out) if report else None
        ours = [report.get("checksum"), report.get("replaced_checksum")]
        if self._checksum is None or self._checksum not in ours:
            raise _not_ours(self.out)
        return self._checksum == ours[0]

    def _check_folder(self, report: dict[str, Any]) -> bool:
        if self.out.info()["type"] != "directory":
            raise UserError(f"{self.out} is a file. An output with no extension is a folder")
        self._files = report.get("checksums", {})
        kinds = (self._extension, *CORPUS_EXTENSIONS)
        files = [self.out / name for name in self.out.files()]
        files = [file for file in files if file.extension in kinds or file.name in self._files]
        found = {file.name: n for file, n in zip(files, in_parallel(_checksum, files), strict=True)}
        # A run that stopped while joining leaves files that no report lists. `join` checks those.
        if not self.parts_folder.exists():
            for name, checksum in found.items():
                if checksum != self._files.get(name):
                    raise _not_ours(self.out / name)
        return found == self._files

    def join(self, parts: Sequence[str], out_format: Format, report: dict[str, Any]) -> None:
        files = [self.parts_folder / name for name in parts]
        if self.is_folder:
            written = self._fill_folder(document_stretches(files, out_format, many_files=True))
            self._write_report(report, checksums=written)
        else:
            with self.writing(report) as stream:
                join_files(files, out_format, self.out, stream)
        self.parts_folder.remove(recursive=True)

    def _fill_folder(self, stretches: Iterable[Stretch]) -> dict[str, int]:
        present, names, written = self.out.files(), _FileNames(), {}
        for (_, title), own in groupby(stretches, lambda stretch: stretch[:2]):
            file = self.out / f"{names.new(title)}.{self._extension}"
            with file.replace() as stream:
                counted = _Checksummed(stream)
                for stretch in own:
                    counted.write(stretch.data)
                ours = (counted.checksum, self._files.get(file.name))
                if file.name in present and _checksum(file) not in ours:
                    raise _not_ours(file)
            written[file.name] = counted.checksum
        for name in present.keys() - written.keys():
            file = self.out / name
            outdated = name in self._files and _checksum(file) == self._files[name]
            if outdated or name.startswith(UNFINISHED):
                file.remove()
        return written

    @contextmanager
    def writing(self, report: dict[str, Any]) -> Iterator[IO[bytes]]:
        with self.out.replace() as stream:
            counted = _Checksummed(stream)
            yield cast(IO[bytes], counted)
            # Before the file appears, so that a crash leaves no file that we would not recognise.
            self._write_report(report, checksum=counted.checksum, replaced_checksum=self._checksum)

    def _write_report(self, report: dict[str, Any], **marks: object) -> None:
        contents = {**report, "job": self._job, **marks}
        self.report_file.write(json.dumps(contents, indent=1, ensure_ascii=False).encode())


class _FileNames:
    """Names that are safe on any system, and that differ even where letter case does not count."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def new(self, title: str) -> str:
        while (split := os.path.splitext(title))[1].lower() in _INPUT_ENDINGS:
            title = split[0]
        stem = re.sub(r"[^\w.-]+", "-", title)
        name = stem = stem.encode()[-_STEM_BYTES:].decode(errors="ignore").strip("_.-") or "text"
        while name.casefold() in self._uses:
            self._uses[stem.casefold()] += 1
            name = f"{stem}-{self._uses[stem.casefold()]}"
        self._uses[name.casefold()] = 1
        return name


def _not_ours(file: Location) -> UserError:
    return UserError(
        f"{file} exists, and is not as vine-ray wrote it. Delete it or choose another --out"
    )


def _same_file(one: Location, other: Location) -> bool:
    return os.path.samefile(one.url, other.url) if one.is_local and other.is_local else one == other


def _checksum(location: Location) -> int:
    checksum = 0
    with location.open(decompress=False) as stream:
        while data := stream.read(16 << 20):
            checksum = zlib.crc32(data, checksum)
    return checksum
