"""MWEs to tree labellings and back (Waszczuk et al. 2019, section 3.2).

A labelling is [words, categories]: NODE is set if the word is in an MWE, and ARC if the arc to
its head is labelled.
"""

import numpy as np

from vine_ray.arrays import Array, group_offsets, kernel, owners
from vine_ray.table.mwes import Mwes
from vine_ray.trees.forest import ROOT, Forest, spanning_arcs

NODE, ARC = 1, 2


def encode_extended(forest: Forest, mwes: Mwes) -> Array:
    """Label each MWE's words, and the arcs on the paths between them."""
    labels = np.zeros((len(forest.head), len(mwes.categories)), np.uint8)
    _label_paths(forest.head, forest.depth, mwes.offsets, mwes.words, mwes.category, labels)
    return labels


def encode_basic(forest: Forest, mwes: Mwes) -> Array:
    """Label the arcs that have both ends in one MWE."""
    labels = np.zeros((len(forest.head), len(mwes.categories)), np.uint8)
    mwe = owners(mwes.offsets)
    inner = np.isin(mwe << 32 | forest.head[mwes.words], mwe << 32 | mwes.words)
    labels[mwes.words[inner], mwes.category[mwe[inner]]] = ARC
    return labels


def decode_extended(forest: Forest, labels: Array, categories: tuple[str, ...]) -> Mwes:
    """The labelled words of each component of labelled arcs."""
    component, words, category = _components(forest.offsets, forest.head, forest.order, labels)
    used, mwe = np.unique(component, return_inverse=True)
    return Mwes(
        group_offsets(mwe, len(used)),
        words[np.lexsort((words, mwe))],
        category[used],
        categories,
        np.full(len(used), np.nan, np.float32),
    )


def decode_basic(forest: Forest, labels: Array, categories: tuple[str, ...]) -> Mwes:
    """All the words of each component of labelled arcs."""
    dependent, category = np.nonzero((labels & ARC > 0) & (forest.head != ROOT)[:, None])
    extended = np.zeros_like(labels)
    extended[forest.head[dependent], category] = NODE
    extended[dependent, category] = NODE | ARC
    return decode_extended(forest, extended, categories)


@kernel
def _label_paths(
    head: Array, depth: Array, offsets: Array, words: Array, category: Array, labels: Array
) -> None:
    arcs = np.empty(len(head), np.int64)
    for mwe in range(len(category)):
        members = words[offsets[mwe] : offsets[mwe + 1]]
        for word in members:
            labels[word, category[mwe]] |= NODE
        for arc in range(spanning_arcs(head, depth, members, arcs)[0]):
            labels[arcs[arc], category[mwe]] |= ARC


@kernel
def _components(
    offsets: Array, head: Array, order: Array, labels: Array
) -> tuple[Array, Array, Array]:
    size = 0
    for label in labels.ravel():
        size += label != 0
    components, words = np.empty(size, np.int64), np.empty(size, np.int64)
    categories = np.empty(2 * size, np.int64)
    component_of = np.empty(len(head) + 1, np.int64)  # the last is the dummy root's
    found = opened = 0
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        for category in range(labels.shape[1]):
            labelled = 0
            for word in range(start, stop):
                labelled |= labels[word, category]
            if not labelled:
                continue
            component_of[ROOT] = -1
            for position in range(stop - 1, start - 1, -1):
                word = order[position]
                label = labels[word, category]
                component_of[word] = -1
                if not label:
                    continue
                top = head[word] if label & ARC else word
                if component_of[top] < 0:
                    component_of[top], categories[opened] = opened, category
                    opened += 1
                component_of[word] = component_of[top]
                if label & NODE:
                    components[found], words[found] = component_of[word], word
                    found += 1
    return components[:found], words[:found], categories[:opened]
