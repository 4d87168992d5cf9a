"""A combination as a dictionary would write it, from one occurrence and the corpus's habits."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.explore.discovery.encoding import (
    AUX,
    CASE,
    CONJUNCT,
    EXPLETIVE,
    OBJECT,
    PARTICLE,
    REFLEXIVE,
    SUBJECT,
    VERB,
    keys_of,
)
from vine_ray.table.normal import normal


class Word(NamedTuple):
    form: str
    lemma: str
    tag: int
    relation: int
    head: int  # its position in the combination, or -1
    token: str  # as it was typed: *zur* for the *zu* of *zu der*
    token_words: int


class Habits(NamedTuple):
    verbs: Array  # the keys of their lemmas
    verb_last: int  # how many more objects come before an uninflected verb than after it


def citations(
    occurrences: list[list[Word]], frozen: Array, habits: Habits
) -> list[tuple[str, list[Word]]]:
    """Each one's citation form, and its words in that order."""
    as_one = pa.array([_as_one_word(words) for words in occurrences], pa.string())
    joined = np.isin(keys_of(as_one), habits.verbs)
    return [
        _citation(words, keeps_form, joins, habits.verb_last > 0)
        for words, keeps_form, joins in zip(occurrences, frozen, joined, strict=True)
    ]


def _particle(words: list[Word]) -> int:
    return next((at for at, w in enumerate(words) if w.relation == PARTICLE and w.head >= 0), -1)


def _as_one_word(words: list[Word]) -> str:
    at = _particle(words)
    return words[at].lemma + words[words[at].head].lemma if at >= 0 else ""


def _citation(
    words: list[Word], frozen: bool, joins: bool, verb_last: bool
) -> tuple[str, list[Word]]:
    """A verb becomes its lemma and goes where an infinitive would, unless it has a subject."""
    order, text = list(range(len(words))), [_cased(word.form, word.lemma) for word in words]
    for at, word in enumerate(words):
        last = at + word.token_words
        if last > at + 1 and all(each.tag not in (VERB, AUX) for each in words[at:last]):
            text[at:last] = _cased(word.token, word.lemma), *[""] * (word.token_words - 1)
    # A preposition whose noun is free goes last, with all its words: *take care of*, *such as*.
    free = {at for at, word in enumerate(words) if word.head < 0 and word.relation == CASE}
    open_slots = {at for at, word in enumerate(words) if at in free or word.head in free}
    order.sort(key=open_slots.__contains__)
    top = next((at for at in order if words[at].head < 0), 0)
    below = [at for at, word in enumerate(words) if word.head == top]
    if any(words[at].relation in (SUBJECT, EXPLETIVE) for at in below) or frozen:
        return _joined([text[at] for at in order]), [words[at] for at in order]
    verbs = [at for at in below if words[at].tag == AUX] or [top] * (words[top].tag == VERB)
    for verb in verbs[:1]:
        text[verb] = words[verb].lemma
        if conjuncts := [at for at in below if words[at].relation == CONJUNCT]:
            text[conjuncts[0]] = words[conjuncts[0]].lemma
        elif verb_last:
            heads = {word.head for word in words}
            bare = [at for at in below if words[at].relation == REFLEXIVE and at not in heads]
            order.sort(key=lambda at: (at in open_slots, at == verb, at not in bare))
        elif fronted := [at for at in below if words[at].relation == OBJECT and at < verb]:
            order.sort(key=lambda at: (at in open_slots, fronted[0] in (at, words[at].head)))
    if joins and verbs == [words[particle := _particle(words)].head]:
        text[verbs[0]], text[particle] = _as_one_word(words), ""
    return _joined([text[at] for at in order]), [words[at] for at in order]


def _cased(form: str, lemma: str) -> str:
    """Without the capitals of a heading or of a sentence's start."""
    if lemma.islower():
        return form.lower()
    return form.capitalize() if form.isupper() and not lemma.isupper() else form


def _joined(words: list[str]) -> str:
    """An elided word, as in *d'avis*, has no space after it."""
    kept = [normal(word) for word in words if word]
    return "".join(w if w[:-1].isalpha() and w[-1] == "'" else f"{w} " for w in kept).strip()
