"""The transition system of Constant and Nivre (2016). Each transition takes constant time.

A system is a set of moves, as bits. Without the arcs it is the lexical stack alone. Without
Complete, a lexical unit leaves as soon as all its words have heads.
"""

from vine_ray.arrays import Array, inner_kernel, kernel
from vine_ray.features.hashing import mix
from vine_ray.systems.transition import fields as f
from vine_ray.systems.transition.fields import NONE

# MERGE_PART is Merge-N inside an MWE made binary. MARK gives a category to a single unit.
SHIFT, COMPLETE, LEFT_ARC, RIGHT_ARC, MERGE_F, MERGE_N, MERGE_PART, MARK, MOVES = range(9)

ARCS = 1 << LEFT_ARC | 1 << RIGHT_ARC
NON_FIXED = 1 << MERGE_N | 1 << MERGE_PART | 1 << MARK
WITH_CATEGORY = 1 << MERGE_N | 1 << MARK
OPTIONAL = NON_FIXED | 1 << MERGE_F  # a model has these only if its training data did
SET_BITS = 63  # a set of moves, classes or relations is the bits of one integer
FIXED_ARC = -2  # the relation that Merge-F writes
MAX_MWE_WORDS = 64  # keeps the output linear, however deep the embedding


def system_of(*, arcs: bool, fixed: bool, non_fixed: bool, explicit: bool = True) -> int:
    complete = (explicit or not arcs) << COMPLETE
    return 1 << SHIFT | complete | ARCS * arcs | fixed << MERGE_F | NON_FIXED * non_fixed


@kernel
def begin(registers: Array, first_word: int, fold: int) -> None:
    registers[:] = NONE
    registers[f.B0], registers[f.FOLD] = first_word, fold


@inner_kernel
def legal_moves(system: int, nodes: Array, registers: Array) -> int:
    """As bits. There are none only in a terminal configuration."""
    top, unit = registers[f.S0], registers[f.L0]
    second, lower = nodes[top, f.BELOW], nodes[unit, f.UNIT_BELOW]
    moves = (registers[f.B0] != NONE) << SHIFT | (second != NONE) * ARCS
    if unit == NONE:
        return int(moves & system)
    if not moves:  # the root has its head now, so even an implicit Complete is due
        system |= 1 << COMPLETE
    moves |= 1 << COMPLETE
    fresh = registers[f.MOVE1] == SHIFT or registers[f.MOVE1] == MERGE_F
    moves |= fresh << MARK
    if lower != NONE:
        if nodes[unit, f.SIZE] + nodes[lower, f.SIZE] <= MAX_MWE_WORDS:
            moves |= 1 << MERGE_N | 1 << MERGE_PART
        if (
            registers[f.MOVE1] == SHIFT
            and nodes[unit, f.PREVIOUS] == lower
            and nodes[lower, f.CATEGORY] == NONE
            and (not system & ARCS or (second == lower and nodes[lower, f.DEPENDENTS] == 0))
        ):
            moves |= 1 << MERGE_F
    return int(moves & system)


