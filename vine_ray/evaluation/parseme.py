"""The scores of the PARSEME shared tasks, as their official scorer defines them."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.evaluation.alignment import check_aligned
from vine_ray.table.mwes import Mwes, is_verbal
from vine_ray.table.words import Words

_LOG = logging.getLogger(__name__)
Span = tuple[int, ...]  # word positions. One span with two categories is one MWE.


@dataclass(frozen=True)
class Score:
    correct: int
    predicted: int
    gold: int

    @classmethod
    def of(cls, gold: set[Span], predicted: set[Span]) -> "Score":
        return cls(len(gold & predicted), len(predicted), len(gold))

    @property
    def precision(self) -> float:
        return self.correct / (self.predicted or 1)

    @property
    def recall(self) -> float:
        return self.correct / (self.gold or 1)

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / ((self.precision + self.recall) or 1)

    def to_json(self) -> dict[str, float]:
        return {**vars(self), "precision": self.precision, "recall": self.recall, "f1": self.f1}

    def __str__(self) -> str:
        return (
            f"P={self.correct}/{self.predicted}={self.precision:.4f} "
            f"R={self.correct}/{self.gold}={self.recall:.4f} F={self.f1:.4f}"
        )


class Spelling:
    """The two ways in which the scorer recognises an MWE in another corpus."""

    def __init__(self, words: Words) -> None:
        self._lemmas, self._forms = (words.written(name).to_list() for name in ("lemma", "form"))

    def lemmas(self, span: Span) -> tuple[str, ...]:
        return tuple(sorted(self._lemmas[word] for word in span))

    def surface(self, span: Span) -> tuple[str, ...]:
        return tuple(self._forms[span[0] : span[-1] + 1])


class Seen:
    """The MWEs of a training corpus."""

    def __init__(self, train: pa.Table, at_least: int = 1) -> None:
        """To score the training corpus itself, an MWE is seen if it occurs at least twice."""
        words = Words(train)
        spelling, spans = Spelling(words), spans_of(Mwes.from_table(words.table))
        self.lemmas, self.surfaces = (
            {key for key, count in Counter(map(spell, spans)).items() if count >= at_least}
            for spell in (spelling.lemmas, spelling.surface)
        )


@dataclass(frozen=True)
class Evaluation:
    mwe: Score
    token: Score
    categories: dict[str, tuple[Score, Score]]  # MWE-based and token-based
    subsets: dict[str, Score]  # Continuous, Unseen-in-train, ...

    def to_json(self) -> dict[str, Any]:
        return {
            "mwe": self.mwe.to_json(),
            "token": self.token.to_json(),
            "categories": {
                name: {"mwe": mwe.to_json(), "token": token.to_json()}
                for name, (mwe, token) in self.categories.items()
            },
            "subsets": {name: score.to_json() for name, score in self.subsets.items()},
        }

    def __str__(self) -> str:
        """The official scorer's output."""
        lines = ["## Global evaluation", f"* MWE-based: {self.mwe}", f"* Tok-based: {self.token}"]
        lines += ["", "## Per-category evaluation (partition of Global)"]
        for name, (mwe, token) in self.categories.items():
            lines += [*_subset_lines(name, mwe, self.mwe), f"* {name}: Tok-based: {token}"]
        for title, whole, names in _PARTITIONS:
            if names[0] in self.subsets:
                lines += ["", f"## {title} (partition of {whole})"]
                for name in names:
                    total = self.subsets.get(whole, self.mwe)
                    lines += _subset_lines(name, self.subsets[name], total)
        return "\n".join(lines) + "\n"


_PARTITIONS = (
    ("MWE continuity", "Global", ("Continuous", "Discontinuous")),
    ("Number of tokens", "Global", ("Multi-token", "Single-token")),
    ("Whether seen in train", "Global", ("Seen-in-train", "Unseen-in-train")),
    ("Whether identical to train", "Seen-in-train", ("Variant-of-train", "Identical-to-train")),
)


