"""Merge the entries of several dictionaries, less those that a model has no use for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from vine_ray.lexicon.compiler import Analyse, compile_entries
from vine_ray.lexicon.conventions import Conventions
from vine_ray.lexicon.patterns import PARTICLE, VERB, Pattern
from vine_ray.lexicon.word_lists import Entry
from vine_ray.systems.knowledge.text import Count
from vine_ray.table.mwes import is_verbal

RARE = 2  # uses in all the text


@dataclass
class Merged:
    """A pattern, from the entry that says most of it; and every source that has it."""

    pattern: Pattern
    entry: Entry
    source: int
    sources: int


def merged_patterns(
    dictionaries: Sequence[Sequence[Entry]],
    conventions: Conventions,
    analyse: Analyse | None,
    categories: tuple[str, ...],
    count: Count,
) -> list[Merged]:
    only_verbal = all(map(is_verbal, categories))

    def may_be_name(entry: Entry) -> bool:
        return entry.label not in categories and entry.text != entry.text.lower()

    def is_wanted(entry: Entry) -> bool:
        return not (entry.is_non_verbal and (only_verbal or may_be_name(entry)))

    def says(own: Merged) -> tuple[bool, ...]:
        return not own.pattern.dropped, own.entry.label in categories, bool(own.entry.use)

    merged: dict[object, Merged] = {}
    for source, given in enumerate(dictionaries):
        entries = list(filter(is_wanted, given))
        if only_verbal and not analyse:  # nothing can tell whether they have a verb
            entries = [own if own.is_verbal else own._replace(label="verb") for own in entries]
        for pattern in compile_entries(entries, conventions, analyse):
            own = Merged(pattern, entries[pattern.entry], source, 1 << source)
            if before := merged.get(pattern.identity):
                own = replace(max(before, own, key=says), sources=before.sources | own.sources)
            if pattern.is_verbal or not (only_verbal or may_be_name(own.entry)):
                merged[pattern.identity] = own
    return _without_unlikely(list(merged.values()), count, categories)


def _without_unlikely(
    merged: list[Merged], count: Count, categories: tuple[str, ...]
) -> list[Merged]:
    """Less the single words that are not separable verbs, and technical terms of rare words."""
    words = list({word.key for own in merged for word in own.pattern.words})
    rare = {word for word, uses in zip(words, count(words), strict=True) if uses < RARE}

    def is_separated(own: Merged) -> bool:
        return any(word.role == PARTICLE for word in own.pattern.words)

    def has_stem(own: Merged) -> bool:
        return not any(word.role == VERB and word.key in rare for word in own.pattern.words)

    separable = {own.pattern.citation for own in merged if is_separated(own) and has_stem(own)}

    def is_likely(own: Merged) -> bool:
        if len(own.pattern.words) == 1:
            return own.pattern.citation in separable
        if is_separated(own):
            return has_stem(own)
        is_term = own.entry.is_non_verbal and own.entry.label not in categories
        return not (is_term and any(word.key in rare for word in own.pattern.words))

    return list(filter(is_likely, merged))
