"""The transitions that build an analysis, or as much of it as a system can."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array, kernel, owners
from vine_ray.systems.transition import fields as f
from vine_ray.systems.transition import transitions as t
from vine_ray.systems.transition.engine import STEP_FIELDS, STEPS_PER_WORD, built_mwes, take_step
from vine_ray.systems.transition.fields import NONE
from vine_ray.table.mwes import Mwes
from vine_ray.trees.analysis import Analysis, Span, renamed, runs, sentence_mask
from vine_ray.trees.forest import ROOT

UNKNOWN_RELATION = "dep"


class _Goal(NamedTuple):
    """For each word. The lexical entries are about the unit that starts there."""

    head: Array
    relation: Array
    dependents: Array
    continues_fixed: Array
    mark: Array  # its category as a single unit
    size: Array  # when it has taken in all that it will
    merges_into: Array
    category: Array  # of that merge


def projective(analysis: Analysis, counts: Counter[str]) -> Analysis:
    """One projective tree a sentence: later roots go under the first, and arcs are lifted."""
    offsets, head = analysis.offsets, analysis.head.copy()
    roots = np.flatnonzero(head == ROOT)
    first = roots[np.searchsorted(roots, offsets[owners(offsets)[roots]])]
    extra = roots[roots != first]
    head[extra] = first[roots != first]
    relations = renamed(analysis.relations, extra, [UNKNOWN_RELATION] * len(extra))
    rooted = replace(analysis, head=head, relations=relations)
    lifted = _lift(head, rooted.forest().order)
    counts["sentences with several roots"] += int(sentence_mask(offsets, extra).sum())
    counts["non-projective sentences"] += int(sentence_mask(offsets, lifted != head).sum())
    counts["lifted arcs"] += int(np.count_nonzero(lifted != head))
    return replace(rooted, head=lifted)


@kernel
def _lift(head: Array, order: Array) -> Array:
    """Bottom up, each word takes the finished subtrees beside it that descend from it."""
    size, number = np.ones(len(head) + 1, np.int64), np.zeros(len(head) + 1, np.int64)
    for word in order:
        size[head[word]] += size[word]
    free = number.copy()
    for word in order[::-1]:  # preorder numbers: a subtree's are consecutive
        number[word] = free[head[word]]
        free[head[word]] += size[word]
        free[word] = number[word] + 1
    lifted, top = head.copy(), np.full(len(head) + 1, NONE, np.int64)
    other_end = np.zeros(len(head), np.int64)
    for word in order:
        ends = np.full(2, word, np.int64)
        for side in range(2):
            step = 2 * side - 1
            while True:
                beside = top[ends[side] + step]  # NONE has the number 0, so it is no descendant
                if not number[word] < number[beside] < number[word] + size[word]:
                    break
                lifted[beside], ends[side] = word, other_end[ends[side] + step]
        top[ends[0]] = top[ends[1]] = word
        other_end[ends[0]], other_end[ends[1]] = ends[1], ends[0]
    return lifted


def derive(system: int, nodes: Array, gold: Analysis, continues: Array) -> tuple[Array, Mwes]:
    """The steps to a projective analysis, and those of its MWEs that they build.

    `continues` masks the later words of fixed MWEs, whether Merge-F or `nodes` joins them.
    """
    mwes = gold.mwes.distinct()
    mwes = mwes.take(np.array(_stackable(mwes, runs(continues)), np.int64))
    mwes = mwes if system & t.NON_FIXED else mwes.take(np.zeros(0, np.int64))
    while True:
        # With implicit Complete, a word may leave before the rest of its MWE has come.
        final = nodes.copy()
        steps = _follow(system, final, gold.offsets, _goal(gold, mwes, continues))
        built = np.isin(mwes.span_keys(), built_mwes(final, steps, mwes.categories).span_keys())
        if built.all():
            return steps, mwes
        mwes = mwes.take(built)


def _stackable(mwes: Mwes, fixed: Iterable[Span]) -> list[int]:
    """The positions of MWEs, in reading order, that fit on a stack with those before them."""
    token = {word: span for span in fixed for word in span}
    chosen, still_open = [], list[Span]()
    for position, (_, span) in enumerate(mwes.spans()):
        if len(span) > t.MAX_MWE_WORDS:
            continue
        still_open = [other for other in still_open if other[-1] >= span[0]]
        whole_tokens = all(set(token.get(word, ())) <= set(span) for word in span)
        if whole_tokens and all(_nests(span, o) or _nests(o, span) for o in still_open):
            chosen.append(position)
            still_open.append(span)
    return chosen


def _nests(inner: Span, outer: Span) -> bool:
    """Whether `inner` is an unbroken run of the words of `outer`, or has none of them inside."""
    return tuple(word for word in outer if inner[0] <= word <= inner[-1]) in ((), inner)


def _goal(gold: Analysis, mwes: Mwes, continues: Array) -> _Goal:
    count = len(gold.head)
    unit = np.maximum.accumulate(np.where(continues, 0, np.arange(count)))
    size = np.bincount(unit, minlength=count)
    mark, merges_into, category = np.full((3, count), NONE)
    for label, span in sorted(mwes.spans(), key=lambda mwe: len(mwe[1])):
        first, *others = dict.fromkeys(unit[list(span)].tolist())
        labelled = (category, others[-1]) if others else (mark, first)
        labelled[0][labelled[1]] = mwes.categories.index(label)
        merges_into[others], unit[list(span)], size[first] = first, first, len(span)
    dependents = np.bincount(gold.head[~continues] + 1, minlength=count + 1)[1:]
    relation, continues = gold.relations.codes.astype(np.int64), np.append(continues, False)
    return _Goal(gold.head, relation, dependents, continues, mark, size, merges_into, category)


@kernel
def _follow(system: int, nodes: Array, offsets: Array, goal: _Goal) -> Array:
    steps = np.empty((STEPS_PER_WORD * offsets[-1], STEP_FIELDS), np.int64)
    registers, count = np.empty(f.REGISTERS, np.int64), 0
    for sentence in np.flatnonzero(offsets[1:] > offsets[:-1]):
        t.begin(registers, offsets[sentence], NONE)
        while True:
            legal = t.legal_moves(system, nodes, registers)
            if not legal:
                break
            move, label = _next_move(nodes, registers, goal, legal)
            take_step(system, nodes, registers, legal, move, label, steps[count])
            count += 1
    return steps[:count]


@kernel
def _next_move(nodes: Array, registers: Array, goal: _Goal, legal: int) -> tuple[int, int]:
    top, unit = registers[f.S0], registers[f.L0]
    second, lower = nodes[top, f.BELOW], nodes[unit, f.UNIT_BELOW]
    if legal >> t.MERGE_F & 1 and goal.continues_fixed[unit]:
        return t.MERGE_F, 0
    if goal.continues_fixed[registers[f.B0]]:
        return t.SHIFT, 0
    if legal >> t.MARK & 1 and goal.mark[unit] != NONE:
        return t.MARK, goal.mark[unit]
    if unit != NONE and nodes[unit, f.SIZE] == goal.size[unit]:
        if lower != NONE and goal.merges_into[unit] == lower:
            category = goal.category[unit]
            return (t.MERGE_PART, 0) if category == NONE else (t.MERGE_N, category)
        if legal >> t.COMPLETE & 1 and goal.merges_into[unit] == NONE:
            return t.COMPLETE, 0
    if second != NONE:
        if goal.head[second] == top:
            return t.LEFT_ARC, goal.relation[second]
        if goal.head[top] == second and nodes[top, f.DEPENDENTS] == goal.dependents[top]:
            return t.RIGHT_ARC, goal.relation[top]
    return t.SHIFT if legal >> t.SHIFT & 1 else t.COMPLETE, 0
