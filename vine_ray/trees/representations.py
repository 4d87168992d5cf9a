"""MWEs inside the tree: as labels on real arcs (`obj:LVC.full`), or as flat dummy structures.

An MWE that a representation cannot hold stays in `Analysis.mwes`.
"""

import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Strings
from vine_ray.trees.analysis import Analysis, Span, renamed
from vine_ray.trees.forest import ROOT

DUMMY = "mwe"
# A capital tells a category from a subtype such as `obl:mod`. Any other category gets a prefix.
_PREFIX = "MWE."
_LABELLED = re.compile(r"(.*?):([A-Z].*)")


def _label(relation: str, category: str) -> str:
    bare = re.match("[A-Z]", category) and not category.startswith(_PREFIX)
    return f"{relation}:{'' if bare else _PREFIX}{category}"


def to_labels(analysis: Analysis, left_out: Counter[str]) -> Analysis:
    """Add its category to each arc inside an MWE."""
    head, names = analysis.head, analysis.relations.values.to_pylist()
    labels: dict[int, str] = {}
    taken: set[tuple[str, int]] = set()
    held = np.zeros(len(analysis.mwes), bool)
    for position, (category, span) in enumerate(analysis.mwes.spans()):
        inner = [word for word in span if head[word] in span]
        if len(span) == 1:
            left_out["one-word"] += 1
        elif len(inner) < len(span) - 1:
            left_out["unconnected"] += 1
        elif any(word in labels for word in inner) or any((category, w) in taken for w in span):
            left_out["overlapping"] += 1
        else:
            held[position] = True
            taken.update((category, word) for word in span)
            labels |= {w: _label(names[analysis.relations.codes[w]], category) for w in inner}
    relations = renamed(analysis.relations, list(labels), list(labels.values()))
    return replace(analysis, relations=relations, mwes=analysis.mwes.take(~held))


def from_labels(analysis: Analysis) -> Analysis:
    """Make an MWE of each connected group of arcs with one category, and take the labels off."""
    names, codes = analysis.relations.values.to_pylist(), analysis.relations.codes
    matches = [_LABELLED.fullmatch(name) for name in names]
    categories = [match[2].removeprefix(_PREFIX) if match else None for match in matches]
    labelled = np.array([match is not None for match in matches], bool)[codes]
    labelled &= analysis.head != ROOT
    if not labelled.any():
        return analysis
    downwards = analysis.forest().order[::-1]
    top: dict[tuple[str, int], int] = {}
    groups: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for word in downwards[labelled[downwards]].tolist():
        category, head = str(categories[codes[word]]), int(analysis.head[word])
        top[category, word] = top.get((category, head), head)
        groups[category, top[category, word]].append(word)
    spans = [(category, (first, *others)) for (category, first), others in groups.items()]
    mwes = Mwes.from_spans([*analysis.mwes.spans(), *spans])
    mwes.probability[: len(analysis.mwes)] = analysis.mwes.probability
    bare = [match[1] if match else name for name, match in zip(names, matches, strict=True)]
    relations = Strings.of(pa.array(bare, pa.string()))
    relations = Strings(relations.values, relations.codes[codes])
    return replace(
        analysis, relations=relations, mwes=mwes.take(mwes.first_words.argsort(kind="stable"))
    )


def contiguous(spans: list[Span], left_out: Counter[str]) -> list[int]:
    """The positions of unbroken spans of several words that share none. The longer one wins."""
    chosen, taken = [], set[int]()
    for position, span in sorted(enumerate(spans), key=lambda item: -len(item[1])):
        if len(span) == 1:
            left_out["one-word"] += 1
        elif span[-1] - span[0] >= len(span):
            left_out["discontinuous"] += 1
        elif taken.intersection(span):
            left_out["overlapping"] += 1
        else:
            chosen.append(position)
            taken.update(span)
    return sorted(chosen)


def contracted(analysis: Analysis, spans: list[Span]) -> tuple[Array, list[int]]:
    """Heads once each span's first word stands for it; and each span's word nearest the root.

    That word's arc becomes the span's, which cannot make a cycle.
    """
    depth, stands_for = analysis.forest().depth, np.append(np.arange(len(analysis.head)), ROOT)
    tops = [min(span, key=depth.__getitem__) for span in spans]
    head = analysis.head.copy()
    for span, top in zip(spans, tops, strict=True):
        stands_for[list(span)] = head[list(span)] = span[0]
        head[span[0]] = analysis.head[top]
    return stands_for[head], tops


def to_dummy(analysis: Analysis, left_out: Counter[str], *, labelled: bool = True) -> Analysis:
    """Hang the words of each contiguous MWE from its first, by arcs such as `mwe:VID`."""
    mwes = analysis.mwes.spans()
    chosen = contiguous([span for _, span in mwes], left_out)
    head, tops = contracted(analysis, [mwes[position][1] for position in chosen])
    names, labels = analysis.relations.values.to_pylist(), {}
    for position, top in zip(chosen, tops, strict=True):
        category, (first, *others) = mwes[position]
        labels[first] = names[analysis.relations.codes[top]]
        labels |= dict.fromkeys(others, _label(DUMMY, category) if labelled else DUMMY)
    relations = renamed(analysis.relations, list(labels), list(labels.values()))
    rest = analysis.mwes.take(np.delete(np.arange(len(mwes)), chosen if labelled else []))
    return Analysis(analysis.offsets, head, relations, rest)
