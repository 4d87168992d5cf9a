"""Types that are one expression: a particle verb split or whole, a reflexive verb in any person.

Only lemmas, forms, heads and categories count here, so output with no tags is merged alike.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import permutations
from typing import NamedTuple

from vine_ray.table.mwes import category_matches

REFLEXIVE_CATEGORIES = ("IRV", "IReflV")
# Particle verbs are written whole if this many of a category's types, and of all, are one word.
_ONE_WORD_SHARE, _ONE_WORD_SHARE_OF_ALL = 0.25, 0.02
RARE_PRONOUN = 0.001  # of the reflexives: a rarer form is taken for a mistake
_RARE_FORM = 0.02  # likewise, of one lemma's uses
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
    key: str  # its lemmas as `lemma_keys` joins them, in the spelling that all its kin lead to
    reflexive: str | None  # the type's own lemma for that pronoun
    joined: tuple[str, str] | None  # a particle, and the verb that it is written onto


def key_of(lemmas: Iterable[str]) -> str:
    return "\t".join(sorted(lemmas))


@cache
def is_reflexive(category: str) -> bool:
    return category_matches(category, REFLEXIVE_CATEGORIES)


class Merger:
    def __init__(self, types: Sequence[Spelt], known: Collection[tuple[str, str]]) -> None:
        """`known` has the category and key of each expression that a model knows."""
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
        self._learn_reflexives(types, [key for category, key in known if is_reflexive(category)])

    def _learn_reflexives(self, types: Sequence[Spelt], known: list[str]) -> None:
        pairs = [each for each in types if is_reflexive(each.category) and len(each.lemmas) == 2]
        # The parser sometimes makes the pronoun the head, so all uses of a lemma have a vote.
        votes = Counter(lemma for key in known for lemma in key.split("\t"))
        votes = Counter(dict(votes.most_common(1)))
        for each in pairs:
            for lemma in each.lemmas:
                votes[lemma] += each.frequency * (-1 if lemma == each.head else 1)
        verbs: defaultdict[str, Counter[str]] = defaultdict(Counter)
        forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for each in pairs:
            at = max((0, 1), key=lambda at: (votes[each.lemmas[at]], each.lemmas[at] != each.head))
            verbs[each.lemmas[at]][each.lemmas[1 - at]] += each.frequency
            forms[each.lemmas[at]][each.forms[at]] += each.frequency
        self.reflexive = max(
            sorted(votes), key=lambda lemma: (votes[lemma], lemma in forms[lemma]), default=""
        )
        usual = verbs[self.reflexive]

        def is_a_person_of_it(own: Counter[str]) -> bool:
            """A pronoun with verbs of its own is another case, as Polish `sobie` is to `się`."""
            shared = sum(count for verb, count in own.items() if verb in usual)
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
        lemmas, reflexive = spelt.lemmas, self._reflexive_in(spelt)
        if reflexive is not None:
            lemmas = [*_without(lemmas, reflexive), self.reflexive]
            # In an idiom, the same pronoun may be an ordinary object: `il nous faut`.
            if not is_reflexive(spelt.category) and key_of(lemmas) not in self._attested:
                lemmas, reflexive = spelt.lemmas, None
        joined = self._joined(spelt, lemmas) if self.joining else None
        return Merge(key_of(_with_joined(lemmas, *joined) if joined else lemmas), reflexive, joined)

    def _reflexive_in(self, spelt: Spelt) -> str | None:
        if len(spelt.lemmas) < 2:
            return None
        if self.reflexive in spelt.lemmas and is_reflexive(spelt.category):
            return self.reflexive
        found = [
            lemma
            for lemma, form in zip(spelt.lemmas, spelt.forms, strict=True)
            if lemma in self._pronouns
            and (form in self._pronoun_forms or is_reflexive(spelt.category))
        ]
        return max(found, key=self._votes.__getitem__, default=None)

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
