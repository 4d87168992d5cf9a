"""Predictions beside gold: what the page needs to judge each MWE at any probability."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from vine_ray.evaluation.parseme import (
    Evaluation,
    Score,
    Seen,
    Span,
    evaluate_mwes,
    evaluate_tables,
)
from vine_ray.explore.report.sentences import Record, clipped
from vine_ray.explore.report.slider import NOT_FOUND, STEPS, last_steps
from vine_ray.table.mwes import Mwes, with_mwes
from vine_ray.table.words import Words

_CATEGORIES = 100
# A label is a span of words with one category, which gold or the output or both may have.
# The official scores count a span once, so one label of each side stands for its span.
ROLES = pa.schema(
    [
        ("step", pa.int64()),  # the slider's last position at which the output has the label
        ("spanStep", pa.int64()),  # the same for the span, in any category
        ("likeliest", pa.int8()),  # the label stands for the span in the output
        ("inGold", pa.int8()),
        ("spanInGold", pa.int8()),
        ("firstInGold", pa.int8()),  # the label stands for the span in gold
    ]
)


@dataclass(frozen=True)
class Comparison:
    sentences: pa.Table  # the output's, with the labels of both sides
    roles: pa.Table  # of each of these labels
    scores: list[list[Record]]

    @classmethod
    def of(cls, gold: pa.Table, predicted: pa.Table, seen: Seen | None) -> "Comparison":
        whole = evaluate_tables(gold, predicted, seen)
        gold_words, words = Words(gold), Words(predicted)
        found = Mwes.from_table(words.table)
        labels, roles = _labels(Mwes.from_table(gold_words.table), found)
        return cls(
            with_mwes(words.table, labels.to_column(words.offsets)),
            roles,
            _scores_by_step(whole, gold_words.table, words, seen),
        )


def _labels(gold: Mwes, found: Mwes) -> tuple[Mwes, pa.Table]:
    expected: defaultdict[Span, list[str]] = defaultdict(list)
    for category, span in gold.spans():
        expected[span].append(category)
    given: defaultdict[Span, dict[str, int]] = defaultdict(dict)
    found = found.take(np.argsort(-np.nan_to_num(found.probability, nan=1), kind="stable"))
    for position, (category, span) in enumerate(found.spans()):
        given[span].setdefault(category, position)
    steps = np.append(last_steps(found.probability), NOT_FOUND).tolist()
    labels, positions, roles = [], [], []
    for span in sorted({*expected, *given}):
        right, guessed = expected[span], given[span]
        best = min(guessed.values(), default=-1)
        for category in dict.fromkeys([*guessed, *right]):
            position = guessed.get(category, -1)
            flags = position == best >= 0, category in right, bool(right), [category] == right[:1]
            labels.append((category, span))
            positions.append(position)
            roles.append((steps[position], steps[best], *flags))
    probability = np.append(found.probability, np.float32("nan"))[positions]
    columns = np.array(roles, np.int64).reshape(-1, len(ROLES)).T
    return (
        replace(Mwes.from_spans(labels), probability=probability),
        pa.table(list(columns), ROLES.names).cast(ROLES),
    )


def _scores_by_step(
    whole: Evaluation, gold: pa.Table, predicted: Words, seen: Seen | None
) -> list[list[Record]]:
    """Counts add up over sentences, so each step scores again only those that lose an MWE."""
    names = ["form", "lemma", "mwes", "unreadable_cause"]
    found = Mwes.from_table(predicted.table)
    steps, sentences = last_steps(found.probability), found.sentences(predicted.offsets)
    rows = _rows(whole)
    changes = {row: np.zeros((2, STEPS + 1), np.int64) for row in rows}
    for row, score in rows.items():
        changes[row][:, 0] = score.correct, score.predicted
    for step in np.unique(steps[steps < STEPS]).tolist():
        changed = np.unique(sentences[steps == step])
        words = Words(gold.select(names).take(changed))
        expected = Mwes.from_table(words.table)
        guesses = Mwes.from_table(predicted.table.select(names).take(changed))
        for sign, least in ((-1, step), (1, step + 1)):
            kept = guesses.take(last_steps(guesses.probability) >= least)
            for row, score in _rows(evaluate_mwes(words, expected, kept, seen)).items():
                changes[row][:, step + 1] += sign * score.correct, sign * score.predicted
    sections: defaultdict[str, list[Record]] = defaultdict(list)
    for (section, name), score in rows.items():
        correct, count = changes[section, name].cumsum(axis=1).tolist()
        if (score.gold or score.predicted) and len(sections[section]) < _CATEGORIES:
            sections[section].append(
                {"name": clipped(name), "gold": score.gold, "correct": correct, "predicted": count}
            )
    return list(sections.values()) or [[]]


def _rows(result: Evaluation) -> dict[tuple[str, str], Score]:
    return {
        ("overall", "MWE-based"): result.mwe,
        ("overall", "Token-based"): result.token,
        **{("category", name): mwe for name, (mwe, _) in result.categories.items()},
        **{("subset", name): score for name, score in result.subsets.items()},
    }
