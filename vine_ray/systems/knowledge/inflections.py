"""The forms of the patterns' verbs, so that a verb is found although a parse has its lemma wrong.

That is common in what people type: imperatives, the first and second person, rare participles.
Forms are those that the text has, and those that its commonest ways to inflect would give.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import compress

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.features.hashing import distinct_pairs, hash_strings
from vine_ray.lexicon.conventions import Conventions
from vine_ray.systems.knowledge.text import Count
from vine_ray.table.words import VERB_TAGS, Words

_ENDING = 3  # at least this many of a lemma's last letters choose its rules
_LONGEST_PREFIX = 2
_LEAST_VERBS, _LEAST_SHARE, _MOST_RULES = 3, 0.015, 24
_COMMON = 300  # a word with so many uses, and none as the verb, is another word
_Rule = tuple[str, int, str]  # a prefix to add, how many letters to cut off, and a suffix to add


def inflections(
    text: Iterable[Words], verbs: Collection[str], conventions: Conventions, count: Count
) -> dict[str, Array]:
    """The keys of `forms` and of `verbs`, and each form's position among the verbs."""
    lemmas = inflected_forms(_seen_pairs(text), verbs, conventions, count)
    forms, keys = (
        hash_strings(pa.array(list(own), pa.string())) for own in (lemmas, lemmas.values())
    )
    distinct, verb = np.unique(keys, return_inverse=True)
    return {
        "forms": forms,
        "verbs": distinct,
        "verb": verb.astype(np.min_scalar_type(len(distinct))),
    }


def inflected_forms(
    seen: Mapping[tuple[str, str], int],
    verbs: Collection[str],
    conventions: Conventions,
    count: Count,
) -> dict[str, str]:
    """Each form's verb. `seen` counts the pairs of a form and a lemma in the text."""
    rules, forms_of = _rules(seen), defaultdict(list)
    for form, lemma in seen:
        forms_of[lemma].append(form)

    def regular(verb: str) -> list[str]:
        endings = (verb[-size:] for size in range(_ENDING, len(verb) + 1))
        own = sorted((rule for ending in endings for rule in rules.get(ending, ())), reverse=True)
        return [start + verb[: len(verb) - cut] + end for _, (start, cut, end) in own[:_MOST_RULES]]

    guessed: dict[str, str] = {}
    for verb in sorted(verbs, key=lambda verb: (len(forms_of[verb]), verb)):  # common verbs win
        forms = regular(verb)
        for particle, stem in conventions.separations(verb):
            if forms_of[stem]:
                forms = [particle + form for form in (*regular(stem), *forms_of[stem])]
                forms += [particle + infix + stem for infix in conventions.infixes]
        guessed |= dict.fromkeys(forms, verb)
    pairs = list(compress(guessed.items(), count(list(guessed)) < _COMMON))
    pairs += sorted(seen, key=seen.__getitem__)
    return {form: verb for form, verb in pairs if verb in verbs and form != verb}


def _seen_pairs(text: Iterable[Words]) -> Counter[tuple[str, str]]:
    pairs: Counter[tuple[str, str]] = Counter()
    for words in text:
        form, lemma, is_verb = words["form"], words["lemma"], words["upos"].among(VERB_TAGS)
        *codes, pair = distinct_pairs(form.codes[is_verb].astype(np.int64), lemma.codes[is_verb])
        spelt = (
            own.values.take(at).to_pylist() for own, at in zip((form, lemma), codes, strict=True)
        )
        for written, its_lemma, uses in zip(*spelt, np.bincount(pair).tolist(), strict=True):
            pairs[written.lower(), its_lemma.lower()] += uses
    return pairs


def _rules(pairs: Iterable[tuple[str, str]]) -> dict[str, list[tuple[float, _Rule]]]:
    """For an ending of lemmas, each rule and the share of the lemmas that were seen with it."""
    uses: Counter[tuple[str, _Rule]] = Counter()
    lemmas = set()
    for form, lemma in pairs:
        stem = next(
            (n for n in range(len(lemma), 0, -1) if 0 <= form.find(lemma[:n]) <= _LONGEST_PREFIX), 0
        )
        if stem and form != lemma:
            prefix, _, suffix = form.partition(lemma[:stem])
            cut = len(lemma) - stem
            uses[lemma[-max(_ENDING, cut) :], (prefix, cut, suffix)] += 1
            lemmas.add(lemma)
    peers = Counter(lemma[-size:] for lemma in lemmas for size in range(1, len(lemma) + 1))
    rules = defaultdict(list)
    for (ending, rule), verbs in uses.items():
        if verbs >= _LEAST_VERBS and (share := verbs / peers[ending]) >= _LEAST_SHARE:
            rules[ending].append((share, rule))
    return rules
