"""The lexical stack alone, over a given parse."""

from collections.abc import Sequence

from vine_ray.features.vectors import Vectors
from vine_ray.store.card import Card, Tensors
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

    def __init__(
        self, card: Card, tables: Tensors, members: Sequence[Tensors], vectors: Vectors | None
    ) -> None:
        super().__init__(card, tables, members, vectors)
        self.stage = TrainedStage(OVER_A_PARSE, card, tables, members)

    def predict(self, words: Words, forest: Forest) -> Prediction:
        nodes = with_parse(tagged_nodes(words), forest.head, words["deprel"])
        return Prediction(self.stage.run(nodes, words.offsets))
