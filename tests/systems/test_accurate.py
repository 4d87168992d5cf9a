"""The encoder preset, with a tiny encoder whose weights are random."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import transformers

from tests.helpers import analysed, parts, sentence
from vine_ray.errors import UserError
from vine_ray.evaluation.parseme import Score, evaluate_tables, spans_of
from vine_ray.features.encoder import Encoder, quickest_type
from vine_ray.features.fixed_layers import fixed
from vine_ray.formats.reading import read_corpus
from vine_ray.run.annotator import Annotator
from vine_ray.storage.locations import Location
from vine_ray.store.loading import SavedModel
from vine_ray.training.data import Labelled
from vine_ray.training.grid import Language
from vine_ray.training.plan import Plan
from vine_ray.training.recipe import Monitor
from vine_ray.trees.encoding import decode_extended
from vine_ray.trees.viterbi import best_labelling

LETTERS = "abcdefghijklmnopqrstuvwxyz."
WITH_A_LOGICAL_GPU = [sys.executable, "-c", "from tests.logical_gpu import run; run()"]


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


def test_int8_layers_stay_close_to_the_exact_ones():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(256, 64), torch.randn(3, 5, 256) * torch.rand(3, 5, 1) * 10
    exact = layer(inputs).detach()
    [quantised] = fixed(torch.nn.ModuleList([layer]), int8=True)
    assert 0 < (quantised(inputs) - exact).norm() < 0.03 * exact.norm()


def test_one_encoder_serves_all_seeds_and_scoring_can_be_its_own_stage(accurate, sample):
    annotator, gold = Annotator(accurate), read_corpus([sample / "test.cupt"])
    assert [cell.variant for cell in annotator.card.cells] == ["encoder", "", ""]
    annotated = annotator(gold)
    assert evaluate_tables(gold, annotated).mwe.f1 > 0.9
    decoder = Annotator(accurate)
    checking, encoding, _ = annotator.chain().by_resource()
    assert encoding.needs_gpu and not checking.needs_gpu
    assert decoder.chain().by_resource()[-1](encoding(gold).table).table == annotated
    assert len(annotator(gold[:0])) == 0
    assert "_encoder" not in vars(decoder.model)


def test_the_encoder_alone_finds_mwes_and_its_input_matters(accurate, sample):
    saved, gold = SavedModel.read(accurate), read_corpus([sample / "test.cupt"])
    for member in saved.members[1:]:
        member["output.weight"], member["output.bias"] = (
            0 * member[name] for name in ("output.weight", "output.bias")
        )
    model, test = saved.load(), Labelled(gold)
    candidates = model.featuriser(test.words, test.forest)
    scores = model.scores(test.words, candidates)
    labels = best_labelling(candidates.forest, scores, 0.0)
    found = decode_extended(candidates.forest, labels, model.card.categories)
    found = replace(found, words=candidates.words[found.words])
    assert Score.of(spans_of(test.mwes), spans_of(found)).f1 > 0.5
    model._encoder[0]._embeddings.word_embeddings.weight.neg_()
    assert np.abs(model.scores(test.words, candidates) - scores).max() > 0.05


@pytest.mark.parametrize(("generation", "kind"), [(7, torch.float32), (8, torch.bfloat16)])
def test_bfloat16_is_not_used_where_it_is_emulated(monkeypatch, generation, kind):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: Mock(major=generation))
    monkeypatch.setattr(torch.cuda, "_check_bf16_tensor_supported", lambda _: True)
    assert quickest_type(torch.device("cuda")) == kind


def test_other_weights_in_the_encoders_folder_mean_other_cells(sample, tmp_path):
    def first_cell(seed):
        settings = {"encoder": save_encoder(tmp_path / "encoder", seed)}
        train = str(sample / "dev.cupt")
        language = Language(name="en", train=train, preset="accurate", settings=settings)
        return Plan(language, Location.of(tmp_path)).card.cells[0]

    assert first_cell(0) == first_cell(0) != first_cell(1)


def test_on_two_cores_the_encoder_is_the_same_resumed_or_not(encoder, sample, tmp_path):
    settings = {"encoder": encoder, "encoder_epochs": 2, "encoder_steps": 0}
    train, seen = str(sample / "dev.cupt"), []
    language = Language(name="en", train=train, preset="accurate", settings=settings)
    plan = Plan(language, Location.of(tmp_path))
    examples, cell = plan.prepare().examples, plan.card.cells[0]

    def keep(epoch, epochs, loss, state):
        seen.append((torch.get_num_threads(), {k: v.copy() for k, v in state().items()}))

    whole = plan.recipe.train(examples, cell, Monitor(None, keep, cores=2))
    threads, checkpoint = seen[0]
    assert threads == 2
    np.testing.assert_equal(plan.recipe.train(examples, cell, Monitor(checkpoint, cores=2)), whole)


def test_the_cascade_keeps_hopeless_sentences_from_the_encoder(accurate):
    table = analysed(
        sentence("She she PRON 2 nsubj", "took take VERB 0 root", "walk walk NOUN 2 obj")
    )[0].table
    for chance, encoded in ((0.0, True), (float("inf"), False)):
        annotator = Annotator(accurate)
        annotator.model.settings.cascade = chance
        assert annotator(table)["mwes"][0].as_py()[0]["words"] == [2, 3]
        assert ("_encoder" in vars(annotator.model)) == encoded


def test_an_encoder_may_move_but_not_change(accurate, encoder, sample, tmp_path):
    folder, gold = shutil.copytree(accurate, tmp_path / "en"), read_corpus([sample / "test.cupt"])
    card = json.loads((folder / "model.json").read_text())
    card["settings"]["encoder"] = str(shutil.copytree(encoder, tmp_path / "moved"))
    (folder / "model.json").write_text(json.dumps(card))
    assert Annotator(folder)(gold) == Annotator(accurate)(gold)
    save_encoder(tmp_path / "moved", 1)
    with pytest.raises(UserError, match="not the encoder"):
        Annotator(folder)(gold)


def test_a_cluster_with_a_gpu_scores_and_decodes_in_separate_stages(
    cli, accurate, sample, tmp_path
):
    line = ["annotate", sample / "test.cupt", "--model", accurate, "--part-words", "200", "--out"]
    cli(*line, tmp_path / "here", "--no-ray")
    (calls := tmp_path / "calls").mkdir()
    environment = {**os.environ, "CALLS": str(calls)}
    subprocess.run(
        [*WITH_A_LOGICAL_GPU, *line, tmp_path / "out", "--ray"], check=True, env=environment
    )
    assert set(parts(calls)) - {"heavy_scores gpu"} == {"heavy_scores gpu encoder", "predict"}
    assert parts(tmp_path / "out") == parts(tmp_path / "here")
