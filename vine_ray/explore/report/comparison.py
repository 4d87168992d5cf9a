"""Predictions beside gold, for the report: scores, the curve, and each MWE's verdict."""

import numpy as np
import pyarrow as pa

from vine_ray.evaluation.parseme import Seen, evaluate_tables, spans_of
from vine_ray.explore.report.sentences import Record, clipped, mwes_by_sentence, sentence_records
from vine_ray.explore.type_counts import SHOWN_COLUMNS, shuffled
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words

_CURVE_POINTS = 200
_CATEGORIES = 100


def compare(gold: pa.Table, predicted: pa.Table, seen: Seen | None, limit: int) -> Record:
    result = evaluate_tables(gold, predicted, seen)
    gold, predicted = Words(gold).table, Words(predicted).table
    scores = {"MWE-based": result.mwe, "Token-based": result.token}
    categories = {clipped(name): mwe for name, (mwe, _) in result.categories.items()}
    groups = scores, dict(list(categories.items())[:_CATEGORIES]), result.subsets
    return {
        "scores": [
            [{"name": name, **s.to_json()} for name, s in group.items() if s.gold or s.predicted]
            for group in groups
        ],
        "curve": precision_recall_curve(Mwes.from_table(gold), Mwes.from_table(predicted)),
        "sentences": _judged_sentences(gold, predicted, limit),
    }


def precision_recall_curve(gold: Mwes, predicted: Mwes) -> list[list[float]]:
    """[threshold, precision, recall] as the threshold falls. Empty with no probabilities."""
    if not len(predicted) or np.isnan(predicted.probability).any():
        return []
    expected, found = spans_of(gold), predicted.distinct()
    order = np.argsort(-found.probability, kind="stable")
    correct = np.cumsum(np.array([span in expected for _, span in found.spans()])[order])
    thresholds = found.probability[order].astype(float)
    ends = np.flatnonzero(np.diff(thresholds, append=-np.inf))
    ends = ends[np.unique(np.linspace(0, len(ends) - 1, _CURVE_POINTS).round().astype(int))]
    points = [thresholds[ends], correct[ends] / (ends + 1), correct[ends] / (len(expected) or 1)]
    return list(np.column_stack(points).round(6).tolist())


def _judged_sentences(gold: pa.Table, predicted: pa.Table, limit: int) -> list[Record]:
    """Where not all can be shown, sentences with a mistake come before those without."""
    judged = list(map(_judged, mwes_by_sentence(gold), mwes_by_sentence(predicted)))
    ranks = np.asarray(shuffled(predicted.select(SHOWN_COLUMNS))["rank"])
    candidates = [row for row, mwes in enumerate(judged) if mwes]
    candidates.sort(key=lambda row: (judged[row][0]["verdict"] == "correct", ranks[row]))
    chosen = sorted(candidates[:limit])
    return sentence_records(
        predicted.take(np.array(chosen, np.int64)), [judged[row] for row in chosen]
    )


def _judged(gold: list[Record], predicted: list[Record]) -> list[Record]:
    """A sentence's MWEs, mistakes first. As in the official scores, only the words must agree."""
    expected, found = ({tuple(mwe["words"]): mwe for mwe in side} for side in (gold, predicted))
    wrong = [{**mwe, "verdict": "spurious"} for span, mwe in found.items() if span not in expected]
    missed = [
        {**mwe, "verdict": "missed", "probability": None}
        for span, mwe in expected.items()
        if span not in found
    ]
    right = [
        {**mwe, "verdict": "correct", "goldCategory": clipped(expected[span]["category"])}
        for span, mwe in found.items()
        if span in expected
    ]
    return [*wrong, *missed, *right]
