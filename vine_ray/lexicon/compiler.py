"""Compile citation forms into patterns: each way that an expression can stand in a parse.

Parsers disagree about lemmas, contractions and separable verbs, and a citation form is hard to
parse. So an entry gets a pattern for each spelling, and its own parse is only evidence.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa

from vine_ray.arrays import Array, offsets_of
from vine_ray.lexicon.citations import Cited, Reading, has_signs, readings, verbatim
from vine_ray.lexicon.conventions import Conventions
from vine_ray.lexicon.patterns import (
    ARTICLE,
    PARTICLE,
    PLAIN,
    REFLEXIVE,
    REFLEXIVE_KEY,
    VERB,
    Pattern,
    PatternWord,
)
from vine_ray.lexicon.word_lists import Entry
from vine_ray.table.mwes import category_matches
from vine_ray.table.words import VERB_TAGS, Strings

# Gives the columns from LEMMA to DEPREL, for forms and the offsets of their sentences.
Analyse = Callable[[Strings, Array], dict[str, pa.Array]]
_MOST_WORDS = 60  # the finder notes a pattern's words as the bits of one number
_COLUMNS = "lemma", "upos", "head", "deprel"
_NOMINAL_TAGS = ("NOUN", "PROPN", "ADJ")


class _Word(NamedTuple):
    form: str
    lemma: str
    upos: str
    head: int  # a position in the reading, or -1
    deprel: str
    role: int
    is_filler: bool
    token: int
    place: int  # its own position


def compile_entries(
    entries: Sequence[Entry],
    conventions: Conventions,
    analyse: Analyse | None,
    *,
    loosely: bool = False,
) -> list[Pattern]:
    """Without an analyser, words match as they are cited, as a form or as a lemma.

    `loosely` is for a user's list, in which an entry may be a bag of lemmas with any label. Each
    then gets a word that may be its verb, and also patterns with all the words that were written.
    Those that would mark a slot, or a light verb's article, have no citation.
    """
    found = [
        (number, reading)
        for number, entry in enumerate(entries)
        for reading in (
            _loose_readings(entry, conventions) if loosely else _readings(entry, conventions)
        )
        if 0 < len(reading.words) <= _MOST_WORDS
    ]
    parses = _parses([reading for _, reading in found], conventions, analyse)
    return [
        pattern
        for (number, reading), parse in zip(found, parses, strict=True)
        for pattern in _patterns(number, entries[number], reading, parse, conventions, loosely)
    ]


def _readings(entry: Entry, conventions: Conventions) -> Iterator[Reading]:
    for reading in readings(entry.text, conventions):
        # Without an object, the preposition of *run into* would be parsed as a particle.
        is_open = _is_a(entry.label, "IAV") and reading.words and not reading.words[-1].is_filler
        if is_open and conventions.thing:
            reading.words.append(Cited(conventions.thing, True, len(reading.tokens)))
        yield reading


def _loose_readings(entry: Entry, conventions: Conventions) -> list[Reading]:
    found = [*readings(entry.text, conventions)]
    if has_signs(entry.text):
        # The lemma `a/c` must not mark every *a*.
        found = [own for own in found if own.citation.lower() not in conventions.function_words]
        return [*found, verbatim(entry.text, entry.text)]
    articles = conventions.articles if _is_a(entry.label, "LVC") else ()
    if any(word.is_filler or word.form in articles for word in found[0].words):
        found.append(verbatim(entry.text, ""))
    return found


def _parses(
    found: list[Reading], conventions: Conventions, analyse: Analyse | None
) -> Iterator[list[_Word]]:
    sentences = [[word.form for word in reading.words] for reading in found]
    if analyse and found:
        # The full stop tells the tagger that nothing follows.
        forms = pa.array([form for sentence in sentences for form in (*sentence, ".")])
        columns = analyse(Strings.of(forms), offsets_of([len(each) + 1 for each in sentences]))
        rows = zip(*(columns[name].to_pylist() for name in _COLUMNS), strict=True)
    else:
        rows = (_unparsed(own, conventions) for own in sentences)  # type: ignore[assignment]
    for reading, row in zip(found, rows, strict=True):
        yield [
            _Word(form.lower(), lemma.lower(), upos, head - 1, deprel, PLAIN, filler, token, place)
            for place, ((form, filler, token), lemma, upos, head, deprel) in enumerate(
                zip(reading.words, *row, strict=False)
            )
        ]


def _unparsed(forms: list[str], conventions: Conventions) -> tuple[list[Any], ...]:
    """The columns for want of an analyser. A preposition depends on the next word."""
    tags = ["ADP" * (form.lower() in conventions.prepositions) for form in forms]
    heads = [at + 2 if tag else 0 for at, tag in enumerate(tags)]
    return forms, tags, heads, [""] * len(forms)


def _patterns(
    number: int,
    entry: Entry,
    reading: Reading,
    parse: list[_Word],
    conventions: Conventions,
    loosely: bool,
) -> Iterator[Pattern]:
    entry = entry if reading.citation else Entry(entry.text)
    parse = _with_roles(parse, entry, conventions, loosely)
    if not (marked := _marked(parse, entry)):
        return
    choices, last = _with_and_without_articles(marked, entry), parse[-1]
    if loosely and not last.is_filler and last not in marked:  # the *on* of *keep an eye on*
        marked = [*marked, last]
        choices = [*_with_and_without_articles(marked, entry), choices[0]]
    for words in choices:
        dropped = next((word.lemma for word in marked if word not in words), "")
        for spelling in _spellings(words, reading, conventions):
            yield Pattern(
                _pattern_words(spelling, parse),
                number,
                reading.citation,
                dropped * (len(choices) > 1),
            )


@lru_cache
def _is_a(label: str, category: str) -> bool:
    return category_matches(label, [category])


def _with_and_without_articles(words: list[_Word], entry: Entry) -> list[list[_Word]]:
    bare = [word for word in words if word.role != ARTICLE]
    if len(bare) in (len(words), 0, 1):
        return [words]
    # The article of a light verb's noun is never part of it.
    return [bare] if _is_a(entry.label, "LVC") else [words, bare]


def _with_roles(
    parse: list[_Word], entry: Entry, conventions: Conventions, loosely: bool
) -> list[_Word]:
    def role(word: _Word) -> int:
        if conventions.reflexives.get(word.form) == [] and word.upos != "SCONJ":
            return REFLEXIVE
        is_article = word.form in conventions.articles and word.upos in ("DET", "")
        return ARTICLE if is_article and word.place < len(parse) - 1 else PLAIN

    parse = [word._replace(role=own) if (own := role(word)) else word for word in parse]
    plain = [word for word in parse if word.role == PLAIN and not word.is_filler]
    verbs = [word for word in plain if word.upos in VERB_TAGS]
    if not plain or not (loosely or (not entry.is_non_verbal and (verbs or entry.is_verbal))):
        return parse
    others = [word for word in plain if word.form not in conventions.prepositions]
    expected = (others or plain)[-1] if conventions.verb_last else plain[0]
    roots = [word for word in verbs if word.head < 0]
    verb = expected if expected in verbs else [*roots, *verbs, expected][0]
    if not verbs and verb.form in conventions.prepositions:
        return parse
    if not verbs and verb.deprel:  # the parse is wrong, so it is no guide
        parse = [word._replace(upos="", head=-1, deprel="") for word in parse]
        parse[verb.place] = parse[verb.place]._replace(lemma=verb.form)
    parse[verb.place] = parse[verb.place]._replace(role=VERB)
    return parse


def _marked(parse: list[_Word], entry: Entry) -> list[_Word]:
    """The words to find. A preposition that only brings in a slot is not one, unless the verb
    would be left alone: *keep an eye (on)*, but *rely on*."""
    words = [word for word in parse if not word.is_filler]
    if _is_a(entry.label, "IAV") or all(word.role != VERB for word in words):
        return words

    def opens_slot(word: _Word) -> bool:
        if word.upos != "ADP" or word.deprel.endswith(":prt"):
            return False
        if word.place == len(parse) - 1:
            return parse[word.place - 1].upos in _NOMINAL_TAGS
        return parse[word.place + 1].is_filler and word.head == word.place + 1

    kept = [word for word in words if not opens_slot(word)]
    return kept if sum(word.role != ARTICLE for word in kept) > 1 else words


def _spellings(
    words: list[_Word], reading: Reading, conventions: Conventions
) -> Iterator[list[tuple[str, _Word]]]:
    """Each word with the key that it is looked for under."""

    def keyed(words: list[_Word], key: Callable[[_Word], str]) -> list[tuple[str, _Word]]:
        return [(REFLEXIVE_KEY if word.role == REFLEXIVE else key(word), word) for word in words]

    spellings = [keyed(words, lambda word: word.lemma)]
    if any(word.form != word.lemma for word in words):
        spellings.append(keyed(words, lambda word: word.form))
    if len({word.token for word in words}) < len(words):  # a parse may leave `zur` whole
        whole = []
        for token in sorted({word.token for word in words}):
            first, *others = (word for word in words if word.token == token)
            is_whole = others and first.role != VERB and others[-1].role != VERB
            whole += (
                [first._replace(form=reading.tokens[token].lower())]
                if is_whole
                else [first, *others]
            )
        spellings.append(keyed(whole, lambda word: word.form))
    seen = set()
    for spelling in spellings:
        for each in (
            spelling,
            *(_separated(spelling, conventions) if conventions.particles else ()),
        ):
            if (keys := tuple(key for key, _ in each)) not in seen:
                seen.add(keys)
                yield each


def _separated(
    spelling: list[tuple[str, _Word]], conventions: Conventions
) -> Iterator[list[tuple[str, _Word]]]:
    for at, (key, verb) in enumerate(spelling):
        for particle, stem in conventions.separations(key) if verb.role == VERB else ():
            own = _Word(particle, particle, "", verb.place, "", PARTICLE, False, verb.token, -1)
            yield [*spelling[:at], (particle, own), (stem, verb), *spelling[at + 1 :]]


def _pattern_words(
    spelling: list[tuple[str, _Word]], parse: list[_Word]
) -> tuple[PatternWord, ...]:
    position = {word.place: at for at, (_, word) in enumerate(spelling) if word.place >= 0}
    slots = {word.head: word.deprel for word in parse if word.is_filler and word.role != ARTICLE}
    after_filler = {word.place + 1 for word in parse if word.is_filler}
    return tuple(
        PatternWord(
            key,
            word.form,
            word.upos,
            word.deprel,
            slots.get(word.place, "") if word.place >= 0 else "",
            position.get(word.head, -1),
            word.role,
            word.place in after_filler,
        )
        for key, word in spelling
    )
