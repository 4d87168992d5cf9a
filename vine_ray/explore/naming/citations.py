"""A citation form for each expression, made from its uses.

The verb is given as its lemma, and the other words as they are mostly written. They stand as they
do round this corpus's infinitives: `Rolle spielen`, `avoir lieu`, `encontrarse`. An expression
with a subject of its own is cited as a clause: `es geht um`.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from vine_ray.explore.naming import roles
from vine_ray.explore.naming.merging import Merge, whole_verb
from vine_ray.table.mwes import category_matches, is_verbal

_REFLEXIVE = "r"  # a role that merging gives
_LEMMA_SHARE = 0.2  # of a word's uses, for its lemma to be cited before a commoner form
_PRONOUN_SHARE = 0.001  # of reflexives: a rarer form is taken for a mistake
_ENDING_SHARE = 0.25  # of reflexive infinitives, for the pronoun to be written onto the verb


class Word(NamedTuple):
    lemma: str
    form: str  # in lower case
    role: str


class Use(NamedTuple):
    """One spelling of an expression."""

    words: list[Word]
    verb: int | None  # the position of the one that inflects
    frequency: int
    governs: bool  # whether the verb is the head, as it is not in `a decision to make`

    @classmethod
    def of(cls, words: list[Word], head: str, frequency: int, merge: Merge) -> "Use":
        particle, verb = merge.joined or (None, None)
        changes = {merge.reflexive: _REFLEXIVE, particle: roles.PARTICLE}
        for at, word in enumerate(words):
            if role := changes.pop(word.lemma.lower(), None):
                words[at] = word._replace(role=role)
            elif word.lemma.lower() == verb and word.role not in roles.VERBS:
                words[at] = word._replace(role=roles.VERB)
        verbs = [at for at, word in enumerate(words) if word.role in roles.VERBS]
        if not verbs and (len(words) == 1 or (len(words) == 2 and merge.reflexive)):
            verbs = [at for at, word in enumerate(words) if word.role != _REFLEXIVE]  # a participle
        main = min(
            verbs,
            key=lambda at: (words[at].role != roles.AUXILIARY, words[at].lemma != head),
            default=None,
        )
        return cls(words, main, frequency, main is not None and words[main].lemma == head)


class Citer:
    def __init__(
        self,
        uses: Iterable[Use],
        tokens: Mapping[tuple[str, ...], str],
        reflexive: str,
        joins: bool,
    ) -> None:
        """`tokens` are the multiword tokens by their words, and `reflexive` that pronoun's lemma.

        `joins` says whether a particle is written onto its verb.
        """
        self._tokens, self._joins = tokens, joins
        # For a role, or a pronoun's form: uses after an infinitive less uses before one.
        self._sides: Counter[str] = Counter()
        self._initials: defaultdict[str, Counter[str]] = defaultdict(Counter)
        pronouns: Counter[tuple[bool, bool, str]] = Counter()
        persons: Counter[str] = Counter()
        endings: defaultdict[str, Counter[tuple[int, str] | None]] = defaultdict(Counter)
        for words, verb, frequency, governs in uses:
            infinitive = governs and verb is not None and words[verb].role == roles.INFINITIVE
            for at, word in enumerate(words):
                if word.role == _REFLEXIVE:
                    persons[word.form] += frequency
                if word.role == _REFLEXIVE and not word.form.endswith("'"):
                    pronouns[
                        word.lemma.lower() == reflexive, word.lemma == word.form, word.form
                    ] += frequency
                if word.role == _REFLEXIVE and at + 1 == verb and infinitive:
                    self._initials[word.form][words[at + 1].form[:1]] += frequency
                if not infinitive or verb is None or at == verb:
                    continue
                self._sides[_kind(word)] += frequency if at > verb else -frequency
                if word.role == _REFLEXIVE:
                    token = tokens.get((words[verb].form, word.form)) if at > verb else None
                    edit = _edit(words[verb].lemma, token) if token else None
                    endings[word.form][edit] += frequency
        best = max(pronouns, key=lambda key: (key[0], pronouns[key], key), default=None)
        self.reflexive = best[2] if best else ""
        least = _PRONOUN_SHARE * persons.total()
        self.pronouns = [form for form, count in persons.items() if count >= least]
        own = endings[self.reflexive]
        common = [edit for edit, count in own.most_common() if count >= _ENDING_SHARE * own.total()]
        self._ending = next(filter(None, common), None)
        if self._ending:
            self._sides[_REFLEXIVE] = 1

    def cite(self, category: str, uses: Sequence[Use]) -> str:
        """`uses` come the commonest first."""
        total = sum(use.frequency for use in uses)
        verbal = [use for use in uses if use.verb is not None]
        if 2 * sum(use.frequency for use in verbal) < total or not _inflects(category, verbal):
            return self._written(self._usual(uses[0].words, uses))
        clauses = [use for use in verbal if any(word.role == roles.SUBJECT for word in use.words)]
        if 2 * sum(use.frequency for use in clauses) > total and not _is_light(category):
            return self._written(_clause(clauses))
        return self._written(self._infinitive([use for use in verbal if use.governs] or verbal))

    def _usual(self, words: list[Word], uses: Sequence[Use]) -> list[Word]:
        """The words, each in the form to cite."""
        if len(uses) == 1:
            return words
        forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for use in uses:
            for word in use.words:
                forms[word.lemma][word.form] += use.frequency
        lemmas = [word.lemma for word in words]

        def form(word: Word) -> str:
            own, plain = forms[word.lemma], word.lemma.lower()
            if lemmas.count(word.lemma) > 1:
                return word.form
            is_noun = word.role in (roles.OTHER, roles.SUBJECT) and len(words) == 2
            return plain if is_noun and own[plain] >= _LEMMA_SHARE * own.total() else word.form

        return [word._replace(form=form(word)) for word in words]

    def _infinitive(self, uses: Sequence[Use]) -> list[Word]:
        whole = [use for use in uses if all(word.role != roles.PARTICLE for word in use.words)]
        model = (whole if self._joins and whole else uses)[0]
        words = self._usual(model.words, uses)[:]
        assert model.verb is not None
        before = {word for word in words[: model.verb] if word.role != roles.PARTICLE}
        verb = words.pop(model.verb)
        lemma = verb.lemma.lower()
        if self._joins and (found := [word for word in words if word.role == roles.PARTICLE]):
            words.remove(found[0])
            lemma = whole_verb(found[0].lemma.lower(), lemma)

        def place(word: Word) -> int:
            if word.role == roles.STRANDED:
                return 3
            side = self._sides[_kind(word)] or (-1 if word in before else 1)
            return {_REFLEXIVE: (-2, 1)}.get(word.role, (-1, 2))[side > 0]

        placed = [(place(word), word) for word in words] + [(0, Word(lemma, lemma, roles.VERB))]
        placed.sort(key=lambda pair: pair[0])
        return self._with_reflexive([word for _, word in placed], lemma)

    def _with_reflexive(self, words: list[Word], verb: str) -> list[Word]:
        at = next((at for at, word in enumerate(words) if word.role == _REFLEXIVE), None)
        if at is None or not self.reflexive:
            return words
        if self._ending and at and words[at - 1].form == verb:
            cut, ending = self._ending
            token = verb[: len(verb) - cut] + ending
            return [*words[: at - 1], Word(token, token, roles.VERB), *words[at + 1 :]]
        initial = "".join(word.form[:1] for word in words[at + 1 : at + 2])
        elided = f"{self.reflexive[:-1]}'"
        short = self._initials[elided][initial] > self._initials[self.reflexive][initial]
        form = elided if short else self.reflexive
        return [*words[:at], Word(form, form, _REFLEXIVE), *words[at + 1 :]]

    def _written(self, words: list[Word]) -> str:
        text, inside = _cased(words[0]), False
        for first, second in pairwise(words):
            token = None if inside else self._tokens.get((first.form, second.form))
            if inside := token is not None:
                text = text[: -len(_cased(first))] + token
            else:
                tight = first.form.endswith("'") or second.form.startswith(("'", "-"))
                text += " " * (not tight and first.form != "-") + _cased(second)
        return text


def _kind(word: Word) -> str:
    """Pronouns each have their own place, and other words one in common."""
    if word.role in (roles.PRONOUN, roles.SPEAKER):
        return f"{word.form} "
    return word.role if word.role in (_REFLEXIVE, roles.PARTICLE, roles.STRANDED) else roles.OTHER


def _edit(lemma: str, token: str) -> tuple[int, str]:
    """How many letters to cut from a lemma, and what to add, to make the token."""
    shared = len(os.path.commonprefix([lemma.lower(), token]))  # noqa: RUF071
    return len(lemma) - shared, token[shared:]


def _cased(word: Word) -> str:
    if word.lemma.lower() == word.form:
        return word.lemma
    return word.form[:1].upper() + word.form[1:] if word.lemma[:1].isupper() else word.form


@cache
def _is_light(category: str) -> bool:
    """A light verb's noun is its subject only in the passive, or by the parser's mistake."""
    return category_matches(category, ["LVC"])


def _inflects(category: str, uses: Sequence[Use]) -> bool:
    """The verb of a fixed phrase, such as `all things considered`, stays as it is."""
    forms = {use.words[use.verb].form for use in uses if use.verb is not None}
    return len(forms) > 1 or is_verbal(category)


def _clause(uses: Sequence[Use]) -> list[Word]:
    """The commonest use that opens with its subject, or else one with the subject moved there."""
    use = next((use for use in uses if use.words[0].role == roles.SUBJECT), uses[0])
    return sorted(use.words, key=lambda word: word.role != roles.SUBJECT)
