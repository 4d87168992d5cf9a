"""The features that a new `fast` model gets, in the language of `features/templates.py`."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from vine_ray.arrays import Array
from vine_ray.features.templates import format_1_templates, templates_in
from vine_ray.store.card import Tensors, unpack_json

# For the linear gate, which sees every word.
GATE = """
upos+deprel+head.upos lemma+deprel deprel+head.lemma suffix3+deprel prefix3+upos
upos+word_rate+head.word_rate deprel+word_rate deprel+upos+head.word_rate
"""

# Training counts how often each kind of arc is in an MWE. That gives the attributes NAME_rate and
# NAME_kind.
ARC_COUNTS = {
    "dependent": "lemma+relation",
    "governor": "head.lemma+relation+upos",
    "pair": "lemma+head.lemma",
    "affix": "suffix3+head.lemma",
}
_MWE_COUNTS = """
pair_rate pair_kind affix_rate affix_kind alone_rate alone_kind joined_rate joined_kind
"""

# For the networks, in groups that the setting `without` can leave out.
GROUPS = {
    "tags": """upos xpos deprel relation+upos+head.upos distance distance+relation head.xpos
        head.deprel""",
    "words": "lemma form head.lemma head.lemma+relation",
    "affixes": "prefix2+upos prefix3+upos prefix5 suffix2+upos suffix3 suffix5 ending+upos",
    "morphology": "feat0 feat1 feat2 feat3 feat4 feat5",
    "children": """child0.relation+child0.upos child1.relation+child1.upos
        child2.relation+child2.upos child3.relation+child3.upos child4.relation+child4.upos
        child5.relation+child5.upos
        child0.lemma child1.lemma child2.lemma child3.lemma child4.lemma child5.lemma""",
    "neighbours": "before.lemma after.lemma before.upos after.upos",
    "counts": f"""word_rate word_kind head.word_rate dependent_rate dependent_kind governor_rate
        governor_kind {_MWE_COUNTS}""",
    "lexicon": """node_entry_rate node_shape_rate node_forms_rate node_order_rate
        arc_entry_rate arc_shape_rate arc_forms_rate arc_order_rate
        node_kind node_extent arc_kind arc_extent other_kind other_extent
        node_kind+node_role node_pattern node_gap other_entry_rate other_shape_rate""",
}


def current_templates() -> dict[str, Any]:
    """What training saves in a model's tables."""
    recalling = _MWE_COUNTS + GROUPS["lexicon"]
    return {"gate": GATE, "arc_counts": ARC_COUNTS, "groups": GROUPS, "recalling": recalling}


class ModelTemplates(NamedTuple):
    """The templates that one model was trained with."""

    gate: tuple[str, ...]
    arc_counts: dict[str, str]
    network: tuple[str, ...]
    group: tuple[str, ...]  # of each of the network's
    recalls_training: Array  # whether each of the network's tells that this very MWE was seen

    @classmethod
    def of(cls, tables: Tensors, without: Collection[str]) -> "ModelTemplates":
        own = "templates" in tables
        saved = unpack_json(tables["templates"]) if own else format_1_templates("fast")
        groups = {name: text for name, text in saved["groups"].items() if name not in without}
        pairs = [(each, name) for name, text in groups.items() for each in templates_in(text)]
        network, group = zip(*pairs, strict=True)
        recalls = np.isin(network, templates_in(saved["recalling"]))
        return cls(templates_in(saved["gate"]), saved["arc_counts"], network, group, recalls)
