"""Presets and grids, trained in this process."""

import json

import numpy as np
import pytest
import torch

from tests.helpers import parts
from vine_ray.storage.locations import Location
from vine_ray.store.card import read_card
from vine_ray.store.loading import SavedModel
from vine_ray.systems.paper.model import paper_inputs
from vine_ray.training.cells import train_cell
from vine_ray.training.data import Labelled
from vine_ray.training.grid import Language, read_grid
from vine_ray.training.plan import Plan, train_here
from vine_ray.training.recipe import Monitor
from vine_ray.trees import crf
from vine_ray.trees.crf_loss import crf_loss
from vine_ray.trees.encoding import encode_extended


@pytest.fixture
def train(cli, sample, tmp_path):
    def run(*options, code=0, data=sample / "dev.cupt"):
        common = "--lang", "en", "--train", data, "--out", tmp_path, "--no-ray", "--set", "epochs=1"
        return cli("train", *common, *options, code=code)

    return run


@pytest.mark.parametrize(("preset", "least"), [("paper", 0.85), ("paper-local", 0.75)])
def test_the_papers_models_learn_and_score_as_their_networks_do(
    train_sample, sample, preset, least
):
    settings = {"epochs": 8, "hidden": 32, "step_size": 0.01}
    folder = train_sample(preset=preset, vectors=str(sample / "words.vec"), settings=settings)
    model, test = SavedModel.read(folder).load(), Labelled.read([str(sample / "test.cupt")])
    assert model.card.dev_scores["mwe"]["f1"] > least
    variants = [cell.variant for cell in model.card.cells if cell.categories == ("VID",)]
    assert variants == ([""] if model.local else ["constrained", "unconstrained", "unconstrained"])

    inputs = paper_inputs(test.words, model.vectors, model.card.profile)
    rows = torch.tensor(np.stack([inputs[name] for name in ("vector", "upos", "relation")], 1))
    plain = [
        network(torch.tensor(inputs["vectors"]), rows, torch.tensor(test.forest.head)).numpy()
        for network in model.networks
    ]
    mean = np.mean(np.reshape(plain, (4, len(variants), *plain[0].shape)), 1).transpose(1, 0, 2)
    scores = model.scores(test.words, test.forest)
    np.testing.assert_allclose(scores[:, :, 1:2] if model.local else scores, mean, atol=1e-3)
    probabilities = model.predict(test.words, test.forest).mwes.probability
    assert np.isnan(probabilities).all() if model.local else (probabilities > 0).all()


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_the_same_seed_gives_the_same_weights_resumed_or_not(sample, tmp_path, preset):
    files = {"train": str(sample / "dev.cupt"), "vectors": str(sample / "words.vec")}
    language = Language(name="en", preset=preset, settings={"epochs": 3}, **files)
    plan = Plan(language, Location.of(tmp_path))
    examples, cells, checkpoints = plan.prepare().examples, plan.card.cells, []

    def keep(epoch, epochs, loss, state):
        checkpoints.append({name: value.copy() for name, value in state().items()})

    whole = plan.recipe.train(examples, cells[0], Monitor(epoch_done=keep))
    np.testing.assert_equal(plan.recipe.train(examples, cells[0], Monitor()), whole)
    np.testing.assert_equal(plan.recipe.train(examples, cells[0], Monitor(checkpoints[0])), whole)
    with pytest.raises(AssertionError):
        np.testing.assert_equal(plan.recipe.train(examples, cells[1], Monitor()), whole)


@pytest.mark.parametrize("objective", [crf.likelihood_loss, crf.marginal_loss])
def test_the_crfs_loss_has_the_gradient_that_torch_measures(sample, objective):
    corpus = Labelled.read([str(sample / "dev.cupt")])
    corpus = corpus.select(np.arange(len(corpus.table)) < 3)
    gold = crf.compound_labels(corpus.forest, encode_extended(corpus.forest, corpus.mwes))
    scores = torch.tensor(np.random.default_rng(0).normal(size=(*gold.shape, crf.SCORES)))
    assert gold.any() and torch.autograd.gradcheck(
        lambda values: 3 * crf_loss(values, corpus.forest, gold, True, objective),
        scores.requires_grad_(),
        fast_mode=True,
    )


def test_a_second_run_trains_only_what_is_missing_or_changed(train, sample, tmp_path):
    def cells():
        return {path.name: path.stat().st_mtime_ns for path in tmp_path.glob("en/cell-*")}

    train("--seeds", "1")
    first = cells()
    train("--seeds", "1,2")
    second = cells()
    assert len(second) == 2 and first.items() <= second.items()
    (tmp_path / "en/notes.txt").write_text("mine")
    train("--seeds", "1,2", data=sample / "test.cupt")
    assert len(cells()) == 2 and not cells().keys() & second.keys()
    assert parts(tmp_path / "en")["notes.txt"] == b"mine"


