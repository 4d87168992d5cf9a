"""Run a transition system over a batch: greedily, or along given steps to make examples."""

import numpy as np

from vine_ray.arrays import Array, inner_kernel, kernel, offsets_of
from vine_ray.systems.transition import fields as f
from vine_ray.systems.transition import transitions as t
from vine_ray.systems.transition.classifier import Classifier, best_class
from vine_ray.systems.transition.features import extract, observe, observe_move
from vine_ray.systems.transition.lexicon import FOLDS, NO_FOLD, Lexicon
from vine_ray.systems.transition.templates import MAX_VALUES, Templates
from vine_ray.table.mwes import Mwes

# A step: the moves that were legal, the transition taken, and the top lexical unit afterwards.
LEGAL, MOVE, LABEL, UNIT, SIZE, STEP_FIELDS = range(6)
STEPS_PER_WORD = 4  # Shift, Mark, an arc, and a merge or Complete


@inner_kernel
def take_step(
    system: int, nodes: Array, registers: Array, legal: int, move: int, label: int, step: Array
) -> None:
    t.apply(system, nodes, registers, move, label)
    step[LEGAL], step[MOVE], step[LABEL], step[UNIT] = legal, move, label, registers[f.L0]
    step[SIZE] = nodes[registers[f.L0], f.SIZE]


@kernel
def parse(
    system: int,
    nodes: Array,
    offsets: Array,
    lexicon: Lexicon,
    moves: Classifier,
    relations: Classifier,
    categories: Classifier,
) -> Array:
    """Take the best legal move until none is left. Returns the steps; the arcs are in `nodes`."""
    steps = np.empty((STEPS_PER_WORD * offsets[-1], STEP_FIELDS), np.int64)
    registers, count = np.empty(f.REGISTERS, np.int64), 0
    values, keys = np.empty(MAX_VALUES, np.int64), np.empty(MAX_VALUES, np.int32)
    widest = max(moves.matrix.shape[1], relations.matrix.shape[1], categories.matrix.shape[1])
    scores = np.empty(widest, np.float32)
    for sentence in np.flatnonzero(offsets[1:] > offsets[:-1]):
        t.begin(registers, offsets[sentence], NO_FOLD)
        while True:
            legal = t.legal_moves(system, nodes, registers)
            if not legal:
                break
            move = label = 0
            if legal & legal - 1:  # more than one is legal
                observe(nodes, registers, lexicon, legal)
                extract(nodes, registers, moves.templates, values, keys)
                move = best_class(moves, keys, scores, legal)
            else:
                while not legal >> move & 1:
                    move += 1
            if 1 << move & (t.ARCS | t.WITH_CATEGORY):
                labeller = relations if 1 << move & t.ARCS else categories
                observe_move(nodes, registers, move)
                extract(nodes, registers, labeller.templates, values, keys)
                label = best_class(labeller, keys, scores, -1)
            take_step(system, nodes, registers, legal, move, label, steps[count])
            count += 1
    return steps[:count]


@kernel
def replay(
    system: int,
    nodes: Array,
    offsets: Array,
    lexicon: Lexicon,
    templates: Templates,
    steps: Array,
    wanted: Array,
) -> Array:
    """The feature keys before each wanted step, as [examples, templates]."""
    keys = np.empty((np.count_nonzero(wanted), len(templates.seeds)), np.int32)
    registers, values = np.empty(f.REGISTERS, np.int64), np.empty(MAX_VALUES, np.int64)
    count = example = 0
    for sentence in np.flatnonzero(offsets[1:] > offsets[:-1]):
        t.begin(registers, offsets[sentence], int(sentence) % FOLDS)
        while True:
            legal = t.legal_moves(system, nodes, registers)
            if not legal:
                break
            move, label = steps[count, MOVE], steps[count, LABEL]
            if wanted[count]:
                observe(nodes, registers, lexicon, legal)
                observe_move(nodes, registers, move)
                extract(nodes, registers, templates, values, keys[example])
                example += 1
            t.apply(system, nodes, registers, move, label)
            count += 1
    return keys


def built_mwes(nodes: Array, steps: Array, categories: tuple[str, ...]) -> Mwes:
    """Every unit that got a category, embedded ones too."""
    named = steps[1 << steps[:, MOVE] & t.WITH_CATEGORY > 0]
    offsets = offsets_of(named[:, SIZE])
    words = _unit_words(nodes, named[:, UNIT].copy(), offsets)
    return Mwes(offsets, words, named[:, LABEL], categories, np.full(len(named), np.nan, "float32"))


@kernel
def _unit_words(nodes: Array, units: Array, offsets: Array) -> Array:
    words = np.empty(offsets[-1], np.int64)
    for index, word in enumerate(units):
        for position in range(offsets[index], offsets[index + 1]):
            words[position], word = word, nodes[word, f.UNIT_NEXT]
    return words
