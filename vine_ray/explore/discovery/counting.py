"""Exact counts of the frequent pairs, in memory that does not grow with the corpus.

Most distinct pairs are rare. A first pass sieves them out with a count-min sketch (Cormode and
Muthukrishnan), which may overcount but never undercounts. A second counts the rest exactly.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vine_ray.arrays import Array, inner_kernel, kernel
from vine_ray.errors import UserError
from vine_ray.explore.discovery.encoding import Encoded, Tokens
from vine_ray.explore.discovery.pairs import DEPENDENT, HEAD, MARKER, NONE, PAIR, Pairs
from vine_ray.explore.discovery.passes import Pass
from vine_ray.features.hashing import ABSENT, Index, mix

MOST_PAIRS = 500_000
_CELLS, _FULL = 1 << 25, 0xFFFF
_LEAST_WAITING = 100_000


@dataclass(frozen=True)
class Counts:
    keys: Array  # [pairs, 4], as in `Pairs`
    counts: Array  # of each key: these are the margins of the pair's contingency table
    marked: Array  # how often the pair lies inside an MWE
    first_draw: Array  # the lowest of its occurrences' `draws`
    words: int
    min_frequency: int  # higher than was asked for, if there were too many pairs
    marked_bags: Array  # of the corpus's MWEs

    def take(self, rows: Array) -> "Counts":
        names = ("keys", "counts", "marked", "first_draw")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})


def count_pairs(over_parts: Pass, min_frequency: int, most: int = MOST_PAIRS) -> Counts:
    keys, min_frequency = _sieved(over_parts(lambda part: Pairs.of(part).keys), min_frequency, most)
    distinct, place = np.unique(keys, return_inverse=True)
    totals, marked = np.zeros(len(distinct), np.int64), np.zeros(len(distinct), np.int64)
    first_draw, words = np.full(len(distinct), np.iinfo(np.int64).max), 0
    bags: set[int] = set()
    for size, own_bags, rows, in_mwe, draw in over_parts(partial(_found, Index.of(distinct))):
        words += size
        bags.update(own_bags.tolist())
        _tally(rows, in_mwe, draw, totals, marked, first_draw)
    place = place.reshape(keys.shape)
    pair = place[:, PAIR]
    of_corpus = words, min_frequency, np.fromiter(bags, np.int64)
    counts = Counts(keys, totals[place], marked[pair], first_draw[pair], *of_corpus)
    return counts.take(np.flatnonzero(totals[pair] >= min_frequency))


def _sieved(parts: Iterable[Array], least: int, most: int) -> tuple[Array, int]:
    """The keys of every pair that occurs `least` times or more, and of a few others."""
    cells, held = np.zeros(_CELLS, np.uint16), np.empty((0, 4), np.int64)
    index, size = Index.of(held[:, PAIR]), 0
    waiting: list[Array] = []

    def merge() -> Array:
        nonlocal least
        keys = np.concatenate([held, *waiting])
        keys = keys[np.unique(keys[:, PAIR], return_index=True)[1]]
        if len(keys) <= most:
            return keys
        estimates = _estimates(cells, keys, 0)
        least = max(least, int(np.partition(estimates, -most - 1)[-most - 1]) + 1)
        return keys[estimates >= min(least, _FULL)]

    any_pairs = False
    for keys in parts:
        any_pairs |= len(keys) > 0
        keys = keys[_estimates(cells, keys, 1) >= min(least, _FULL)]
        waiting.append(keys[index.rows(keys[:, PAIR]) == ABSENT])
        size += len(waiting[-1])
        if size > max(len(held), min(most, _LEAST_WAITING)):
            held, waiting, size = merge(), [], 0
            index = Index.of(held[:, PAIR])
    if not any_pairs:
        raise UserError(
            "The input has no parsed sentences with UPOS tags. For one that has no parse, give "
            "a --model that can make one"
        )
    held = merge()
    return held, least


@kernel
def _estimates(cells: Array, keys: Array, step: int) -> Array:
    """Add `step` to each pair's two cells, which share a cache line, and give the lower."""
    estimates = np.empty(len(keys), np.uint16)
    for row in range(len(keys)):
        one = keys[row, PAIR] >> 8 & (len(cells) - 1)
        other = one ^ (keys[row, PAIR] >> 40 & 30 | 1)
        cells[one], cells[other] = min(cells[one] + step, _FULL), min(cells[other] + step, _FULL)
        estimates[row] = min(cells[one], cells[other])
    return estimates


def _found(index: Index, part: Encoded) -> tuple[int, Array, Array, Array, Array]:
    pairs = Pairs.of(part)
    marks = np.zeros(len(part) + 1, np.int32)
    np.bitwise_or.at(marks, part.marked, part.marks)
    marks[NONE] = ~0
    head, marker, dependent = (marks[pairs.words[:, each]] for each in (HEAD, MARKER, DEPENDENT))
    in_mwe = head & marker & dependent != 0
    drawn = draws(part.tokens, pairs.words)
    return len(part), np.unique(part.bags), index.rows(pairs.keys), in_mwe, drawn


@kernel
def _tally(
    rows: Array, in_mwe: Array, draw: Array, totals: Array, marked: Array, first_draw: Array
) -> None:
    for pair in range(len(rows)):
        for margin in range(rows.shape[1]):
            if rows[pair, margin] != ABSENT:
                totals[rows[pair, margin]] += 1
        row = rows[pair, PAIR]
        if row != ABSENT:
            marked[row] += in_mwe[pair]
            first_draw[row] = min(first_draw[row], draw[pair])


@inner_kernel
def _sentence_key(tokens: Tokens, sentence: int) -> int:
    key = 0
    for word in range(tokens.offsets[sentence], tokens.offsets[sentence + 1]):
        key = mix(key, tokens.form_keys[tokens.form[word]])
    return key


@kernel
def draws(tokens: Tokens, words: Array) -> Array:
    """A number below 2**63 for each pair, in reading order, by which samples are drawn.

    It looks random, but depends only on the sentence's words: not on the format or on how the
    corpus was cut. The copies of a repeated sentence get the same.
    """
    drawn, sentence, key = np.empty(len(words), np.int64), NONE, 0
    for pair in range(len(words)):
        if words[pair, HEAD] >= tokens.offsets[sentence + 1]:
            while words[pair, HEAD] >= tokens.offsets[sentence + 1]:
                sentence += 1
            key = _sentence_key(tokens, sentence)
        own = key
        for column in range(DEPENDENT + 1):
            word = words[pair, column]
            own = mix(own, word - tokens.offsets[sentence] if word != NONE else NONE)
        drawn[pair] = own & 0x7FFFFFFFFFFFFFFF
    return drawn