def test_a_model_for_each_of_some_categories_tuned_without_dev(train, tmp_path):
    train("--per-category", "--categories", "lvc,VID", "--seeds", "1,2")
    card = read_card(Location.of(tmp_path / "en"))
    assert [cell.categories for cell in card.cells] == [("LVC.full",)] * 2 + [("VID",)] * 2
    assert card.dev_scores["on"] == "held-out parts of train"
    assert set(card.dev_scores["categories"]["VID"]) == {"mwe", "token", "seen", "unseen"}


def test_training_skips_and_reports_what_it_cannot_use(train, sample, tmp_path):
    text = (sample / "dev.cupt").read_text() + "1\tbroken\n\n1\ta" + "\t_" * 9 + "\n\n"
    (tmp_path / "odd.cupt").write_text(text)
    messages = train("--seeds", "1", data=tmp_path / "odd.cupt").err
    assert f"odd.cupt, line {text.count(chr(10)) - 3}: 2 tab-separated" in messages
    assert "1 sentences with no parse" in messages
    assert read_card(Location.of(tmp_path / "en")).train_size["sentences"] == 150


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--preset", "paper"], "needs word vectors"),
        (["--preset", "best"], "no preset 'best'"),
        (["--categories", "MVC"], "has no MVC"),
        (["--set", "epoch=3"], "known: epochs"),
        (["--seeds", "one"], "seeds"),
        (["--dev", "nowhere.cupt"], "no such file"),
    ],
)
def test_mistakes_are_explained(train, options, message):
    assert message in train(*options, code=1).err


def test_a_newer_or_foreign_model_is_neither_read_nor_overwritten(train, tmp_path):
    (tmp_path / "en").mkdir()
    (tmp_path / "en/model.json").write_text(json.dumps({"format_version": 99}))
    assert "upgrade" in train(code=1).err
    assert parts(tmp_path / "en") == {"model.json": b'{"format_version": 99}'}
    (tmp_path / "en/model.json").write_text('{"layers": 3}')
    assert "will not be overwritten" in train(code=1).err
    assert parts(tmp_path / "en") == {"model.json": b'{"layers": 3}'}


@pytest.mark.parametrize("preset", ["atilf", "joint"])
def test_interrupted_retraining_leaves_the_last_model_whole(sample, tmp_path, preset):
    language = Language(name="en", train=str(sample / "dev.cupt"), preset=preset, seeds=[1])
    train_here(language, Location.of(tmp_path))
    before = parts(tmp_path / "en")
    Plan(language.model_copy(update={"categories": ["VID"]}), Location.of(tmp_path)).prepare()
    assert before.items() < parts(tmp_path / "en").items()


@pytest.mark.parametrize(("pattern", "has_card"), [("cell", True), ("cell", False), ("tab", True)])
def test_a_damaged_file_is_made_again(train, tmp_path, pattern, has_card):
    train("--seeds", "1")
    whole, [file] = parts(tmp_path / "en"), tmp_path.glob(f"en/{pattern}*")
    file.write_bytes(file.read_bytes()[:-400] + bytes(400))
    if not has_card:
        (tmp_path / "en/model.json").unlink()
    train("--seeds", "1")
    assert parts(tmp_path / "en") == whole


def test_a_cell_resumes_in_a_later_run_with_other_cells(train, sample, tmp_path):
    language = Language(name="en", train=str(sample / "dev.cupt"), settings={"epochs": 3})
    plan = Plan(language, Location.of(tmp_path))

    def interrupt(progress):
        if progress.epoch == 2:
            raise KeyboardInterrupt

    plan.prepare()
    with pytest.raises(KeyboardInterrupt):
        train_cell(plan, plan.card.cells[1], 1, interrupt, 0)
    assert "en all seed 2: resumed after epoch 2" in train("--seeds", "2", "--set", "epochs=3").err
    assert not list(tmp_path.glob("en/_*"))


def test_a_grid_file_has_defaults_and_relative_paths(tmp_path):
    text = (
        'seeds = [4]\n[settings]\nepochs = 2\n[languages.de]\ntrain = "a.cupt"\npreset = "paper"\n'
    )
    (tmp_path / "grid.toml").write_text("\ufeff" + text, newline="\r\n")
    [language] = read_grid(Location.of(tmp_path / "grid.toml"))
    assert (language.seeds, language.settings, language.preset) == ([4], {"epochs": 2}, "paper")
    assert language.train == [str(tmp_path / "a.cupt")]
    assert read_grid(Location.of(tmp_path / "grid.toml"), "s3://b/c")[0].train == [
        "s3://b/c/a.cupt"
    ]
