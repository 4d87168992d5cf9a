"""The paper's ensembles, scoring each distinct word and tag pair once."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from vine_ray.arrays import Array, vector_kernel
from vine_ray.features.hashing import distinct_pairs
from vine_ray.features.layers import one_thread, project
from vine_ray.features.vectors import Vectors
from vine_ray.store.card import Card, Tensors
from vine_ray.store.checks import require
from vine_ray.store.model import Model, Prediction
from vine_ray.store.profile import Profile
from vine_ray.systems.paper.network import LEAK, PaperNetwork, PaperSettings
from vine_ray.table.words import Strings, Words
from vine_ray.trees.crf import SCORES
from vine_ray.trees.encoding import ARC, decode_basic
from vine_ray.trees.forest import Forest
from vine_ray.trees.viterbi import best_mwes

# Sources differ widely in scale. On dev, 5 beat 1 by four points, and 10 and 18 were no better.
_VECTOR_LENGTH = 5


def paper_inputs(words: Words, vectors: Vectors, profile: Profile) -> Tensors:
    """Distinct vectors; and each word's vector, POS and relation, then the dummy root's."""
    directions, position = vectors.directions(words["form"].values)
    return {
        "vectors": np.vstack([_VECTOR_LENGTH * directions, np.zeros(vectors.size, np.float32)]),
        "vector": np.append(position[words["form"].codes], len(directions)),
        "upos": _tag_numbers(words["upos"], profile.upos),
        "relation": _tag_numbers(words["deprel"], profile.relations),
    }


def _tag_numbers(tags: Strings, known: list[str]) -> Array:
    number = pc.index_in(tags.values, pa.array(known, pa.string())).fill_null(-1)
    return np.append(np.asarray(number, np.int64)[tags.codes] + 2, 0)


def paper_network(card: Card, local: bool) -> PaperNetwork:
    assert card.vectors is not None
    sizes = card.vectors.size, len(card.profile.upos), len(card.profile.relations)
    return PaperNetwork(PaperSettings(**card.settings), *sizes, local)


class _PaperModel(Model):
    local: ClassVar[bool]
    uses_torch = True
    batch_words = 1_000_000  # the more words, the fewer distinct ones among them
    words_per_second = 250_000

    def build(self, tables: Tensors, members: Sequence[Tensors]) -> None:
        """PyTorch checks each shape as it loads the weights."""
        card = self.card
        require(card.vectors, "the use of vectors")
        require(all(len(cell.categories) == 1 for cell in card.cells), "the cells' categories")
        for tags in (card.profile.upos, card.profile.relations):
            require(tags == sorted(set(tags)), "the order of the tags")
        self.networks = [paper_network(card, self.local).requires_grad_(False) for _ in members]
        for network, weights in zip(self.networks, members, strict=True):
            network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

    @one_thread()
    def scores(self, words: Words, forest: Forest) -> Array:
        """The ensemble's mean scores as [words, categories, 5]. Local log-odds are at index 1."""
        assert self.vectors is not None
        inputs = paper_inputs(words, self.vectors, self.card.profile)
        upos, relation, tags = distinct_pairs(inputs["upos"], inputs["relation"])
        # Words that agree in vector and tags, and whose heads do, have the same scores. Sorting
        # also brings together those that read the same rows.
        node_vector, node_tags, node = distinct_pairs(inputs["vector"], tags)
        dependents, heads, arc = distinct_pairs(node[:-1], node[forest.head])
        totals = np.zeros((len(self.card.categories), len(heads), SCORES), np.float32)
        members = np.zeros(len(self.card.categories), np.float32)
        for cell, network in zip(self.card.cells, self.networks, strict=True):
            category = self.card.categories.index(cell.categories[0])
            members[category] += 1
            by_upos, by_relation = network.tag_rows()
            _add_scores(
                project(torch.from_numpy(inputs["vectors"]), network.from_vector.weight).numpy(),
                by_upos.numpy()[upos] + by_relation.numpy()[relation],
                *_output_layer(network),
                (node_vector, node_tags),
                (dependents, heads),
                totals[category],
            )
        totals /= members[:, None, None]
        return np.ascontiguousarray(totals.transpose(1, 0, 2)).take(arc, 0)


def _output_layer(network: PaperNetwork) -> tuple[Array, Array]:
    weight, bias = torch.zeros(SCORES, network.hidden), torch.zeros(SCORES)
    arc_weight, arc_bias = network.arc_output()
    weight[1:], bias[1:] = arc_weight, arc_bias
    if network.node is not None:
        weight[0], bias[0] = network.node.weight[0], network.node.bias[0]
    return weight.numpy(), bias.numpy()


@vector_kernel
def _add_scores(
    by_vector: Array,
    by_tags: Array,
    weight: Array,
    bias: Array,
    nodes: tuple[Array, Array],
    arcs: tuple[Array, Array],
    totals: Array,
) -> None:
    """A node is a row of `by_vector` and one of `by_tags`. Arcs join two, sorted by dependent."""
    (node_vector, node_tags), (dependents, heads) = nodes, arcs
    hidden, leak = weight.shape[1], np.float32(LEAK)
    own = np.empty(hidden, np.float32)
    node, dependent = np.float32(0), -1
    for arc, head in enumerate(heads):
        if dependents[arc] != dependent:
            dependent = dependents[arc]
            vector, tags = by_vector[node_vector[dependent]], by_tags[node_tags[dependent]]
            for unit in range(hidden):
                own[unit] = vector[unit] + tags[unit]
            node, vector, tags = bias[0], vector[2 * hidden :], tags[2 * hidden :]
            for unit in range(len(vector)):
                value = vector[unit] + tags[unit]
                node += weight[0, unit] * max(value, leak * value)
        vector, tags = by_vector[node_vector[head], hidden:], by_tags[node_tags[head], hidden:]
        first, second, third, fourth = bias[1], bias[2], bias[3], bias[4]
        for unit in range(hidden):
            value = own[unit] + vector[unit] + tags[unit]
            value = max(value, leak * value)
            first += weight[1, unit] * value
            second += weight[2, unit] * value
            third += weight[3, unit] * value
            fourth += weight[4, unit] * value
        totals[arc, 0] += node
        totals[arc, 1] += first
        totals[arc, 2] += second
        totals[arc, 3] += third
        totals[arc, 4] += fourth


class GlobalModel(_PaperModel):
    local = False

    def predict(self, words: Words, forest: Forest) -> Prediction:
        return Prediction(best_mwes(forest, self.scores(words, forest), self.card.categories, 0.0))


class LocalModel(_PaperModel):
    local = True
    gives_probabilities = False

    def predict(self, words: Words, forest: Forest) -> Prediction:
        threshold = self.card.settings["threshold"]
        labelled = self.scores(words, forest)[:, :, 1] > np.log(threshold / (1 - threshold))
        return Prediction(decode_basic(forest, labelled * np.uint8(ARC), self.card.categories))
