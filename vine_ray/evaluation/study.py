"""What `evaluate` adds to the official scores: averages, intervals, a paired test, diversity."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.evaluation import uncertainty
from vine_ray.evaluation.alignment import check_aligned
from vine_ray.evaluation.parseme import (
    Evaluation,
    Score,
    Seen,
    Span,
    Spelling,
    evaluate_tables,
    spans_of,
)
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words


@dataclass(frozen=True)
class Trial:
    """One test set, with one system's output and perhaps another's."""

    gold: pa.Table
    predicted: pa.Table
    seen: Seen | None = None
    rival: pa.Table | None = None

    @cached_property
    def official(self) -> Evaluation:
        return evaluate_tables(self.gold, self.predicted, self.seen)

    @property
    def has_mwes(self) -> bool:
        return self.gold["mwes"].null_count < len(self.gold)

    @cached_property
    def parses_differ(self) -> bool:
        """Whether the system made a parse of its own, so that there is one to score."""
        gold, predicted = Words(self.gold), Words(self.predicted)
        check_aligned(gold, predicted)
        both_parsed = (gold.head_ids >= 0).any() and (predicted.head_ids >= 0).any()
        return bool(both_parsed and (gold.head_ids != predicted.head_ids).any())

    def sentence_counts(self, system: pa.Table) -> Array:
        """[sentences, 3]: the correct, predicted and gold MWEs."""
        words = Words(self.gold)
        check_aligned(words, Words(system))
        expected, found = _spans(self.gold), _spans(system)
        firsts = ([span[0] for span in spans] for spans in (expected & found, found, expected))
        return np.column_stack(
            [np.bincount(words.sentence[first], minlength=len(self.gold)) for first in firsts]
        )

    def diversity(self) -> dict[str, float]:
        """How varied the correctly found types are, where a type is a multiset of lemmas."""
        correct = _spans(self.gold) & _spans(self.predicted)
        types, total = Counter(map(Spelling(Words(self.gold)).lemmas, correct)), len(correct)
        entropy = math.fsum(count / total * math.log(total / count) for count in types.values())
        evenness = entropy / math.log(len(types)) if len(types) > 1 else 0.0
        return {"richness": len(types), "entropy": entropy, "evenness": evenness}


def _spans(corpus: pa.Table) -> set[Span]:
    return spans_of(Mwes.from_table(Words(corpus).table))


@dataclass(frozen=True)
class Study:
    bootstrap: bool = False
    diversity: bool = False
    samples: int = uncertainty.SAMPLES
    seed: int = 0

    def figures(self, trials: Sequence[Trial]) -> dict[str, Any]:
        """The figures that were asked for, of one trial or macro-averaged over several."""
        figures: dict[str, Any] = {}
        paired = trials[0].rival is not None
        ours = [t.sentence_counts(t.predicted) for t in trials if self.bootstrap or paired]
        if self.bootstrap:
            figures["bootstrap"] = uncertainty.bootstrap(ours, self.samples, self.seed)
        if paired:
            theirs = [trial.sentence_counts(trial.rival) for trial in trials]
            comparison = uncertainty.compare(ours, theirs, self.samples, self.seed)
            figures["comparison"] = asdict(comparison)
        if self.diversity:
            each = [trial.diversity() for trial in trials]
            means = {name: fmean(one[name] for one in each) for name in each[0]}
            figures["diversity"] = means if len(each) > 1 else each[0]
        return figures

    def describe(self, figures: dict[str, Any]) -> str:
        """Sections in the official scorer's style."""
        lines, level = [], f"{uncertainty.CONFIDENCE:.0%}"
        if intervals := figures.get("bootstrap"):
            bounds = (f"{name[0].upper()}={_range(pair)}" for name, pair in intervals.items())
            lines += [f"## Bootstrap {level} intervals ({self.samples} resamples of sentences)"]
            lines += [f"* MWE-based: {' '.join(bounds)}", ""]
        if test := figures.get("comparison"):
            lines += [
                f"## Paired comparison ({self.samples} resamples of sentences)",
                f"* MWE-based: F={test['f1']:.4f} other F={test['other_f1']:.4f}",
                f"* Difference: {test['difference']:+.4f} "
                f"{level} interval={_range(test['interval'])}",
                f"* Two-sided randomisation test: p={test['p_value']:.4f}",
                "",
            ]
        if varied := figures.get("diversity"):
            lines += [
                "## Diversity of the correct MWE types",
                f"* Richness: {varied['richness']:g}",
                f"* Shannon entropy: {varied['entropy']:.4f}",
                f"* Shannon evenness: {varied['evenness']:.4f}",
                "",
            ]
        return "".join(f"{line}\n" for line in lines)


def _range(interval: uncertainty.Interval) -> str:
    return f"[{interval[0]:.4f}, {interval[1]:.4f}]"


def macro_average(trials: Sequence[Trial]) -> dict[str, dict[str, float]]:
    """`f1` is that of the mean precision and the mean recall; `mean_f1` averages F1 itself."""

    def average(scores: list[Score]) -> dict[str, float]:
        totals = np.array([[score.correct, score.predicted, score.gold] for score in scores])
        precision, recall, f1 = uncertainty.macro_scores(totals).tolist()
        means = {"precision": precision, "recall": recall, "f1": f1}
        return {**means, "mean_f1": fmean(score.f1 for score in scores), "languages": len(scores)}

    results = [trial.official for trial in trials]
    averages = {
        "mwe": average([result.mwe for result in results]),
        "token": average([result.token for result in results]),
    }
    for name in results[0].subsets:
        # A language with no such MWE in its gold says nothing about them.
        if scores := [result.subsets[name] for result in results if result.subsets[name].gold]:
            averages[name] = average(scores)
    return averages


def describe_average(averages: dict[str, dict[str, float]]) -> str:
    titles = {"mwe": "MWE-based", "token": "Tok-based"}
    return "".join(
        f"* {titles.get(name, f'{name}: MWE-based')}: P={score['precision']:.4f} "
        f"R={score['recall']:.4f} F={score['f1']:.4f} "
        f"(mean F={score['mean_f1']:.4f}, languages: {score['languages']})\n"
        for name, score in averages.items()
    )
