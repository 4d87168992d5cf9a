"""How well a match fits its citation form, as facts that a model or a rule can judge."""

from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array, inner_kernel, kernel
from vine_ray.features.attributes import Attribute
from vine_ray.features.hashing import mix
from vine_ray.lexicon.matcher import Matches
from vine_ray.lexicon.patterns import (
    ARTICLE,
    PARTICLE,
    PLAIN,
    REFLEXIVE,
    VERB,
)
from vine_ray.table.words import VERB_TAGS
from vine_ray.trees.forest import Forest

# What is measured of a match. Most count the words that differ from the citation form in some way.
FACTS = (
    "possible",  # 0 if it cannot be the expression, as when a reflexive has another subject
    "forms",
    "tags",
    "names",  # words that are proper nouns in the text alone, as in *White House*
    "heads",
    "relations",
    "links",  # nodes that join its words, beyond those of the citation form
    "disorder",  # words other than the verb that are out of order
    "inner_gap",  # words between those, where no slot is cited
    "gap",  # all the words between its words
    "verb_moved",  # from before the other words to after them, or the reverse
    "not_verb",  # 0 for a verb, 1 for an adjective, which may be a participle; else 2
    "loose",  # particles and reflexives that do not depend on the verb
    "doubtful_reflexive",  # as *me* is, with no subject to tell
    "empty_slots",
    "dependents",  # of the words other than the verb, that no slot accounts for
    "other_subject",  # it is cited as a clause, *es gibt*, and its verb plainly has another subject
    "shape",  # a key for its words' tags and relations
    "verb_form",  # a key for the verb's relation and its first feature
    "outer_relation",  # a key for the relation that leads out of it
)
(
    POSSIBLE,
    FORMS,
    TAGS,
    NAMES,
    HEADS,
    RELATIONS,
    LINKS,
    DISORDER,
    INNER_GAP,
    GAP,
    VERB_MOVED,
    NOT_VERB,
    LOOSE,
    DOUBTFUL_REFLEXIVE,
    EMPTY_SLOTS,
    DEPENDENTS,
    OTHER_SUBJECT,
    SHAPE,
    VERB_FORM,
    OUTER_RELATION,
) = range(len(FACTS))
MOST_DEPENDENTS = 6
_REACH = 12  # how far from a match its words' dependents are looked for
_BESIDE = 2  # a subject this near a pronoun counts, whatever the parse says


class CitedWords(NamedTuple):
    """The arrays of a `PatternTable`, with keys for its strings."""

    offsets: Array
    key: Array
    form: Array
    upos: Array
    deprel: Array
    slot: Array
    head: Array
    role: Array
    follows_slot: Array


class Labels(NamedTuple):
    """The keys of some tags and relations."""

    verb: int
    auxiliary: int
    adjective: int
    noun: int
    name: int
    blank: int
    subject: int
    punctuation: int
    expletive: int
    indirect_object: int
    dative_argument: int


LABELS = *VERB_TAGS, "ADJ", "NOUN", "PROPN", "_", "nsubj", "punct", "expl", "iobj", "obl:arg"


class TextWords(NamedTuple):
    second: Attribute  # beside its lemma, the other key under which a word is found
    lemma: Attribute
    form: Attribute
    upos: Attribute
    deprel: Attribute
    relation: Attribute
    feat0: Attribute
    reflexive: Attribute


@inner_kernel
def _of(attribute: Attribute, word: int) -> int:
    return attribute[1][attribute[0][word]]


