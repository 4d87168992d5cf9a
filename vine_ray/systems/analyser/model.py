"""A model that is an analyser alone. It marks no MWEs: `train --analyser` adds those."""

from collections.abc import Sequence

from vine_ray.store.card import Tensors
from vine_ray.store.checks import require
from vine_ray.store.model import Model, Prediction
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words
from vine_ray.trees.forest import Forest


class AnalyserModel(Model):
    gives_probabilities = False

    def build(self, tables: Tensors, members: Sequence[Tensors]) -> None:
        require(self.card.analyser_file == self.card.cells[0].file, "the analyser's file")

    def predict(self, words: Words, forest: Forest) -> Prediction:
        return Prediction(Mwes.from_spans([]))
