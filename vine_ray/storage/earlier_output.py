"""Recognise what a job wrote into the folder that it read, by the records kept beside it."""

import json
from collections.abc import Sequence
from contextlib import suppress

from vine_ray.storage.locations import Location

SETTINGS, SUCCESS, REPORT, RECEIPTS = "_job.json", "_SUCCESS", "_report.json", "_receipts"
_REPORT_ENDING = ".report.json"


def report_beside(file: Location) -> Location:
    return file.parent / f"_{file.name}{_REPORT_ENDING}"


def is_record(name: str) -> bool:
    """Whether a file or folder is a job's bookkeeping."""
    return name in (SETTINGS, SUCCESS, REPORT, RECEIPTS) or (
        name.startswith("_") and (name.endswith(_REPORT_ENDING) or ".parts-" in name)
    )


def earlier_outputs(root: Location, seen: Sequence[Location]) -> set[Location]:
    """The folders and files among `seen` that repeat other files in `root`.

    Output that was made from files elsewhere is an input like any other.
    """
    records = {}  # by the output that each describes
    for file in seen:
        if file.name == SETTINGS and file.parent != root:
            records[file.parent] = file
        elif is_record(file.name) and file.name.endswith(_REPORT_ENDING):
            records[file.parent / file.name[1:].removesuffix(_REPORT_ENDING)] = file
    if not records:
        return set()
    others = {
        file.name
        for file in seen
        if not (file.name.startswith(("_", ".")) or file in records or file.parent in records)
    }

    def repeats(record: Location) -> bool:
        source = _an_input_of(record)
        return source is None or source.startswith(f"{root}/") or Location(source).name in others

    return {output for output, record in records.items() if others and repeats(record)}


def _an_input_of(record: Location) -> str | None:
    with suppress(FileNotFoundError, ValueError, LookupError):
        if record.name != SETTINGS:
            return json.loads(record.read())["settings"]["first_input"]
        receipts = record.parent / RECEIPTS
        return json.loads((receipts / min(receipts.files())).read())[0]["source"]
    return None
