"""A model keeps the feature templates that it was trained with."""

import json

import pytest

import vine_ray
from tests.conftest import ROOT
from vine_ray.errors import UserError
from vine_ray.storage.locations import Location
from vine_ray.store.card import read_card
from vine_ray.systems.fast import templates as fast
from vine_ray.systems.transition import templates as transition

FORMAT_1 = ROOT / "tests/formats/1"


def change_templates(monkeypatch):
    monkeypatch.setattr(fast, "GATE", "form upos+head.form")
    monkeypatch.setitem(fast.ARC_COUNTS, "pair", "form+head.form")
    monkeypatch.setitem(fast.GROUPS, "lexicon", "node_gap+upos node_entry_rate")
    monkeypatch.delitem(fast.GROUPS, "affixes")
    monkeypatch.setattr(transition, "SYNTAX", "s0.tag+s1.tag s0.tag+b0.tag")
    monkeypatch.setattr(transition, "CATEGORIES", "move+l0.form")


def mwes(model, file):
    return [[m.sentence, m.category, list(m.words)] for m in vine_ray.load(model).annotate(file)]


@pytest.mark.parametrize(
    ("preset", "settings"),
    [("fast", {"epochs": 1, "without": "affixes"}), ("joint", {"epochs": 1}), ("atilf", {})],
)
def test_a_model_outlives_a_change_of_templates(
    train_sample, sample, monkeypatch, preset, settings
):
    options = {"preset": preset, "seeds": [1], "train": str(sample / "dev.cupt")}
    model = train_sample(**options, settings=settings)
    before = mwes(model, sample / "test.cupt")
    change_templates(monkeypatch)
    assert mwes(model, sample / "test.cupt") == before != []

    monkeypatch.setitem(fast.GROUPS, "affixes", "prefix2")
    newer = train_sample(**options, settings=settings)
    cells = [read_card(Location.of(folder)).cells[0].file for folder in (model, newer)]
    assert cells[0] != cells[1]  # or training again in place would keep the old weights


@pytest.mark.parametrize("preset", ["fast", "accurate", "joint", "atilf"])
def test_format_1_outlives_a_change_of_templates(monkeypatch, preset):
    monkeypatch.chdir(FORMAT_1)  # where the accurate model finds its encoder
    change_templates(monkeypatch)
    expected = json.loads((FORMAT_1 / "expected.json").read_text())[preset]
    assert mwes(FORMAT_1 / preset, FORMAT_1 / "annotated.parquet") == [e[:3] for e in expected]


def test_a_path_goes_only_through_words():
    with pytest.raises(ValueError, match="not a word"):
        transition.compiled("s0.form.tag")


def test_an_unknown_group_cannot_be_left_out(train_sample):
    with pytest.raises(UserError, match="choose some of tags"):
        train_sample(settings={"without": "colours"})
