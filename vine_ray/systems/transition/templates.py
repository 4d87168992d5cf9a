"""The features that a new transition model gets, in the language of `features/templates.py`.

A path is a register and then fields to follow, as named in `fields.py`: `s0.left.relation` is the
relation of the top word's leftmost dependent. A template joins up to four.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.features.hashing import hash_strings
from vine_ray.features.templates import paths_of, templates_in
from vine_ray.store.checks import require
from vine_ray.systems.transition import fields

WIDTH = 4
MAX_VALUES = 512  # the engine's room for values, and for each template's key and row
_SHORT_FOR = {
    "s1": "s0.below",
    "s2": "s0.below.below",
    "s3": "s0.below.below.below",
    "b1": "b0.next",
    "b2": "b0.next.next",
    "b3": "b0.next.next.next",
    "l1": "l0.unit_below",
    "l2": "l0.unit_below.unit_below",
}

SYNTAX = """
s0.form s0.lemma s0.kind s0.tag+s0.feats s1.form s1.lemma s1.kind s1.tag+s1.feats
b0.form b0.sign b0.tag+b0.feats b1.form b1.sign s2.sign s2.lemma b2.sign
s0.tag+s1.tag s0.sign+s1.sign s0.xpos+s1.xpos+b0.xpos s0.lemma+s1.lemma s0.lemma+s1.kind
s0.kind+s1.lemma s0.feats+s1.feats s0.suffix+s0.tag+s1.tag s1.suffix+s1.tag+s0.tag
s0.sign+b0.sign s0.lemma+b0.sign s0.kind+b0.lemma s0.lemma+b0.lemma
s0.tag+s1.tag+b0.tag s0.sign+s1.sign+b0.sign s0.tag+s1.tag+b0.sign s0.lemma+s1.tag+b0.tag
s0.tag+s1.lemma+b0.sign s0.tag+s1.tag+s2.tag s0.sign+s1.sign+s2.sign s0.tag+s1.tag+s2.tag+s3.tag
s0.tag+s1.tag+s2.tag+b0.tag s0.tag+b0.tag+b1.tag s0.kind+b0.sign+b1.sign
s0.tag+s1.tag+b0.tag+b1.tag s0.tag+b0.tag+b1.tag+b2.tag s0.tag+b0.sign+b1.tag+b2.tag
b0.tag+b1.tag+b2.tag+b3.tag s0.lemma+b0.sign+b1.tag
s0.tag+s1.tag+distance s0.sign+s1.sign+distance s0.kind+s1.kind+agrees
s0.tag+s1.tag+b0.tag+agrees s0.tag+s1.tag+s2.tag+agrees
s0.tag+s1.tag+s0.left.relation s0.tag+s1.tag+s0.right.relation s0.tag+s1.tag+s1.left.relation
s0.tag+s1.tag+s1.right.relation s0.tag+s1.tag+s0.left.sign s0.tag+s1.tag+s1.left.sign
s0.tag+s1.tag+s1.right.sign s0.tag+s0.right.sign+b0.sign
s0.tag+s0.left.relation+s0.left2.relation s1.tag+s1.right.relation+s1.right2.relation+s0.tag
s0.kind+s0.left_set s0.kind+s0.left_set+s1.kind s0.kind+s0.right_set+b0.sign
s1.kind+s1.left_set+s0.kind s1.kind+s1.right_set+s0.kind s0.tag+s0.left_set+b0.sign
s0.tag+s0.left_set+s1.tag+s1.left_set s0.tag+s0.left_set+s1.tag+b0.tag
s0.marker+s0.tag+s1.kind s0.marker+s1.lemma s0.marker+s0.lemma+s1.tag s0.marker+s2.lemma+s1.tag
s0.marker+s1.marker+s0.tag+s1.tag s0.marker+s1.marker+s0.left.relation
s0.marker+s1.tag+s2.kind s0.marker+s0.tag+b0.sign+b1.sign s1.marker+s1.tag+s0.kind+s2.tag
s0.marker+s0.tag+s1.tag+b0.sign s1.lemma+b0.sign s2.lemma+b0.sign
s0.tag+s1.tag+s0.edge.sign+s0.edge.previous.sign s0.tag+s1.tag+b0.previous.sign+b0.sign
s0.tag+s1.sign+s1.edge.previous.sign
s0.kind+b0.sign+b0.content.kind s0.tag+s1.tag+b0.sign+b1.content.kind s0.lemma+b0.content.lemma
s0.kind+b0.sign+b1.boundary.sign s0.tag+s1.tag+b0.tag+b1.boundary.kind
s0.tag+s1.tag+b0.boundary.kind+b0.boundary.next.boundary.kind
s0.tag+s1.tag+s1.verb_below.kind+b0.tag s0.marker+s1.verb_below.lemma
s0.kind+s1.sign+s1.verb_below.kind s0.kind+s0.left_set+s1.tag+s1.verb_below.kind
s0.tag+s1.sign+s2.tag+s2.left_set s0.tag+s1.sign+s2.tag+s0.left_set
move1 move1+move2 move1+move2+move3 move1+s0.tag+s1.tag
"""

FIXED = """
can_fuse+known_pair can_fuse+l0.form+l1.form can_fuse+l0.tag+l1.tag+known_pair
can_fuse+l0.form+l1.form+b0.sign can_fuse+l0.lemma+l1.lemma+l1.previous.lemma
known_next+l0.tag+b0.tag known+known_next+known_pair l0.form+b0.form+b1.form
"""

# The same knowledge for a parser that builds fixed MWEs from arcs, so that comparisons are fair.
FIXED_ARCS = """
known_pair+gap l0.form+l1.form+gap l0.tag+l1.tag+known_pair+gap l0.form+l1.form+b0.sign
l0.form+l1.form+l1.right.form l0.lemma+l1.lemma+l1.previous.lemma known_next+l0.tag+b0.tag
known+known_next+known_pair l0.form+b0.form+b1.form
"""

LEXICAL = """
l0.bag l0.bag+l1.bag l0.bag+l1.tag l0.tag+l1.bag l0.tag+l1.tag+l0.category+l1.category
l0.tag+l1.tag+l2.tag l0.category+known l1.category+known_pair+gap known_pair+in_step
known_pair+l0.tag+l1.tag+gap known_pair+l0.tag+l1.tag+in_step l0.bag+l1.bag+gap
l0.category+known+partner_known known_pair+l0.marker+l0.left_set
"""

# Whether a unit should wait for more words, which only an explicit Complete has to decide.
WAITING = """
l0.tag+l0.category+move1 l0.bag+b0.lemma l0.bag+b0.tag l0.bag+b1.lemma l0.bag+b0.content.lemma
l0.bag+partner.lemma partner_known+partner_gap l0.tag+partner.tag+partner_known+partner_gap
l0.bag+partner.lemma+partner_gap l0.tag+l0.category+partner_known+known_pair
"""

# What the syntactic templates would otherwise supply.
WORDS = """
l0.form l0.kind l0.xpos l0.tag+l0.feats l0.xpos+l1.xpos l0.form+l1.form l0.form+b0.form
l0.tag+b0.tag l0.tag+b0.lemma l0.tag+b0.tag+b1.tag l0.tag+l1.tag+b0.tag l0.bag+l0.previous.lemma
l0.bag+l0.previous.tag l0.bag+l0.xpos l0.suffix+l0.tag l0.prefix+l0.tag l0.prefix+l0.xpos
l0.tag+l1.tag+gap known+l0.xpos move1 move1+move2 move1+move2+move3
"""

GIVEN_PARSE = """
link link+known_pair link+l0.tag+l1.tag link+l0.bag link+l1.bag link+l0.bag+l1.bag
link+known_pair+l0.tag+l1.tag partner_link+partner_known l0.bag+partner.lemma+partner_link
partner_link+partner_known+l0.tag+partner.tag
l0.tag+l0.relation l0.bag+l0.relation l0.bag+l0.head.lemma l0.relation+l0.head.lemma
l0.bag+l0.relation+l0.head.tag l0.tag+l0.right.relation+l0.category l0.tag+l0.right.sign+l0.category
l0.tag+l0.right2.relation+l0.category l0.bag+l0.right.lemma l0.bag+l0.right2.lemma
l0.bag+l0.right.relation l0.bag+l0.left_set l0.bag+l0.right_set known+l0.relation
l0.tag+l0.right.relation+l1.tag+link l0.head.head.lemma+l0.bag
"""

RELATIONS = """
move move+child.tag move+child.sign move+child.lemma move+child.form child.tag+child.feats
move+child.tag+parent.tag move+child.sign+parent.kind move+child.xpos+parent.xpos
move+child.tag+parent.lemma move+child.lemma+parent.tag child.lemma+parent.lemma
move+child.tag+parent.tag+distance move+child.tag+parent.feats child.suffix+child.tag
child.marker+child.tag+parent.tag child.marker+parent.lemma child.marker+child.lemma
child.marker+child.kind+parent.right_set child.marker+parent.kind+parent.left_set
move+child.tag+child.left_set move+child.tag+parent.tag+child.left_set
move+child.tag+child.right_set move+child.tag+parent.tag+parent.left_set
move+child.tag+parent.tag+parent.right_set move+child.tag+child.left.sign
move+child.tag+parent.left.lemma move+child.tag+child.edge.previous.sign
move+child.tag+b0.sign move+child.tag+parent.tag+s2.sign move+child.kind+parent.kind+agrees
move+child.sign+child.next.sign move+child.sign+b0.sign+parent.tag
"""

# For relations that mark an MWE.
MWE_RELATIONS = "known_pair known_pair+child.tag+parent.tag known_pair+move+distance"

CATEGORIES = """
move move+l0.tag move+l0.bag move+l1.bag move+l0.tag+l1.tag l0.bag+l1.bag move+l0.size+l1.size
move+l0.tag+l1.bag move+l0.bag+l1.tag move+link move+l0.xpos+l1.xpos move+l0.prefix
"""


class Templates(NamedTuple):
    values: Array  # [values, 2]: NONE and a register, or an earlier value and a field of that word
    parts: Array  # [templates, 4]: positions in `values`
    seeds: Array  # [templates]


@cache
def compiled(text: str) -> Templates:
    values: dict[tuple[int, int], int] = {}

    def position(path: list[str]) -> int:
        register, *steps = *_SHORT_FOR.get(path[0], path[0]).split("."), *path[1:]
        field, links = vars(fields)[register.upper()], fields.WORD_REGISTERS
        found = values.setdefault((fields.NONE, field), len(values))
        for name in steps:
            require(field in links, f"{'.'.join(path)}, which follows what is not a word")
            field, links = vars(fields)[name.upper()], fields.WORD_FIELDS
            found = values.setdefault((found, field), len(values))
        return found

    names = templates_in(text)
    parts = [[position(path) for path in (paths_of(name) * WIDTH)[:WIDTH]] for name in names]
    require(max(len(values), 2 * len(names)) <= MAX_VALUES, "the number of templates")
    return Templates(np.array(list(values)), np.array(parts), hash_strings(pa.array(names)))
