"""Which parts of an output folder are finished.

A worker writes a receipt and then its part, each whole or not at all. A part counts only when both
are there and agree in size. Nothing is locked: two drivers write the same bytes to the same names.
"""

import json
import os
import re
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from vine_ray.errors import UserError
from vine_ray.storage.earlier_output import RECEIPTS, REPORT, SETTINGS, SUCCESS
from vine_ray.storage.listing import CORPUS_EXTENSIONS, Source
from vine_ray.storage.locations import UNFINISHED, Location, digest
from vine_ray.threads import in_parallel

_LOOSE_RECEIPTS = 500  # files of receipts to allow before they are merged
_STEM_BYTES = 160  # a file's whole name may have 255


@dataclass(frozen=True)
class Receipt:
    source: str
    stamp: str  # changes when the source does
    stem: str  # how the names of the source's parts start
    index: int
    last: bool
    file: str
    file_size: int
    input_size: int
    counts: dict[str, int]
    mwes: dict[str, int]
    unreadable: list[dict[str, Any]] = field(default_factory=list)
    checksum: int | None = None  # the part's CRC-32
    opening: str | None = None  # in a source's first part: what it is recognised by if it moves


def write_receipts(folder: Location, receipts: Iterable[Receipt]) -> str:
    name = f"_{uuid.uuid4().hex}.json"
    data = json.dumps([vars(receipt) for receipt in receipts], separators=(",", ":"))
    (folder / RECEIPTS / name).write(data.encode())
    return name


def _remove(folder: Location, names: Iterable[str]) -> None:
    in_parallel(Location.remove, [folder / name for name in names])


def _edited(part: Location) -> UserError:
    return UserError(f"{part} is not as vine-ray wrote it. Move it away, and it will be done again")


