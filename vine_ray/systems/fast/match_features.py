"""What lexicon matches say about words and arcs.

Training counts how often a match was a real MWE under four views: any match of its entry, and those
with the same shape in the tree, the same forms, or the same order. A match also has four facts that
do not depend on its entry. Saved models hold keys made of all the numbers here.
"""

import numpy as np

from vine_ray.arrays import Array, kernel
from vine_ray.features.attributes import Attribute
from vine_ray.features.counts import belief, label_of, rate_of
from vine_ray.features.hashing import Lookup, mix
from vine_ray.features.keys import values_at
from vine_ray.lexicon.matcher import Matches
from vine_ray.table.mwes import Mwes, span_keys
from vine_ray.trees.forest import ROOT, Forest, spanning_arcs

VIEWS = ("entry", "shape", "forms", "order")
ENTRY, SHAPE, FORMS, ORDER = range(4)
# The facts: its size and linking nodes; its tags with their arcs; its gap; and its tags alone.
_EXTENT, _PATTERN, _GAP, _TAGS = range(4)
_MOST_LINKS = 6  # longer paths all look alike
_ROOM_FOR_CATEGORIES = 1009  # a prime above their number, so that a fact and a category make a key
_ROLES = 8  # three bits: a better match took one of its words; its arc is its own; or any match's


def match_labels(matches: Matches, gold: Mwes) -> Array:
    """0, or the category + 1 of the gold MWE with the same words."""
    spans = span_keys(matches.offsets, matches.words)
    return Lookup(gold.span_keys(), gold.category + 1)(spans)


def describe_matches(
    matches: Matches, head: Array, attributes: dict[str, Attribute]
) -> tuple[Array, Array]:
    """Keys to count matches under, [views, matches]; and their facts, [facts, matches]."""
    lemmas, forms, tags = (
        values_at(attributes[n], matches.words) for n in ("lemma", "form", "upos")
    )
    return _describe(
        matches, head, lemmas, forms, tags, values_at(attributes["relation"], matches.arcs)
    )


def span_patterns(
    mwes: Mwes, forest: Forest, attributes: dict[str, Attribute]
) -> tuple[Array, Array]:
    """Keys for each span's category with its tags, and with its pattern; and its linking nodes."""
    spans = as_matches(mwes, mwes.category, forest)
    facts = describe_matches(spans, forest.head, attributes)[1]
    keys = facts[[_TAGS, _PATTERN]] * _ROOM_FOR_CATEGORIES + mwes.category
    return keys, np.diff(spans.arc_offsets) + 1 - np.diff(mwes.offsets)


def as_matches(mwes: Mwes, entry: Array, forest: Forest) -> Matches:
    paths = _paths(forest.head, forest.depth, mwes.offsets, mwes.words)
    return Matches(entry, mwes.offsets, mwes.words, *paths)


@kernel
def _paths(head: Array, depth: Array, offsets: Array, words: Array) -> tuple[Array, Array]:
    arc_offsets = np.zeros(len(offsets), np.int64)
    arcs = np.empty(len(words) + _MOST_LINKS * len(offsets), np.int64)
    for span in range(len(offsets) - 1):
        members, at = words[offsets[span] : offsets[span + 1]], arc_offsets[span]
        room = arcs[at : at + len(members) + _MOST_LINKS]
        found = spanning_arcs(head, depth, members, room)[0]
        arc_offsets[span + 1] = at + (found if found >= 0 else len(room))
    return arc_offsets, arcs[: arc_offsets[-1]]


