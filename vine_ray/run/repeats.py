"""Recognise an input that an output folder already holds under another name.

A file that was renamed, copied, compressed or reached through a link looks new, but its opening is
the same. Inputs of one run are never compared with each other: if both are named, both count.
"""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from vine_ray.errors import UserError
from vine_ray.run.ledger import Ledger, Receipt
from vine_ray.storage.failures import reading, with_retries
from vine_ray.storage.listing import Source
from vine_ray.storage.locations import Location, stamp_of
from vine_ray.threads import in_parallel

_OPENING_BYTES = 128 << 10


def opening_of(location: Location, size: int, stored: bytes | None = None) -> str | None:
    """A hash of the start of a file's contents. `stored` is the file, if it is already here."""

    def read() -> bytes:
        if location.extension == "parquet":  # files may start alike, but their footers differ
            start = max(size - _OPENING_BYTES, 0)
            return location.read(start, size) if stored is None else stored[start:]
        with (
            location.open(read_ahead=_OPENING_BYTES)
            if stored is None
            else location.codec(io.BytesIO(stored), "rb")
        ) as stream:
            return stream.read(_OPENING_BYTES)

    with suppress(UserError), reading(location):  # the job will say what is wrong with it
        return hashlib.sha256(with_retries(read)).hexdigest()[:16]
    return None


def recognise(sources: Sequence[Source], ledger: Ledger, *, refuse: bool) -> list[Source]:
    """The sources, where a URL that has only been signed anew keeps its earlier key.

    With `refuse`, a source that the folder holds under any other name is an error.
    """
    new = [source for source in sources if not ledger.finished(source.key, source.stamp)]
    held = set(ledger.sources())
    absent = sorted(held - {source.key for source in sources})
    if not (new and absent):
        return list(sources)
    earlier = {key: list(ledger.finished(key).values()) for key in absent}
    before = dict(zip(absent, in_parallel(_earlier_opening, list(earlier.values())), strict=True))
    now = dict(zip(new, in_parallel(lambda s: opening_of(s.location, s.size), new), strict=True))
    by_address = {(_address(key), opening): key for key, opening in before.items()}
    keys: dict[Source, str] = {}
    for source in (source for source in new if source.key not in held):
        for opening in (now[source], None):
            if key := by_address.pop((str(source.location), opening), None):
                keys[source] = key
                del earlier[key], now[source]
                break
    if refuse:
        _refuse_repeats(ledger.folder, now, [(before[key], earlier[key]) for key in earlier])
    return [replace(source, known_as=keys.get(source)) for source in sources]


def _refuse_repeats(
    folder: Location, new: dict[Source, str | None], earlier: list[tuple[str | None, list[Receipt]]]
) -> None:
    """Refuse a new source that opens as an earlier one did.

    An earlier one's opening may be unknown. Then a source may repeat it if it has the same name,
    the same size, or another compression.
    """
    by_opening: dict[str | None, Receipt] = {}
    by_name_or_size: dict[str | int, Receipt] = {}
    by_compression: dict[str | None, Receipt] = {}
    for opening, parts in earlier:
        if not any(part.counts.get("sentences") for part in parts):
            continue
        if opening:
            by_opening[opening] = parts[0]
            continue
        file, size = Location(parts[0].source), sum(part.input_size for part in parts)
        sizes = range(size, size + len(parts))  # each part's size was rounded down
        by_name_or_size |= dict.fromkeys([file.name, *sizes], parts[0])
        by_compression[file.compression] = parts[0]
    for source, opening in new.items():
        file, same = source.location, by_opening.get(opening)
        repacked = (part for kind, part in by_compression.items() if kind != file.compression)
        alike = by_name_or_size.get(file.name) or by_name_or_size.get(source.size)
        if found := same or alike or next(repacked, None):
            raise UserError(
                f"{folder} {'already has' if same else 'may already have'} {file}, from when it "
                f"was {found.source}. Give it by that name, or delete its parts ({found.stem}-*), "
                "or choose a new --out. If both files are meant, name both"
            )


def _address(key: str) -> str:
    return key.partition("#")[0] if "://" in key else key


def _earlier_opening(parts: list[Receipt]) -> str | None:
    """Where receipts have no opening, the file itself may still be there to ask."""
    if recorded := next((part.opening for part in parts if part.opening), None):
        return recorded
    if "://" not in parts[0].source:
        with suppress(OSError, UserError):
            file = Location(parts[0].source).real
            if stamp_of(info := file.info()) == parts[0].stamp:
                return opening_of(file, info["size"])
    return None
