"""A user's own list, compiled, and its matches in a batch."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array, owners
from vine_ray.features.attributes import word_attributes
from vine_ray.features.hashing import Lookup, hash_strings
from vine_ray.lexicon import acceptance
from vine_ray.lexicon.compiler import Analyse, compile_entries
from vine_ray.lexicon.conventions import Conventions
from vine_ray.lexicon.finder import Finder
from vine_ray.lexicon.fit import GAP
from vine_ray.lexicon.patterns import PARTICLE, REFLEXIVE_KEY, VERB, Pattern, PatternTable
from vine_ray.lexicon.word_lists import Entry
from vine_ray.table.mwes import Mwes, category_matches
from vine_ray.table.words import VERB_TAGS, Words
from vine_ray.trees.forest import Forest

# Ends the key of a separated particle, which only a word that can be one has in the text.
_APART = " apart"
_SLOT = "\0"
_BEFORE_SLOT = re.compile(rf"(\S+) [{_SLOT}(\[]")
_MOST_USES = 10_000  # frequencies must fit in 16 bits


class Hits(NamedTuple):
    mwes: Mwes  # with no categories yet: `category` is the entry
    known: Array  # the position of the MWE with the same words among those found before, or -1


class OwnList:
    """It is compiled when it is made, and pickles as flat arrays."""

    def __init__(
        self,
        entries: Sequence[Entry],
        conventions: Conventions,
        analyse: Analyse | None = None,
        inflections: tuple[Array, Array] | None = None,
    ) -> None:
        patterns = compile_entries(entries, conventions, analyse, loosely=True)
        self._verbs = _ListedVerbs(patterns, conventions)
        particles = {w.key for pattern in patterns for w in pattern.words if w.role == PARTICLE}
        self._particles = sorted(particles)
        self._apart = Lookup(_keys(self._particles), _keys([k + _APART for k in self._particles]))
        patterns = [*map(_with_particles_apart, patterns)] if particles else patterns
        uses = _frequencies(patterns, conventions)
        table = PatternTable.of(patterns, lambda strings: np.array([uses[s] for s in strings]))
        self._find = Finder(table, conventions.reflexives, inflections)
        self._entry = np.array([pattern.entry for pattern in patterns], np.int64)
        self._is_last_resort = np.array([not pattern.citation for pattern in patterns], bool)
        self._traits = _traits(entries, conventions)[self._entry]
        self._traits[table.count(table.arrays["role"] == PARTICLE) > 0] |= acceptance.SEPARATED

    def find(self, words: Words, forest: Forest, before: Mwes) -> Hits:
        """In the order of the list. Of an entry's overlapping variants, one that was found
        `before` is taken, so that it is not marked twice, or else the longest."""
        kinds = acceptance.word_kinds(words, forest, self._particles)
        attributes = word_attributes(words, forest, Lookup(self._entry[:0], self._entry[:0]))
        (lemma, lemma_keys), (form, form_keys) = attributes["lemma"], attributes["form"]
        guesses = self._verbs.guesses(words, lemma_keys[lemma] == form_keys[form])
        for chosen, keys in (guesses, (kinds & acceptance.PARTICLE_LIKE, self._apart(form_keys))):
            lemma = np.where(chosen, form + np.int32(len(lemma_keys)), lemma)
            lemma_keys = np.append(lemma_keys, keys)
        attributes["lemma"] = lemma, lemma_keys
        found = self._find(forest, attributes)
        found = found.take(
            np.flatnonzero(acceptance.acceptable(found, self._traits, forest, kinds))
        )
        matches, entry = found.matches, self._entry[found.matches.entry]
        chance = np.full(len(entry), np.nan, np.float32)
        mwes = Mwes(matches.offsets, matches.words, entry, (), chance)
        known = Lookup(before.span_keys(), 1 + np.arange(len(before)))(mwes.span_keys()) - 1
        size, last_resort = np.diff(mwes.offsets), self._is_last_resort[matches.entry]
        order = np.lexsort((found.facts[GAP], -size, last_resort, known < 0, entry))
        mwes, known = mwes.take(order), known[order]
        kept = _first_at_their_words(mwes)
        return Hits(mwes.take(kept), known[kept])


class _ListedVerbs:
    """A lemmatiser that does not know a verb's form leaves it as it is: *biss*, *echo*. Where that
    cannot be an infinitive, it is taken for the listed verb that differs only in its vowels."""

    def __init__(self, patterns: Sequence[Pattern], conventions: Conventions) -> None:
        self._ending = re.compile(f"(?:{conventions.infinitive})$")
        # A verb that is all of its entry has no other word to bear the guess out.
        longer = (p for p in patterns if sum(word.role != PARTICLE for word in p.words) > 1)
        verbs = {word.key for pattern in longer for word in pattern.words if word.role == VERB}
        self._by_consonants: dict[str, list[str]] = {}
        for verb in sorted(filter(self._ending.search, verbs)) if conventions.infinitive else ():
            self._by_consonants.setdefault(_consonants(self._ending.sub("", verb)), []).append(verb)

    def guesses(self, words: Words, is_own_lemma: Array) -> tuple[Array, Array]:
        """A mask of the words that get a guess, and the key of each form's."""
        form = words["form"]
        keys, doubtful = np.zeros(len(form.values), np.int64), is_own_lemma
        if self._by_consonants:
            doubtful = doubtful & words["upos"].among(VERB_TAGS)
            codes = np.unique(form.codes[doubtful])
            verbs = [self._nearest(each.lower()) for each in form.values.take(codes).to_pylist()]
            keys[codes] = np.where([*map(bool, verbs)], _keys(verbs), 0)
        return doubtful & (keys != 0)[form.codes], keys

    def _nearest(self, form: str) -> str:
        verbs = [] if self._ending.search(form) else self._by_consonants.get(_consonants(form), [])
        return max(verbs, key=lambda verb: SequenceMatcher(None, form, verb).ratio(), default="")


