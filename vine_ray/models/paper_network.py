"""The paper's scorers (sections 3.3.2, 3.3.3 and 4.4)."""

from typing import Literal

import torch
from pydantic import BaseModel, Field
from torch import Tensor, nn
from torch.nn import functional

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
        self.upos = nn.Embedding(upos + 2, settings.tag_size, padding_idx=1)
        self.relation = nn.Embedding(relations + 2, settings.tag_size, padding_idx=1)
        with torch.no_grad():
            self.upos.weight *= 0.1
            self.relation.weight *= 0.1
        # A word's own half of the arc scorer's hidden layer, then the node scorer's hidden layer.
        own = settings.hidden * (1 if local else 2)
        self.own_vector = nn.Linear(vector_size, own)
        self.own_tags = nn.Linear(2 * settings.tag_size, own, bias=False)
        self.head_vector = nn.Linear(vector_size, settings.hidden, bias=False)
        self.head_tags = nn.Linear(2 * settings.tag_size, settings.hidden, bias=False)
        self.arc = nn.Linear(settings.hidden, 2 if local else 8 + 3)
        self.node = None if local else nn.Linear(settings.hidden, 1)

    def tags(self, upos: Tensor, relations: Tensor) -> Tensor:
        return torch.cat([self.upos(upos), self.relation(relations)], 1)

    def arc_output(self) -> tuple[Tensor, Tensor]:
        """The output layer as one matrix: the four free arc scores, or the local log-odds."""
        combine = torch.tensor([[-1.0, 1.0]]) if self.local else _COMBINE
        return combine @ self.arc.weight, combine @ self.arc.bias

    def forward(self, vectors: Tensor, upos: Tensor, relations: Tensor, head: Tensor) -> Tensor:
        """[words, 5] CRF scores, or [words, 1] log-odds. Inputs end with a row for the root.

        The first layer runs in the precision of `vectors`.
        """
        heads, position = torch.unique(head, return_inverse=True)
        with torch.autocast("cpu", enabled=vectors.dtype == torch.bfloat16):
            tags = self.tags(upos, relations)
            own = self.own_vector(vectors[:-1]) + self.own_tags(tags[:-1])
            above = self.head_vector(vectors[heads]) + self.head_tags(tags.index_select(0, heads))
        halves = own.float().split(self.hidden, 1)
        hidden = functional.leaky_relu(halves[0] + above.float().index_select(0, position), LEAK)
        arcs = functional.linear(hidden, *self.arc_output())
        if self.node is None:
            return arcs
        return torch.cat([self.node(functional.leaky_relu(halves[1], LEAK)), arcs], 1)
