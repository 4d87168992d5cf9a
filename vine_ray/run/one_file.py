"""An output that is one file. It is joined from parts, and replaces only what a job wrote."""

import io
import json
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

from vine_ray.errors import UserError
from vine_ray.formats.writing import Format, join_files
from vine_ray.storage.earlier_output import report_beside
from vine_ray.storage.listing import Source
from vine_ray.storage.locations import Location, digest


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
        if not out.exists():
            return
        if any(_same_file(source.location, out) for source in sources):
            raise UserError(f"{out} is also an input, and inputs are never overwritten")
        report: dict[str, Any] = {}
        with suppress(FileNotFoundError, IsADirectoryError, ValueError):
            report = json.loads(self.report_file.read())
            self._checksum = _checksum(out)
        ours = [report.get("checksum"), report.get("replaced_checksum")]
        if self._checksum is None or self._checksum not in ours:
            raise UserError(
                f"{out} exists, and is not as vine-ray wrote it. Delete it or choose another --out"
            )
        if report.get("job") == self._job and report["checksum"] == self._checksum:
            self.finished_report = report

    def join(self, parts: Sequence[str], out_format: Format, report: dict[str, Any]) -> None:
        with self.writing(report) as stream:
            join_files([self.parts_folder / name for name in parts], out_format, stream)
        self.parts_folder.remove(recursive=True)

    @contextmanager
    def writing(self, report: dict[str, Any]) -> Iterator[IO[bytes]]:
        with self.out.replace() as stream:
            counted = _Checksummed(stream)
            yield cast(IO[bytes], counted)
            # Before the file appears, so that a crash leaves no file that we would not recognise.
            marks = {"checksum": counted.checksum, "replaced_checksum": self._checksum}
            contents = {**report, "job": self._job, **marks}
            self.report_file.write(json.dumps(contents, indent=1, ensure_ascii=False).encode())


def _same_file(one: Location, other: Location) -> bool:
    return os.path.samefile(one.url, other.url) if one.is_local and other.is_local else one == other


def _checksum(location: Location) -> int:
    checksum = 0
    with location.open(decompress=False) as stream:
        while data := stream.read(16 << 20):
            checksum = zlib.crc32(data, checksum)
    return checksum
