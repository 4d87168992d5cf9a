"""The paper's scorers (sections 3.3.2, 3.3.3 and 4.4)."""

from typing import Literal

import torch
from pydantic import BaseModel, Field
from torch import Tensor, nn
from torch.nn import functional

from vine_ray.arrays import offsets_of
from vine_ray.features.layers import sum_rows

LEAK = 0.01
# Rows are the labelled compound labels (dependent, 1, head). Columns are gamma's eight entries,
# then delta's three: dependent, arc, head (equation 5).
_COMBINE = torch.cat(
    [torch.eye(8)[[2, 3, 6, 7]], torch.tensor([[0.0, 1, 0], [0, 1, 1], [1, 1, 0], [1, 1, 1]])], 1
)


class PaperSettings(BaseModel, extra="forbid"):
    epochs: int = Field(60, ge=1)
    batch_size: int = Field(30, ge=1)
    hidden: int = Field(200, ge=1)
    tag_size: int = Field(25, ge=1)
    step_size: float = Field(0.001, gt=0)
    step_halving: float = Field(15, gt=0)  # the paper's tau
    objective: Literal["marginals", "likelihood"] = "marginals"
    threshold: float = Field(0.5, gt=0, lt=1)  # the local model's alpha


class PaperNetwork(nn.Module):
    """Tag 0 is the dummy root's, and tag 1 stands for any that training did not have."""

    def __init__(
        self, settings: PaperSettings, vector_size: int, upos: int, relations: int, local: bool
    ) -> None:
        super().__init__()
        self.local, self.hidden = local, settings.hidden
        self.upos = nn.Embedding(upos + 2, settings.tag_size)
        self.relation = nn.Embedding(relations + 2, settings.tag_size)
        with torch.no_grad():
            self.upos.weight *= 0.1
            self.relation.weight *= 0.1
        # The hidden layers side by side: what a word gives the arc scorer as a dependent, what it
        # gives it as a head, and what it gives the node scorer.
        self.blocks = 2 if local else 3
        self.from_vector = nn.Linear(vector_size, self.blocks * self.hidden, bias=False)
        self.from_upos = nn.Linear(settings.tag_size, self.blocks * self.hidden)
        self.from_relation = nn.Linear(settings.tag_size, self.blocks * self.hidden, bias=False)
        self.arc = nn.Linear(settings.hidden, 2 if local else 8 + 3)
        self.node = None if local else nn.Linear(settings.hidden, 1)

    def tag_rows(self) -> tuple[Tensor, Tensor]:
        """What each POS and each relation adds to the hidden layers."""
        known = [
            (torch.arange(len(tags.weight)) != 1)[:, None] for tags in (self.upos, self.relation)
        ]
        return (
            self.from_upos(self.upos.weight * known[0]),
            self.from_relation(self.relation.weight * known[1]),
        )

    def arc_output(self) -> tuple[Tensor, Tensor]:
        """The output layer as one matrix: the four free arc scores, or the local log-odds."""
        combine = torch.tensor([[-1.0, 1.0]]) if self.local else _COMBINE
        return combine @ self.arc.weight, combine @ self.arc.bias

    def forward(self, vectors: Tensor, words: Tensor, head: Tensor) -> Tensor:
        """[words, 5] CRF scores, or [words, 1] log-odds.

        `words` is [words + 1, 3]: a row of `vectors`, a POS and a relation; the dummy root's last.
        The first layer is linear, so it is computed once for each distinct value, and for vectors
        in their own precision.
        """
        distinct, vector = torch.unique(words[:, 0], return_inverse=True)
        # oneDNN compiles a routine for each new matrix shape, so keep to a few.
        distinct = vectors.index_select(0, functional.pad(distinct, (0, -len(distinct) % 32)))
        projected = functional.linear(distinct, self.from_vector.weight.to(vectors.dtype))
        by_upos, by_relation = self.tag_rows()
        table = torch.cat([by_upos, by_relation, projected.float()]).view(-1, self.hidden)
        rows = self.blocks * torch.stack(
            [words[:, 1], len(by_upos) + words[:, 2], len(by_upos) + len(by_relation) + vector], 1
        )
        bags = [torch.cat([rows[:-1], rows[head] + 1], 1), *([] if self.local else [rows[:-1] + 2])]
        sizes = torch.cat([torch.full((len(bag),), bag.shape[1]) for bag in bags])
        hidden = sum_rows(
            table, torch.cat([bag.ravel() for bag in bags]).numpy(), offsets_of(sizes.numpy())
        )
        halves = functional.leaky_relu(hidden, LEAK, inplace=True).split(len(head))
        scores = functional.linear(halves[0], *self.arc_output())
        return scores if self.node is None else torch.cat([self.node(halves[1]), scores], 1)