def _subset_lines(name: str, score: Score, whole: Score) -> list[str]:
    gold = f"{score.gold}/{whole.gold}={score.gold / (whole.gold or 1):.0%}"
    share = score.predicted / (whole.predicted or 1)
    return [
        f"* {name}: MWE-proportion: gold={gold} "
        f"pred={score.predicted}/{whole.predicted}={share:.0%}",
        f"* {name}: MWE-based: {score}",
    ]


def spans_of(mwes: Mwes) -> set[Span]:
    return {span for _, span in mwes.spans()}


def spans_by_category(mwes: Mwes) -> defaultdict[str, set[Span]]:
    spans = defaultdict(set)
    for category, span in mwes.spans():
        spans[category].add(span)
    return spans


def evaluate_tables(gold: pa.Table, predicted: pa.Table, seen: Seen | None = None) -> Evaluation:
    words, predicted_words = Words(gold), Words(predicted)
    check_aligned(words, predicted_words)
    if gold["mwes"].null_count == len(gold):
        raise UserError("The gold corpus has no MWE labels")
    expected, found = Mwes.from_table(words.table), Mwes.from_table(predicted_words.table)
    others = sorted(name for name in found.categories if not is_verbal(name))
    if others and expected.categories and all(map(is_verbal, expected.categories)):
        _LOG.warning(
            "The gold labels are all verbal, so MWEs of %s count as wrong. "
            "To leave them out, annotate with --categories verbal",
            ", ".join(others),
        )
    return evaluate_mwes(words, expected, found, seen)


def evaluate_mwes(words: Words, gold: Mwes, found: Mwes, seen: Seen | None = None) -> Evaluation:
    def scores(expected: set[Span], predicted: set[Span]) -> tuple[Score, Score]:
        return Score.of(expected, predicted), _token_score(words, expected, predicted)

    tests: dict[str, Callable[[Span], bool]] = {
        "Continuous": lambda span: span[-1] - span[0] < len(span),
        "Discontinuous": lambda span: span[-1] - span[0] >= len(span),
        "Multi-token": lambda span: len(span) > 1,
        "Single-token": lambda span: len(span) == 1,
    }
    if seen is not None:
        spelling = Spelling(words)

        def known(span: Span) -> bool:
            return spelling.lemmas(span) in seen.lemmas

        def identical(span: Span) -> bool:
            return spelling.surface(span) in seen.surfaces

        tests |= {
            "Seen-in-train": known,
            "Unseen-in-train": lambda span: not known(span),
            "Variant-of-train": lambda span: known(span) and not identical(span),
            "Identical-to-train": lambda span: known(span) and identical(span),
        }
    expected, predicted = spans_of(gold), spans_of(found)
    gold_by, found_by = spans_by_category(gold), spans_by_category(found)
    return Evaluation(
        *scores(expected, predicted),
        {name: scores(gold_by[name], found_by[name]) for name in sorted({*gold_by, *found_by})},
        {
            name: Score.of(set(filter(test, expected)), set(filter(test, predicted)))
            for name, test in tests.items()
        },
    )


def _token_score(words: Words, gold: set[Span], predicted: set[Span]) -> Score:
    """Words shared under the best one-to-one matching of each sentence's MWEs."""
    sentences: defaultdict[int, tuple[list[Span], list[Span]]] = defaultdict(lambda: ([], []))
    for side, spans in enumerate((gold - predicted, predicted - gold)):
        for span in spans:
            sentences[words.sentence[span[0]]][side].append(span)
    shared = sum(map(len, gold & predicted))  # some best matching pairs equal spans
    shared += sum(_best_overlap(*sides) for sides in sentences.values() if all(sides))
    return Score(shared, sum(map(len, predicted)), sum(map(len, gold)))


def _best_overlap(gold: Iterable[Span], predicted: list[Span]) -> int:
    overlaps = [[len(set(one) & set(other)) for other in predicted] for one in gold]
    for rows in (overlaps, list(map(list, zip(*overlaps, strict=True)))):
        favourites = [row.index(max(row)) for row in rows if any(row)]
        if len(set(favourites)) == len(favourites):
            return sum(map(max, rows))
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    pairs = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
    return sum(overlaps[row][column] for row, column in pairs)
