"""An adapted model: the trained one, the layer, and the corrected sentences' own labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from vine_ray.arrays import Array, offsets_of, owners, select_groups
from vine_ray.features.hashing import ABSENT, Index
from vine_ray.store.card import ADAPTED, Card, Tensors, within
from vine_ray.store.checks import ascending, require, require_range, require_shapes
from vine_ray.store.model import Model, Prediction
from vine_ray.systems.adapting.fitting import Corrections, LearningLayer
from vine_ray.systems.adapting.layer import LOOKUPS, Layer
from vine_ray.systems.adapting.spans import Attributes, Spans, proposed_by, sentence_keys
from vine_ray.systems.fast.model import FastModel
from vine_ray.systems.fast.selection import compatible
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words
from vine_ray.trees.forest import Forest

_LEAST_CHANGE = 0.1  # of its probability, before the trained model's verdict on a span is reversed


class AdaptedModel(Model):
    words_per_second = 1_000_000

    def build(self, tables: Tensors, members: Sequence[Tensors]) -> None:
        require(self.card.preset == "fast", "the preset")
        self.trained = FastModel(trained_card(self.card), tables, members, self.vectors)
        self._own = within(ADAPTED, tables)
        _check(self._own, len(self.card.categories))
        self._layer = Layer(self._own, self.card.categories)
        self._corrected = Index.of(self._own["sentence_keys"])

    def predict(self, words: Words, forest: Forest) -> Prediction:
        if not len(words):
            return Prediction(Mwes.from_spans([]))
        spans, attributes = self.weigh(words, forest)
        row = self.corrected_rows(words, attributes)
        found = spans.mwes.take(spans.marked)
        own, sentence = self._own, words.sentence[found.first_words]
        judged = (row[sentence] != ABSENT) & own["judges"][row[sentence], found.category]
        return Prediction(self._corrections_in(words, row).joined(found.take(~judged)).distinct())

    def weigh(self, words: Words, forest: Forest) -> tuple[Spans, Attributes]:
        """Like `proposed_by`, but with the layer's probabilities and verdicts."""
        spans, attributes = proposed_by(self.trained, words, forest)
        spans, decision = self._layer(spans, forest, attributes), self.trained.decision
        before, chance = spans.mwes.probability, expit(spans.odds)
        least = np.where(
            spans.marked,
            np.minimum(decision.threshold, before * (1 - _LEAST_CHANGE)),
            np.maximum(decision.new_threshold, before + (1 - before) * _LEAST_CHANGE),
        )
        mwes = replace(spans.mwes, probability=chance.astype(np.float32))
        likely = np.flatnonzero(chance >= least)
        may_share = spans.marked | (self._layer.lookup("entry_keys")(spans.entry) > 0)
        marked = np.zeros(len(spans), bool)
        # An MWE of a new category is no other reading of one that the trained model knows.
        is_new = self._own["is_new"][mwes.category[likely]]
        for rivals in (likely[is_new], likely[~is_new]):
            marked[rivals[compatible(mwes.take(rivals), chance[rivals], may_share[rivals])]] = True
        return replace(spans, mwes=mwes, marked=marked), attributes

    def corrected_rows(self, words: Words, attributes: Attributes) -> Array:
        """For each sentence, its row among the corrected ones, or ABSENT."""
        row = self._corrected.rows(sentence_keys(words.offsets, attributes))
        return np.where(self._own["sentence_sizes"][row] == np.diff(words.offsets), row, ABSENT)

    def _corrections_in(self, words: Words, row: Array) -> Mwes:
        own, sentences = self._own, np.flatnonzero(row != ABSENT)
        chosen, bounds = select_groups(own["sentence_mwes"], row[sentences])
        members, offsets = select_groups(own["mwe_offsets"], chosen)
        first_word = words.offsets[sentences][owners(bounds)][owners(offsets)]
        category, sure = own["mwe_categories"][chosen], np.ones(len(chosen), np.float32)
        return Mwes(
            offsets, own["mwe_words"][members] + first_word, category, self.card.categories, sure
        )


def trained_card(card: Card) -> Card:
    return card.model_copy(update={"categories": card.trained_categories, "adaptation": None})


def fit(corrections: Corrections, spans: Spans, attributes: Attributes, is_new: Array) -> Tensors:
    """All that an adapted model adds, from what the trained one proposed in the corrections."""
    corpus, layer = corrections.corpus, LearningLayer(corrections, attributes, is_new)
    layer(spans, corpus.forest, attributes)
    # Rows run backwards, since of two readings with the same words an index finds the first.
    offsets = corpus.words.offsets
    sentence = len(corpus.table) - 1 - corpus.words.sentence[corpus.mwes.first_words]
    gold = corpus.mwes.take(np.argsort(sentence, kind="stable"))
    return layer.tables | {
        "sentence_keys": sentence_keys(offsets, attributes)[::-1],
        "sentence_sizes": np.diff(offsets)[::-1],
        "judges": corrections.judges[::-1],
        "sentence_mwes": offsets_of(np.bincount(sentence, minlength=len(corpus.table))),
        "mwe_offsets": gold.offsets,
        "mwe_words": gold.places(offsets)[1].astype(np.int64) - 1,
        "mwe_categories": gold.category,
    }


def _check(own: Tensors, categories: int) -> None:
    sentences, mwes = own["sentence_keys"].size, own["mwe_categories"].size
    lists = [*LOOKUPS, "form_lemmas", "entry_offsets", "entry_lemmas", "mwe_words"]
    shapes: dict[str, tuple[int, ...]] = {name: (own[name].size,) for name in lists}
    shapes |= dict.fromkeys(("sentence_keys", "sentence_sizes"), (sentences,))
    shapes |= {"sentence_mwes": (sentences + 1,), "mwe_offsets": (mwes + 1,)}
    require_shapes(own, np.int64, shapes)
    require_shapes(own, np.number, {values: own[keys].shape for keys, values in LOOKUPS.items()})
    require_shapes(own, np.bool_, {"is_new": (categories,), "judges": (sentences, categories)})
    require_range(own, "mwe_categories", 0, categories)
    for name in ("shape_categories", "entry_categories"):
        require_range(own, name, 1, categories + 1)
    for name, items in (("entry_offsets", "entry_lemmas"), ("mwe_offsets", "mwe_words")):
        require(ascending(own[name]) and [*own[name][[0, -1]]] == [0, len(own[items])], name)
    room = own["sentence_sizes"][owners(own["sentence_mwes"])][owners(own["mwe_offsets"])]
    require(((own["mwe_words"] >= 0) & (own["mwe_words"] < room)).all(), "mwe_words")
    require([*own["sentence_mwes"][[0, -1]]] == [0, mwes], "sentence_mwes")
