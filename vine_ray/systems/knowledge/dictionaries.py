"""Turn dictionaries into a model's patterns, and learn from labelled text how far to trust each."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse, special

from vine_ray.arrays import Array, owners
from vine_ray.features.counts import (
    UNKNOWN,
    belief,
    count_events,
    label_of,
    negative_level,
    rate_of,
)
from vine_ray.features.hashing import Index, Lookup, hash_strings
from vine_ray.features.regression import logistic_regression
from vine_ray.lexicon.compiler import Analyse
from vine_ray.lexicon.conventions import Conventions
from vine_ray.lexicon.finder import Found
from vine_ray.lexicon.patterns import VERB, Pattern, PatternTable, pack_strings
from vine_ray.lexicon.word_lists import USES, Entry
from vine_ray.store.card import Credit
from vine_ray.store.knowledge import About, Knowledge
from vine_ray.systems.fast.match_features import match_labels
from vine_ray.systems.knowledge.entries import RARE, Merged, merged_patterns
from vine_ray.systems.knowledge.inflections import inflections
from vine_ray.systems.knowledge.matching import HOPELESS, finder_of
from vine_ray.systems.knowledge.text import Count, Piece, content_keys, pattern_counts, word_counts
from vine_ray.systems.knowledge.trust import feature_keys, match_features
from vine_ray.table.mwes import is_verbal
from vine_ray.training.data import Labelled

_LOG = logging.getLogger(__name__)
# Log odds before training: for each of USES, for each word beyond two, and for a dropped article.
_PRIOR_OF_USE, _PRIOR_OF_WORD, _PRIOR_OF_DROPPING = np.array([-1.0, 1.2, 0.2, -1.0]), 0.6, -0.7
_PULL_TO_PRIOR = 15.0
_CONTENT_TAGS = ("NOUN", "VERB", "ADJ", "PROPN", "")


def learn_dictionaries(
    dictionaries: Sequence[tuple[Credit, Sequence[Entry]]],
    taught: Sequence[tuple[Pattern, str]],
    conventions: Conventions,
    analyse: Analyse | None,
    train: Labelled,
    text: Sequence[Piece],
) -> Knowledge:
    """`taught` has a teacher's patterns and their categories."""
    gold, categories = Piece.of(train.words), train.mwes.categories
    text = [gold, *text]
    count = word_counts(text)
    lists = [entries for _, entries in dictionaries]
    merged = merged_patterns(lists, conventions, analyse, categories, count)
    distinct = {own.pattern.identity: own for own in merged}
    for pattern, label in taught:
        distinct.setdefault(pattern.identity, Merged(pattern, Entry("", label), -1, 0))
    merged = list(distinct.values())
    table = PatternTable.of(
        [own.pattern for own in merged], lambda words: 8 * np.log1p(count(words))
    )
    citations = {"": 0}
    stated = [
        categories.index(m.entry.label) if m.entry.label in categories else -1 for m in merged
    ]
    columns: dict[str, Any] = {
        "citation": [citations.setdefault(own.pattern.citation, len(citations)) for own in merged],
        "use": [USES.index(own.entry.use) for own in merged],
        "sources": [own.sources for own in merged],
        "category": stated,
        "is_stated": [n >= 0 and own.source >= 0 for n, own in zip(stated, merged, strict=True)],
        **{name: np.zeros(len(merged)) for name in ("trust", "lessons", "verdict")},
    }
    credits = [credit for credit, _ in dictionaries]
    verbs = {w.key for own in merged for w in own.pattern.words if w.role == VERB}
    known = Knowledge(
        About(sources=credits, categories=[*categories], reflexives=conventions.reflexives),
        table,
        {name: np.array(column, None if len(column) else int) for name, column in columns.items()},
        pack_strings(list(citations)),
        inflections((piece.words for piece in text), verbs, conventions, count),
    )
    find = finder_of(known)
    facts, prior = _pattern_facts(merged, table, pattern_counts(text, find, len(table)), count)
    known = _with_trust(known, facts, prior, find(gold.forest, gold.attributes), train)
    known = known.take(np.flatnonzero(known.columns["trust"] > HOPELESS))
    for bit, (credit, entries) in enumerate(dictionaries):
        used = np.unique(known.columns["citation"][known.columns["sources"] >> bit & 1 > 0])
        _LOG.warning("%s: %d rows gave %d usable expressions", credit.name, len(entries), len(used))
    return known


