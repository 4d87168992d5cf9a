"""What a teacher's labels say of types: those that it found, and its mean verdict on each."""

from dataclasses import replace

import numpy as np

from vine_ray.features.hashing import Lookup
from vine_ray.lexicon.conventions import Conventions
from vine_ray.lexicon.patterns import (
    PARTICLE,
    PLAIN,
    REFLEXIVE,
    REFLEXIVE_KEY,
    VERB,
    Pattern,
    PatternWord,
)
from vine_ray.store.card import Credit
from vine_ray.store.knowledge import Knowledge
from vine_ray.systems.knowledge.matching import finder_of
from vine_ray.systems.knowledge.text import Piece, content_keys, is_joined
from vine_ray.table.mwes import is_verbal
from vine_ray.table.words import VERB_TAGS
from vine_ray.training.data import Labelled

_WORTH_KEEPING = 0.25  # the teacher's probability for one use of a type, and its mean for all
_VOUCHES = 0.5
_LONGEST = 8


def taught_patterns(taught: Labelled, conventions: Conventions) -> list[tuple[Pattern, str]]:
    """A pattern and a category for each likely MWE, the likeliest first."""
    mwes, words, head = taught.mwes, taught.words, taught.forest.head
    likeliest = np.argsort(-mwes.probability, kind="stable")
    mwes = mwes.take(likeliest[mwes.probability[likeliest] >= _WORTH_KEEPING])
    form, lemma, upos, deprel = (words[n].to_list() for n in ("form", "lemma", "upos", "deprel"))

    def pattern_word(word: int, span: tuple[int, ...], verb: int | None) -> PatternWord:
        key, role = lemma[word].lower(), VERB if word == verb else PLAIN
        if (
            verb is not None
            and upos[word] == "PRON"
            and form[word].lower() in conventions.reflexives
        ):
            key, role = REFLEXIVE_KEY, REFLEXIVE
        elif deprel[word].endswith(":prt"):
            role = PARTICLE
        above = span.index(head[word]) if head[word] in span else -1
        follows_slot = word - 1 not in span
        spelt = form[word].lower()
        return PatternWord(key, spelt, upos[word], deprel[word], "", above, role, follows_slot)

    found = []
    for category, span in mwes.spans():
        verbs = [word for word in span if upos[word] in VERB_TAGS and is_verbal(category)]
        verb = min(verbs, key=lambda word: taught.forest.depth[word], default=None)
        is_plain = all(form[word].isprintable() and lemma[word].isprintable() for word in span)
        if len(span) <= _LONGEST and is_plain and (verbs or not is_verbal(category)):
            found.append(
                (Pattern(tuple(pattern_word(w, span, verb) for w in span), 0, ""), category)
            )
    return found


def with_verdicts(known: Knowledge, taught: Labelled, teacher: Credit) -> Knowledge:
    """A match that the teacher did not mark counts as a probability of 0."""
    piece, size = Piece.of(taught.words), len(known.table)
    found = finder_of(known)(piece.forest, piece.attributes)
    matches = found.matches.take(np.flatnonzero(is_joined(found)))
    marked, variant = np.unique(content_keys(taught.words, taught.mwes), return_inverse=True)
    chances = np.bincount(variant, taught.mwes.probability, len(marked)).clip(max=1)
    chance = Lookup(marked, chances)(content_keys(taught.words, matches))
    lessons = np.bincount(matches.entry, minlength=size)
    verdict = np.bincount(matches.entry, chance, size) / lessons.clip(1)
    in_dictionary, bit = known.columns["citation"] > 0, 1 << len(known.about.sources)
    sources = known.columns["sources"] | bit * (~in_dictionary | (verdict >= _VOUCHES))
    columns = known.columns | {
        "lessons": lessons.clip(max=1000),
        "verdict": verdict,
        "sources": sources,
    }
    about = known.about.model_copy(update={"sources": [*known.about.sources, teacher]})
    known = replace(known, about=about, columns=columns)
    return known.take(np.flatnonzero(in_dictionary | (verdict >= _WORTH_KEEPING)))
