"""The `fast` network in training: a bag of features for each word, then a round of context."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vine_ray.arrays import Array
from vine_ray.features.layers import dropout, project, sum_rows
from vine_ray.store.card import Tensors
from vine_ray.systems.fast.model import FastSettings
from vine_ray.systems.fast.scorer import CHILD_SHARE
from vine_ray.table.mwes import is_verbal
from vine_ray.trees.crf import SCORES


class FastNetwork(nn.Module):
    def __init__(
        self, settings: FastSettings, features: int, dense: int, names: tuple[str, ...]
    ) -> None:
        super().__init__()
        self.is_verbal, categories = np.array([*map(is_verbal, names)], bool), len(names)
        size, self.dropout, self.categories = settings.hidden, settings.dropout, categories
        self.context = settings.context
        self.table = nn.Parameter(0.03 * torch.randn(features + 2, size))
        self.table.data[0] = 0  # for no feature; the last row says that the lexicon is hidden
        self.dense = nn.Linear(dense, size, bias=False) if dense else None
        self.mix = nn.Linear(size * (3 if self.context else 1), size)
        self.output = nn.Linear(size, categories * SCORES)
        with torch.no_grad():
            self.output.bias.view(categories, SCORES)[:] = torch.tensor([-2.0, -2, -2, -2, 0])

    def forward(self, rows: Array, offsets: Array, head: Array, dense: Tensor | None) -> Tensor:
        """[words, categories, 5]. Word `w` has the features `rows[offsets[w]:offsets[w + 1]]`.

        `dense` is already through `self.dense`, so that each distinct vector is projected once.
        """
        own = sum_rows(self.table, rows, offsets)
        share = self.dropout * self.training
        own = dropout(functional.relu(own if dense is None else own + dense), share)
        inputs = own
        if self.context:
            above = torch.from_numpy(np.where(head < 0, len(head), head).astype(np.int64))
            padded = functional.pad(own, (0, 0, 0, 1))
            children = torch.zeros_like(padded).index_add_(0, above, own)[:-1]
            inputs = torch.cat([own, padded.index_select(0, above), CHILD_SHARE * children], 1)
        context = functional.relu(project(inputs, self.mix.weight, self.mix.bias))
        scores = project(own + dropout(context, share), self.output.weight, self.output.bias)
        return scores.view(-1, self.categories, SCORES)


def pack_weights(network: nn.Module) -> Tensors:
    return {name: value.half().numpy() for name, value in network.state_dict().items()}
