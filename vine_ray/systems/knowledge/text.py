"""Parsed text as the finder reads it, and what it tells of words and patterns."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.features.attributes import Attribute, word_attributes
from vine_ray.features.hashing import Lookup, hash_strings
from vine_ray.lexicon.finder import Finder, Found
from vine_ray.lexicon.fit import DISORDER, FORMS, INNER_GAP, LINKS, LOOSE, NOT_VERB
from vine_ray.lexicon.matcher import Matches
from vine_ray.table.mwes import Mwes, span_keys
from vine_ray.table.words import Words
from vine_ray.trees.forest import Forest, build_forest

# Tells how many words of the text have each string as their lemma or their form.
Count = Callable[[list[str]], Array]


class Piece(NamedTuple):
    forest: Forest
    attributes: dict[str, Attribute]
    words: Words

    @classmethod
    def of(cls, words: Words) -> "Piece":
        forest, nothing = build_forest(words.head_ids, words.offsets)[0], np.zeros(0, np.int64)
        attributes = word_attributes(words, forest, Lookup(nothing, nothing))
        return cls(forest, attributes, words)

    def keys(self, name: str) -> Array:
        codes, keys = self.attributes[name]
        return np.asarray(keys[codes])


def word_counts(pieces: Iterable[Piece]) -> Count:
    counts: Counter[int] = Counter()
    for piece in pieces:
        lemma, form = piece.keys("lemma"), piece.keys("form")
        keys, uses = np.unique(np.append(lemma, form[form != lemma]), return_counts=True)
        counts.update(dict(zip(keys.tolist(), uses.tolist(), strict=True)))
    table = Lookup(np.array(list(counts), np.int64), np.array(list(counts.values()), np.int64))
    return lambda strings: table(hash_strings(pa.array(strings, pa.string())))


def content_keys(words: Words, spans: Matches | Mwes) -> Array:
    """A key that is the same for spans that differ only in articles and prepositions, which
    annotators take in or leave out. In *give up*, which has just one other word, they count."""
    is_content = ~words["upos"].among(("DET", "ADP"))[spans.words]
    is_short = np.diff(offsets_of(is_content)[spans.offsets]) < 2
    counted = is_content | is_short[owners(spans.offsets)]
    return span_keys(offsets_of(counted)[spans.offsets], spans.words[counted])


def is_joined(found: Found) -> Array:
    """Whether the parse joins each match's words as the citation form does."""
    return np.asarray(~found.facts[[LINKS, LOOSE, DISORDER]].any(0) & (found.facts[NOT_VERB] < 2))


def pattern_counts(pieces: Sequence[Piece], find: Finder, size: int) -> Array:
    """[3, patterns]: its matches; those that are joined; and of those, the ones as cited."""
    counts = np.zeros((3, size), np.int64)
    for piece in pieces:
        found = find(piece.forest, piece.attributes)
        pattern, joined = found.matches.entry, is_joined(found)
        as_cited = joined & ~found.facts[[FORMS, INNER_GAP]].any(0)
        counts += [
            np.bincount(own, minlength=size)
            for own in (pattern, pattern[joined], pattern[as_cited])
        ]
    return counts
