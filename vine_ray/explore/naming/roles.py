"""What each word of an MWE does, as far as a citation form depends on it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.explore.occurrences import Occurrences
from vine_ray.table.schema import column_of, lengths_of, lists_of, mask_of
from vine_ray.table.words import Strings

# A letter each. A preposition is stranded if its object is no part of the MWE.
INFINITIVE, VERB, AUXILIARY, SUBJECT, PARTICLE, STRANDED, PREPOSITION = "IVAstpa"
PRONOUN, SPEAKER, UNTAGGED, OTHER = "cmuo"  # SPEAKER is a pronoun of the first or second person
REFLEXIVE = "r"  # given later, once all the MWEs have shown which pronouns are
VERBS = (INFINITIVE, VERB, AUXILIARY)


def roles_of(found: Occurrences, is_head: Array, is_lemma: Array) -> pa.Array:
    """For each MWE, its words' letters. With no tags, the head word is taken for a verb.

    The masks are over the MWEs' words: the heads, and those whose form is their lemma.
    """
    ids = column_of(found.rows, "words")
    offsets = offsets_of(lengths_of(ids))
    tags = {name: found.of_words(name) for name in ("upos", "deprel", "feats")}
    columns = {name: Strings.of(values) for name, values in tags.items()}

    def has(name: str, pattern: str) -> Array:
        values, codes = columns[name].values, columns[name].codes
        return mask_of(pc.match_substring_regex(values, pattern, ignore_case=True))[codes]

    mwe = owners(offsets) << 32
    governors = mwe | np.asarray(found.of_words("head").cast(pa.int32()).fill_null(0)).clip(0)
    inside = np.isin(governors, mwe | np.asarray(ids.flatten()))
    verb = has("upos", "^(VERB|AUX)$") | (has("upos", "^_?$") & is_head)
    subject = has("deprel", "^(nsubj|expl:subj|sb|ep)$")
    rules = {  # the first that applies
        AUXILIARY: verb & has("deprel", "^aux"),
        INFINITIVE: verb & (has("feats", "VerbForm=Inf") | (is_lemma & ~has("feats", "VerbForm"))),
        VERB: verb,
        SUBJECT: subject | (has("deprel", "^expl$") & has("feats", "Case=Nom")),
        PARTICLE: has("deprel", "^(compound:prt|prt|svp)$"),
        STRANDED: has("upos", "^ADP$") & ~inside & ~is_head,
        PREPOSITION: has("upos", "^ADP$"),
        UNTAGGED: has("upos", "^_?$"),
        SPEAKER: has("feats", "Person=[12]") & has("upos", "^PRON$"),
        PRONOUN: has("upos", "^PRON$"),
    }
    letters = pa.array([*rules, OTHER]).take(
        np.select(list(rules.values()), range(len(rules)), len(rules))
    )
    return pc.binary_join(lists_of(offsets, letters), "")
