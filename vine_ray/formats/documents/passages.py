"""A document as a tokeniser should see it, with each character's place in the text as written."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from vine_ray.arrays import Array
from vine_ray.formats.records import encodable
from vine_ray.table.normal import normal

MAX_PASSAGE = 10_000  # characters analysed at once, which bounds memory and a sentence's length
_BLANKS = r"\s\x00-\x1f\x7f-\x9f"
_BLANK = re.compile(f"[{_BLANKS}]+")
_PARAGRAPH = r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|[\f\u2029]"
_PARAGRAPH_END = re.compile(_PARAGRAPH)
_CUTS = [
    re.compile(f"(?s).*(?:{end})")
    for end in (_PARAGRAPH, r"[.!?]\s*\n", r"[.!?]\s|。", r"[^-\r]\r?\n", r"[^-\s]\s")
]
_HYPHENS = "-\u2010\u2011\u00ad"
_LINE_BREAK = rf"[{_HYPHENS}][ \t]*(?:\r\n?|\n)[ \t]*"
_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u00ad])"
_WRAPPED_WIDTHS, _NEARBY_LINES = range(50, 130), 5
_LONGEST_WORD = 60
_WORD = re.compile(f"{_LETTER}{{0,{_LONGEST_WORD}}}")
_SHORTEST_HALF = 3  # most shorter syllables are also words


@dataclass(frozen=True)
class Vocabulary:
    """What an analyser knows of its language, in lower case. It tells hyphens from breaks."""

    frequency: Callable[[str], int] = lambda _: 0  # the commoner, the higher; 0 if unknown
    is_function_word: Callable[[str], bool] = lambda _: False


@dataclass(frozen=True)
class Passage:
    """A paragraph in the normal form, with single spaces and with broken words joined."""

    text: str
    origins: Array  # in the document, of each character and of the end


def one_line(text: str) -> str:
    return encodable(_BLANK.sub(" ", text).strip())


def cut_before(text: str, start: int, stop: int) -> int:
    """The last place of the best kind: the end of a paragraph, sentence, line or word."""
    return next((found.end() for cut in _CUTS if (found := cut.match(text, start, stop))), stop)


def spelling(written: str, word: str) -> str:
    """A word as it is written, less a break at a line's end. `word` is its normal form."""
    whole = _BLANK.sub("", written)
    if whole != written and normal(whole) != word:
        whole = _BLANK.sub("", re.sub(_LINE_BREAK, "", written))
    return whole or word


