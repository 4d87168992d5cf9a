"""A model is whole, or it is refused before any kernel runs."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy

from tests.conftest import ROOT
from vine_ray.errors import UserError
from vine_ray.store.loading import SavedModel

FORMAT_1 = ROOT / "tests/formats/1"
PRESETS = "fast", "accurate", "paper", "atilf", "joint"


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "1")


def edit_card(folder, change):
    card = json.loads((folder / "model.json").read_text())
    change(card)
    (folder / "model.json").write_text(json.dumps(card))


def assert_refused(folder):
    with pytest.raises(UserError, match="is damaged"):
        SavedModel.read(folder).load()


def test_a_changed_byte_or_a_missing_file_is_noticed(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "moved")
    for name in SavedModel.read(folder).card.files:
        whole = (folder / name).read_bytes()
        (folder / name).write_bytes(whole[:-200] + bytes([whole[-200] ^ 1]) + whole[-199:])
        assert_refused(folder)
        (folder / name).unlink()
        assert_refused(folder)
        (folder / name).write_bytes(whole)


@pytest.mark.parametrize(
    "change",
    [
        lambda card: card["categories"].reverse(),
        lambda card: card["tuned"].update(threshold=0.9),
        lambda card: card["cells"].pop(),
        lambda card: card.pop("checksums"),
        lambda card: card.pop("checksum"),
        lambda card: card.update(format_version=1),
    ],
)
def test_an_edited_card_is_refused(model, tmp_path, change):
    folder = shutil.copytree(model, tmp_path / "en")
    edit_card(folder, lambda _: None)  # another layout is no edit
    SavedModel.read(folder).load()
    edit_card(folder, change)
    assert_refused(folder)


def reverse_everywhere(card):
    for holder in (card, *card["cells"]):
        holder["categories"].reverse()


def rename_everywhere(card):
    for holder in (card, *card["cells"]):
        holder["categories"][0] = "IAV"


@pytest.mark.parametrize(
    ("presets", "change"),
    [
        ({*PRESETS} - {"paper"}, lambda card: card["categories"].reverse()),
        ({*PRESETS} - {"paper"}, reverse_everywhere),
        (PRESETS, rename_everywhere),
        (PRESETS, lambda card: card["categories"].pop()),
        (PRESETS, lambda card: card["cells"].pop()),
        (PRESETS[:3], lambda card: card["settings"].update(hidden=9)),
        (["fast"], lambda card: card["settings"].update(without=["context"])),
        (["fast"], lambda card: card["tuned"].update(offset=float("nan"))),
        (["accurate"], lambda card: card["settings"].update(encoder_hidden=9)),
        (["paper"], lambda card: card["profile"]["upos"].reverse()),
        (["paper"], lambda card: card["vectors"].update(size=4)),
        (["joint"], lambda card: card["settings"].update(others="tree")),
    ],
)
def test_a_card_of_format_1_must_agree_with_its_arrays(old, presets, change):
    for preset in presets:
        edit_card(old / preset, change)
        assert_refused(old / preset)


@pytest.mark.parametrize(
    ("files", "name", "change"),
    [
        ("fast/cell*", "table", lambda array: array[:-50]),
        ("fast/cell*", "mix.bias", lambda array: array * np.nan),
        ("fast/tables*", "entry_offsets", lambda array: array * 2),
        ("fast/tables*", "match_codes", lambda array: array + 640),
        ("fast/tables*", "gate_weights", lambda array: array[1:]),
        ("fast/tables*", "feature_keys", lambda array: array * (np.arange(len(array)) > 8)),
        ("accurate/*encoder*", "blind.output.bias", lambda array: array[5:]),
        ("paper/cell*", "arc.weight", lambda array: array[:, 1:]),
        ("atilf/tables*", "after/categories", lambda array: array[:1]),  # retrained for one
        ("atilf/tables*", "after/categories", lambda array: array + 1),
        ("atilf/tables*", "after/status", lambda array: array[1:]),
        ("joint/tables*", "parser/system", lambda array: array * 0),
        ("joint/cell*", "parser/moves/classes", lambda array: array - 1),
    ],
)
def test_arrays_of_format_1_must_be_usable(old, files, name, change):
    [file] = old.glob(files)
    tensors = safetensors.numpy.load(file.read_bytes())
    file.write_bytes(safetensors.numpy.save({**tensors, name: change(tensors[name]).copy()}))
    assert_refused(file.parent)


def test_a_model_of_format_1_keeps_its_fingerprint():
    assert SavedModel.read(FORMAT_1 / "fast").card.fingerprint == "5167975c77d75cde"
