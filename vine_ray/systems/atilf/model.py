"""The lexical stack alone, over a given parse."""

from collections.abc import Sequence

from vine_ray.store.card import Tensors
from vine_ray.store.model import Model, Prediction
from vine_ray.systems.transition.configuration import tagged_nodes, with_parse
from vine_ray.systems.transition.stages import OVER_A_PARSE
from vine_ray.systems.transition.trained_stage import TrainedStage
from vine_ray.table.words import Words
from vine_ray.trees.forest import Forest


class AtilfModel(Model):
    gives_probabilities = False
    batch_words = 100_000
    words_per_second = 400_000

    def build(self, tables: Tensors, members: Sequence[Tensors]) -> None:
        self.stage = TrainedStage(OVER_A_PARSE, self.card, 0, tables, members)

    def predict(self, words: Words, forest: Forest) -> Prediction:
        nodes = with_parse(tagged_nodes(words), forest.head, words["deprel"])
        return Prediction(self.stage.run(nodes, words.offsets))
