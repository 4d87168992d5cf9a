"""The pairs of a head and a dependent from which combinations grow.

Each half may be two words. A verb takes its particle or reflexive along, as its satellite, and a
dependent takes its preposition or conjunction, as its marker. A preposition is also paired with
the head by itself, for *rely on*.
"""

from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array, kernel
from vine_ray.explore.discovery.encoding import (
    ADJ,
    ADP,
    ADV,
    ANY_REFLEXIVE,
    CASE,
    CC,
    CONJUNCT,
    EXPLETIVE,
    FIXED,
    MODIFIER,
    NUM,
    PART,
    PARTICLE,
    PREPOSITION,
    REFLEXIVE,
    VERB,
    Encoded,
    Tokens,
)
from vine_ray.features.hashing import FNV_PRIME, mix
from vine_ray.table.schema import string_buffers

NONE = -1
HEAD, SATELLITE, MARKER, DEPENDENT = range(4)  # the columns of `Pairs.words`
PAIR, HEAD_SLOT, DEPENDENT_SLOT, PATTERN = range(4)  # and of `Pairs.keys`


class Pairs(NamedTuple):
    words: Array  # [pairs, 4], with NONE for a word that is absent
    keys: Array  # [pairs, 4]: of the pair, of each half in this pattern, and the pattern
    marker: Array  # of each word
    identity: Array  # each word's lemma as a key, and then 0 for NONE

    @classmethod
    def of(cls, part: Encoded) -> "Pairs":
        return cls(*_pairs(part.tokens, part.verb_last, *string_buffers(part.lemmas)))


def head_tags(patterns: Array) -> Array:
    return patterns >> 8


def relations(patterns: Array) -> Array:
    return patterns >> 1 & 0x7F


@kernel
def _attached(tokens: Tokens) -> tuple[Array, Array, Array]:
    """Each word's satellite, marker and identity."""
    head, tag, relation = tokens.head, tokens.tag, tokens.relation
    satellite, marker = np.full(len(head), NONE, np.int32), np.full(len(head), NONE, np.int32)
    identity = np.zeros(len(head) + 1, np.int64)
    for word in range(len(head)):
        key = tokens.lemma_keys[tokens.lemma[word]]
        identity[word] = ANY_REFLEXIVE if relation[word] == REFLEXIVE else key
        above = head[word]
        if above == NONE:
            continue
        if relation[word] == (CC if relation[above] == CONJUNCT else CASE):
            if marker[above] == NONE and tag[word] != PART:
                marker[above] = word
        elif relation[word] == PARTICLE or (relation[word] == REFLEXIVE and satellite[above] < 0):
            if tag[above] == VERB and marker[word] == NONE:
                satellite[above] = word
        elif tag[above] == ADP and relation[word] == MODIFIER and tag[word] != ADV:
            marker[word] = above  # schemes other than UD put the preposition on top
    return satellite, marker, identity


@kernel
def _pairs(
    tokens: Tokens, verb_last: bool, lemma_offsets: Array, lemma_bytes: Array
) -> tuple[Array, ...]:
    head, tag, relation = tokens.head, tokens.tag, tokens.relation
    satellite, marker, identity = _attached(tokens)
    most = len(head) + np.count_nonzero(marker != NONE)
    words, keys = np.empty((most, 4), np.int32), np.empty((most, 4), np.int64)
    count = 0
    for word in range(len(head)):
        above, link, mark = head[word], np.int64(relation[word]), marker[word]
        if above != NONE and above == mark:
            above = head[above]
        if above == NONE or link > CASE or link == PREPOSITION:
            continue
        if link == FIXED:
            whole = tag[above] < NUM and tag[word] < NUM
        elif tag[above] > ADV:
            continue
        elif link == CASE:
            whole = tag[above] != VERB and tag[word] == ADP
        elif link == CONJUNCT:
            whole = mark != NONE and tag[word] == tag[above]
        elif link in (PARTICLE, REFLEXIVE, EXPLETIVE):
            whole = tag[above] == VERB
        else:
            whole = tag[word] <= ADV
        governs = mark != NONE and link == MODIFIER and tag[above] in (VERB, ADJ)
        if not (whole or governs):
            continue
        own, head_key = satellite[above], identity[above]
        if own == word or link in (PARTICLE, CONJUNCT):
            own = NONE
        if own != NONE and relation[own] == PARTICLE and verb_last:
            # The key of the two written as one word, as they are when the verb comes last.
            joined, lemma = np.uint64(identity[own]), tokens.lemma[above]
            for at in range(lemma_offsets[lemma], lemma_offsets[lemma + 1]):
                joined = (joined ^ np.uint64(lemma_bytes[at])) * np.uint64(FNV_PRIME)
            head_key = np.int64(joined)
        elif own != NONE:
            head_key = mix(head_key, identity[own])
        if link in (CASE, FIXED):
            mark = NONE
        for alone in range(1 - whole, 1 + governs):
            dependent = NONE if alone else word
            pattern = np.int64(tag[above]) << 8 | (PREPOSITION if alone else link) << 1
            pattern |= mark != NONE
            slot = mix(mix(pattern, identity[mark]), identity[dependent])
            words[count, HEAD], words[count, SATELLITE] = above, own
            words[count, MARKER], words[count, DEPENDENT] = mark, dependent
            keys[count, PAIR], keys[count, HEAD_SLOT] = mix(slot, head_key), mix(head_key, pattern)
            keys[count, DEPENDENT_SLOT], keys[count, PATTERN] = slot, pattern
            count += 1
    return words[:count], keys[:count], marker, identity
