"""Known MWEs as multisets of lemmas, and where they occur in trees.

An entry is looked for only where its rarest lemma, the anchor, stands. The nearest words with its
other lemmas complete it. A symbol is a lemma's number among all the lemmas of the entries.
"""

from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array, group_offsets, kernel, owners, select_groups
from vine_ray.features.attributes import Attribute
from vine_ray.features.hashing import ABSENT, Index
from vine_ray.trees.forest import ROOT, Forest, spanning_arcs

_MAX_LINKS = 2  # nodes that join a match's words without being among them
_MAX_LINKS_IF_CLOSE = 5  # words that stand together get the benefit of the doubt about the parse
_MAX_DISTANCE = 60  # in words from the anchor, so that a long sentence costs only its length
_FAR_IN_THE_TREE = 6  # longer paths count as this long
_STEP_COST, _NEVER = 1000, 1 << 30  # a step in the tree outweighs any distance in the text


class Matches(NamedTuple):
    entry: Array
    offsets: Array
    words: Array  # ascending within a match
    arc_offsets: Array
    arcs: Array  # those on the paths between its words

    def take(self, chosen: Array) -> "Matches":
        words, offsets = select_groups(self.offsets, chosen)
        arcs, arc_offsets = select_groups(self.arc_offsets, chosen)
        return Matches(self.entry[chosen], offsets, self.words[words], arc_offsets, self.arcs[arcs])


class Matcher:
    def __init__(self, offsets: Array, lemmas: Array) -> None:
        """Entry `e` is the lemma keys `lemmas[offsets[e]:offsets[e + 1]]`, rarest first."""
        distinct, symbols = np.unique(lemmas, return_inverse=True)
        anchors, self._symbol = symbols[offsets[:-1]], Index.of(distinct)
        self._entries = offsets, symbols.astype(np.int32)
        self._by_anchor = group_offsets(anchors, len(distinct)), np.argsort(anchors, kind="stable")
        self._longest = int(np.diff(offsets).max(initial=0))

    def find(self, forest: Forest, lemma: Attribute, usual_lemma: Attribute) -> Matches:
        """A word matches its own lemma, and also the one that its form had in training."""
        by_lemma, by_form = (self._symbol.rows(keys)[codes] for codes, keys in (lemma, usual_lemma))
        return _match(forest, by_lemma, by_form, self._entries, self._by_anchor, self._longest)


def rarest_first(offsets: Array, lemmas: Array, frequency: Array) -> Array:
    return lemmas[np.lexsort((lemmas, frequency, owners(offsets)))]


@kernel
def _steps(head: Array, depth: Array, one: int, other: int) -> int:
    """The length of the path between two words."""
    steps = 0
    while one != other and steps < _FAR_IN_THE_TREE:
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
    entries: tuple[Array, Array],
    by_anchor: tuple[Array, Array],
    longest: int,
) -> Matches:
    """For each anchor word and entry, the nearest words that complete it."""
    offsets, head, _, depth = forest
    (entry_offsets, entry_symbols), (anchored_offsets, anchored) = entries, by_anchor
    found, words, arcs = [0][:0], [0][:0], [0][:0]  # Numba must see the type of an empty list
    word_offsets, arc_offsets = [0], [0]
    room, path = np.empty(longest, np.int64), np.empty(longest + _MAX_LINKS_IF_CLOSE, np.int64)
    last_seen = np.full(len(anchored_offsets), -1, np.int64)  # the latest sentence with a symbol
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        for word in range(start, stop):
            last_seen[by_lemma[word]] = last_seen[by_form[word]] = sentence
        for slot in range(2 * start, 2 * stop):  # each word twice: by lemma, then by form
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
                members = room[:size]
                members[0] = word
                near = max(start, word - _MAX_DISTANCE), min(stop, word + _MAX_DISTANCE + 1)
                wanted = entry_symbols[first : first + size]
                if not _complete(head, depth, by_lemma, by_form, wanted, near, members):
                    continue
                close = members[-1] - members[0] <= size
                most = size - 1 + (_MAX_LINKS_IF_CLOSE if close else _MAX_LINKS)
                count = spanning_arcs(head, depth, members, path[:most])[0]
                if count >= 0:
                    found.append(entry)
                    words.extend(members)
                    arcs.extend(path[:count])
                    word_offsets.append(len(words))
                    arc_offsets.append(len(arcs))
    members, path = np.array(words), np.array(arcs)
    return Matches(np.array(found), np.array(word_offsets), members, np.array(arc_offsets), path)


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
        best, best_cost = -1, _NEVER
        for word in range(near[0], near[1]):
            if by_lemma[word] != wanted[filled] and by_form[word] != wanted[filled]:
                continue
            cost = _NEVER
            for member in range(filled):
                if members[member] == word:
                    cost = _NEVER
                    break
                steps = _steps(head, depth, word, members[member])
                cost = min(cost, steps * _STEP_COST + abs(word - members[member]))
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
