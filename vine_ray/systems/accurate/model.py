"""`fast`, with a fine-tuned encoder as one more source of features."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field, field_validator
from torch import Tensor, nn

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.features.encoder import Encoder, Top, Windows, best_device
from vine_ray.features.fixed_layers import fixed
from vine_ray.store.card import Tensors, unpack_json
from vine_ray.store.checks import require
from vine_ray.store.model import SCORES_COLUMN
from vine_ray.systems.fast.candidates import Candidates
from vine_ray.systems.fast.checks import check_network
from vine_ray.systems.fast.model import FastModel, FastSettings
from vine_ray.systems.fast.network import FastNetwork
from vine_ray.systems.fast.scorer import bags_of
from vine_ray.table.schema import column_of, lists_of
from vine_ray.table.words import Words
from vine_ray.trees.crf import DEPENDENT_IN, IMPOSSIBLE, SCORES, marginals
from vine_ray.trees.forest import Forest

ENCODER_CELL = "encoder"
_NOT_WEIGHTS = "epoch", "encoder"
_SOFTENING = 0.6  # fine-tuning leaves scores too sure of themselves; chosen on dev
_BATCH_PIECES = {"cpu": 2048, "cuda": 65_536}


class AccurateSettings(FastSettings):
    encoder: str = "FacebookAI/xlm-roberta-base"
    frozen_layers: int = Field(6, ge=0)
    tuned_layers: int = Field(6, ge=1)  # those above are not used
    encoder_epochs: int = Field(6, ge=1)
    encoder_steps: int = Field(700, ge=0)  # a small corpus gets more epochs, to come near this
    encoder_step_size: float = Field(1e-4, gt=0)
    encoder_hidden: int = Field(128, ge=1)
    cascade: float = Field(0.005, ge=0, lt=1)  # the chance below which a sentence is not encoded
    int8: bool = False  # where the CPU has no bfloat16
    features: int = Field(12_000, ge=1)
    gate: float = Field(0.004, gt=0, lt=1)

    @field_validator("encoder")
    @classmethod
    def _same_from_anywhere(cls, name: str) -> str:
        return os.path.abspath(name) if os.path.isdir(name) else name

    def load_encoder(self) -> Encoder:
        return Encoder(
            self.encoder, self.frozen_layers, self.tuned_layers, best_device(), self.int8
        )

    def of_encoder_scorers(self) -> FastSettings:
        return self.model_copy(update={"hidden": self.encoder_hidden, "dropout": 0.3})


class EncoderScorers(nn.Module):
    """The encoder's top, and two scorers: one that sees the lexicon, and one blind to it.

    The blind one must explain every training MWE by itself, which is what teaches the encoder.
    """

    centre: Tensor
    spread: Tensor

    def __init__(
        self,
        encoder: Encoder,
        settings: AccurateSettings,
        features: int,
        categories: tuple[str, ...],
    ) -> None:
        super().__init__()
        wider = settings.of_encoder_scorers()
        self.top = Top(encoder.upper)
        self.seeing, self.blind = (
            FastNetwork(wider, features, encoder.size, categories) for _ in range(2)
        )
        # A few of an encoder's dimensions are huge, and would drown the rest.
        self.register_buffer("centre", torch.zeros(encoder.size))
        self.register_buffer("spread", torch.ones(encoder.size))

    def vectors(
        self, windows: Windows, batch: Array, lower: Callable[[Array, Array], Tensor], wanted: Array
    ) -> tuple[Array, Tensor]:
        """Which of the `wanted` words (ascending) these windows speak for, and their vectors."""
        pieces, real = windows.padded(batch)
        word = np.where(real, windows.word[pieces], -1)
        place = np.searchsorted(wanted, word).clip(max=len(wanted) - 1)
        used = wanted[place] == word
        found, row = np.unique(place[used], return_inverse=True)
        target = np.full(word.shape, -1)
        target[used] = row
        pooled = self.top(lower(pieces, real), real, target, len(found))
        return found, (pooled.cpu() - self.centre) / (2 * self.spread)


class AccurateModel(FastModel):
    settings_class = AccurateSettings
    uses_torch = uses_gpu = True
    batch_words = 50_000
    words_per_second = 1800
    settings: AccurateSettings

    def build(self, tables: Tensors, members: Sequence[Tensors]) -> None:
        """The encoder's cell comes first. Its own layers are checked when it is loaded."""
        first, categories = self.card.cells[0], self.card.categories
        require((first.variant, first.categories) == (ENCODER_CELL, categories), "the encoder")
        super().build(tables, members[1:])
        self._weights, self._features = members[0], len(tables["feature_keys"])
        sizes = self._features, len(self._weights["centre"]), len(categories)
        for scorer in ("seeing.", "blind."):
            weights = {name.removeprefix(scorer): array for name, array in self._weights.items()}
            check_network(weights, self.settings.encoder_hidden, self.settings.context, *sizes)

    @cached_property
    def _encoder(self) -> tuple[Encoder, EncoderScorers]:
        """Loaded on first use: a driver, or a stage that only decodes, never needs it."""
        settings, encoder = self.settings, self.settings.load_encoder()
        if encoder.fingerprint != unpack_json(self._weights["encoder"]):
            raise UserError(
                f"'{settings.encoder}' is not the encoder that the model was trained on"
            )
        scorers = EncoderScorers(encoder, settings, self._features, self.card.categories)
        weights = {k: torch.tensor(v) for k, v in self._weights.items() if k not in _NOT_WEIGHTS}
        try:
            scorers.load_state_dict(weights)
        except RuntimeError as error:
            raise UserError(f"The model is damaged: its encoder does not fit. {error}") from None
        fixed(scorers.top.to(encoder.device).layers.to(encoder.type), encoder.int8)
        return encoder, scorers.requires_grad_(False).eval()

    def heavy_scores(self, words: Words, forest: Forest) -> pa.Array:
        candidates = self.featuriser(words, forest)
        scores = self.scores(words, candidates)
        return lists_of(candidates.forest.offsets * scores[:1].size, pa.array(scores.ravel()))

    def scores(
        self, words: Words, candidates: Candidates, members: Sequence[int] | None = None
    ) -> Array:
        """The mean of `fast` and, where that sees any chance of an MWE, both encoder scorers."""
        if SCORES_COLUMN in words.table.column_names:
            stored = np.array(column_of(words.table, SCORES_COLUMN).flatten())
            return stored.reshape(-1, len(self.card.categories), SCORES)
        scores = super().scores(words, candidates, members)
        sentences = self.suspected(words, candidates, scores)
        if len(sentences):
            forest, chosen = candidates.forest.select(sentences)
            windows = self._encoder[0].windows(words, sentences)
            both = self._encoder_scores(
                windows, candidates.words[chosen], candidates.rows[chosen], forest
            )
            scores[chosen] = (scores[chosen] + both) / 3
        scores *= _SOFTENING
        scores[candidates.cut, :, 1:] = IMPOSSIBLE
        return scores

    def suspected(self, words: Words, candidates: Candidates, fast_scores: Array) -> Array:
        """The sentences that the cascade lets through to the encoder."""
        chance = marginals(candidates.forest, fast_scores, True)[1][:, :, DEPENDENT_IN:].sum((1, 2))
        return np.unique(words.sentence[candidates.words[chance >= self.settings.cascade]])

    @torch.inference_mode()
    def _encoder_scores(self, windows: Windows, words: Array, rows: Array, forest: Forest) -> Array:
        """The sum of both scorers, for these candidate words with these features."""
        encoder, scorers = self._encoder
        networks = scorers.seeing, scorers.blind
        inputs = [torch.zeros(len(rows), network.table.shape[1]) for network in networks]
        size = _BATCH_PIECES[encoder.device.type]

        def lower(pieces: Array, real: Array) -> Tensor:
            return encoder.lower(windows.pieces[pieces], real)

        for batch in windows.batches(np.arange(len(windows.sentence)), size):
            found, vectors = scorers.vectors(windows, batch, lower, words)
            for network, projected in zip(networks, inputs, strict=True):
                assert network.dense is not None
                projected[found] = network.dense(vectors)
        flag = np.full((len(rows), 1), self._features + 1, np.int32)
        seen = rows, np.hstack([rows * ~self.featuriser.templates.recalls_training, flag])
        seeing, blind = (
            network(*bags_of(shown), forest.head, projected)
            for network, shown, projected in zip(networks, seen, inputs, strict=True)
        )
        return (seeing + blind).numpy()
