"""Attachment scores, and the F1 of fixed MWEs.

As in the CoNLL 2018 shared task, punctuation counts and relation subtypes do not.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.evaluation.alignment import check_aligned
from vine_ray.evaluation.parseme import Score, Span
from vine_ray.table.words import Words

_FIXED = 0  # the number that `_relations` gives this relation


@dataclass(frozen=True)
class Attachment:
    words: int  # that have a gold head
    right_heads: int
    right_arcs: int
    fixed: Score
    las_outside_fixed: float  # of the words whose gold relation is not `fixed`

    @property
    def uas(self) -> float:
        return self.right_heads / self.words

    @property
    def las(self) -> float:
        return self.right_arcs / self.words

    def to_json(self) -> dict[str, Any]:
        return {
            "words": self.words,
            "uas": self.uas,
            "las": self.las,
            "las_outside_fixed": self.las_outside_fixed,
            "fixed": self.fixed.to_json(),
        }

    def __str__(self) -> str:
        return (
            "## Attachment (punctuation counted, relation subtypes ignored)\n"
            f"* UAS: {self.right_heads}/{self.words}={self.uas:.4f}\n"
            f"* LAS: {self.right_arcs}/{self.words}={self.las:.4f}\n"
            f"* Fixed MWEs: {self.fixed}\n"
        )


def evaluate_attachment(gold: pa.Table, predicted: pa.Table) -> Attachment:
    """Words with no gold head are not scored."""
    expected, found = Words(gold), Words(predicted)
    check_aligned(expected, found)
    scored = expected.head_ids >= 0
    if not scored.any():
        raise UserError("The gold corpus has no dependency parse")
    numbers = {"fixed": _FIXED}
    relation, guess = _relations(expected, numbers), _relations(found, numbers)
    right_head = scored & (expected.head_ids == found.head_ids)
    right_arc, other = right_head & (relation == guess), scored & (relation != _FIXED)
    return Attachment(
        int(scored.sum()),
        int(right_head.sum()),
        int(right_arc.sum()),
        Score.of(_groups(expected, relation == _FIXED), _groups(found, scored & (guess == _FIXED))),
        int((right_arc & other).sum()) / (int(other.sum()) or 1),
    )


def _relations(words: Words, numbers: dict[str, int]) -> Array:
    names = [name.partition(":")[0] for name in words.written("deprel").values.to_pylist()]
    codes = [numbers.setdefault(name, len(numbers)) for name in names]
    return np.array(codes, np.int64)[words.written("deprel").codes]


def _groups(words: Words, arcs: Array) -> set[Span]:
    """The sets of words that the masked arcs connect, flat or in a chain."""
    dependents = np.flatnonzero(arcs & (words.head_ids > 0))
    heads = words.offsets[words.sentence[dependents]] + words.head_ids[dependents] - 1
    groups: defaultdict[int, set[int]] = defaultdict(set)
    for dependent, head in zip(dependents.tolist(), heads.tolist(), strict=True):
        joined = groups[dependent] | groups[head] | {dependent, head}
        groups.update(dict.fromkeys(joined, joined))
    return {tuple(sorted(group)) for group in groups.values()}
