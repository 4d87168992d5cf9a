"""Take apart MWEs that one labelling merges: *take a walk and a shower* is two."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from vine_ray.arrays import Array, kernel, offsets_of
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words
from vine_ray.trees.forest import ROOT, Forest

_UD_COORDINATION = "conj"
_MAX_SIZE = 12


def _partner(words: Words, forest: Forest, span: Collection[int], word: int) -> int | None:
    """The member with the same POS that this one hangs from, directly or by way of one node."""
    upos, above = words["upos"].codes, word
    for _ in range(2):
        above = int(forest.head[above])
        if above == ROOT:
            break
        if above in span and upos[above] == upos[word]:
            return above
    return None


def parallel_relations(words: Words, forest: Forest, gold: Mwes) -> list[str]:
    """The relations that more often join alternatives in two MWEs than two words of one."""
    relations, votes = words["deprel"].to_list(), Counter({_UD_COORDINATION: 1})
    groups = defaultdict(list)
    for category, span in gold.spans():
        groups[category, words.sentence[span[0]]].append(set(span))
        for word in span if len(span) > 2 else ():
            votes[relations[word]] -= _partner(words, forest, span, word) is not None
    for spans in groups.values():
        for one, other in permutations(spans, 2):
            for word in other - one if one & other else ():
                votes[relations[word]] += _partner(words, forest, one - other, word) is not None
    return sorted(relation for relation, vote in votes.items() if vote > 0)


def split_coordinated(
    words: Words, forest: Forest, mwes: Mwes, relations: Sequence[str]
) -> tuple[Mwes, Array]:
    """The MWEs with merged ones taken apart, and which each came from."""
    deprel, sizes = words["deprel"], np.diff(mwes.offsets)
    parallel = np.array([name in relations for name in deprel.values.to_pylist()], bool)
    marked = np.add.reduceat(parallel[deprel.codes[mwes.words]].astype(int), mwes.offsets[:-1])
    suspects = np.flatnonzero((marked > 0) & (sizes > 2) & (sizes <= _MAX_SIZE))
    origins, pieces = [], []
    for origin, (_, span) in zip(suspects, mwes.take(suspects).spans(), strict=True):
        joined = [word for word in span if parallel[deprel.codes[word]]]
        for piece in _alternatives(words, forest, set(span), joined):
            origins.append(origin)
            pieces.append(sorted(piece))
    if not pieces:
        return mwes, np.arange(len(mwes))
    whole = np.delete(np.arange(len(mwes)), suspects)
    parts = replace(
        mwes.take(np.array(origins)),
        offsets=offsets_of(list(map(len, pieces))),
        words=np.concatenate(pieces),
    )
    return mwes.take(whole).joined(parts), np.append(whole, origins)


def _alternatives(
    words: Words, forest: Forest, span: set[int], joined: list[int]
) -> list[set[int]]:
    def is_under(member: int, top: int) -> bool:
        while member != ROOT and forest.depth[member] > forest.depth[top]:
            member = forest.head[member]
        return member == top

    for word in sorted(span.intersection(joined), key=lambda word: -forest.depth[word]):
        partner = _partner(words, forest, span, word)
        if partner is None:
            continue
        own = {member for member in span if is_under(member, word)}
        siblings = {w for w in joined if w in span and _partner(words, forest, span, w) == partner}
        shared = {m for m in span - {partner} if not any(is_under(m, top) for top in siblings)}
        if shared and len(span - own) > 1:
            second = own if len(own) > 1 and forest.head[partner] not in span else shared | own
            return [*_alternatives(words, forest, span - own, joined), second]
    return [span]


@kernel
def best_around(offsets: Array, words: Array, values: Array) -> tuple[Array, Array]:
    """For each span, the highest value of a longer span that has all its words; and of a shorter
    one that lies within it. Each is 0 if there is none."""
    around, within = np.zeros(len(values), np.float32), np.zeros(len(values), np.float32)
    order = np.argsort(words[offsets[:-1]], kind="mergesort")
    starts = words[offsets[order]]
    for outer in order:
        start, stop = offsets[outer], offsets[outer + 1]
        for place in range(np.searchsorted(starts, words[start]), len(order)):
            if starts[place] > words[stop - 1]:
                break
            inner = order[place]
            at = offsets[inner]
            for own in range(start, stop):
                at += at < offsets[inner + 1] and words[at] == words[own]
            if at == offsets[inner + 1] and at - offsets[inner] < stop - start:
                around[inner] = max(around[inner], values[outer])
                within[outer] = max(within[outer], values[inner])
    return around, within
