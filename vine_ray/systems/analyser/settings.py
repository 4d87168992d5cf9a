"""The settings of the `analyser` preset."""

from pydantic import Field

from vine_ray.systems.transition.perceptron import PerceptronSettings


class AnalyserSettings(PerceptronSettings):
    """The perceptron's own settings are those of the parser."""

    epochs: int = Field(14, ge=1)
    margin: float = Field(60, ge=0)
    dropout: float = Field(0.3, ge=0, lt=1)
    tagging: PerceptronSettings = PerceptronSettings(epochs=8, margin=16, dropout=0.3, min_count=2)
    morphology: list[str] = ["Case", "Gender", "Number", "PronType", "Reflex", "VerbForm"]
    weights: int = Field(700_000, ge=1000)  # how many to keep, at about five bytes each
    gold_weight: int = Field(3, ge=1)  # how many machine-parsed sentences a gold one is worth
    folds: int = Field(2, ge=0)  # how many more analysers to train, each without a fold
