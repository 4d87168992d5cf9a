"""A citation form for each expression, made from its uses.

The verb is given as its lemma, and the other words as they are mostly written. They stand as they
do round this corpus's infinitives: `Rolle spielen`, `avoir lieu`, `encontrarse`. An expression
with a subject of its own is cited as a clause: `es geht um`.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from vine_ray.explore.naming import roles
from vine_ray.explore.naming.merging import whole_verb
from vine_ray.explore.naming.uses import Reflexive, Tokens, Use, Word
from vine_ray.table.mwes import category_matches, is_verbal

_LEMMA_SHARE = 0.2  # of a noun's uses, for its lemma to be cited before a commoner form


class Citer:
    def __init__(
        self, uses: Sequence[Use], tokens: Tokens, reflexive: Reflexive, joins: bool
    ) -> None:
        """`joins` writes particles onto their verbs."""
        self._tokens, self.reflexive, self._joins = tokens, reflexive, joins
        self._sides: Counter[str] = Counter()  # uses after an infinitive, less those before one
        for use in uses:
            if use.is_infinitive and use.verb is not None:
                for at, word in enumerate(use.words):
                    self._sides[_kind(word)] += use.frequency * ((at > use.verb) - (at < use.verb))
        if reflexive.ending:
            self._sides[roles.REFLEXIVE] = 1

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
            is_noun = word.role in (roles.OTHER, roles.SUBJECT, roles.UNTAGGED) and len(words) == 2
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
            return {roles.REFLEXIVE: (-2, 1)}.get(word.role, (-1, 2))[side > 0]

        placed = [(place(word), word) for word in words]
        for at in range(1, len(words)):
            if words[at - 1].role == roles.PREPOSITION:  # its object stays with it
                placed[at] = placed[at - 1][0], words[at]
        placed.append((0, Word(lemma, lemma, roles.VERB)))
        placed.sort(key=lambda pair: pair[0])
        return self.reflexive.cited([word for _, word in placed], lemma)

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
    return (
        word.role if word.role in (roles.REFLEXIVE, roles.PARTICLE, roles.STRANDED) else roles.OTHER
    )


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
    untagged = any(word.role == roles.UNTAGGED for word in uses[0].words)
    if untagged and category_matches(category, ["VID"]):
        return False  # nothing says whether that word is a subject
    forms = {use.words[use.verb].form for use in uses if use.verb is not None}
    return len(forms) > 1 or is_verbal(category)


def _clause(uses: Sequence[Use]) -> list[Word]:
    """The commonest wording once the subject is put first: `geht es um` counts as `es geht um`."""
    votes: Counter[tuple[str, ...]] = Counter()
    clauses = [sorted(use.words, key=lambda word: word.role != roles.SUBJECT) for use in uses]
    for use, words in zip(uses, clauses, strict=True):
        votes[tuple(word.form for word in words)] += use.frequency
    return max(clauses, key=lambda words: votes[tuple(word.form for word in words)])
