"""An expression's uses, word by word, and how they write its reflexive pronoun."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from unicodedata import normalize

from vine_ray.explore.naming import roles
from vine_ray.explore.naming.merging import RARE_PRONOUN, Merge

Tokens = Mapping[tuple[str, ...], str]  # multiword tokens, by their words' forms
_ENDING_SHARE = 0.25  # of reflexive infinitives, for the pronoun to be written onto the verb


class Word(NamedTuple):
    lemma: str
    form: str  # in lower case
    role: str


class Use(NamedTuple):
    """One spelling of an expression."""

    words: list[Word]
    verb: int | None  # the position of the one that inflects
    governs: bool  # whether that is the head, as it is not in `a decision to make`
    of_speaker: bool  # whether it has a pronoun that is tagged as first or second person
    has_gap: bool
    frequency: int

    @classmethod
    def of(cls, words: list[Word], head: str, gap: bool, frequency: int, merge: Merge) -> "Use":
        of_speaker = any(word.role == roles.SPEAKER for word in words)
        particle, verb = merge.joined or (None, None)
        changes = {merge.reflexive: roles.REFLEXIVE, particle: roles.PARTICLE}
        for at, word in reversed(list(enumerate(words))):  # a subject may have the same lemma
            if role := changes.pop(word.lemma.lower(), None):
                words[at] = word._replace(role=role)
            elif word.lemma.lower() == verb and word.role not in roles.VERBS:
                words[at] = word._replace(role=roles.VERB)
        verbs = [at for at, word in enumerate(words) if word.role in roles.VERBS]
        if not verbs and len(words) == 1 + bool(merge.reflexive):  # tagged as an adjective
            verbs = [at for at, word in enumerate(words) if word.role != roles.REFLEXIVE]
        main = min(
            verbs,
            key=lambda at: (words[at].role != roles.AUXILIARY, words[at].lemma != head),
            default=None,
        )
        governs = main is not None and words[main].lemma == head
        return cls(words, main, governs, of_speaker, gap, frequency)

    @property
    def is_infinitive(self) -> bool:
        return self.governs and self.words[self.verb or 0].role == roles.INFINITIVE


class Reflexive:
    """The pronoun as it is cited: `se souvenir`, `s'agir`, `trovarsi`."""

    def __init__(self, uses: Iterable[Use], tokens: Tokens, lemma: str, listed: list[str]) -> None:
        """`listed` has its forms if the language is known, the one to cite first."""
        forms: Counter[str] = Counter()
        ranks: dict[str, tuple[bool, bool, bool]] = {}
        edits: Counter[tuple[str, tuple[int, str] | None]] = Counter()
        self._initials: Counter[tuple[str, str]] = Counter()  # a form, and the letter after it
        for use in uses:
            for at, word in enumerate(use.words):
                if word.role != roles.REFLEXIVE:
                    continue
                forms[word.form] += use.frequency
                rank = not use.of_speaker, word.lemma.lower() == lemma, not word.form.endswith("'")
                ranks[word.form] = max(rank, ranks.get(word.form, rank))
                if use.verb == at + 1 and not use.has_gap:
                    self._initials[word.form, use.words[at + 1].form[:1]] += use.frequency
                if use.verb is not None and use.is_infinitive:
                    verb = use.words[use.verb]
                    token = tokens.get((verb.form, word.form)) if at > use.verb else None
                    edits[word.form, _edit(verb.lemma, token) if token else None] += use.frequency
        self.form = max(forms, key=lambda f: (ranks[f], forms[f], f == lemma, f), default="")
        self.forms = [form for form in forms if forms[form] >= RARE_PRONOUN * forms.total()]
        if listed:
            self.form, self.forms = listed[0], [*listed, *self.forms]
        own = Counter({edit: count for (form, edit), count in edits.items() if form == self.form})
        common = [edit for edit, count in own.most_common() if count >= _ENDING_SHARE * own.total()]
        self.ending = next(filter(None, common), None)

    def cited(self, words: list[Word], verb: str) -> list[Word]:
        at = next((at for at, word in enumerate(words) if word.role == roles.REFLEXIVE), None)
        if at is None or self.form.endswith("'"):
            return words
        if self.ending and at and words[at - 1].form == verb:
            cut, ending = self.ending
            token = verb[: len(verb) - cut] + ending
            return [*words[: at - 1], Word(token, token, roles.VERB), *words[at + 1 :]]
        form, elided = self.form, f"{self.form[:-1]}'"
        if elided in self.forms and at + 1 < len(words):
            initial = words[at + 1].form[:1]
            votes = self._initials[elided, initial] - self._initials[form, initial]
            if votes > 0 or (not votes and normalize("NFD", initial)[:1] in "aeiou"):
                form = elided
        return [*words[:at], Word(form, form, roles.REFLEXIVE), *words[at + 1 :]]


def _edit(lemma: str, token: str) -> tuple[int, str]:
    """How many letters to cut from a lemma, and what to add, to make the token."""
    shared = len(os.path.commonprefix([lemma.lower(), token]))  # noqa: RUF071
    return len(lemma) - shared, token[shared:]
