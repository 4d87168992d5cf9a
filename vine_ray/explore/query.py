"""A phrase as people type it, and the words that it matches. The report's script mirrors this.

1. Query and text are *folded*: put in the normal form and in lower case, with no accents,
   apostrophes or hyphens, and with `PLAIN_LETTERS` for the letters that have no accent to take off.
2. The query's *terms* are what white space separates. An ellipsis is no term.
3. A word's *spellings* are its form, its lemma, and any multiword token that it is part of (`du`).
4. A term is a spelling of one word, or is cut into *pieces* that each spell a word: in two at any
   place (`aus|sehen`, `do|nt`), or at all its apostrophes and hyphens. No word serves twice.
5. An MWE matches if its words spell all the terms, in any order. It also matches if the query
   uses all of its two or more words, and other words of the sentence spell the rest.
6. Words that are not marked match if they spell all the terms and hang together. Two words are
   *linked* if they are neighbours, if one is the other's head, or if one has no dependents and the
   other is its head's head, as a preposition and its verb are.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.table.normal import normal, normal_strings

PLAIN_LETTERS = dict(zip("ßæœłøđıς", ["ss", "ae", "oe", *"lodiσ"], strict=True))
MAX_TERMS = 20
OPTIONAL = re.compile(r"\([^()]*\)")  # as in a dictionary's `make (a) decision`
_ACCENTS = "[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652]"  # with Hebrew and Arabic vowel points
_JOINERS = "['-]"
_ELLIPSIS = re.compile(r"…|\.\.\.")
_MAX_READINGS, _MAX_STEPS = 64, 2000  # bounds on the work for a query of many repeated words
Reading = tuple[str, ...]  # the pieces of one term, or of all
Spellings = Sequence[Collection[str]]  # for each word of a sentence


def fold(strings: pa.Array) -> pa.Array:
    """Rule 1, for a column's distinct values. A word that would vanish, such as `-`, stays."""
    lower = pc.utf8_lower(normal_strings(strings))
    accented = pc.invert(pc.string_is_ascii(lower))
    plain = pc.replace_substring_regex(
        pc.utf8_normalize(lower.filter(accented), "NFD"), _ACCENTS, ""
    )
    for letter, replacement in PLAIN_LETTERS.items():
        plain = pc.replace_substring(plain, letter, replacement)
    folded = pc.replace_with_mask(lower, accented, plain)
    folded = pc.replace_substring(pc.replace_substring(folded, "'", ""), "-", "")
    return pc.if_else(pc.equal(folded, ""), lower, folded)


def fold_words(words: Sequence[str]) -> list[str]:
    return list(fold(pa.array(words, pa.string())).to_pylist())


def typed_terms(phrase: str) -> list[str]:
    """Rule 2, before folding."""
    return _ELLIPSIS.sub(" ", normal(phrase.encode(errors="replace").decode())).split()


@dataclass(frozen=True)
class Query:
    terms: tuple[tuple[Reading, ...], ...]  # the ways to read each, the uncut one first

    @classmethod
    def of(cls, phrase: str) -> "Query":
        """With no terms, it matches every MWE."""
        typed = typed_terms(phrase)
        if len(typed) > MAX_TERMS:
            raise UserError(f"The query has {len(typed)} words; the limit is {MAX_TERMS}")
        return cls(tuple(map(_readings, typed)))

    @property
    def pieces(self) -> list[str]:
        return sorted({piece for term in self.terms for reading in term for piece in reading})

    def possible(self, has: Callable[[str], Array | None], count: int) -> Array:
        """A sieve: which of `count` sets of words have the pieces for every term.

        `has` masks the sets in which a word has a spelling, or is None if there are none.
        """
        wanted = np.ones(count, bool)
        for term in self.terms:
            spelt = np.zeros(count, bool)
            for reading in term:
                masks = [mask for mask in map(has, reading) if mask is not None]
                if len(masks) == len(reading):
                    spelt |= np.logical_and.reduce(masks)
            wanted &= spelt
        return wanted

    def matches_mwe(self, spellings: Spellings, mwe: Sequence[int]) -> bool:
        """Rule 5. `mwe` has positions in the sentence."""
        own = [spellings[word] for word in mwe]
        if any(_can_pair(pieces, own) for pieces in self._readings_in(own)):
            return True
        return len(own) > 1 and any(
            _can_pair(pieces, spellings) and _can_pair(range(len(own)), _spelt_by(pieces, own))
            for pieces in self._readings_in(spellings)
        )

    def linked_matches(self, spellings: Spellings, heads: Sequence[int]) -> Iterator[list[int]]:
        """Rule 6: sets of words, none in two. `heads` has positions, and -1 for no head."""
        links, used = _links(heads), set[int]()
        for pieces in filter(None, self._readings_in(spellings)):
            first = max(pieces, key=len)
            for word in (word for word, own in enumerate(spellings) if first in own):
                rest = Counter(pieces) - Counter([first])
                if word not in used and (
                    found := _grown(frozenset([word]), rest, spellings, links, used, set())
                ):
                    used |= found
                    yield sorted(found)

    def _readings_in(self, spellings: Spellings) -> Iterator[Reading]:
        present = set(chain.from_iterable(spellings))
        choices = [list(filter(present.issuperset, term)) for term in self.terms]
        return (tuple(chain(*choice)) for choice in islice(product(*choices), _MAX_READINGS))


def _readings(typed: str) -> tuple[Reading, ...]:
    """Rule 4."""
    term, *parts = fold_words([typed, *filter(None, re.split(_JOINERS, typed))])
    halves = [(term[:cut], term[cut:]) for cut in range(1, len(term))]
    return tuple(dict.fromkeys([(term,), tuple(parts) or (term,), *halves]))


def _spelt_by(pieces: Reading, words: Spellings) -> list[set[int]]:
    return [{word for word, own in enumerate(words) if piece in own} for piece in pieces]


def _can_pair(wanted: Collection[object], offers: Sequence[Collection[object]]) -> bool:
    """Whether each wanted item can have an offer to itself: Kuhn's bipartite matching."""
    taken: dict[int, object] = {}

    def place(item: object, tried: set[int]) -> bool:
        for at, offer in enumerate(offers):
            if item in offer and at not in tried:
                tried.add(at)
                if at not in taken or place(taken[at], tried):
                    taken[at] = item
                    return True
        return False

    return all(place(item, set()) for item in wanted)


def _links(heads: Sequence[int]) -> dict[int, set[int]]:
    links: dict[int, set[int]] = defaultdict(set)
    governors, size = set(heads), len(heads)
    for word, head in enumerate(heads):
        above = heads[head] if word not in governors and 0 <= head < size else -1
        for other in (word - 1, head, above):
            if 0 <= other < size:
                links[word].add(other)
                links[other].add(word)
    return links


def _grown(
    words: frozenset[int],
    rest: Counter[str],
    spellings: Spellings,
    links: dict[int, set[int]],
    used: set[int],
    tried: set[tuple[frozenset[int], frozenset[str]]],
) -> frozenset[int] | None:
    """These words and linked ones that spell the rest of the pieces, the nearest first."""
    if not rest:
        return words
    near = set().union(*(links[word] for word in words)) - words - used
    for word in sorted(near, key=lambda word: (abs(word - min(words)), word)):
        for piece in sorted(rest.keys() & spellings[word]):
            more, fewer = words | {word}, rest - Counter([piece])
            if (state := (more, frozenset(fewer))) not in tried and len(tried) < _MAX_STEPS:
                tried.add(state)
                if found := _grown(more, fewer, spellings, links, used, tried):
                    return found
    return None