def passages(text: str, vocabulary: Callable[[], Vocabulary] = Vocabulary) -> Iterator[Passage]:
    """`vocabulary` is called only if a word is broken."""
    irregular = _irregular("".join(sorted(filter(_may_change, set(text)))))
    breaks, start = _Breaks(text, vocabulary), 0
    for stop in sorted({*_paragraph_ends(text), len(text)}):
        while start < stop:
            end = min(stop, start + MAX_PASSAGE)
            if end < stop:
                end = cut_before(text, start + MAX_PASSAGE // 2, end)
            if (passage := _passage(text, start, end, irregular, breaks)).text:
                yield passage
            start = end


def _paragraph_ends(text: str) -> Iterator[int]:
    """After a blank line; and after a heading, or any line that was not broken to fit a page."""
    yield from (match.end() for match in _PARAGRAPH_END.finditer(text))
    lines = text.split("\n")
    ends = np.cumsum([len(line) + 1 for line in lines]).tolist()
    runs_on = [False, *(line.lstrip()[:1].islower() for line in lines[1:])]
    for number, line in enumerate(map(str.rstrip, lines[:-1])):
        if line[-1:].isalnum() and len(line) not in _WRAPPED_WIDTHS:
            nearby = slice(max(number - _NEARBY_LINES, 0), number + 2 + _NEARBY_LINES)
            stands_out = 2 * len(line) < min(max(map(len, lines[nearby])), _WRAPPED_WIDTHS.stop)
            if not runs_on[number + 1] and (stands_out or not any(runs_on[nearby])):
                yield ends[number]


def _alone(character: str) -> str:
    """The normal form of a character inside a word."""
    return normal(f"0{character}")[1:]


def _combines(character: str) -> bool:
    return bool(unicodedata.combining(character)) or "\u1160" <= character <= "\u11ff"  # Hangul


@cache
def _may_change(character: str) -> bool:
    return _combines(character) or _alone(character) != character


@lru_cache(1000)
def _irregular(characters: str) -> re.Pattern[str]:
    """Finds all that is not yet normal in a text whose only odd characters are these."""
    marks = "".join(filter(_combines, characters))
    gaps = _BLANKS + "".join(character for character in characters if not _alone(character))
    kinds = {
        "broken": f"{_LINE_BREAK}(?=[^\\W_])",
        "blank": f"(?! [^{gaps}])[{_BLANKS}][{gaps}]*",
        "accented": marks and f"[^{gaps}][{marks}]+",
        "odd": characters and f"[{re.escape(characters)}]",
    }
    any_kind = "|".join(f"(?P<{kind}>{found})" for kind, found in kinds.items() if found)
    return re.compile(any_kind if marks else f"(?=[^a-zA-Z])(?:{any_kind})")  # twice as fast


def _passage(
    text: str, start: int, stop: int, irregular: re.Pattern[str], breaks: "_Breaks"
) -> Passage:
    pieces: list[str] = []
    copied = start
    widths = np.ones(stop - start + 1, np.int64)  # how many characters each written one becomes
    for found in irregular.finditer(text, start, stop):
        match found.lastgroup:
            case "broken":
                new = breaks.mended(*found.span())
            case "blank":
                new = " "
            case "accented":
                new = normal(found[0])
            case _:
                new = _alone(found[0])
        pieces += text[copied : found.start()], new
        copied = found.end()
        if len(new) != len(found[0]):
            at = found.start() - start
            widths[at : copied - start] = 0
            widths[at] = len(new)
            if new == "- ":
                widths[at : at + 2] = 1
    whole = "".join(pieces) + text[copied:stop]
    origins = np.repeat(np.arange(start, stop + 1), widths)
    first, inner = len(whole) - len(whole.lstrip()), whole.strip()
    return Passage(inner, origins[first : first + len(inner) + 1])


class _Breaks:
    """Decides whether a hyphen at a line's end belongs to the word, with no rule for a language."""

    def __init__(self, text: str, vocabulary: Callable[[], Vocabulary]) -> None:
        self._text, self._vocabulary = text, vocabulary

    @cached_property
    def _unbroken(self) -> Counter[str]:
        text = re.sub(rf"(?<!\w)\w+{_LINE_BREAK}\w+", " ", normal(self._text).lower())
        return Counter(re.findall(r"\w+(?:-\w+)?", text))

    def mended(self, start: int, stop: int) -> str:
        """What stands for the hyphen and the line's end: nothing, "-" or "- "."""
        before = self._text[max(start - _LONGEST_WORD, 0) : start]
        if not before[-1:].strip(f"{_HYPHENS} \t\r\n"):
            return " " if self._text[start] == "\u00ad" else "- "  # a dash
        if self._text[start] == "\u00ad":
            return ""
        ending, opening = _WORD.match(before[::-1]), _WORD.match(self._text, stop)
        assert ending and opening
        left, right = normal(ending[0][::-1]), normal(opening[0])
        if not left or not right or (right[0].isupper() and not (left + right).isupper()):
            return "-"  # 10-year, COVID-19, Jean-Paul
        capital, left, right = left[0].isupper(), left.lower(), right.lower()
        known = self._vocabulary()
        for frequency in (self._unbroken.__getitem__, known.frequency):
            with_clitic = min(frequency(left), frequency(f"-{right}"))  # dit-il
            hyphenated = max(frequency(f"{left}-{right}"), with_clitic)
            closed = frequency(left + right)
            if closed or hyphenated:
                return "-" if hyphenated > closed else ""
        both_words = len(left) >= _SHORTEST_HALF and all(
            half in self._unbroken or known.frequency(half) for half in (left, right)
        )
        if both_words and known.is_function_word(right):
            return "- "  # Nord- und Südpol
        # Compounds that are written as one word tend to have a capital: Haustür, but well-known.
        return "-" if both_words and not capital and len(right) > _SHORTEST_HALF else ""
