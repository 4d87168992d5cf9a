"""Training the lexical stack with linear SVMs, after Al Saied et al. (2018)."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.svm import LinearSVC

from vine_ray.arrays import offsets_of
from vine_ray.features.vectors import Vectors
from vine_ray.store.card import Cell, Tensors, under
from vine_ray.systems.transition.classifier import Examples, Weights
from vine_ray.systems.transition.configuration import tagged_nodes, with_parse
from vine_ray.systems.transition.stages import OVER_A_PARSE, AtilfSettings
from vine_ray.systems.transition.training import TransitionRecipe, stage_examples
from vine_ray.training.data import Labelled
from vine_ray.training.recipe import Monitor, Prepared
from vine_ray.trees.analysis import Analysis


class AtilfRecipe(TransitionRecipe):
    settings_class = AtilfSettings
    default_seeds = (1,)  # the problem is convex
    settings: AtilfSettings

    def prepare(self, train: Labelled, dev: Labelled | None, vectors: Vectors | None) -> Prepared:
        mwes = train.mwes.in_categories(self.card.categories)
        gold, counts = replace(Analysis.of(train.words), mwes=mwes), Counter[str]()
        nodes = with_parse(tagged_nodes(train.words), gold.head, gold.relations)
        no_fixed = np.zeros(len(train.words), bool)
        tables, examples = stage_examples(
            OVER_A_PARSE, nodes, gold, no_fixed, no_fixed, self.settings.min_count, counts
        )
        self.report_simplified(counts)
        return Prepared(tables, examples, dev)

    def train(self, examples: dict[str, Examples], cell: Cell, monitor: Monitor) -> Tensors:
        tensors: Tensors = {}
        for done, (name, decision) in enumerate(examples.items(), 1):
            tensors |= under(name, _train_svm(decision, self.settings.cost, cell.seed)._asdict())
            monitor.epoch_done(done, len(examples), 0.0, dict)
        return tensors


def _train_svm(examples: Examples, cost: float, seed: int) -> Weights:
    """One class against the rest. The templates include a bias."""
    keys, rows, answer, _ = examples
    classes = np.unique(answer)
    matrix = np.zeros((len(keys), answer.max(initial=0) + 1), np.float32)
    if len(classes) > 1 and len(keys):
        present = rows >= 0
        entries = np.ones(present.sum()), rows[present], offsets_of(present.sum(1))
        svm = LinearSVC(C=cost, dual=True, tol=0.1, fit_intercept=False, random_state=seed)
        learnt = svm.fit(csr_matrix(entries, (len(rows), len(keys))), answer).coef_.T
        matrix[:, classes] = learnt if len(classes) > 2 else learnt * [-1, 1]
    return Weights.of(keys, matrix)
