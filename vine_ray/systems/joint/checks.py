"""Whether a saved `joint` model's card and arrays agree."""

from collections.abc import Sequence

import numpy as np

from vine_ray.store.card import Card, Tensors, unpack_json, within
from vine_ray.store.checks import require, require_range, require_shapes
from vine_ray.systems.joint.arc_finders import FEATURES, LEAF
from vine_ray.systems.transition.checks import check_stage
from vine_ray.systems.transition.stages import JointSettings


def check(card: Card, tables: Tensors, members: Sequence[Tensors]) -> None:
    settings, relations = JointSettings(**card.settings), unpack_json(tables["about"])["relations"]
    for stage in settings.stages().values():
        check_stage(stage, card, len(relations), tables, members)
    arcs = within("arcs", tables)
    require(bool(arcs) == (settings.others in ("dictionary", "tree")), "the setting `others`")
    if arcs:
        shape = len(arcs["keys"]) + 1, len(card.categories) + 1
        require_shapes(arcs, np.integer, {"counts": shape})
    for member in members:
        if tree := within("tree", member):
            _check_tree(tree)


def _check_tree(tree: Tensors) -> None:
    size, inner = len(tree["left"]), np.flatnonzero(tree["left"] != LEAF)
    names = "left", "right", "feature", "threshold", "share"
    require_shapes(tree, np.number, dict.fromkeys(names, (size,)))
    require_range({"feature": tree["feature"][inner]}, "feature", 0, FEATURES)
    for side in ("left", "right"):  # a child before its parent could make a walk endless
        require_range(tree, side, LEAF, size)
        require((tree[side][inner] > inner).all(), "the decision tree")
