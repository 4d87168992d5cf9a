"""The settings of the `fast` preset."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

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
