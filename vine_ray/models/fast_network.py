"""The `fast` scorer: a bag of features for each candidate word, then one round of context."""

from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from pydantic import BaseModel, BeforeValidator, Field, field_validator
from torch import Tensor, nn
from torch.nn import functional

from vine_ray.arrays import Array
from vine_ray.corpus.words import Words
from vine_ray.features.templates import GROUPS
from vine_ray.features.vectors import Vectors
from vine_ray.models.card import Tensors
from vine_ray.models.layers import dropout, project, sum_rows
from vine_ray.trees.crf import SCORES

_VECTOR_LENGTH = 8
CONTEXT = "context"
Names = Annotated[list[str], BeforeValidator(lambda v: v.split(",") if isinstance(v, str) else v)]


class FastSettings(BaseModel, extra="forbid"):
    epochs: int = Field(14, ge=1)  # at most: dev chooses
    batch_size: int = Field(64, ge=1)
    hidden: int = Field(48, ge=1)
    step_size: float = Field(0.005, gt=0)
    dropout: float = Field(0.45, ge=0, lt=1)
    feature_dropout: float = Field(0.3, ge=0, lt=1)
    blind: float = Field(0.25, ge=0, lt=1)  # the share of sentences learnt without the lexicon
    features: int = Field(8_000, ge=1)
    min_count: int = Field(3, ge=1)
    gate: float = Field(0.015, gt=0, lt=1)  # the chance below which a word is not scored
    without: Names = []  # groups of features to leave out

    @field_validator("without")
    @classmethod
    def _known_groups(cls, names: list[str]) -> list[str]:
        if set(names) - {*GROUPS, CONTEXT} or set(names) >= set(GROUPS):
            raise ValueError(f"choose some of {', '.join([*GROUPS, CONTEXT])}")
        return names

    @property
    def groups(self) -> list[str]:
        return [group for group in GROUPS if group not in self.without]


def recalls_training(settings: FastSettings) -> Array:
    """For each template, whether it tells that this very MWE was seen."""
    whole = ("pair_", "affix_", "alone_", "joined_")
    return np.array(
        [g == "lexicon" or name.startswith(whole) for g in settings.groups for name in GROUPS[g]]
    )


class FastNetwork(nn.Module):
    def __init__(self, settings: FastSettings, features: int, dense: int, categories: int) -> None:
        super().__init__()
        size, self.dropout, self.categories = settings.hidden, settings.dropout, categories
        self.context = CONTEXT not in settings.without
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
            inputs = torch.cat([own, padded.index_select(0, above), 0.5 * children], 1)
        mixed = own + dropout(
            functional.relu(project(inputs, self.mix.weight, self.mix.bias)), share
        )
        return project(mixed, self.output.weight, self.output.bias).view(
            -1, self.categories, SCORES
        )


def dense_inputs(words: Words, chosen: Array, vectors: Vectors) -> tuple[Array, Array]:
    """The distinct vectors of the chosen words' lemmas (or forms, if none), and each word's."""
    lemma, form = words["lemma"], words["form"]
    missing = np.asarray(pc.equal(lemma.values, "_"))[lemma.codes[chosen]]
    codes = np.where(missing, form.codes[chosen] + len(lemma.values), lemma.codes[chosen])
    distinct, position = np.unique(codes, return_inverse=True)
    directions, row = vectors.directions(
        pa.concat_arrays([lemma.values, form.values]).take(distinct)
    )
    return _VECTOR_LENGTH * directions, row[position]


def pack_weights(network: nn.Module) -> Tensors:
    return {name: value.half().numpy() for name, value in network.state_dict().items()}


def unpack_weights(settings: FastSettings, weights: Tensors, categories: int) -> FastNetwork:
    dense = weights["dense.weight"].shape[1] if "dense.weight" in weights else 0
    network = FastNetwork(settings, len(weights["table"]) - 2, dense, categories)
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    return network.requires_grad_(False).eval()
