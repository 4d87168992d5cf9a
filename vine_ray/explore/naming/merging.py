"""Types that are one expression: a particle verb split or whole, a reflexive verb in any person.

Only lemmas, forms, heads and categories count here, so output with no tags is merged alike.
A model adds the expressions that it knows, and its language's list of reflexives, if there is one.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import permutations
from typing import NamedTuple

from vine_ray.explore.provenance import Provenance
from vine_ray.table.mwes import category_matches

REFLEXIVE_CATEGORIES = ("IRV", "IReflV")
# Particle verbs are written whole if this many of a category's types, and of all, are one word.
_ONE_WORD_SHARE, _ONE_WORD_SHARE_OF_ALL = 0.25, 0.02
RARE_PRONOUN = 0.001  # of the reflexives: a rarer form is taken for a mistake
_RARE_FORM = 0.02  # likewise, of one lemma's uses
_ALIAS_SHARE = 0.05  # of the words of the reflexive verbs that a model knows
_MOST_WORDS = 8  # of an expression in which a particle is looked for
_ENOUGH_USES, _SHARED_VERBS = 10, 0.25


class Spelt(NamedTuple):
    """A type's commonest spelling, in lower case."""

    category: str
    lemmas: list[str]
    forms: list[str]
    head: str
    frequency: int


class Merge(NamedTuple):
    # As `lemma_keys` gives them. The first is what all its kin lead to, and any others are the
    # same with the reflexive as a model may spell it.
    keys: list[str]
    reflexive: str | None  # the type's own lemma for that pronoun
    joined: tuple[str, str] | None  # a particle, and the verb that it is written onto


def key_of(lemmas: Iterable[str]) -> str:
    return "\t".join(sorted(lemmas))


@cache
def is_reflexive(category: str) -> bool:
    return category_matches(category, REFLEXIVE_CATEGORIES)


class Merger:
    def __init__(self, types: Sequence[Spelt], model: Provenance | None) -> None:
        known = model.categories_and_keys if model else []
        self._listed = model.reflexives if model else {}
        pairs = {(each.category, key_of(each.lemmas)) for each in types}.union(known)
        self._attested = {key for _, key in pairs}
        sizes = Counter(category for category, _ in pairs)
        single = [(category, key) for category, key in pairs if "\t" not in key]
        self.joining = {
            category
            for category, count in Counter(category for category, _ in single).items()
            if count >= max(_ONE_WORD_SHARE * sizes[category], _ONE_WORD_SHARE_OF_ALL * len(pairs))
        }
        self._whole = sorted(key for category, key in single if category in self.joining)
        self._aliases = [form for form, subjects in self._listed.items() if not subjects]
        lemmas = Counter(
            lemma for category, key in known if is_reflexive(category) for lemma in key.split("\t")
        )
        if self._listed:  # a treebank's lemma for it need not be any of its forms
            common = _ALIAS_SHARE * lemmas.total()
            self._aliases += [lemma for lemma, count in lemmas.items() if count > max(common, 2)]
        self._learn_reflexives(types)

    def _learn_reflexives(self, types: Sequence[Spelt]) -> None:
        pairs = [each for each in types if is_reflexive(each.category) and len(each.lemmas) == 2]
        # The parser sometimes makes the pronoun the head, so all uses of a lemma have a vote.
        votes = Counter(dict.fromkeys(self._aliases[:1], 0))
        for each in pairs:
            for lemma in each.lemmas:
                votes[lemma] += each.frequency * (-1 if lemma == each.head else 1)
        verbs: defaultdict[str, Counter[str]] = defaultdict(Counter)
        forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for each in pairs:
            at = max(
                (0, 1),
                key=lambda at: (
                    each.forms[at] in self._listed,
                    votes[each.lemmas[at]],
                    each.lemmas[at] != each.head,
                ),
            )
            verbs[each.lemmas[at]][each.lemmas[1 - at]] += each.frequency
            forms[each.lemmas[at]][each.forms[at]] += each.frequency
        self.reflexive = max(
            sorted(votes), key=lambda lemma: (votes[lemma], lemma in forms[lemma]), default=""
        )
        usual = verbs[self.reflexive]

        def is_a_person_of_it(own: Counter[str]) -> bool:
            """A pronoun with verbs of its own is another case, as Polish `sobie` is to `się`."""
            shared = sum(count for verb, count in own.items() if usual[verb] >= count)
            few = min(own.total(), len(usual)) < _ENOUGH_USES
            return few or shared >= _SHARED_VERBS * own.total()

        self._pronouns = {lemma for lemma, own in verbs.items() if is_a_person_of_it(own)}
        self._pronoun_forms = {
            form
            for lemma in self._pronouns
            for form, count in forms[lemma].items()
            if count >= max(_RARE_FORM * forms[lemma].total(), RARE_PRONOUN * usual.total())
        }
        self._votes = votes

    def merge(self, spelt: Spelt) -> Merge:
        lemmas, (reflexive, is_sure) = spelt.lemmas, self._reflexive_in(spelt)
        if reflexive is not None:
            lemmas = [*_without(lemmas, reflexive), self.reflexive]
            # In an idiom, the same pronoun may be an ordinary object: `il nous faut`.
            if not is_sure and self._attested.isdisjoint(self._keys(lemmas)):
                lemmas, reflexive = spelt.lemmas, None
        if joined := self._joined(spelt, lemmas) if self.joining else None:
            lemmas = _with_joined(lemmas, *joined)
        return Merge(self._keys(lemmas) if reflexive else [key_of(lemmas)], reflexive, joined)

    def _keys(self, lemmas: list[str]) -> list[str]:
        if self.reflexive not in lemmas:
            return [key_of(lemmas)]
        others = _without(lemmas, self.reflexive)
        return [key_of([*others, pronoun]) for pronoun in (self.reflexive, *self._aliases)]

    def _reflexive_in(self, spelt: Spelt) -> tuple[str | None, bool]:
        """The lemma of the word that may be the reflexive, and whether it can be nothing else."""
        by_category = is_reflexive(spelt.category)
        found = [
            (self._listed.get(form) == [], form in self._listed, self._votes[lemma], lemma)
            for lemma, form in zip(spelt.lemmas, spelt.forms, strict=True)
            if form in self._listed
            or (lemma in self._pronouns and (by_category or form in self._pronoun_forms))
        ]
        if not found or len(spelt.lemmas) < 2:
            return None, False
        always, *_, lemma = max(found)
        return lemma, always or by_category

    def _joined(self, spelt: Spelt, lemmas: list[str]) -> tuple[str, str] | None:
        if len(lemmas) > _MOST_WORDS:
            return None
        pairs = [pair for pair in permutations(lemmas, 2) if spelt.head in pair]
        for particle, verb in pairs:
            if key_of(_with_joined(lemmas, particle, verb)) in self._attested:
                return particle, verb
        if spelt.category in self.joining and len(lemmas) == 2:
            for particle, verb in pairs:
                at = bisect_left(self._whole, particle)
                if verb == spelt.head and "".join(self._whole[at : at + 1]).startswith(particle):
                    return particle, verb
        return None


def whole_verb(particle: str, verb: str) -> str:
    """Some lemmatisers have put the particle on the verb's lemma already."""
    return verb if verb.startswith(particle) and len(verb) > len(particle) + 4 else particle + verb


def _with_joined(lemmas: list[str], particle: str, verb: str) -> list[str]:
    return [*_without(_without(lemmas, particle), verb), whole_verb(particle, verb)]


def _without(lemmas: list[str], lemma: str) -> list[str]:
    at = lemmas.index(lemma)
    return lemmas[:at] + lemmas[at + 1 :]
