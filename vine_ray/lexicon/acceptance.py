"""Which matches of a user's list are marked. No model has a say: the tree and the tags decide."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, inner_kernel, kernel
from vine_ray.lexicon.finder import Found
from vine_ray.lexicon.fit import DISORDER, DOUBTFUL_REFLEXIVE, VERB_MOVED
from vine_ray.table.schema import mask_of
from vine_ray.table.words import VERB_TAGS, Strings, Words
from vine_ray.trees.forest import ROOT, Forest

# What a word of the text is, as bits. The last three are the persons.
(
    _VERB,
    _AUXILIARY,
    _DETERMINER,
    _ADPOSITION,
    _COMPLEMENT,
    _CONTROLLED,
    _CONJUNCT,
    _MARKER,
    _PARSED_AS_PARTICLE,
    PARTICLE_LIKE,
    _FIRST,
    _SECOND,
    _THIRD,
) = (1 << bit for bit in range(13))
_PERSONS = _FIRST | _SECOND | _THIRD
_TAGS = {_VERB: VERB_TAGS, _AUXILIARY: ("AUX",), _DETERMINER: ("DET",), _ADPOSITION: ("ADP",)}
_RELATIONS = {
    _COMPLEMENT: "^(d?obj|iobj|obl|nmod)",
    _CONTROLLED: "^xcomp",
    _CONJUNCT: "^conj",
    _MARKER: "^mark",
    _PARSED_AS_PARTICLE: "prt$|^svp$",
}
_FEATURES = {_FIRST: "Person=1", _SECOND: "Person=2", _THIRD: "Person=3"}

# What a pattern is like, as bits.
SEPARATED = 1  # it has a particle that was taken off its verb
HAS_SLOT = 2
GOVERNS = 4  # its preposition is known to bring in a complement, wherever that stands
IS_PHRASAL = 8  # its particle is never a preposition
FREE_ORDER = 16  # the citation form does not say on which side of the verb a word stands


class _Text(NamedTuple):
    head: Array
    kinds: Array


def _containing(strings: Strings, pattern: str) -> Array:
    return mask_of(pc.match_substring_regex(strings.values.cast(pa.string()), pattern))


def word_kinds(words: Words, forest: Forest, particles: Collection[str]) -> Array:
    """`particles` are the first parts of the list's separable verbs."""
    tags, relations, feats = words["upos"], words["deprel"], words["feats"]
    names = tags.values.to_pylist()
    of_tags = sum(bit * np.isin(names, own) for bit, own in _TAGS.items())
    kinds = np.asarray(of_tags, np.int16)[tags.codes]
    for strings, patterns in ((relations, _RELATIONS), (feats, _FEATURES)):
        bits = sum(bit * _containing(strings, pattern) for bit, pattern in patterns.items())
        kinds |= np.asarray(bits, np.int16)[strings.codes]
    if particles:
        kinds[_particles(words, forest, kinds, particles)] |= PARTICLE_LIKE
    return kinds


def _particles(words: Words, forest: Forest, kinds: Array, particles: Collection[str]) -> Array:
    """Words that the parse calls particles, that end a clause, or that trail a verb alone."""
    form, tags, head = words["form"], words["upos"], forest.head
    at = np.flatnonzero(Strings(pc.utf8_lower(form.values), form.codes).among(particles))
    stops = np.append(tags.among(("PUNCT", "CCONJ")), True)
    is_alone = np.bincount(head[~stops[:-1]] + 1, minlength=len(head) + 1)[at + 1] == 0
    stops[forest.offsets] = True
    ends_clause = stops[at + 1] & (is_alone | ~tags.among(("NOUN", "PROPN", "ADJ"))[at])
    trails = is_alone & (head[at] != ROOT) & (head[at] < at) & (kinds[head[at]] & _VERB > 0)
    return np.asarray(at[(kinds[at] & _PARSED_AS_PARTICLE > 0) | ends_clause | trails])


def acceptable(found: Found, traits: Array, forest: Forest, kinds: Array) -> Array:
    """A mask of the matches. `traits` are those of the patterns."""
    matches, facts = found.matches, found.facts
    return _acceptable(
        matches.offsets,
        matches.words,
        traits[matches.entry],
        facts[DISORDER] > 0,
        facts[VERB_MOVED] > 0,
        facts[DOUBTFUL_REFLEXIVE] > 0,
        _Text(forest.head, kinds),
    )


