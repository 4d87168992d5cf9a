"""The features of the `fast` preset, in groups that can be left out one at a time.

Saved models hold keys made from these strings: to change one is to change the model format.
"""

from vine_ray.features.attributes import CHILDREN, MORPHOLOGY
from vine_ray.systems.fast.match_features import VIEWS

# For the linear gate, which sees every word.
GATE = (
    "upos deprel head.upos",
    "lemma deprel",
    "deprel head.lemma",
    "suffix3 deprel",
    "prefix3 upos",
    "upos word_rate head.word_rate",
    "deprel word_rate",
    "deprel upos head.word_rate",
)

# Events whose counts in training become attributes: these are about a word's arc.
ARC_TALLIES = {
    "dependent": "lemma relation",
    "governor": "head.lemma relation upos",
    "pair": "lemma head.lemma",
    "affix": "suffix3 head.lemma",
}

_CHILD = [f"child{number}" for number in range(CHILDREN)]

GROUPS = {
    "tags": (
        "upos",
        "xpos",
        "deprel",
        "relation upos head.upos",
        "distance",
        "distance relation",
        "head.xpos",
        "head.deprel",
    ),
    "words": ("lemma", "form", "head.lemma", "head.lemma relation"),
    "affixes": (
        "prefix2 upos",
        "prefix3 upos",
        "prefix5",
        "suffix2 upos",
        "suffix3",
        "suffix5",
        "ending upos",
    ),
    "morphology": tuple(f"feat{number}" for number in range(MORPHOLOGY)),
    "children": (
        *[f"{child}.relation {child}.upos" for child in _CHILD],
        *[f"{child}.lemma" for child in _CHILD],
    ),
    "neighbours": ("before.lemma", "after.lemma", "before.upos", "after.upos"),
    "counts": (
        "word_rate",
        "word_kind",
        "head.word_rate",
        *[
            f"{name}_{part}"
            for name in (*ARC_TALLIES, "alone", "joined")
            for part in ("rate", "kind")
        ],
    ),
    "lexicon": (
        *[f"{role}_{view}_rate" for role in ("node", "arc") for view in VIEWS],
        *[f"{role}_{part}" for role in ("node", "arc", "other") for part in ("kind", "extent")],
        "node_kind node_role",
        "node_pattern",
        "node_gap",
        "other_entry_rate",
        "other_shape_rate",
    ),
}
