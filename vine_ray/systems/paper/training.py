"""Training as in section 4.4.3 of the paper."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch.nn import functional

from vine_ray.arrays import Array
from vine_ray.features.encoder import quickest_type
from vine_ray.features.vectors import Vectors
from vine_ray.store.card import Cell, Tensors
from vine_ray.systems.paper.model import paper_inputs, paper_network
from vine_ray.systems.paper.network import PaperSettings
from vine_ray.table.mwes import Mwes
from vine_ray.training.data import Labelled
from vine_ray.training.loop import run_epochs, seeded, weights_of
from vine_ray.training.recipe import Monitor, Prepared, Recipe
from vine_ray.trees import crf
from vine_ray.trees.crf_loss import crf_loss
from vine_ray.trees.encoding import encode_basic, encode_extended
from vine_ray.trees.forest import ROOT, Forest

CONSTRAINED = "constrained"


@dataclass(frozen=True)
class _Examples:
    inputs: Tensors
    forest: Forest
    mwes: Mwes


class _PaperRecipe(Recipe):
    local: ClassVar[bool]
    settings_class = PaperSettings
    per_category = True
    can_share_categories = False
    needs_vectors = True
    learns_from_dev = False

    def prepare(self, train: Labelled, dev: Labelled | None, vectors: Vectors | None) -> Prepared:
        assert vectors is not None
        inputs = paper_inputs(train.words, vectors, self.card.profile)
        return Prepared({}, _Examples(inputs, train.forest, train.mwes), dev)

    def train(self, examples: _Examples, cell: Cell, monitor: Monitor) -> Tensors:
        settings, forest = PaperSettings(**self.card.settings), examples.forest
        mwes = examples.mwes.in_categories(cell.categories)
        if self.local:
            gold = encode_basic(forest, mwes)
        else:
            gold = crf.compound_labels(forest, encode_extended(forest, mwes))
        objective = crf.marginal_loss if settings.objective == "marginals" else crf.likelihood_loss
        quick = quickest_type(torch.device("cpu"))
        vectors = torch.tensor(examples.inputs["vectors"], dtype=quick)
        inputs = np.stack([examples.inputs[name] for name in ("vector", "upos", "relation")], 1)

        def loss_of(sentences: Array) -> torch.Tensor:
            batch, words = forest.select(sentences)
            rows = torch.from_numpy(inputs[np.append(words, ROOT)])
            scores = network(vectors, rows, torch.from_numpy(batch.head))
            if self.local:  # a softmax over two scores is the logistic of their difference
                target = torch.from_numpy(gold[words] > 0).float()
                return functional.binary_cross_entropy_with_logits(scores, target, reduction="sum")
            return crf_loss(
                scores[:, None], batch, gold[words], cell.variant == CONSTRAINED, objective
            )

        with seeded(cell.seed):
            network = paper_network(self.card, self.local)
            halving = settings.step_halving
            run_epochs(
                network,
                torch.optim.Adam(network.parameters(), fused=True),
                monitor,
                seed=cell.seed,
                epochs=settings.epochs,
                items=np.arange(len(forest.offsets) - 1),
                batch_size=settings.batch_size,
                step_size=lambda epoch: settings.step_size * halving / (halving + epoch),
                loss_of=loss_of,
            )
        return weights_of(network)


class GlobalRecipe(_PaperRecipe):
    local = False

    @classmethod
    def variant(cls, position: int) -> str:
        """One constrained model to two unconstrained ones."""
        return CONSTRAINED if position % 3 == 0 else "unconstrained"


class LocalRecipe(_PaperRecipe):
    local = True
    default_seeds = (1,)