@kernel
def measure_fit(
    matches: Matches,
    forest: Forest,
    cited: CitedWords,
    text: TextWords,
    agreeing: Array,
    labels: Labels,
) -> tuple[Array, Array]:
    """The `facts` and `dependents` of `Found`. `agreeing` pairs reflexives with their subjects."""
    facts = np.zeros((len(matches.entry), len(FACTS)), np.int64)
    dependents = np.zeros((len(matches.entry), MOST_DEPENDENTS), np.int64)
    aligned = np.empty(np.diff(cited.offsets).max() if len(matches.entry) else 0, np.int64)
    for match, pattern in enumerate(matches.entry):
        members = matches.words[matches.offsets[match] : matches.offsets[match + 1]]
        first, own = cited.offsets[pattern], facts[match]
        if not _align(members, cited.key[first:], text, aligned):
            continue
        words = aligned[: len(members)]
        own[POSSIBLE], own[GAP] = 1, members[-1] - members[0] + 1 - len(members)
        own[LINKS] = matches.arc_offsets[match + 1] - matches.arc_offsets[match] + 1 - len(members)
        verb = _compare(words, first, forest.head, cited, text, labels, own)
        _look_below(words, first, forest.head, cited, text, labels, own, dependents[match])
        for at, word in enumerate(words):
            if word == verb and cited.form[first + at] != cited.key[first + at]:  # a finite verb
                own[OTHER_SUBJECT] = _has_other_subject(
                    words, first, verb, forest.head, cited, text, agreeing, labels
                )
            if cited.role[first + at] == REFLEXIVE and verb >= 0:
                _check_reflexive(word, verb, forest, text, agreeing, labels, own)
    return facts.T, dependents.T


@inner_kernel
def _align(members: Array, keys: Array, text: TextWords, aligned: Array) -> bool:
    """For each word of the pattern, the first free word of the match that has its key."""
    taken = 0
    for at in range(len(members)):
        aligned[at] = -1
        for place in range(len(members)):
            word = members[place]
            if not taken >> place & 1 and keys[at] in (
                _of(text.lemma, word),
                _of(text.second, word),
            ):
                aligned[at], taken = word, taken | 1 << place
                break
        if aligned[at] < 0:
            return False
    return True


@inner_kernel
def _compare(
    words: Array,
    first: int,
    head: Array,
    cited: CitedWords,
    text: TextWords,
    labels: Labels,
    facts: Array,
) -> int:
    """Compare each word with the one cited. Returns the verb, or -1."""
    verb = verb_at = previous = previous_at = -1
    tops = 0
    for at in range(len(words)):
        if cited.role[first + at] == VERB:
            verb, verb_at = words[at], at
    for at in range(len(words)):
        word, own = words[at], first + at
        role, tag, relation = cited.role[own], _of(text.upos, word), _of(text.deprel, word)
        inner = False
        for other in words:
            inner |= head[word] == other
        facts[SHAPE] += mix(mix(tag, role), relation * inner)
        if not inner:
            facts[OUTER_RELATION] = _of(text.relation, word)
        if cited.head[own] >= 0:
            facts[HEADS] += head[word] != words[cited.head[own]]
            facts[RELATIONS] += cited.deprel[own] not in (0, relation)
        else:
            tops += cited.deprel[own] != 0
        if role == VERB:
            is_verb = tag in (labels.verb, labels.auxiliary, labels.blank)
            facts[NOT_VERB] = 0 if is_verb else 1 if tag == labels.adjective else 2
            facts[VERB_FORM] = mix(_of(text.relation, word), _of(text.feat0, word))
        elif role in (REFLEXIVE, PARTICLE):
            facts[LOOSE] += verb >= 0 and head[word] != verb
        else:
            facts[FORMS] += _of(text.form, word) != cited.form[own]
            if verb >= 0 and head[verb] == word and tag == labels.verb:
                facts[POSSIBLE] &= cited.upos[own] != labels.noun  # *have looked*: no *have a look*
            facts[NAMES] += tag == labels.name and cited.upos[own] != tag
            facts[TAGS] += cited.upos[own] not in (0, tag)
            if previous >= 0:
                facts[DISORDER] += word < previous
                if word > previous and at == previous_at + 1 and not cited.follows_slot[own]:
                    facts[INNER_GAP] += word - previous - 1
            if verb >= 0:
                facts[VERB_MOVED] |= (word < verb) != (at < verb_at)
            previous, previous_at = word, at
    facts[POSSIBLE] &= verb >= 0 or not facts[DISORDER]  # only a verb's words move
    # A word whose cited head is a slot, as in *rely on (it)*, is joined through that slot.
    facts[LINKS] = max(facts[LINKS] - max(tops - 1, 0), 0)
    return verb


