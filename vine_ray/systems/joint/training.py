"""Training the joint parser, and the systems that the talk compares it with."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.evaluation.attachment import evaluate_attachment
from vine_ray.evaluation.parseme import Seen
from vine_ray.features.vectors import Vectors
from vine_ray.store.card import Cell, Tensors, pack_json, under
from vine_ray.store.loading import SavedModel
from vine_ray.systems.joint import arc_finders
from vine_ray.systems.transition.classifier import Examples, Weights
from vine_ray.systems.transition.configuration import tagged_nodes, with_parse
from vine_ray.systems.transition.oracle import projective
from vine_ray.systems.transition.perceptron import train_perceptron
from vine_ray.systems.transition.stages import AFTER, BEFORE, PARSER, JointSettings
from vine_ray.systems.transition.training import TransitionRecipe, stage_examples
from vine_ray.table.schema import with_columns
from vine_ray.training.data import Labelled
from vine_ray.training.recipe import Assessment, Monitor, Prepared
from vine_ray.trees.analysis import Analysis
from vine_ray.trees.forest import ROOT
from vine_ray.trees.representations import to_dummy, to_labels

_LEAST_IN_A_LEAF = 10


@dataclass(frozen=True)
class _Examples:
    decisions: dict[str, Examples]
    arcs: tuple[Array, Array] | None  # for a decision tree


class JointRecipe(TransitionRecipe):
    settings_class = JointSettings
    needs_mwes = False
    settings: JointSettings

    def prepare(self, train: Labelled, dev: Labelled | None, vectors: Vectors | None) -> Prepared:
        settings, counts, tagged = self.settings, Counter[str](), tagged_nodes(train.words)
        mwes = train.mwes.in_categories(self.card.categories)
        gold = replace(Analysis.of(train.words), mwes=mwes)
        tree = self._tree_to_learn(gold, counts)
        fixed, nothing = tree.continues_fixed(), np.zeros(len(train.words), bool)
        if (fixed | (tree.head == ROOT)).all():
            raise UserError(f"{self.card.language}: the training data has no arcs to learn from")
        if settings.fixed != "arcs":
            counts["fixed arcs kept as plain arcs"] += int(sum(tree.has_relation("fixed") & ~fixed))
        tables: Tensors = {}
        decisions: dict[str, Examples] = {}
        for name, stage in settings.stages().items():
            as_tokens = {BEFORE: settings.fixed == "before", PARSER: settings.fixed != "arcs"}
            own, examples = stage_examples(
                stage,
                with_parse(tagged, tree.head, tree.relations) if name == AFTER else tagged,
                replace(tree, mwes=mwes),
                fixed,
                fixed if as_tokens.get(name) else nothing,
                settings.min_count,
                counts,
            )
            tables |= own
            decisions |= examples
        arcs = None
        if settings.others in ("dictionary", "tree"):
            keys, category = arc_finders.arc_keys(tagged, gold), arc_finders.gold_arcs(gold)
            counts["MWEs that are not one arc"] += len(mwes) - int(np.sum(category >= 0))
            tables |= under("arcs", arc_finders.count_arcs(keys, category, len(mwes.categories)))
            if settings.others == "tree":
                arcs = arc_finders.held_out_examples(keys, category, gold)
        names = tree.relations.values.to_pylist()
        root = names[np.bincount(tree.relations.codes[tree.head == ROOT]).argmax()]
        about = {"relations": names, "root": root, "simplified": +counts}
        tables["about"] = pack_json(about)
        self.report_simplified(counts)
        return Prepared(tables, _Examples(decisions, arcs), dev)

    def _tree_to_learn(self, gold: Analysis, counts: Counter[str]) -> Analysis:
        labels, left_out = self.settings.others == "labels", Counter[str]()
        if self.settings.structure == "dummy":
            tree = projective(to_dummy(gold, left_out, labelled=labels), counts)
        else:
            tree = projective(gold, counts)
            tree = to_labels(tree, left_out) if labels else tree
        if labels:
            counts["MWEs that the tree cannot hold"] += left_out.total()
        return tree

    def train(self, examples: _Examples, cell: Cell, monitor: Monitor) -> Tensors:
        """A cell takes seconds, so it keeps no checkpoint and starts again if interrupted."""
        done, epochs = count(1), self.settings.epochs * len(examples.decisions)

        def epoch_done(error: float) -> None:
            monitor.epoch_done(next(done), epochs, error, dict)

        tensors: Tensors = {}
        for name, decision in examples.decisions.items():
            matrix = train_perceptron(decision, self.settings, cell.seed, epoch_done)
            tensors |= under(name, Weights.of(decision.keys, matrix)._asdict())
        if examples.arcs is not None and examples.arcs[1].any():
            tensors |= under("tree", _decision_tree(*examples.arcs, cell.seed))
        return tensors

    def assess(self, saved: SavedModel, train: Labelled, prepared: Prepared) -> Assessment | None:
        if (dev := prepared.dev) is None:
            return None
        found = saved.load().predict(dev.words, dev.forest)
        arcs = evaluate_attachment(dev.table, with_columns(dev.table, **found.columns))
        scores = {"attachment": arcs.to_json()}
        return Assessment(dev, found.mwes, Seen(train.table), other_scores=scores)


def _decision_tree(features: Array, is_mwe: Array, seed: int) -> Tensors:
    from sklearn.tree import DecisionTreeClassifier  # slow to import, and seldom needed

    learner = DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=_LEAST_IN_A_LEAF, random_state=seed
    )
    tree = learner.fit(features, is_mwe).tree_
    return {
        "left": tree.children_left,
        "right": tree.children_right,
        "feature": tree.feature,
        "threshold": tree.threshold,
        "share": tree.value[:, 0, -1],
    }
