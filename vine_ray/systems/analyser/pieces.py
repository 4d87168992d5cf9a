"""Text as pieces that no token divides: runs of letters, runs of digits, and single signs."""

import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np

from vine_ray.arrays import Array, kernel
from vine_ray.formats.documents.slices import TextSlices
from vine_ray.table.words import Strings

JOINED, SPACE, PARAGRAPH = range(3)  # what stands between a piece and the one before it
_SPACE, _LINE_FEED, _MARK, _DIGIT, _SIGN, _LETTER = range(6)  # kinds of character
_LONGEST_PIECE = 1000
_COLON, _SLASH, _AT, _DOT, _W = map(ord, ":/@.w")


@dataclass(frozen=True)
class Pieces:
    text: TextSlices
    start: Array  # in characters
    stop: Array
    gap: Array
    is_sign: Array

    @classmethod
    def of(cls, text: str) -> "Pieces":
        """From text in the normal form, with a paragraph on each line."""
        points = (slices := TextSlices(text)).points
        kinds = np.zeros(int(points.max(initial=0)) + 1, np.uint8)
        kinds[points] = 1
        present = np.flatnonzero(kinds)
        kinds[present] = [_kind(chr(point)) for point in present.tolist()]
        _join_addresses(points, kinds := kinds[points])
        return cls(slices, *_cut(kinds))

    def __len__(self) -> int:
        return len(self.start)

    def strings(self) -> Strings:
        return Strings.of(self.text.between(self.start, self.stop))


@cache
def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if character.isspace():
        return _LINE_FEED if character == "\n" else _SPACE
    if category[0] == "M" or category == "Cf":
        return _MARK
    # Scripts that are written without spaces have a piece for each character.
    unspaced = category == "Lo" and unicodedata.name(character, "").startswith(
        ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
    )
    if character.isalpha() and not unspaced:
        return _LETTER
    return _DIGIT if category == "Nd" else _SIGN


@kernel
def _cut(kinds: Array) -> tuple[Array, Array, Array, Array]:
    """A mark, such as an accent that has no composed form, belongs to the character before it."""
    start, stop = np.empty(len(kinds), np.int32), np.empty(len(kinds), np.int32)
    gap, is_sign = np.empty(len(kinds), np.uint8), np.empty(len(kinds), np.bool_)
    count, pending, last = 0, PARAGRAPH, _SPACE
    for at, kind in enumerate(kinds):
        continues = pending == JOINED and (kind == _MARK or (kind == last and kind != _SIGN))
        if kind <= _LINE_FEED:
            pending = max(pending, PARAGRAPH if kind == _LINE_FEED else SPACE)
        elif continues and at - start[count - 1] < _LONGEST_PIECE:
            stop[count - 1] = at + 1
        else:
            start[count], stop[count], gap[count] = at, at + 1, pending
            is_sign[count], pending, last = kind == _SIGN, JOINED, kind
            count += 1
    return start[:count], stop[:count], gap[:count], is_sign[:count]


@kernel
def _join_addresses(points: Array, kinds: Array) -> None:
    """Make each web or e-mail address one run of letters. Treebanks have too few to learn from."""
    first, last, is_address = -1, -1, False
    for at in range(len(points) + 1):
        if at == len(points) or kinds[at] <= _LINE_FEED:
            if is_address:
                kinds[first : last + 1] = _LETTER
            first, is_address = -1, False
        elif kinds[at] == _LETTER or kinds[at] == _DIGIT:
            if first >= 0 and at - first >= 3 and kinds[at - 1] == _SIGN:
                one, two, three = points[at - 1], points[at - 2], points[at - 3]
                is_address |= one == _AT or (one == _SLASH and two == _SLASH and three == _COLON)
                is_address |= one == _DOT and two == _W and three == _W and at - first == 4
            first, last = at if first < 0 else first, at
        elif points[at] == _SLASH:
            last = at
