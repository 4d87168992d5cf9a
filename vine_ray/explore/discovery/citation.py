"""A combination as a dictionary would write it, from one of its occurrences."""

from typing import NamedTuple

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
)
from vine_ray.table.normal import normal
from vine_ray.table.words import BLANK


class Word(NamedTuple):
    form: str
    lemma: str
    tag: int
    relation: int
    head: int  # its position in the combination, or -1
    token: str  # as it was typed: *zur* for the *zu* of *zu der*
    token_words: int


def citation(words: list[Word], frozen: bool, verb_last: bool) -> tuple[str, list[Word]]:
    """A verb becomes its lemma and goes where an infinitive would, unless it has a subject or is
    `frozen`. Also gives the words in the order of the citation."""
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
        particles = [at for at in below if words[at].relation == PARTICLE]
        if particles and verb_last and verb == top:
            text[verb], text[particles[0]] = text[particles[0]] + text[verb], ""
    return _joined([text[at] for at in order]), [words[at] for at in order]


def _cased(form: str, lemma: str) -> str:
    """Without the capitals of a heading or of a sentence's start."""
    if form in BLANK:
        return lemma
    if lemma.islower():
        return form.lower()
    return form.capitalize() if form.isupper() and not lemma.isupper() else form


def _joined(words: list[str]) -> str:
    """An elided word, as in *d'avis*, has no space after it."""
    kept = [normal(word) for word in words if word]
    return "".join(w if w[:-1].isalpha() and w[-1] == "'" else f"{w} " for w in kept).strip()