@inner_kernel
def apply(system: int, nodes: Array, registers: Array, move: int, label: int) -> None:
    """`label` is an arc's relation or an MWE's category, and otherwise 0."""
    top, unit = registers[f.S0], registers[f.L0]
    second, lower = nodes[top, f.BELOW], nodes[unit, f.UNIT_BELOW]
    if move == SHIFT:
        word = registers[f.B0]
        registers[f.B0], registers[f.L0] = nodes[word, f.NEXT], word
        nodes[word, f.UNIT_BELOW] = unit
        if unit != NONE:
            nodes[unit, f.UNIT_ABOVE] = word
        if system & ARCS:
            registers[f.S0], nodes[word, f.BELOW] = word, top
            is_verb = nodes[top, f.ROLE] & f.IS_VERB
            nodes[word, f.VERB_BELOW] = top if is_verb else nodes[top, f.VERB_BELOW]
    elif move == COMPLETE:
        _leave(nodes, registers, unit)
    elif move == MARK:
        nodes[unit, f.CATEGORY] = label
    elif move == MERGE_F:
        fuse(nodes, lower, unit)
        _leave(nodes, registers, unit)
        registers[f.S0] = second
    elif 1 << move & NON_FIXED:
        _append(nodes, lower, unit)
        _leave(nodes, registers, unit)
        nodes[lower, f.HEADLESS] += nodes[unit, f.HEADLESS]
        nodes[lower, f.CATEGORY] = label if move == MERGE_N else f.PARTIAL
    else:
        head, dependent = (top, second) if move == LEFT_ARC else (second, top)
        attach(nodes, head, dependent, label)
        registers[f.S0] = head
        nodes[head, f.BELOW] = nodes[second, f.BELOW]
        nodes[head, f.VERB_BELOW] = nodes[second, f.VERB_BELOW]
        owner = nodes[dependent, f.UNIT]
        nodes[owner, f.HEADLESS] -= 1
        if not system & 1 << COMPLETE and nodes[owner, f.HEADLESS] == 0:
            _leave(nodes, registers, owner)
    registers[f.MOVE3], registers[f.MOVE2] = registers[f.MOVE2], registers[f.MOVE1]
    registers[f.MOVE1] = move + MOVES * label


@inner_kernel
def attach(nodes: Array, head: int, dependent: int, relation: int) -> None:
    """Add an arc outside the head's earlier ones."""
    nodes[dependent, f.HEAD], nodes[dependent, f.RELATION] = head, relation
    nodes[head, f.DEPENDENTS] += 1
    if dependent < head:
        nodes[head, f.LEFT2], nodes[head, f.LEFT] = nodes[head, f.LEFT], dependent
        nodes[head, f.LEFT_SET] |= 1 << relation % SET_BITS
        nodes[head, f.EDGE] = nodes[dependent, f.EDGE]
    else:
        nodes[head, f.RIGHT2], nodes[head, f.RIGHT] = nodes[head, f.RIGHT], dependent
        nodes[head, f.RIGHT_SET] |= 1 << relation % SET_BITS
    if nodes[dependent, f.ROLE] & f.IS_MARKER:
        nodes[head, f.MARKER] = nodes[dependent, f.LEMMA]


@inner_kernel
def fuse(nodes: Array, first: int, word: int) -> None:
    """Make `word` part of the token just before it."""
    _append(nodes, first, word)
    nodes[word, f.HEAD], nodes[word, f.RELATION] = first, FIXED_ARC
    for field in (f.FORM, f.LEMMA, f.SIGN):
        nodes[first, field] = mix(nodes[first, field], nodes[word, field])
    # "because of" goes on like its last word, where that is a marker.
    if nodes[word, f.ROLE] & f.IS_MARKER:
        nodes[first, f.TAG], nodes[first, f.ROLE] = nodes[word, f.TAG], nodes[word, f.ROLE]
    nodes[first, f.KIND] = mix(nodes[first, f.TAG], nodes[word, f.TAG])
    following = nodes[first, f.NEXT] = nodes[word, f.NEXT]
    if following != NONE:
        nodes[following, f.PREVIOUS] = first


@inner_kernel
def _append(nodes: Array, lower: int, unit: int) -> None:
    nodes[nodes[lower, f.LAST], f.UNIT_NEXT] = unit
    nodes[lower, f.LAST] = nodes[unit, f.LAST]
    nodes[lower, f.SIZE] += nodes[unit, f.SIZE]
    nodes[lower, f.BAG] += nodes[unit, f.BAG]
    while unit != NONE:
        nodes[unit, f.UNIT] = lower
        unit = nodes[unit, f.UNIT_NEXT]


@inner_kernel
def _leave(nodes: Array, registers: Array, unit: int) -> None:
    below, above = nodes[unit, f.UNIT_BELOW], nodes[unit, f.UNIT_ABOVE]
    if above == NONE:
        registers[f.L0] = below
    else:
        nodes[above, f.UNIT_BELOW] = below
    if below != NONE:
        nodes[below, f.UNIT_ABOVE] = above
