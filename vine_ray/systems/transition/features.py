"""A configuration as feature keys."""

import numpy as np

from vine_ray.arrays import Array, inner_kernel, kernel
from vine_ray.features.hashing import SPREAD, mix
from vine_ray.systems.transition import fields as f
from vine_ray.systems.transition.fields import NONE
from vine_ray.systems.transition.lexicon import PART, WHOLE, Lexicon, look_up
from vine_ray.systems.transition.templates import WIDTH, Templates
from vine_ray.systems.transition.transitions import COMPLETE, LEFT_ARC, MERGE_F

_LOOK_AHEAD = 25
_SIBLINGS, _GRANDCHILD, _GRANDPARENT = -2, -3, -4


@inner_kernel
def observe(nodes: Array, registers: Array, lexicon: Lexicon, legal: int) -> None:
    """Fill the registers that compare words, or ask the lexicon."""
    top, unit, ahead, fold = registers[f.S0], registers[f.L0], registers[f.B0], registers[f.FOLD]
    second, lower = nodes[top, f.BELOW], nodes[unit, f.UNIT_BELOW]
    agreement, bag = nodes[top, f.AGREEMENT], nodes[unit, f.BAG]
    registers[f.DISTANCE] = _bucket(top - second) if second != NONE else NONE
    registers[f.AGREES] = (
        (agreement == nodes[second, f.AGREEMENT])
        + 2 * (agreement == nodes[nodes[second, f.BELOW], f.AGREEMENT])
        + 4 * (agreement == nodes[ahead, f.AGREEMENT])
    )
    registers[f.CAN_FUSE] = legal >> MERGE_F & 1
    registers[f.IN_STEP] = (nodes[top, f.UNIT] == unit) + 2 * (nodes[second, f.UNIT] == lower)
    registers[f.KNOWN] = look_up(lexicon, bag, fold)
    registers[f.KNOWN_NEXT] = look_up(lexicon, bag + nodes[ahead, f.BAG], fold)
    registers[f.KNOWN_PAIR] = look_up(lexicon, bag + nodes[lower, f.BAG], fold)
    registers[f.GAP] = _bucket(unit - nodes[lower, f.LAST]) if lower != NONE else NONE
    registers[f.LINK] = _link(nodes, lower, unit)

    partner, known, link, best = NONE, 0, NONE, 0
    if legal >> COMPLETE & 1 and registers[f.KNOWN] & PART:
        # Find the word ahead that best continues the top unit: a whole MWE, joined by an arc.
        word = ahead
        while word != NONE and word < ahead + _LOOK_AHEAD:
            status = look_up(lexicon, bag + nodes[word, f.BAG], fold)
            if status & PART or status >= WHOLE:
                joined = _link(nodes, unit, word)
                merit = 1 + (status >= WHOLE) + (joined != NONE) + 2 * (joined >= 0)
                if merit > best:
                    partner, known, link, best = word, status, joined, merit
            word = nodes[word, f.NEXT]
    registers[f.PARTNER], registers[f.PARTNER_KNOWN] = partner, known
    registers[f.PARTNER_LINK] = link
    registers[f.PARTNER_GAP] = _bucket(partner - ahead + 1) if partner != NONE else NONE


@inner_kernel
def observe_move(nodes: Array, registers: Array, move: int) -> None:
    """Fill the registers that the choice of a label needs."""
    top = registers[f.S0]
    parent, child = (top, nodes[top, f.BELOW]) if move == LEFT_ARC else (nodes[top, f.BELOW], top)
    registers[f.MOVE], registers[f.PARENT], registers[f.CHILD] = move, parent, child


@inner_kernel
def extract(
    nodes: Array, registers: Array, templates: Templates, values: Array, keys: Array
) -> None:
    """Write a 32-bit key for each template. `values` is scratch space."""
    sources, parts, seeds = templates
    for index in range(len(sources)):
        source, field = sources[index, 0], sources[index, 1]
        values[index] = registers[field] if source == NONE else nodes[values[source], field]
    for index in range(len(parts)):
        key = seeds[index]
        for part in range(WIDTH):
            key = key * SPREAD + values[np.uint64(parts[index, part])]
        keys[index] = mix(key, 0) >> 32


@kernel
def _bucket(distance: int) -> int:
    return distance if distance < 5 else 5 + (distance > 7) + (distance > 12) + (distance > 20)


@inner_kernel
def _link(nodes: Array, first: int, second: int) -> int:
    """The relation and direction of an arc between two units, or else a looser kinship."""
    link, one = NONE, first
    while one != NONE:
        other, above = second, nodes[one, f.HEAD]
        while other != NONE:
            head = nodes[other, f.HEAD]
            if head == one:
                return int(2 * nodes[other, f.RELATION])
            if above == other:
                return int(2 * nodes[one, f.RELATION] + 1)
            if nodes[head, f.HEAD] == one:
                link = _GRANDCHILD
            elif nodes[above, f.HEAD] == other:
                link = _GRANDPARENT
            elif head == above and head != NONE:
                link = _SIBLINGS
            other = nodes[other, f.UNIT_NEXT] if other < second + _LOOK_AHEAD else NONE
        one = nodes[one, f.UNIT_NEXT] if one < first + _LOOK_AHEAD else NONE
    return link
