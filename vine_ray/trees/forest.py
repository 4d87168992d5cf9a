"""Dependency trees as flat arrays. An arc is known by its dependent."""

from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array, kernel, select_groups

ROOT = -1  # each sentence's dummy root


class Forest(NamedTuple):
    offsets: Array  # of sentences
    head: Array  # a position in the batch, or ROOT
    order: Array  # within each sentence, every word before its head
    depth: Array  # 1 under the dummy root

    def select(self, sentences: Array) -> tuple["Forest", Array]:
        """The chosen sentences, and where their words were."""
        words, offsets = select_groups(self.offsets, sentences)
        shift = words - np.arange(len(words))
        head = np.where(self.head[words] == ROOT, ROOT, self.head[words] - shift).astype(np.int32)
        order = (self.order[words] - shift).astype(np.int32)
        return Forest(offsets, head, order, self.depth[words]), words

    def prune(self, kept: Array) -> "Forest":
        """Only the words at these ascending positions. One whose head is gone becomes a root."""
        offsets = np.searchsorted(kept, self.offsets)
        position = np.full(len(self.head) + 1, ROOT, np.int32)
        position[kept] = np.arange(len(kept))
        return build_forest(head_ids_of(position[self.head[kept]], offsets), offsets)[0]


def head_ids_of(head: Array, offsets: Array) -> Array:
    """CoNLL-U heads, from positions in the batch."""
    first = np.repeat(offsets[:-1], np.diff(offsets))
    return np.where(head == ROOT, 0, head - first + 1).astype(np.int32)


def build_forest(head_ids: Array, offsets: Array) -> tuple[Forest, int]:
    """Trees from CoNLL-U heads (-1 for none), and how many arcs had to be sent to the root."""
    head, order, depth, repairs = _build(head_ids.astype(np.int32, copy=False), offsets)
    return Forest(offsets, head, order, depth), repairs


@kernel
def _build(head_ids: Array, offsets: Array) -> tuple[Array, Array, Array, int]:
    """Order each sentence from its leaves up: a word comes once no child is `waiting`."""
    count = len(head_ids)
    head, order = np.empty(count, np.int32), np.empty(count, np.int32)
    waiting, depth = np.zeros(count + 1, np.int32), np.zeros(count + 1, np.int32)
    repairs = 0
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        for word in range(start, stop):
            inside = 0 < head_ids[word] <= stop - start
            head[word] = start + head_ids[word] - 1 if inside else ROOT
            waiting[head[word]] += 1
            repairs += head_ids[word] > stop - start
        filled = start
        for word in range(start, stop):
            order[min(filled, stop - 1)] = word
            filled += waiting[word] == 0
        last = stop - 1
        for position in range(start, stop):
            if position == filled:  # only cycles are left: cut one at its last word
                while waiting[last] == 0:
                    last -= 1
                order[filled], waiting[head[last]], head[last] = head[last], 0, ROOT
                filled += 1
                repairs += 1
            above = head[order[position]]
            waiting[above] -= 1
            if above != ROOT and waiting[above] == 0:
                order[filled] = above
                filled += 1
        for position in range(stop - 1, start - 1, -1):
            depth[order[position]] = depth[head[order[position]]] + 1
    return head, order, depth[:count], repairs


@kernel
def spanning_arcs(head: Array, depth: Array, words: Array, arcs: Array) -> tuple[int, int]:
    """Fill `arcs` with the arcs on the paths between `words`.

    Returns how many there are (-1 if they do not fit) and the topmost node, which may be ROOT.
    """
    count, top = 0, np.int64(words[0])
    for index in range(1, len(words)):
        word = np.int64(words[index])
        while word != top:
            reached = False
            for arc in range(count):
                reached |= arcs[arc] == word
            if reached:
                break
            if count == len(arcs):
                return -1, int(top)
            if top == ROOT or (word != ROOT and depth[word] >= depth[top]):
                arcs[count], word = word, np.int64(head[word])
            else:
                arcs[count], top = top, np.int64(head[top])
            count += 1
    return count, int(top)
