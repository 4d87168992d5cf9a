"""The encoder preset, with a tiny encoder whose weights are random."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers

from tests.helpers import analysed, parts, sentence
from vine_ray.errors import UserError
from vine_ray.evaluation.parseme import evaluate_tables
from vine_ray.features.encoder import Encoder
from vine_ray.formats.reading import read_corpus
from vine_ray.run.annotator import Annotator
from vine_ray.store.loading import SavedModel

LETTERS = "abcdefghijklmnopqrstuvwxyz."
WITH_A_LOGICAL_GPU = """
import functools, sys
import ray
from vine_ray.cli.main import main

ray.init = functools.partial(ray.init, num_gpus=1)
main(sys.argv[1:])
"""


def save_encoder(folder, seed):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *[f"##{c}" for c in LETTERS]]
    transformers.BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "max_position_embeddings": 64}
    config = transformers.BertConfig(
        vocab_size=len(pieces), num_hidden_layers=2, num_attention_heads=2, **sizes
    )
    torch.manual_seed(seed)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("encoder"), 0)


@pytest.fixture(scope="module")
def accurate(train_sample, encoder):
    settings = {"encoder": encoder, "tuned_layers": 1, "epochs": 3, "encoder_steps": 0}
    return train_sample(preset="accurate", seeds=[1, 2], dev=[], settings=settings)


def test_windows_cover_a_long_sentence_and_a_word_with_no_pieces(encoder):
    forms = ["ab", "\u200b", "cde", "[SEP]"] * 100
    words = analysed(sentence("x x X 0 root") + sentence(*[f"{f} _ X 0 root" for f in forms]))[0]
    loaded = Encoder(encoder, 1, 1, torch.device("cpu"))
    windows = loaded.windows(words, np.array([1]))
    assert len(windows.sentence) > 10 and windows.lengths.max() <= 64
    for number, form in enumerate(forms, 1):
        pieces = loaded.tokenizer.convert_ids_to_tokens(windows.pieces[windows.word == number])
        expected = {"ab": ["a", "##b"], "\u200b": ["[UNK]"], "cde": ["c", "##d", "##e"]}
        assert pieces == expected.get(form, pieces) and pieces and "[SEP]" not in pieces


def test_one_encoder_serves_all_seeds_and_scoring_can_be_its_own_stage(accurate, sample):
    annotator, gold = Annotator(SavedModel.read(accurate)), read_corpus([sample / "test.cupt"])
    assert [cell.variant for cell in annotator.card.cells] == ["encoder", "", ""]
    annotated = annotator(gold)
    assert evaluate_tables(gold, annotated).mwe.f1 > 0.9
    decoder = Annotator(SavedModel.read(accurate))
    assert decoder(annotator.score(gold)) == annotated
    assert "_encoder" not in vars(decoder.model)


def test_the_cascade_keeps_hopeless_sentences_from_the_encoder(accurate):
    table = analysed(
        sentence("She she PRON 2 nsubj", "took take VERB 0 root", "walk walk NOUN 2 obj")
    )[0].table
    for chance, encoded in ((0.0, True), (float("inf"), False)):
        annotator = Annotator(SavedModel.read(accurate))
        annotator.model.settings.cascade = chance
        assert annotator(table)["mwes"][0].as_py()[0]["words"] == [2, 3]
        assert ("_encoder" in vars(annotator.model)) == encoded


def test_another_encoder_under_the_same_name_is_refused(accurate, sample, tmp_path):
    saved = SavedModel.read(accurate)
    saved.card.settings["encoder"] = save_encoder(tmp_path, 1)
    with pytest.raises(UserError, match="not the encoder"):
        Annotator(saved)(read_corpus([sample / "test.cupt"]))


def test_a_cluster_with_a_gpu_scores_and_decodes_in_separate_stages(
    cli, accurate, sample, tmp_path
):
    line = ["annotate", sample / "test.cupt", "--model", accurate, "--part-words", "200", "--out"]
    cli(*line, tmp_path / "here", "--no-ray")
    subprocess.run(
        [sys.executable, "-c", WITH_A_LOGICAL_GPU, *line, tmp_path / "out", "--ray"], check=True
    )
    assert parts(tmp_path / "out") == parts(tmp_path / "here")