@inner_kernel
def _look_below(
    words: Array,
    first: int,
    head: Array,
    cited: CitedWords,
    text: TextWords,
    labels: Labels,
    facts: Array,
    dependents: Array,
) -> None:
    """Note the dependents of a match's words that are not in it."""
    filled = count = 0
    for other in range(max(words.min() - _REACH, 0), min(words.max() + _REACH, len(head))):
        governor, is_member = -1, False
        for at in range(len(words)):
            is_member |= words[at] == other
            governor = at if head[other] == words[at] else governor
        if governor < 0 or is_member or _of(text.relation, other) == labels.punctuation:
            continue
        role, relation = cited.role[first + governor], _of(text.deprel, other)
        fills = relation == cited.slot[first + governor]
        filled |= fills << governor
        facts[DEPENDENTS] += role != VERB and not fills
        key = mix(mix(min(role, ARTICLE), fills), relation)
        is_new = True
        for earlier in range(count):
            is_new &= dependents[earlier] != key
        if is_new and count < len(dependents):
            dependents[count] = key
            count += 1
    for at in range(len(words)):
        facts[EMPTY_SLOTS] += cited.slot[first + at] != 0 and not filled >> at & 1


@kernel
def _check_reflexive(
    pronoun: int,
    verb: int,
    forest: Forest,
    text: TextWords,
    agreeing: Array,
    labels: Labels,
    facts: Array,
) -> None:
    """*Me* is reflexive in *je me trouve*, and not in *il me trouve*."""
    form, needs_subject = _of(text.form, pronoun), False
    for pair in range(len(agreeing)):
        needs_subject |= agreeing[pair, 0] == form
    if not needs_subject:
        return
    if _of(text.relation, pronoun) == labels.subject:  # *nous* can be the subject itself
        facts[POSSIBLE] = 0
        return
    has_subject, after = False, np.searchsorted(forest.offsets, verb, "right")
    start, stop = forest.offsets[after - 1], forest.offsets[after]
    for other in range(max(verb - _REACH, start), min(verb + _REACH, stop)):
        is_subject = forest.head[other] == verb and _of(text.relation, other) == labels.subject
        if other != pronoun and (is_subject or abs(other - pronoun) <= _BESIDE):
            for pair in range(len(agreeing)):
                if agreeing[pair, 0] == form and agreeing[pair, 1] == _of(text.form, other):
                    return
        has_subject |= is_subject
    facts[POSSIBLE] &= not has_subject
    facts[DOUBTFUL_REFLEXIVE] = 2 - _of(text.reflexive, pronoun)


@kernel
def _has_other_subject(
    words: Array,
    first: int,
    verb: int,
    head: Array,
    cited: CitedWords,
    text: TextWords,
    agreeing: Array,
    labels: Labels,
) -> bool:
    """Parsers often take an object for the subject, so it must be *I* or the like, or else the
    verb must have a recipient too: *er gibt es seiner Schwester*."""
    has_own = has_other = has_recipient = False
    for at in range(len(words)):
        is_subject = cited.deprel[first + at] in (labels.subject, labels.expletive)
        has_own |= is_subject and cited.role[first + at] == PLAIN
    for other in range(max(verb - _REACH, 0), min(verb + _REACH, len(head)) * has_own):
        if head[other] == verb and other not in words:
            relation = _of(text.deprel, other)
            if relation == labels.subject and _of(text.form, other) in agreeing[:, 1]:
                return True
            has_other |= relation == labels.subject
            has_recipient |= relation in (labels.indirect_object, labels.dative_argument)
    return has_other and has_recipient