class Ledger:
    def __init__(self, folder: Location, settings: dict[str, Any]) -> None:
        """Reads the folder, and refuses one made with other settings. Nothing is written yet."""
        self.folder, self.settings = folder, json.loads(json.dumps(settings))
        if folder.is_local and os.path.isfile(folder.url):
            raise UserError(f"{folder} is a file. An output with no extension is a folder")
        self._loose: dict[str, list[Receipt]] = {}  # written in this run, not yet merged
        self._read: list[str] = []  # the files of receipts that `_issued` comes from
        self._issued: dict[str, list[Receipt]] = defaultdict(list)
        self.refresh()
        if SETTINGS in self._present:
            self._check_settings()
            self._check_unedited()
        else:
            self._check_unused()

    def refresh(self) -> None:
        self._present = self.folder.files()
        self._issued.clear()
        self._read = []
        # Another driver may merge files of receipts between our listing and our reading.
        while names := sorted(set(self._receipt_files()) - set(self._read)):
            found = in_parallel(self._read_receipts, names)
            self._read += names
            for receipt in (receipt for receipts in found for receipt in receipts or []):
                self._issued[receipt.source].append(receipt)
            if None not in found:
                break

    def _receipt_files(self) -> list[str]:
        return [name for name in (self.folder / RECEIPTS).files() if name.endswith(".json")]

    def _read_receipts(self, name: str) -> list[Receipt] | None:
        with suppress(FileNotFoundError, ValueError):  # a power cut can leave an empty file
            return [
                Receipt(**fields) for fields in json.loads((self.folder / RECEIPTS / name).read())
            ]
        return None

    def _check_settings(self) -> None:
        before = json.loads((self.folder / SETTINGS).read())
        changes = [
            f"{key} was {before.get(key)}, now {self.settings.get(key)}"
            for key in {**before, **self.settings}
            if before.get(key) != self.settings.get(key)
        ]
        if changes:
            raise UserError(
                f"{self.folder} was made with another model or other settings "
                f"({'; '.join(changes)}). Choose a new --out, or delete that folder"
            )

    def _check_unused(self) -> None:
        for name in self._present:
            if name in (SUCCESS, REPORT) or (self.folder / name).extension in CORPUS_EXTENSIONS:
                raise UserError(
                    f"{self.folder} already holds {name}, which this job did not write. "
                    "Choose a new or empty folder"
                )

    def _check_unedited(self) -> None:
        """A part of another size was either cut short by a power cut, or corrected by its user."""
        issued = [receipt for receipts in self._issued.values() for receipt in receipts]
        whole = {r.file for r in issued if self._present.get(r.file, r.file_size) == r.file_size}
        for part in (self.folder / name for name in {r.file for r in issued} - whole):
            size = self._present[part.name]
            if size and (part.extension != "parquet" or part.read(max(size - 4, 0)) == b"PAR1"):
                raise _edited(part)

    def _check_unedited_bytes(self, receipts: list[Receipt]) -> None:
        """Before parts are replaced, look for edits that kept their size."""
        checksums = defaultdict(set)
        for receipt in receipts:
            if self._present.get(receipt.file) == receipt.file_size:
                checksums[receipt.file].add(receipt.checksum)

        def check(name: str) -> None:
            part = self.folder / name
            if checksums[name] != {None}:
                with suppress(FileNotFoundError):  # another driver was first
                    if zlib.crc32(part.read()) not in checksums[name]:
                        raise _edited(part)
            elif part.extension != "parquet":  # Parquet is rewritten whole, so its size changes
                raise UserError(
                    f"The input of {part} has changed, and the part has no checksum to show that "
                    "you have not edited it. Move that input's parts away, and run this again"
                )

        in_parallel(check, sorted(checksums))

    def finished(self, source: str, stamp: str | None = None) -> dict[int, Receipt]:
        return {
            receipt.index: receipt
            for receipt in self._issued.get(source, [])
            if stamp in (None, receipt.stamp)
            and self._present.get(receipt.file) == receipt.file_size
        }

    def is_complete(self, source: str, stamp: str | None = None) -> bool:
        parts = self.finished(source, stamp)
        return bool(parts) and parts[max(parts)].last and len(parts) == max(parts) + 1

    def sources(self) -> list[str]:
        """Those with parts here, from this run or an earlier one."""
        return [source for source in self._issued if self.finished(source)]

    def stems(self, sources: Sequence[Source]) -> dict[str, str]:
        """What each source's parts are called: its path below the inputs' folder, and a hash."""
        names = [source.key for source in sources]
        shared = os.path.commonprefix(names).rfind("/") + 1  # noqa: RUF071 (URLs too)
        stems = {}
        for name in names:
            readable = re.sub(r"[^\w.-]+", "-", name[shared:]).lstrip("_.-")
            readable = readable.encode()[-_STEM_BYTES:].decode(errors="ignore").lstrip("_.-")
            known = self._issued.get(name)
            stems[name] = known[0].stem if known else f"{readable or 'part'}-{digest(name)[:8]}"
        return stems

    def begin(self, sources: Sequence[Source]) -> None:
        """Claim the folder for work on these sources, and drop the parts of any that changed."""
        if SETTINGS not in self._present:
            (self.folder / SETTINGS).create(json.dumps(self.settings, indent=1).encode())
            self._check_settings()
        changed = [s for s in sources if {r.stamp for r in self._issued.get(s.key, [])} - {s.stamp}]
        for source in changed:
            self._check_unedited_bytes(self._issued[source.key])
        self._withdraw_success()
        for source in changed:
            issued = self._issued[source.key]
            current = {r.file for r in self.finished(source.key, source.stamp).values()}
            _remove(self.folder, {r.file for r in issued if r.stamp != source.stamp} - current)
            issued[:] = [receipt for receipt in issued if receipt.stamp == source.stamp]
        if changed or len(self._read) > _LOOSE_RECEIPTS:
            self._merge_all()

    def _withdraw_success(self) -> None:
        (self.folder / SUCCESS).remove()

    def record(self, name: str, receipts: list[Receipt]) -> None:
        """Note a worker's receipts. Merging them as we go keeps a resume quick after any crash."""
        self._loose[name] = receipts
        if len(self._loose) >= _LOOSE_RECEIPTS:
            merged = [receipt for receipts in self._loose.values() for receipt in receipts]
            self._merge(merged, list(self._loose))
            self._withdraw_success()  # another driver, with other inputs, may have ended
            self._loose = {}

    def _merge_all(self) -> None:
        latest = {(r.file, r.stamp, r.file_size): r for rs in self._issued.values() for r in rs}
        self._read = [self._merge(latest.values(), self._read)]

    def _merge(self, receipts: Iterable[Receipt], replaced: list[str]) -> str:
        name = write_receipts(self.folder, receipts)
        _remove(self.folder / RECEIPTS, replaced)
        return name

    def end(self, report: dict[str, Any]) -> None:
        if len(self._read) > 1:
            self._merge_all()
        (self.folder / REPORT).write(json.dumps(report, indent=1, ensure_ascii=False).encode())
        if report["complete"]:
            _remove(self.folder, (name for name in self._present if name.startswith(UNFINISHED)))
            (self.folder / SUCCESS).write(b"")
        else:
            self._withdraw_success()

    def abandon(self) -> None:
        """Give up a folder in which nothing was finished, so that other settings may use it."""
        _remove(self.folder, [SETTINGS, REPORT])
        self.folder.remove_if_empty()

    def last_report(self) -> dict[str, Any]:
        """The last run's report if that run succeeded, or else an empty one."""
        succeeded = SUCCESS in self._present and REPORT in self._present
        return dict(json.loads((self.folder / REPORT).read())) if succeeded else {}
