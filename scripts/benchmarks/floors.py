"""What a job cannot avoid: importing its libraries, I/O, and its matrix products."""

import subprocess
import sys
from functools import cache

import numpy as np
import pyarrow.parquet as pq
import torch
from common import MILLION, copy_speed, grown_parquet, print_table, seconds_of

from vine_ray.features.encoder import quickest_type
from vine_ray.formats.reading import read_corpus
from vine_ray.store.loading import SavedModel
from vine_ray.systems.fast.model import FastModel
from vine_ray.systems.paper.model import paper_inputs
from vine_ray.table.words import Words
from vine_ray.trees.forest import build_forest

LIBRARIES = "pyarrow.parquet, numba"
MORE_LIBRARIES = {
    "paper": ", torch",
    "paper-local": ", torch",
    "accurate": "; from transformers import XLMRobertaModel",
}
torch.set_num_threads(1)


@cache
def importing(modules=LIBRARIES):
    return seconds_of(lambda: subprocess.run([sys.executable, "-c", f"import {modules}"]), 3)


def starting(model):
    return importing(LIBRARIES + MORE_LIBRARIES.get(SavedModel.read(model).card.preset, ""))


@cache
def copying(language):
    """Seconds a word, on one core."""
    return 1 / max(copy_speed(grown_parquet(language, 2 * MILLION)) for _ in range(2))


@cache
def reading(language):
    files = list(grown_parquet(language, 2 * MILLION).glob("*.parquet"))
    return seconds_of(lambda: [pq.ParquetFile(f).read(use_threads=False) for f in files], 2) / 2e6


@cache
def flops(kind=torch.float32):
    """Of one core, through oneDNN."""
    matrix = torch.randn(1536, 1536, dtype=kind).to_mkldnn()
    return 2 * 1536**3 / seconds_of(lambda: torch.nn.functional.linear(matrix, matrix), 5)


@cache
def multiplying(model, language, size):
    """Seconds a word in a model's matrix products, on one core. Perceptrons have none."""
    saved = SavedModel.read(model)
    loaded, card = saved.load(), saved.card
    words = Words(read_corpus([min(grown_parquet(language, size).glob("*.parquet"))]))

    def weights(*names):
        return 2 * sum(
            member[name].size for member in saved.members for name in names if name in member
        )

    if card.preset == "accurate":
        # Of every sentence, so the cascade can beat this floor.
        pieces = len(loaded._encoder[0].windows(words, np.arange(len(words.table))).pieces)
        layers = card.settings["frozen_layers"] + card.settings["tuned_layers"]
        each = 24 * loaded._encoder[0].size ** 2 * layers
        return pieces * each / len(words) / flops(quickest_type(torch.device("cpu")))
    if isinstance(loaded, FastModel):
        candidates = loaded.featuriser(words, build_forest(words.head_ids, words.offsets)[0])
        return len(candidates.words) * weights("mix.weight", "output.weight") / len(words) / flops()
    if card.preset.startswith("paper"):
        distinct = len(paper_inputs(words, loaded.vectors, card.profile)["vectors"]) / len(words)
        outputs = 2 * 5 * card.settings["hidden"] * len(card.cells)
        return (distinct * weights("from_vector.weight") + outputs) / flops()
    return 0.0


def annotating(model, language, words, io=copying):
    """Core-seconds. The sample that gives the products' cost is as large as a part."""
    return words * (io(language) + multiplying(model, language, min(words, 2 * MILLION)))


def shown(seconds):
    return (
        f"{seconds * 1000:.2g} ms" if seconds < 0.1 else f"{seconds:.{2 if seconds < 10 else 0}f} s"
    )


def beside(seconds, floor):
    print(shown(seconds), shown(floor), file=sys.stderr)
    return f"{shown(seconds)} / {shown(floor)} = {seconds / floor:.1f}"


def print_beside(title, columns, rows):
    """`rows` maps a name to pairs of seconds and their floor, or None."""
    cells = [[name, *(beside(*p) if p else "" for p in pairs)] for name, pairs in rows.items()]
    print_table([title, *columns], cells)
