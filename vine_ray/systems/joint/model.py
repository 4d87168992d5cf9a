"""From tagged words to a tree and its MWEs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.store.card import Tensors, unpack_json, within
from vine_ray.store.checks import require, require_shapes
from vine_ray.store.model import Model, Prediction
from vine_ray.systems.joint.arc_finders import ArcCounts, arc_keys, check_tree, tree_probability
from vine_ray.systems.transition import fields
from vine_ray.systems.transition.configuration import tagged_nodes, with_parse, with_tokens
from vine_ray.systems.transition.stages import AFTER, BEFORE, PARSER, JointSettings
from vine_ray.systems.transition.trained_stage import TrainedStage
from vine_ray.systems.transition.transitions import FIXED_ARC
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Strings, Words
from vine_ray.trees.analysis import FIXED, Analysis, stale_columns, word_column
from vine_ray.trees.forest import Forest
from vine_ray.trees.representations import from_labels


class JointModel(Model):
    needs_parse = False
    gives_probabilities = False
    batch_words = 100_000
    words_per_second = 150_000

    def build(self, tables: Tensors, members: Sequence[Tensors]) -> None:
        card, self.settings = self.card, JointSettings(**self.card.settings)
        about = unpack_json(tables["about"])
        self.stages = {
            name: TrainedStage(stage, card, len(about["relations"]), tables, members)
            for name, stage in self.settings.stages().items()
        }
        # The last two are at FIXED_ARC and at NONE.
        self._relations = pa.array([*about["relations"], FIXED, about["root"]])
        self._arc_counts = arcs = within("arcs", tables)
        needs_arcs = self.settings.others in ("dictionary", "tree")
        require(bool(arcs) == needs_arcs, "the setting `others`")
        if arcs:
            shape = len(arcs["keys"]) + 1, len(card.categories) + 1
            require_shapes(arcs, np.integer, {"counts": shape})
        self._trees = [within("tree", member) for member in members]
        for tree in filter(None, self._trees):
            check_tree(tree)

    def predict(self, words: Words, forest: Forest) -> Prediction:
        return prediction_of(words, self.analyse(words))

    def analyse(self, words: Words, continues: Array | None = None) -> Analysis:
        """`continues` masks the later words of fixed MWEs that are known beforehand."""
        tagged, early = tagged_nodes(words), None
        if BEFORE in self.stages:
            nodes = tagged.copy()
            early = self.stages[BEFORE].run(nodes, words.offsets)
            if continues is None:
                continues = nodes[:-1, fields.RELATION] == FIXED_ARC
        nodes = with_tokens(tagged, np.zeros(0, bool) if continues is None else continues)
        mwes = self.stages[PARSER].run(nodes, words.offsets)
        names = Strings.of(self._relations)
        relations = Strings(names.values, names.codes[nodes[:-1, fields.RELATION]])
        parse = Analysis(words.offsets, nodes[:-1, fields.HEAD].copy(), relations, mwes)
        if self.settings.others == "labels":
            return from_labels(parse)
        if self.settings.others == "before" and early is not None:
            mwes = early
        elif AFTER in self.stages:
            mwes = self.stages[AFTER].run(with_parse(tagged, parse.head, relations), words.offsets)
        elif self._arc_counts:
            mwes = self._among_arcs(tagged, parse)
        return replace(parse, mwes=mwes)

    def _among_arcs(self, tagged: Array, parse: Analysis) -> Mwes:
        arcs = ArcCounts(self._arc_counts, arc_keys(tagged, parse), parse)
        if not self._trees[0]:
            return arcs.mwes(arcs.in_dictionary())
        features = arcs.features()
        return arcs.mwes(np.mean([tree_probability(t, features) for t in self._trees], 0) > 0.5)


def prediction_of(words: Words, analysis: Analysis) -> Prediction:
    table, readable = words.given, ~words.unreadable
    parse = {"head": pa.array(analysis.head_ids()), "deprel": analysis.relation_strings()}
    columns = {
        name: word_column(table, name, words.offsets, new, readable) for name, new in parse.items()
    }
    return Prediction(analysis.mwes, columns | stale_columns(table, words, readable))
