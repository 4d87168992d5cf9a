"""The groups of `report --by`: few enough to draw, and in order if they are numbers or dates."""

import math
import re
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array
from vine_ray.explore.groups import GroupCounts
from vine_ray.explore.report.counts import group_keys
from vine_ray.explore.report.sentences import clipped_start
from vine_ray.explore.tables import summed
from vine_ray.features.hashing import Index
from vine_ray.table.schema import column_of

MAX_GROUPS = 250
NO_VALUE, OTHERS = "(none)", "(others)"
_DATE = re.compile(r"(\d{4})(?:s|[-/](\d\d)(?:[-/](\d\d)(?:[T ].*)?)?)?")  # 1990s, 1994-05, ...
_MONTH, _YEAR = len("2000-01"), len("2000")


@dataclass(frozen=True)
class Axis:
    names: list[str]
    words: list[int]
    positions: list[float | None]  # on the plot. All are None if the groups have no order
    keys: Array  # `group_keys` of the field's values
    groups: Array  # for each of these

    @classmethod
    def of(cls, counts: GroupCounts) -> "Axis":
        values = summed(counts.pieces, ["group"], ["words"])
        values = values.filter(pc.greater(values["words"], 0))
        labels = counts.labels(column_of(values, "group")).cast(pa.string()).to_pylist()
        sizes = np.asarray(values["words"])
        placed = _placed([label for label in labels if label])
        shown = placed or _largest(labels, sizes)
        chosen = [shown[label] if label else (NO_VALUE, None) for label in labels]
        order = sorted(
            set(chosen), key=lambda each: (each[0] in (NO_VALUE, OTHERS), each[1] or 0, each[0])
        )
        number = {each: position for position, each in enumerate(order)}
        groups = np.array([number[each] for each in chosen], np.int64)
        return cls(
            [clipped_start(name) for name, _ in order],
            np.bincount(groups, sizes).astype(np.int64).tolist(),
            [position for _, position in order],
            group_keys(column_of(values, "group")),
            groups,
        )

    def numbers(self, keys: Array) -> Array:
        return self.groups[Index.of(self.keys).rows(keys)]


Shown = dict[str, tuple[str, float | None]]  # each value's group: its name and its position


def _largest(labels: list[str], sizes: Array) -> Shown:
    kept = {labels[at] for at in np.lexsort((np.array(labels, str), -sizes))[:MAX_GROUPS]}
    return {label: (label if label in kept else OTHERS, None) for label in labels}


def _placed(labels: list[str]) -> Shown | None:
    """Too many dates become months or years, and too many numbers become ranges."""
    names = {label: label for label in labels}
    if all(_DATE.fullmatch(label) for label in labels):
        for length in (len("2000-01-01"), _MONTH, _YEAR):
            names = {label: label[:length] for label in labels}
            if len(set(names.values())) <= MAX_GROUPS:
                break
    try:
        order = sorted((_position(name), name) for name in set(names.values()))
    except ValueError:
        return None
    if len({position for position, _ in order}) < 2:
        return None
    width, runs = math.ceil(len(order) / MAX_GROUPS), Shown()
    for start in range(0, len(order), width):
        (low, first), (high, last) = order[start], order[start : start + width][-1]
        group = first if first == last else f"{first} to {last}", (low + high) / 2
        runs |= {name: group for _, name in order[start : start + width]}
    return {label: runs[name] for label, name in names.items()}


def _position(name: str) -> float:
    if parts := _DATE.fullmatch(name):
        day = date(*(int(part or 1) for part in parts.groups()))
        return day.year + (day.timetuple().tm_yday - 1) / 366
    if not math.isfinite(position := float(name)):
        raise ValueError(name)
    return position
