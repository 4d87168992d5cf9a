"""The best labelling under the tree CRF. `crf.py` describes the scores and the states."""

from dataclasses import replace

import numpy as np

from vine_ray.arrays import Array, kernel
from vine_ray.table.mwes import Mwes
from vine_ray.trees.crf import IN, MANY, NONE, ONE, longest_sentence, mwe_probabilities
from vine_ray.trees.encoding import ARC, NODE, decode_extended
from vine_ray.trees.forest import ROOT, Forest


def best_mwes(forest: Forest, scores: Array, categories: tuple[str, ...], offset: float) -> Mwes:
    """The MWEs of the best labelling, each with its marginal under the scores as they are."""
    mwes = decode_extended(forest, best_labelling(forest, scores, offset), categories)
    return replace(mwes, probability=mwe_probabilities(forest, scores, mwes))


@kernel
def best_labelling(forest: Forest, scores: Array, offset: float) -> Array:
    """The highest-scoring labelling in which every MWE ends at its own words.

    `offset` is added to each node score. The result is [words, categories].
    """
    offsets, head, order, _ = forest
    labels = np.zeros(scores.shape[:2], np.uint8)
    size = longest_sentence(offsets)
    best = np.empty((size + 1, 4), np.float32)
    # For each state that a head may be in after a child joins: its state before,
    # the child's state, and whether the arc is labelled.
    choice = np.empty((size, 4, 3), np.uint8)
    state = np.empty(size + 1, np.uint8)
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        root = stop - start
        for category in range(scores.shape[1]):
            if not _could_win(scores, start, stop, category, offset):
                continue
            for row in range(root + 1):
                best[row, IN] = scores[start + row, category, 0] + offset if row < root else -np.inf
                best[row, NONE], best[row, ONE], best[row, MANY] = 0, -np.inf, -np.inf
            for position in range(start, stop):
                word = order[position]
                up = root if head[word] == ROOT else head[word] - start
                _join(best, choice, word - start, up, scores, word, category)
            state[root] = MANY if best[root, MANY] > best[root, NONE] else NONE
            if best[root, state[root]] <= 0:
                continue
            for position in range(stop - 1, start - 1, -1):
                word = order[position]
                row, up = word - start, root if head[word] == ROOT else head[word] - start
                after = state[up]
                state[up], state[row] = choice[row, after, 0], choice[row, after, 1]
                labels[word, category] = NODE * (state[row] == IN) + ARC * choice[row, after, 2]
    return labels


@kernel
def _could_win(scores: Array, start: int, stop: int, category: int, offset: float) -> bool:
    """False if no word or arc adds to the empty labelling's score of 0."""
    for word in range(start, stop):
        node = scores[word, category, 0] + offset
        linking = max(scores[word, category, 1], scores[word, category, 2])
        inner = max(scores[word, category, 3], scores[word, category, 4], 0)
        if max(linking, node + inner) > 0:
            return True
    return False


@kernel
def _join(
    best: Array, choice: Array, row: int, up: int, scores: Array, word: int, category: int
) -> None:
    """Add a finished child to its head's best scores."""
    ending = MANY if best[row, MANY] > best[row, NONE] else NONE
    ending = IN if best[row, IN] > best[row, ending] else ending
    linking = MANY if best[row, MANY] > best[row, ONE] else ONE
    off = best[row, ending]
    for after in (MANY, ONE, NONE, IN):  # each reads only states that are still unchanged
        head_in = 1 if after == IN else 0
        as_member = best[row, IN] + scores[word, category, 3 + head_in]
        as_link = best[row, linking] + scores[word, category, 1 + head_in]
        before = after
        if after == ONE or (after == MANY and best[up, ONE] > best[up, MANY]):
            before = after - 1
        labelled = best[up, before] + max(as_member, as_link)
        if after != NONE and labelled > best[up, after] + off:
            best[up, after] = labelled
            child, arc = IN if as_member >= as_link else linking, 1
        else:
            best[up, after] += off
            before, child, arc = after, ending, 0
        choice[row, after, 0], choice[row, after, 1], choice[row, after, 2] = before, child, arc
