"""The settings of the `fast` preset."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, field_validator

from vine_ray.arrays import Array
from vine_ray.systems.fast.templates import GROUPS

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