def _pattern_facts(
    merged: list[Merged], table: PatternTable, counts: Array, count: Count
) -> tuple[dict[str, Array], Array]:
    """What is known of each pattern before any labelled text is read, and its prior log odds."""

    def keys(describe: Callable[[Merged], object]) -> Array:
        return hash_strings(pa.array([repr(describe(own)) for own in merged], pa.string()))

    def band(values: Array, steps: Sequence[float]) -> Array:
        return 1 + np.searchsorted(steps, values)

    def shape(own: Merged) -> object:
        return sorted((word.role, word.upos * (not word.role)) for word in own.pattern.words)

    size, (matched, joined, as_cited) = np.diff(table.offsets), counts
    content = np.array([sum(w.upos in _CONTENT_TAGS for w in own.pattern.words) for own in merged])
    rarest = np.full(len(table), np.inf)
    np.minimum.at(rarest, owners(table.offsets), count(table.strings)[table.arrays["key"]])
    use = np.array([USES.index(own.entry.use) for own in merged], np.int64)
    dropped = np.array([bool(own.pattern.dropped) for own in merged], bool)
    is_common = matched > RARE
    facts = {
        "sources": keys(lambda own: own.sources),
        "source": keys(lambda own: (own.source, bool(own.pattern.dropped))),
        "source_and_size": keys(lambda own: (own.source, min(len(own.pattern.words), 4))),
        "source_count": np.array([own.sources.bit_count() for own in merged], np.int64),
        "label": keys(lambda own: (own.source, own.entry.label)),
        "use": 1 + use,
        "dropped": keys(lambda own: own.pattern.dropped),
        "size": size.clip(max=5),
        "content_words": 1 + content.clip(max=3),
        "cited_shape": keys(shape),
        "verb": keys(lambda own: [word.key for word in own.pattern.words if word.role == VERB]),
        # How fixed it is in text.
        "frequency": band(joined, (1, 3, 10, 30, 100, 300)),
        "attraction": band(joined / (rarest + 5), (0.003, 0.01, 0.03, 0.1, 0.3)),
        "share_joined": is_common * band(joined / matched.clip(1), (0.2, 0.5, 0.8)),
        "share_as_cited": (joined > RARE) * band(as_cited / joined.clip(1), (0.3, 0.7, 0.95)),
    }
    prior = (
        _PRIOR_OF_USE[use] + _PRIOR_OF_WORD * (size.clip(2, 5) - 2) + _PRIOR_OF_DROPPING * dropped
    )
    return facts, prior


def _with_trust(
    known: Knowledge, facts: dict[str, Array], prior: Array, found: Found, train: Labelled
) -> Knowledge:
    """Fit the regression on the training matches, each judged as if its sentence were new."""
    pattern, size = found.matches.entry, len(known.table)
    sentence = train.words.sentence[found.matches.words[found.matches.offsets[:-1]]]
    in_dictionary = known.columns["citation"] > 0
    verbal = known.table.count(known.table.arrays["role"] == VERB) > 0
    labels = match_labels(found.matches, train.mwes)
    is_silent = train.verbal_only[sentence] & ~verbal[pattern]
    own, labelled = (content_keys(train.words, spans) for spans in (found.matches, train.mwes))
    labels[(labels == 0) & (is_silent | np.isin(own, labelled))] = UNKNOWN
    seen, codes, elsewhere = count_events(
        pattern, labels, train.original[sentence], 1, train.readings
    )
    codes = Lookup(seen, codes)(np.arange(size))
    category = _categories(known, facts, label_of(codes) - 1, verbal)

    def of_patterns(at: Array, codes: Array) -> tuple[Array, Array]:
        """What training says of a pattern that it has labelled outweighs the rest."""
        is_new = (label_of(codes) == 0) & in_dictionary[at]
        rows = [(name, values[at] * is_new) for name, values in facts.items()]
        rows.append(("in_training", 1 + rate_of(codes)))
        guess = prior[at] - 0.5 * negative_level(codes)
        return feature_keys(rows, category[at]), np.where(
            is_new, guess, special.logit(belief(codes))
        )

    own_keys, own_prior = match_features(found, category[pattern])
    shared_keys, shared_prior = of_patterns(pattern, elsewhere)
    # The teacher has seen the training labels, so its patterns would seem too good here.
    judged = (labels != UNKNOWN) & in_dictionary[pattern]
    keys, evidence = _one_hot(np.vstack([own_keys, shared_keys])[:, judged])
    # A frequent pattern must not outvote the many rare ones, which are the ones to be guessed.
    share = (np.bincount(pattern)[pattern] * train.readings)[judged] ** -0.5
    offset = (own_prior + shared_prior)[judged]
    weights = logistic_regression(
        evidence, labels[judged] > 0, np.zeros(len(keys)), _PULL_TO_PRIOR, share, offset
    )
    pattern_keys, trust = of_patterns(np.arange(size), codes)
    trust = trust + Lookup(keys, weights)(pattern_keys).sum(0)
    trust = np.where(in_dictionary, trust, -0.7 * negative_level(codes) * (label_of(codes) == 0))
    of_matches = np.isin(keys, own_keys)
    lookups = {"keys": keys[of_matches], "weights": weights[of_matches].astype(np.float16)}
    columns = known.columns | {"category": category, "trust": trust}
    return replace(known, columns=columns, lookups=known.lookups | lookups)


def _one_hot(keys: Array) -> tuple[Array, sparse.csr_array]:
    """The distinct keys of [features, items], and which of them each item has."""
    distinct = np.unique(keys[keys != 0])
    feature, item = np.nonzero(keys)
    cells = item, Index.of(distinct).rows(keys[feature, item])
    shape = keys.shape[1], len(distinct)
    return distinct, sparse.csr_array((np.ones(len(item)), cells), shape)


def _categories(known: Knowledge, facts: dict[str, Array], labelled: Array, verbal: Array) -> Array:
    """Training's, or else the dictionary's, or else that of the patterns most like it."""
    from sklearn.naive_bayes import MultinomialNB

    names = known.about.categories
    category = np.where(labelled >= 0, labelled, known.columns["category"])
    odds = np.zeros((len(category), len(names)))
    if (given := category >= 0).any():
        rows = [(name, facts[name]) for name in ("cited_shape", "verb", "label")]
        evidence = _one_hot(feature_keys(rows, 0 * category)[::2])[1]
        guesser = MultinomialNB(alpha=0.3).fit(evidence[given], category[given])
        odds[:] = -1000
        odds[:, guesser.classes_] = guesser.predict_log_proba(evidence)
    odds -= 10_000 * (verbal[:, None] != np.array([*map(is_verbal, names)]))
    return np.where(given, category, odds.argmax(1))
