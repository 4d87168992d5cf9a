"""The transition engine as a plain dependency parser, with weights of a byte each."""

from functools import cache

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.features.keys import values_at
from vine_ray.store.card import Tensors, unpack_json, within
from vine_ray.systems.analyser.weights import unpack
from vine_ray.systems.analyser.window import Windows
from vine_ray.systems.transition import engine, fields, templates, transitions
from vine_ray.systems.transition.classifier import Classifier
from vine_ray.systems.transition.configuration import tagged_nodes
from vine_ray.systems.transition.lexicon import Lexicon, count_bags
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Strings, Words
from vine_ray.trees.analysis import Analysis

SYSTEM = transitions.system_of(arcs=True, fixed=False, non_fixed=False, explicit=False)
# The analyser has no XPOS or prefix, so these fields hold a word's class and group.
MOVES = (
    templates.SYNTAX
    + """
s0.xpos+s1.tag s1.xpos+s0.tag s0.xpos+b0.tag b0.xpos+s0.tag s0.prefix+s1.prefix
s0.marker+s1.xpos s0.marker+s0.xpos+s1.tag s0.prefix+b0.prefix+s1.tag
"""
)
RELATIONS = templates.RELATIONS + "move+child.xpos move+parent.xpos+child.tag"


@cache
def no_lexicon() -> Lexicon:
    return Lexicon.of(*count_bags(np.zeros(0), np.zeros(0), [], []))


def parser_input(words: Words, windows: Windows) -> Array:
    nodes = tagged_nodes(words)
    for field, name in ((fields.XPOS, "class"), (fields.PREFIX, "group")):
        nodes[:-1, field] = values_at(windows.attributes[name], windows.places[""])
    return nodes


class TreeParser:
    def __init__(self, tensors: Tensors) -> None:
        names = unpack_json(tensors["names"])
        self._names = pa.array([*names, "root"], pa.string())  # a root's relation is NONE, the last
        self._moves = _classifier(within("moves", tensors), transitions.MERGE_F)
        self._relations = _classifier(within("relations", tensors), len(names))

    def __call__(self, words: Words, windows: Windows) -> Analysis:
        nodes, labels = parser_input(words, windows), self._relations
        engine.parse(SYSTEM, nodes, words.offsets, no_lexicon(), self._moves, labels, labels)
        codes = (nodes[:-1, fields.RELATION] % len(self._names)).astype(np.int32)
        head = nodes[:-1, fields.HEAD].copy()
        return Analysis(words.offsets, head, Strings(self._names, codes), Mwes.from_spans([]))


def _classifier(packed: Tensors, classes: int) -> Classifier:
    compiled = templates.compiled(unpack_json(packed["templates"]))
    return Classifier(compiled, *unpack(packed, classes), np.arange(classes))