@kernel
def _describe(
    matches: Matches, head: Array, lemmas: Array, forms: Array, tags: Array, relations: Array
) -> tuple[Array, Array]:
    entries, offsets, words, arc_offsets, arcs = matches
    views, facts = np.empty((4, len(entries)), np.int64), np.empty((4, len(entries)), np.int64)
    for match, entry in enumerate(entries):
        start, stop = offsets[match], offsets[match + 1]
        size, shape, pattern, spelt, order = stop - start, 0, 0, 0, 0
        for at in range(start, stop):
            # The word that governs the rest inflects freely; the others' forms say more.
            governed = size == 1
            for arc in range(arc_offsets[match], arc_offsets[match + 1]):
                governed |= arcs[arc] == words[at]
            spelt += mix(1, forms[at]) * governed
            order = mix(order, lemmas[at])
            pattern += mix(2, tags[at])
        facts[_TAGS, match] = pattern
        for arc in range(arc_offsets[match], arc_offsets[match + 1]):
            lower = upper = lower_tag = 0
            for at in range(start, stop):
                if words[at] == arcs[arc]:
                    lower, lower_tag = lemmas[at], tags[at]
                if words[at] == head[arcs[arc]] and head[arcs[arc]] != ROOT:
                    upper = lemmas[at]
            shape += mix(mix(lower, relations[arc]), upper)
            pattern += mix(mix(lower_tag, relations[arc]), upper != 0)
        gap = words[stop - 1] - words[start] + 1 - size
        gap = gap if gap < 3 else 3 if gap < 5 else 4 if gap < 10 else 5
        links = arc_offsets[match + 1] - arc_offsets[match] + 1 - size
        views[ENTRY, match] = mix(entry, ENTRY)
        views[SHAPE, match] = mix(mix(entry, SHAPE), shape)
        views[FORMS, match] = mix(mix(entry, FORMS), spelt)
        views[ORDER, match] = mix(mix(mix(entry, ORDER), order), min(gap, 2))
        facts[_EXTENT, match] = 1 + min(size, 4) * 8 + min(links, 3)
        facts[_PATTERN, match], facts[_GAP, match] = pattern, 1 + gap * 2 + (links > 0)
    return views, facts


def match_attributes(
    matches: Matches, codes: Array, facts: Array, word_count: int
) -> dict[str, Attribute]:
    """Each word's best match, its arc's best match, and its best match of another category."""
    category, beliefs, size = label_of(codes[ENTRY]), belief(codes), np.diff(matches.offsets)
    quality = beliefs[ENTRY] + 2 * beliefs[SHAPE] + beliefs[FORMS] + beliefs[ORDER] + 0.3 * size
    node, arc, other, role = _best_matches(
        matches, np.argsort(-quality, kind="stable"), category, word_count
    )
    # A key of 0 would mean no value, so each of these counts from 1.
    attributes = {"node_role": (role, 1 + np.arange(_ROLES))}
    quartile = (beliefs[[ENTRY, SHAPE]].mean(0) * 4).astype(np.int64)
    rates = 1 + rate_of(codes).astype(np.int64)
    keys = {f"{view}_rate": rate for view, rate in zip(VIEWS, rates, strict=True)}
    keys |= {"extent": facts[_EXTENT], "pattern": facts[_PATTERN], "gap": facts[_GAP]}
    keys["kind"] = 1 + 4 * category + quartile
    for name, chosen in (("node", node), ("arc", arc), ("other", other)):
        attributes |= {f"{name}_{part}": (chosen, values) for part, values in keys.items()}
    return attributes


@kernel
def _best_matches(
    matches: Matches, ranking: Array, category: Array, word_count: int
) -> tuple[Array, Array, Array, Array]:
    _, offsets, words, arc_offsets, arcs = matches
    best = np.full((4, word_count), -1, np.int32)
    node, arc, other, role = best[0], best[1], best[2], best[3]
    for match in ranking:
        members = words[offsets[match] : offsets[match + 1]]
        beaten = 0
        for word in members:
            beaten |= node[word] >= 0
        for word in arcs[arc_offsets[match] : arc_offsets[match + 1]]:
            if arc[word] < 0:
                arc[word] = match
        for word in members:
            if node[word] < 0:
                node[word] = match
                role[word] = 4 * beaten + 2 * (arc[word] == match) + (arc[word] >= 0)
            elif other[word] < 0 and category[match] != category[node[word]]:
                other[word] = match
    return node, arc, other, role
