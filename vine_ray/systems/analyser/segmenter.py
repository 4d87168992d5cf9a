"""Join pieces of text into tokens, and tokens into sentences."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array, kernel
from vine_ray.features.hashing import hash_strings
from vine_ray.features.keys import values_at
from vine_ray.store.card import Tensors
from vine_ray.systems.analyser.pieces import JOINED, PARAGRAPH, Pieces
from vine_ray.systems.analyser.window import (
    WindowClassifier,
    Windows,
    is_alphabetic,
    is_capitalised,
    neighbours,
    numbered,
    spelling,
)
from vine_ray.systems.analyser.word_classes import NEARLY_ALWAYS, USUALLY_NOT, WordClasses
from vine_ray.table.words import Strings

# What a piece begins.
NOTHING, TOKEN, SENTENCE, CHOICES = range(4)
_LONGEST_SENTENCE, _LONGEST_TOKEN = 400, 100  # in tokens, and in pieces
_LONGEST_ABBREVIATION = 4
_APART = [ord(sign) for sign in ',;:!?()[]"«»$€£']

# `sign` is the piece itself if it is a sign, and else its shape. `gap` is the space before it.
TEMPLATES = """
gap gap+form gap+before.form gap+before.form+form gap+before.sign+sign
gap+before.sign+sign+before.gap gap+before.sign+before2.form gap+before.sign+before2.form+shape
gap+before.sign+before2.sign+before2.length+sign
gap+before.sign+before2.sign+before2.gap+before3.sign
gap+before.sign+before2.sign+sign+before.gap+before2.gap gap+before.sign+before2.dotted+sign
gap+before.sign+before2.sign+before3.form gap+before.sign+before2.sign+form
gap+before.sign+shape+capitals gap+before.sign+before2.sign+shape+capitals
gap+before.sign+shape+class gap+before.sign+sign+after.gap+after.sign
gap+before.sign+sign+after.gap+after.shape+after.capitals gap+before.sign+sign+after.gap+after.form
gap+before.sign+sign+after.sign+after2.sign gap+before.form+sign+after.gap
gap+before.form+sign+after.form gap+before.length+before.sign+sign+after.gap+after.sign
gap+before.dotted+sign+after.sign gap+before.class+sign gap+before.suffix2+sign
gap+before.sign+sign+before2.form gap+before.sign+sign+before.gap+before2.sign
gap+sign+after.form+after.gap gap+before.sign+before2.dotted+shape+capitals
gap+before.sign+before2.dotted+before2.capitals+shape gap+before.sign+before2.class+shape
gap+before.dotted+before.capitals+sign gap+before.sign+before2.dotted
gap+sign+after.sign+after.length+after.gap+after2.sign
"""


@dataclass(frozen=True)
class Tokens:
    offsets: Array  # of sentences
    start: Array  # in characters
    stop: Array
    forms: Strings


def open_questions(pieces: Pieces, classes: WordClasses) -> Windows:
    """The pieces that may not simply begin a token: those joined to another, or after a sign."""
    after_sign = np.roll(pieces.is_sign, 1) & (pieces.gap != PARAGRAPH)
    asked = np.flatnonzero((pieces.gap == JOINED) | after_sign)
    attributes = spelling(strings := pieces.strings(), [-2])
    form, shape = attributes["form"][1], attributes["shape"][1]
    is_sign = np.zeros(len(form), bool)
    is_sign[strings.codes] = pieces.is_sign
    attributes |= classes.attributes(attributes["form"])
    attributes["sign"] = strings.codes, np.where(is_sign, form, shape)
    attributes["gap"] = numbered(pieces.gap != JOINED)
    return Windows(attributes, neighbours(asked, _paragraphs(pieces)))


def _paragraphs(pieces: Pieces) -> Array:
    return np.append(np.flatnonzero(pieces.gap == PARAGRAPH), len(pieces))


class Segmenter:
    def __init__(self, packed: Tensors, classes: WordClasses) -> None:
        self._classifier, self._classes = WindowClassifier(packed, CHOICES), classes

    def __call__(self, text: str) -> Tokens:
        pieces = Pieces.of(text)
        windows = open_questions(pieces, self._classes)
        asked, scores = windows.places[""], self._classifier.scores(windows)[:, :CHOICES]
        scores[_never_continues(pieces, windows), NOTHING] = -np.inf
        scores[_follows_abbreviation(windows), SENTENCE] = -np.inf
        begins = np.where(pieces.gap == PARAGRAPH, SENTENCE, TOKEN)
        begins[asked] = scores.argmax(1)
        _cut_long_runs(begins)
        first = np.flatnonzero(begins)
        start, stop = pieces.start[first], pieces.stop[np.append(first, len(pieces))[1:] - 1]
        offsets = np.append(np.flatnonzero(begins[first] == SENTENCE), len(first))
        return Tokens(offsets, start, stop, Strings.of(pieces.text.between(start, stop)))


def _never_continues(pieces: Pieces, windows: Windows) -> Array:
    """After a space; and where letters meet a sign that no word has, as in careless typing."""
    asked = windows.places[""]
    is_apart = np.isin(pieces.text.points[pieces.start], _APART)
    codes, shapes = windows.attributes["shape"]
    is_word = is_alphabetic(shapes)[codes]
    meets = (is_apart[asked] & is_word[asked - 1]) | (is_word[asked] & is_apart[asked - 1])
    return np.asarray(meets | (pieces.gap[asked] != JOINED))


def _follows_abbreviation(windows: Windows) -> Array:
    """Treebanks have few of a language's abbreviations, but plain text shows them all.

    After a short word that nearly always has a full stop, only a word that is usually in lower case
    can show by its capital that a sentence begins.
    """

    def of(place: str, name: str) -> Array:
        return values_at(windows.attributes[name], windows.places[place])

    abbreviated = (of("before2", "dotted") == NEARLY_ALWAYS) & (
        of("before", "form") == hash_strings(pa.array(["."]))[0]
    )
    abbreviated &= (of("before2", "length") <= 1 + _LONGEST_ABBREVIATION) & is_alphabetic(
        of("before2", "shape")
    )
    opens = is_capitalised(of("", "shape")) & np.isin(of("", "capitals"), USUALLY_NOT)
    return np.asarray(abbreviated & ~opens & (of("", "sign") == of("", "shape")))


@kernel
def _cut_long_runs(begins: Array) -> None:
    """Text with no punctuation, or no spaces, still gets sentences and tokens of a bounded size."""
    tokens = pieces = 0
    for piece in range(len(begins)):
        if pieces == _LONGEST_TOKEN:
            begins[piece] = max(begins[piece], TOKEN)
        if tokens == _LONGEST_SENTENCE and begins[piece]:
            begins[piece] = SENTENCE
        pieces = 1 if begins[piece] else pieces + 1
        tokens = 1 if begins[piece] == SENTENCE else tokens + (begins[piece] == TOKEN)
