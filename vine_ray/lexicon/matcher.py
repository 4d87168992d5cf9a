"""Known MWEs as multisets of lemmas, and where they occur in trees."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array, group_offsets, kernel, owners
from vine_ray.features.hashing import ABSENT, Index
from vine_ray.trees.forest import ROOT, Forest, spanning_arcs

MAX_LINKS = 2  # nodes that join a match's words without being among them
_MAX_LINKS_IF_CLOSE = 5  # words that stand together get the benefit of the doubt about the parse
_MAX_DISTANCE = 60  # in words from the anchor, so that a long sentence costs only its length


class Matches(NamedTuple):
    entry: Array
    offsets: Array
    words: Array  # ascending within a match
    arc_offsets: Array
    arcs: Array  # those on the paths between its words


@dataclass(frozen=True)
class Entries:
    """Entry `e` is the lemma keys `lemmas[offsets[e]:offsets[e + 1]]`, rarest first."""

    offsets: Array
    lemmas: Array


class Matcher:
    def __init__(self, entries: Entries, forms: Array, lemmas_of_forms: Array) -> None:
        """A word also matches the lemma that its form had in training, whatever its own lemma."""
        distinct, symbols = np.unique(entries.lemmas, return_inverse=True)
        self._symbol, self._form = Index.of(distinct), Index.of(forms)
        self._form_symbol = np.append(self._symbol.rows(lemmas_of_forms), ABSENT).astype(np.int32)
        anchors = symbols[entries.offsets[:-1]]
        self._tables = (
            entries.offsets,
            symbols.astype(np.int32),
            group_offsets(anchors, len(distinct)),
            np.argsort(anchors, kind="stable"),
        )

    def find(
        self, forest: Forest, lemma: tuple[Array, Array], form: tuple[Array, Array]
    ) -> Matches:
        """`lemma` and `form` are each word's code and each code's key."""
        by_lemma = self._symbol.rows(lemma[1])[lemma[0]]
        by_form = self._form_symbol[self._form.rows(form[1])][form[0]]
        room = len(by_lemma) // 4 + 256
        while True:
            matches, fitted = _match(forest, by_lemma, by_form, *self._tables, room)
            if fitted:
                return Matches(*matches)
            room *= 4


def rarest_first(offsets: Array, lemmas: Array, frequency: Array) -> Entries:
    """An entry is looked for only where its first lemma stands."""
    return Entries(offsets, lemmas[np.lexsort((lemmas, frequency, owners(offsets)))])


@kernel
def _steps(head: Array, depth: Array, one: int, other: int, limit: int) -> int:
    """The length of the path between two words, up to `limit`."""
    steps = 0
    while one != other and steps < limit:
        if other == ROOT or (one != ROOT and depth[one] >= depth[other]):
            one = head[one]
        else:
            other = head[other]
        steps += 1
    return steps


@kernel
def _match(
    forest: Forest,
    by_lemma: Array,
    by_form: Array,
    entry_offsets: Array,
    entry_symbols: Array,
    anchored_offsets: Array,
    anchored: Array,
    room: int,
) -> tuple[tuple[Array, Array, Array, Array, Array], bool]:
    """For each anchor word and entry, the nearest words that complete it."""
    offsets, head, _, depth = forest
    entries, words, arcs = (
        np.empty(room, np.int64),
        np.empty(room, np.int64),
        np.empty(2 * room, np.int64),
    )
    word_offsets, arc_offsets = np.zeros(room + 1, np.int64), np.zeros(room + 1, np.int64)
    last_seen = np.full(len(anchored_offsets), -1, np.int64)  # the latest sentence with a symbol
    count, fitted = 0, True
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        for word in range(start, stop):
            last_seen[by_lemma[word]] = last_seen[by_form[word]] = sentence
        for slot in range(2 * start, 2 * stop):
            word = slot >> 1
            symbol = by_form[word] if slot & 1 else by_lemma[word]
            if symbol == ABSENT or (slot & 1 and symbol == by_lemma[word]):
                continue
            for position in range(anchored_offsets[symbol], anchored_offsets[symbol + 1]):
                entry = anchored[position]
                first, size = entry_offsets[entry], entry_offsets[entry + 1] - entry_offsets[entry]
                present = 1
                while present < size and last_seen[entry_symbols[first + present]] == sentence:
                    present += 1
                if present < size:
                    continue
                at, arc_at = word_offsets[count], arc_offsets[count]
                if at + size > room or arc_at + size + _MAX_LINKS_IF_CLOSE > 2 * room:
                    fitted = False
                    continue
                members = words[at : at + size]
                members[0] = word
                near = max(start, word - _MAX_DISTANCE), min(stop, word + _MAX_DISTANCE + 1)
                wanted = entry_symbols[first : first + size]
                if not _complete(head, depth, by_lemma, by_form, wanted, near, members):
                    continue
                close = members[-1] - members[0] <= size
                most = size - 1 + (_MAX_LINKS_IF_CLOSE if close else MAX_LINKS)
                found = spanning_arcs(head, depth, members, arcs[arc_at : arc_at + most])[0]
                if found >= 0:
                    entries[count] = entry
                    count += 1
                    word_offsets[count], arc_offsets[count] = at + size, arc_at + found
    word_offsets, arc_offsets = word_offsets[: count + 1], arc_offsets[: count + 1]
    found_words, found_arcs = words[: word_offsets[-1]], arcs[: arc_offsets[-1]]
    return (entries[:count], word_offsets, found_words, arc_offsets, found_arcs), fitted


@kernel
def _complete(
    head: Array,
    depth: Array,
    by_lemma: Array,
    by_form: Array,
    wanted: Array,
    near: tuple[int, int],
    members: Array,
) -> bool:
    """Add the word for each further symbol that is nearest in the tree, then in the text."""
    for filled in range(1, len(wanted)):
        best, best_cost = -1, 1 << 30
        for word in range(near[0], near[1]):
            if by_lemma[word] != wanted[filled] and by_form[word] != wanted[filled]:
                continue
            cost = 1 << 30
            for member in range(filled):
                if members[member] == word:
                    cost = 1 << 30
                    break
                steps = _steps(head, depth, word, members[member], 6)
                cost = min(cost, steps * 1000 + abs(word - members[member]))
            if cost < best_cost:
                best, best_cost = word, cost
        if best < 0:
            return False
        place = filled
        while place and members[place - 1] > best:
            members[place] = members[place - 1]
            place -= 1
        members[place] = best
    return True