def _keys(strings: Sequence[str]) -> Array:
    return hash_strings(pa.array(strings, pa.string()))


def _consonants(word: str) -> str:
    return re.sub(r"[aeiouy\u0300-\u036f]|(.)(?=\1)", "", normalize("NFD", word.casefold()))


def _first_at_their_words(mwes: Mwes) -> Array:
    """A mask of those that share no word with an earlier one of the same entry."""
    mwe = owners(mwes.offsets)
    firsts = np.unique(mwes.category[mwe] << 32 | mwes.words, return_index=True)[1]
    return np.asarray(np.bincount(mwe[firsts], minlength=len(mwes)) == np.diff(mwes.offsets))


def _with_particles_apart(pattern: Pattern) -> Pattern:
    if all(word.role != PARTICLE for word in pattern.words):
        return pattern
    words = (w._replace(key=w.key + _APART) if w.role == PARTICLE else w for w in pattern.words)
    return pattern._replace(words=tuple(words))


def _frequencies(patterns: Sequence[Pattern], conventions: Conventions) -> Counter[str]:
    """The matcher starts from a pattern's rarest word. With no corpus to count in, function words
    are taken to be commonest, then verbs, then the words of many entries."""
    uses = Counter(word.key for pattern in patterns for word in pattern.words)
    verbs = {word.key for pattern in patterns for word in pattern.words if word.role == VERB}
    function_words = {REFLEXIVE_KEY, *conventions.function_words}
    for key, count in uses.items():
        rank = 2 if key in function_words or key.endswith(_APART) else key in verbs
        uses[key] = min(count, _MOST_USES) + rank * _MOST_USES
    return uses


def _traits(entries: Sequence[Entry], conventions: Conventions) -> Array:
    of_labels = {
        label: acceptance.GOVERNS * category_matches(label, ["IAV"])
        | acceptance.IS_PHRASAL * category_matches(label, ["VPC", "IVPC"])
        | acceptance.FREE_ORDER * conventions.verb_last
        for label in {entry.label for entry in entries}
    }

    def of_slots(text: str) -> int:
        before = _BEFORE_SLOT.findall(conventions.with_slots_filled(text, _SLOT).lower())
        governs = any(word in conventions.prepositions for word in before)
        return acceptance.HAS_SLOT * bool(before) | acceptance.GOVERNS * governs

    return np.array([of_labels[entry.label] | of_slots(entry.text) for entry in entries], np.int8)