@kernel
def _acceptable(
    offsets: Array,
    words: Array,
    traits: Array,
    disordered: Array,
    verb_moved: Array,
    doubtful: Array,
    text: _Text,
) -> Array:
    accepted = np.zeros(len(traits), np.bool_)
    for match, own in enumerate(traits):
        members, kinds = words[offsets[match] : offsets[match + 1]], 0
        for word in members:
            kinds |= text.kinds[word]
        persons = kinds & _PERSONS
        if doubtful[match] and persons & (persons - 1):  # *me llama* is not *llamarse*
            continue
        if own & SEPARATED and not _has_own_particle(members, text):
            continue
        opens_clause = text.kinds[members[0]] & _MARKER and text.head[members[0]] == members[-1]
        if opens_clause and verb_moved[match] and len(members) == 2:  # *on taking*, for *take on*
            continue
        together = members[-1] - members[0] < len(members)
        in_order = not (disordered[match] or verb_moved[match])
        if together and in_order:
            accepted[match] = True
        elif kinds & _VERB or together or (in_order and not _has_new_article(members, own, text)):
            may_govern = not own & IS_PHRASAL and (own & FREE_ORDER > 0 or not verb_moved[match])
            accepted[match] = _is_joined(members, own, may_govern, text)
    return accepted


@inner_kernel
def _among(members: Array, word: int) -> bool:
    found = False
    for member in members:
        found |= member == word
    return found


@inner_kernel
def _has_new_article(members: Array, traits: int, text: _Text) -> bool:
    """*Of the course* is not *of course*."""
    found = False
    for word in range(members[0], members[-1]):
        found |= text.kinds[word] & _DETERMINER > 0 and not _among(members, word)
    return found and not traits & HAS_SLOT


@inner_kernel
def _has_own_particle(members: Array, text: _Text) -> bool:
    found = False
    for word in members:
        found |= _is_own_particle(word, members, text)
    return found


@inner_kernel
def _is_own_particle(word: int, members: Array, text: _Text) -> bool:
    """Whether it depends on one of the words, or else follows one with no other verb between."""
    head, kinds = text
    if not kinds[word] & PARTICLE_LIKE:
        return False
    if _among(members, head[word]) and (head[word] < word or kinds[word] & _PARSED_AS_PARTICLE):
        return True
    for before in range(word - 1, members[0] - 1, -1):
        if kinds[before] & _VERB:
            return _among(members, before)
    return False


@inner_kernel
def _is_joined(members: Array, traits: int, may_govern: bool, text: _Text) -> bool:
    """Whether all but one of the words hang from another, or all from the same helping verb."""
    head, kinds = text
    tops, shared, is_shared, is_helped = 0, ROOT, True, False
    for word in members:
        link = head[word]
        if _among(members, link) or (traits & SEPARATED and _is_own_particle(word, members, text)):
            continue
        helps = link != ROOT and (kinds[link] & _AUXILIARY or kinds[word] & _CONTROLLED) > 0
        if link != ROOT and _among(members, head[link]):
            if kinds[word] & _VERB:
                passes = helps  # *the decision that he had to make*
            elif kinds[word] & _ADPOSITION:
                passes = traits & GOVERNS > 0 or (may_govern and _is_nearest(link, members, text))
            else:
                passes = kinds[word] & _CONJUNCT > 0  # *make a mistake and a decision*
            if passes:
                continue
        is_shared &= not tops or link == shared
        is_helped |= helps and kinds[word] & _VERB > 0
        tops, shared = tops + 1, link
    return tops <= 1 or (is_shared and is_helped)


@inner_kernel
def _is_nearest(complement: int, members: Array, text: _Text) -> bool:
    """So it is in *rely heavily on him*, and not in *give a talk in Paris*."""
    governor, nearest = text.head[complement], True
    for word in range(min(governor, complement) + 1, max(governor, complement)):
        is_rival = text.head[word] == governor and text.kinds[word] & _COMPLEMENT > 0
        nearest &= not is_rival or _among(members, word)
    return nearest
