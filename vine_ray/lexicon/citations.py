"""Read a citation form: its words, its open slots, and its alternatives."""

import math
import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from vine_ray.errors import UserError
from vine_ray.lexicon.conventions import Conventions

MAX_TOKENS, MAX_ALTERNATIVES = 20, 500
_FILLER = "\0"  # starts a word that stands in a slot
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_PUNCTUATION = re.compile(r"[,;:!?¡¿…]|\.\.\.")


class Cited(NamedTuple):
    form: str
    is_filler: bool  # it helps to parse the expression, and is neither required nor marked
    token: int  # the words of a contraction share one


class Reading(NamedTuple):
    """One choice among an entry's alternatives."""

    citation: str
    words: list[Cited]
    tokens: list[str]  # as they were written


def readings(text: str, conventions: Conventions) -> Iterator[Reading]:
    """`hit the sack/hay` has two. Slots, and words in brackets, become fillers."""
    if "/" not in text:  # as in nearly all entries
        yield _reading(" ".join(text.replace(_FILLER, " ").split()), conventions)
        return
    for choice in product(*(_without_further_slots(own, conventions) for own in _choices(text))):
        yield _reading(" ".join(choice), conventions)


def has_signs(text: str) -> bool:
    return bool(_PUNCTUATION.search(text) or _BRACKETED.search(text) or "/" in text)


def verbatim(text: str, citation: str) -> Reading:
    """The reading in which signs are letters and slots are words, as in a bag of lemmas."""
    tokens = text.split()
    return Reading(citation, [Cited(word, False, at) for at, word in enumerate(tokens)], tokens)


def check_size(text: str) -> None:
    if "/" not in text and text.count(" ") < MAX_TOKENS:
        return
    choices = _choices(text)
    if len(choices) > MAX_TOKENS:
        raise UserError(f"has {len(choices)} words; the limit is {MAX_TOKENS}")
    if (count := math.prod(map(len, choices))) > MAX_ALTERNATIVES:
        raise UserError(f"has {count:,} alternatives; the limit is {MAX_ALTERNATIVES}")


def _choices(text: str) -> list[list[str]]:
    """The alternatives for each token. A number such as 24/7 has none."""
    text = re.sub(r"\s*/\s*", "/", text.replace(_FILLER, " "))
    text = _BRACKETED.sub(lambda found: re.sub(r"/[^\s)\]]*", "", found[0]), text)
    return [
        [word for word in token.split("/") if word] if re.search(r"[^\W\d]", token) else [token]
        for token in text.split()
    ]


def _without_further_slots(alternatives: list[str], conventions: Conventions) -> list[str]:
    """`jemanden/etwas` is one slot."""
    slots = [word for word in alternatives[1:] if _is_slot(word, conventions)]
    if slots and _is_slot(alternatives[0], conventions):
        return [word for word in alternatives if word not in slots]
    return alternatives


def _is_slot(word: str, conventions: Conventions) -> bool:
    return conventions.with_slots_filled(word, _FILLER).startswith(_FILLER)


def _reading(citation: str, conventions: Conventions) -> Reading:
    plain = _PUNCTUATION.sub(" ", citation)
    tokens = _tokens(conventions.with_slots_filled(plain, _FILLER))
    if all(token.startswith(_FILLER) for token in tokens):
        tokens = _tokens(plain)
    words = [
        Cited(word, token.startswith(_FILLER), number)
        for number, token in enumerate(tokens)
        for word in conventions.words_of(token.lstrip(_FILLER), number == 0)
    ]
    return Reading(citation, words, tokens)


def _tokens(text: str) -> list[str]:
    def as_fillers(found: re.Match[str]) -> str:
        return "".join(f" {_FILLER}{word} " for word in found[1].split())

    return _BRACKETED.sub(as_fillers, text).split()
