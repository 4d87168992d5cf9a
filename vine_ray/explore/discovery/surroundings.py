"""Occurrences of pairs, each with the words around it in the tree."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array, inner_kernel, kernel, offsets_of, select_groups
from vine_ray.explore.discovery.counting import Counts, draws
from vine_ray.explore.discovery.encoding import (
    ADP,
    ADV,
    ANY_REFLEXIVE,
    CASE,
    CC,
    CLAUSE,
    CONJUNCT,
    DET,
    FIXED,
    FUNCTION,
    IGNORED,
    NUM,
    PRON,
    REFLEXIVE,
    SUBJECT,
    Encoded,
    Tokens,
)
from vine_ray.explore.discovery.pairs import DEPENDENT, HEAD, MARKER, NONE, PAIR, Pairs
from vine_ray.explore.discovery.passes import Pass
from vine_ray.features.hashing import ABSENT, Index, mix

SAMPLE = 40  # about how many of a pair's occurrences are looked at
_MOST_WORDS = 32  # around one occurrence
# A word's kind is its column in `Pairs.words`, or one of these.
NEIGHBOUR, OPEN = 4, 5  # OPEN is a preposition, whatever its noun
WORD = np.dtype(
    [
        ("lemma", np.int32),
        ("path", np.int32),  # the same for the same lemma in the same place in the tree
        ("form", np.int32),
        ("position", np.int16),  # in its sentence
        ("kind", np.uint8),
        ("tag", np.uint8),
        ("is_lemma", np.bool_),
    ]
)
_BYTES = np.dtype((np.void, WORD.itemsize))  # NumPy copies records field by field, which is slow


class Surroundings(NamedTuple):
    row: Array  # which pair each occurrence is of
    draw: Array
    part: Array
    frame: Array  # a key for what depends on its varying word, or 0 if nothing does
    modifiers: Array  # how many of these are not function words
    offsets: Array
    words: Array  # of the type WORD; the pair's own come first

    @classmethod
    def of(cls, part: Encoded, pairs: Pairs, chosen: Array, rows: Array) -> "Surroundings":
        words = pairs.words[chosen]
        room = np.empty(len(words) * _MOST_WORDS, WORD)
        frame, modifiers, offsets = _surroundings(
            part.tokens, pairs.marker, pairs.identity, words, room
        )
        drawn = draws(part.tokens, words)
        number, used = np.full(len(words), part.number), room[: offsets[-1]].view(_BYTES).copy()
        return cls(rows[chosen], drawn, number, frame, modifiers, offsets, used.view(WORD))

    @classmethod
    def joined(cls, parts: list["Surroundings"]) -> "Surroundings":
        """By pair, with a repeated sentence only where it first occurs."""
        offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
        words = np.concatenate([part.words.view(_BYTES) for part in parts]).view(WORD)
        columns = map(np.concatenate, [*zip(*parts, strict=True)][:-2])
        joined = cls._make([*columns, offsets, words])
        row, draw = joined.row, joined.draw
        order = np.lexsort((joined.part, draw, row))
        new = (np.diff(draw[order], prepend=-1) != 0) | (np.diff(row[order], prepend=-1) != 0)
        return joined.take(order[new])

    def take(self, chosen: Array) -> "Surroundings":
        items, offsets = select_groups(self.offsets, chosen)
        columns = [array[chosen] for array in self[:-2]]
        return Surroundings._make([*columns, offsets, self.words.take(items)])


def sample(over_parts: Pass, counts: Counts) -> Surroundings:
    """At least one occurrence of each pair, and all those of a rare one."""
    index = Index.of(counts.keys[:, PAIR])
    share = np.minimum(SAMPLE / counts.counts[:, PAIR], 1 - 1e-9)
    highest = np.maximum((share * 2.0**63).astype(np.int64), counts.first_draw)

    def drawn(part: Encoded) -> Surroundings:
        pairs = Pairs.of(part)
        rows = index.rows(pairs.keys[:, PAIR])
        found = np.flatnonzero(rows != ABSENT)
        chosen = found[draws(part.tokens, pairs.words[found]) <= highest[rows[found]]]
        return Surroundings.of(part, pairs, chosen, rows)

    return _total(over_parts(drawn), 2 * SAMPLE * len(share))


def _total(parts: Iterable[Surroundings], most_waiting: int) -> Surroundings:
    held: list[Surroundings] = []
    waiting = 0
    for part in parts:
        held.append(part)
        waiting += len(part.row) + 1
        if waiting > most_waiting:  # only if sentences repeat
            held, waiting = [Surroundings.joined(held)], 0
    return Surroundings.joined(held)


@inner_kernel
def _add(
    tokens: Tokens, word: int, path: int, kind: int, first: int, out: Array, start: int, count: int
) -> int:
    """Put a word in `out`, unless the occurrence that begins at `start` is full or has its path."""
    if count - start == _MOST_WORDS:
        return count
    for earlier in range(start, count):
        if out[earlier].path == np.int32(path):
            return count
    lemma, form = tokens.lemma_keys[tokens.lemma[word]], tokens.form_keys[tokens.form[word]]
    entry = out[count]
    entry.lemma, entry.path, entry.form, entry.position = lemma, path, form, word - first
    entry.kind, entry.tag, entry.is_lemma = kind, tokens.tag[word], lemma == form
    if tokens.relation[word] == REFLEXIVE:
        entry.form = ANY_REFLEXIVE
    return count + 1


@kernel
def _surroundings(
    tokens: Tokens, marker: Array, identity: Array, pairs: Array, out: Array
) -> tuple[Array, Array, Array]:
    """The neighbours are what depends on the pair's words, and what its head depends on.

    Each brings its marker and its function words.
    """
    head, tag, relation = tokens.head, tokens.tag, tokens.relation
    child, sibling = np.full(len(head) + 1, NONE, np.int32), np.empty(len(head), np.int32)
    for word in range(len(head) - 1, -1, -1):
        sibling[word], child[head[word]] = child[head[word]], word
    frame, modifiers = np.zeros(len(pairs), np.int64), np.zeros(len(pairs), np.uint8)
    offsets, sentence, count = np.zeros(len(pairs) + 1, np.int64), 0, 0
    for pair in range(len(pairs)):
        top, satellite, mark, dependent = pairs[pair]
        while top >= tokens.offsets[sentence + 1]:
            sentence += 1
        first, start = tokens.offsets[sentence], count
        for kind in range(DEPENDENT + 1):
            if pairs[pair, kind] != NONE:
                count = _add(tokens, pairs[pair, kind], kind, kind, first, out, start, count)
        # The word that may vary is the dependent, but in *by heart* it is the head.
        varying = top if dependent != NONE and relation[dependent] == CASE else dependent
        for kind in (DEPENDENT, MARKER, HEAD):
            anchor = pairs[pair, kind]
            word = child[anchor] if anchor != NONE else NONE
            for _ in range(_MOST_WORDS):
                if word == NONE:
                    break
                near, word = word, sibling[word]
                link = relation[near]
                if near in (satellite, mark, dependent) or link in (IGNORED, CC, CONJUNCT):
                    continue
                if anchor == varying:
                    frame[pair] += mix(1, identity[near]) if link == FUNCTION else 1
                    modifiers[pair] += link not in (FUNCTION, CASE, FIXED)
                own, path = marker[near], mix(kind + 1, identity[marker[near]])
                if link == CLAUSE or (link == SUBJECT and tag[near] == PRON):
                    continue
                if own != NONE and own != mark:
                    count = _add(tokens, own, path, OPEN, first, out, start, count)
                if tag[near] > NUM or (tag[near] == ADP and link not in (CASE, FIXED)):
                    continue
                if kind == HEAD and tag[near] == DET:
                    # It is fixed only along with a preposition or a verb: no entry starts with it.
                    before = marker[top] if marker[top] != NONE else head[top]
                    if before == NONE or relation[top] == SUBJECT:
                        continue
                    path = mix(path, identity[before])
                path = mix(path, identity[near])
                count = _add(tokens, near, path, NEIGHBOUR, first, out, start, count)
                below = child[near] if link != SUBJECT else NONE
                for _ in range(4):
                    if below == NONE:
                        break
                    if relation[below] in (FUNCTION, FIXED):
                        deeper = mix(path, identity[below])
                        count = _add(tokens, below, deeper, NEIGHBOUR, first, out, start, count)
                    below = sibling[below]
        above = head[top]
        joined = relation[top] < CASE and relation[top] not in (SUBJECT, CONJUNCT)
        if above != NONE and joined and tag[above] <= ADV:
            path = mix(NONE, identity[above])
            count = _add(tokens, above, path, NEIGHBOUR, first, out, start, count)
        offsets[pair + 1] = count
    return frame, modifiers, offsets
