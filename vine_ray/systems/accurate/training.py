"""Fine-tune the top of an encoder, once for all of a language's categories and seeds."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from vine_ray.arrays import Array
from vine_ray.features.attributes import lemma_keys
from vine_ray.features.encoder import Encoder, Windows, load_tokenizer
from vine_ray.features.layers import dropout
from vine_ray.features.vectors import Vectors
from vine_ray.store.card import Cell, Tensors, pack_json
from vine_ray.systems.accurate.model import ENCODER_CELL, AccurateSettings, EncoderScorers
from vine_ray.systems.fast.network import pack_weights
from vine_ray.systems.fast.training import Examples, FastRecipe
from vine_ray.table.words import Words
from vine_ray.training.data import Labelled
from vine_ray.training.loop import run_epochs, seeded
from vine_ray.training.recipe import Monitor, Prepared
from vine_ray.trees.crf_loss import crf_loss

_STEP_PIECES, _CACHE_PIECES = 640, 2048
_EMPTY_SENTENCES = 1.2  # for each one with an MWE, in an epoch: the rest teach little
_RARITY = 0.6  # the lexicon already knows frequent MWEs, so the encoder mostly studies rare ones
_DECAY = 0.9  # of the step size, from each layer to the one below
_WARM_UP, _MOST_EPOCHS, _LARGEST_GRADIENT = 0.06, 20, 30.0


@dataclass(frozen=True)
class _Examples(Examples):
    table: pa.Table
    drawn: Array  # each sentence's chance of being in an epoch


class AccurateRecipe(FastRecipe):
    settings_class = AccurateSettings
    settings: AccurateSettings
    takes = ("analyser", "dictionaries", "unlabelled")

    @classmethod
    def other_inputs(cls, settings: AccurateSettings) -> list[str]:
        checksums = super().other_inputs(settings)
        for path in sorted(Path(settings.encoder).glob("*")):
            if path.suffix in (".safetensors", ".bin", ".json", ".txt", ".model"):
                with path.open("rb") as file:
                    checksums.append(hashlib.file_digest(file, "sha256").hexdigest())
        return checksums

    @classmethod
    def shared_cells(cls, categories: tuple[str, ...], first_seed: int) -> list[Cell]:
        return [Cell(categories=categories, seed=first_seed, variant=ENCODER_CELL)]

    def is_heavy(self, cell: Cell) -> bool:
        return cell.variant == ENCODER_CELL

    def held_out_seeds(self) -> list[int]:
        return [cell.seed for cell in self.card.cells if cell.variant == ENCODER_CELL]

    def prepare(self, train: Labelled, dev: Labelled | None, vectors: Vectors | None) -> Prepared:
        load_tokenizer(self.settings.encoder)  # a wrong name fails before any training
        prepared = super().prepare(train, dev, vectors)
        words = train.table.select(["form", "unreadable_cause"])
        prepared.examples = _Examples(**vars(prepared.examples), table=words, drawn=_chances(train))
        return prepared

    def train(self, examples: Examples, cell: Cell, monitor: Monitor) -> Tensors:
        if cell.variant != ENCODER_CELL:
            return super().train(examples, cell, monitor)
        assert isinstance(examples, _Examples)
        with seeded(cell.seed, monitor.cores):
            return self._fine_tune(examples, cell, monitor)

    def _fine_tune(self, examples: _Examples, cell: Cell, monitor: Monitor) -> Tensors:
        settings, train = self.settings, examples.train
        encoder = settings.load_encoder()
        learnt = np.diff(train.forest.offsets) > 0
        if examples.dev is None:
            learnt &= ~self.left_out(cell.seed)
        windows = encoder.windows(Words(examples.table), np.flatnonzero(learnt))
        cache = _lower_layers(encoder, windows)
        scorers = EncoderScorers(encoder, settings, examples.features, cell.categories)
        sample = cache[np.flatnonzero(windows.word >= 0)[:: len(cache) // 20_000 + 1]].float()
        scorers.centre, scorers.spread = sample.mean(0), sample.std(0, correction=0).clamp(min=1e-3)
        scorers.top.to(encoder.device)
        gold = train.gold(cell.categories)

        def lower(pieces: Array, _: Array) -> Tensor:
            return cache[torch.from_numpy(pieces)].to(encoder.device)

        drawn = examples.drawn[windows.sentence]
        size = int(_STEP_PIECES / max(np.average(drawn, weights=windows.lengths), 0.02))
        shuffled = np.random.default_rng(cell.seed).permutation(len(drawn))
        batches = list(windows.batches(shuffled, size))
        epochs = max(
            settings.encoder_epochs, min(settings.encoder_steps // len(batches), _MOST_EPOCHS)
        )

        def loss_of(items: Array) -> Tensor:
            batch, total = batches[items[0]], torch.zeros((), requires_grad=True)
            sentences = np.unique(
                windows.sentence[batch[torch.rand(len(batch)).numpy() < drawn[batch]]]
            )
            if not len(sentences):
                return total
            forest, words = train.forest.select(sentences)
            batch = np.flatnonzero(np.isin(windows.sentence, sentences))  # all of a long sentence
            vectors = scorers.vectors(windows, batch, lower, train.words[words])[1]
            for network, blind_share in ((scorers.seeing, 0.0), (scorers.blind, 1.0)):
                rows = examples.hide(train.rows[words], forest, blind_share)
                scores = train.scores(network, forest, words, rows, dropout(vectors, 0.2))
                total = total + crf_loss(scores, forest, gold[words])
            return total

        def step_size(epoch: float) -> float:
            done = epoch / epochs
            return min(done / _WARM_UP + 0.01, (1 - done) / (1 - _WARM_UP))

        run_epochs(
            scorers,
            _optimiser(scorers, settings),
            monitor,
            seed=cell.seed,
            epochs=epochs,
            items=np.arange(len(batches)),
            batch_size=1,
            step_size=step_size,
            loss_of=loss_of,
        )
        marks = {"epoch": np.array([epochs], np.float32), "encoder": pack_json(encoder.fingerprint)}
        return pack_weights(scorers.cpu()) | marks


def _chances(train: Labelled) -> Array:
    """A sentence is drawn by the count of its rarest MWE's lemmas."""
    mwes, chances = train.mwes, np.zeros(len(train.table))
    types = np.add.reduceat(lemma_keys(train.words)[mwes.words], mwes.offsets[:-1])
    _, position, counts = np.unique(types, return_inverse=True, return_counts=True)
    np.maximum.at(chances, train.words.sentence[mwes.first_words], counts[position] ** -_RARITY)
    empty = chances == 0
    return np.where(empty, min(_EMPTY_SENTENCES * chances.sum() / max(empty.sum(), 1), 1), chances)


def _lower_layers(encoder: Encoder, windows: Windows) -> Tensor:
    """[pieces, size]: the frozen layers' output, computed once for all epochs."""
    cache = torch.zeros(len(windows.pieces), encoder.size, dtype=encoder.type)
    for batch in windows.batches(np.arange(len(windows.sentence)), _CACHE_PIECES):
        pieces, real = windows.padded(batch)
        hidden = encoder.lower(windows.pieces[pieces], real).cpu()
        cache[pieces[real]] = hidden[torch.from_numpy(real)]
    return cache


def _optimiser(scorers: EncoderScorers, settings: AccurateSettings) -> torch.optim.Optimizer:
    heads = [*scorers.seeing.named_parameters(), *scorers.blind.named_parameters()]
    tables = [scorers.top.mix, *[value for name, value in heads if name == "table"]]
    groups = [
        *(
            {"params": list(layer.parameters()), "scale": settings.encoder_step_size * _DECAY**down}
            for down, layer in enumerate(reversed(scorers.top.layers))
        ),
        {"params": tables, "scale": settings.step_size},
        {"params": [value for name, value in heads if name != "table"], "scale": 0.001},
    ]

    def clip(*_: object) -> None:
        torch.nn.utils.clip_grad_norm_(scorers.top.parameters(), _LARGEST_GRADIENT)

    optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    optimiser.register_step_pre_hook(clip)
    return optimiser
