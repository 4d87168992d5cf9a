import numpy as np
import pytest

import vine_ray
from tests.conftest import ROOT
from tests.sample import synthetic_corpus
from vine_ray import UserError
from vine_ray.systems.adapting.doubts import Doubts, TypeDoubts
from vine_ray.table.schema import lengths_of


def texts(table):
    return [" ".join(forms) for forms in table["form"].to_pylist()]


def test_common_doubts_come_first_and_each_type_gets_its_turn():
    # Three sentences doubt the type 7, and two of them are the same. The last may not be chosen.
    keys, sizes = np.array([1, 2, 3, 3, 4, 5]), np.array([9, 9, 9, 9, 9, 0])
    offsets, entries = np.array([0, 1, 2, 3, 4, 4, 4]), np.array([8, 7, 7, 7])
    doubts = Doubts(keys, sizes, offsets, entries, np.array([0.5, 0.3, 0.3, 0.3]))
    assert doubts.choose(9, TypeDoubts.total([doubts], 9)).tolist() == [1, 0, 2, 4]


def test_the_file_has_the_marks_and_goes_back_into_training(cli, model, sample, tmp_path):
    out, corpus = tmp_path / "review.cupt", sample / "test.cupt"
    line = "review", corpus, "--model", model, "--count", 20, "--out", out
    assert "20 of 150 sentences" in cli(*line).out
    chosen, text = vine_ray.read(out), out.read_text()
    assert len(set(texts(chosen))) == 20 and text.count("global.columns") == 1
    assert vine_ray.evaluate(chosen, vine_ray.load(model).annotate_table(out)).mwe.f1 == 1
    assert texts(vine_ray.review(vine_ray.read(corpus), model, count=20)) == texts(chosen)

    assert "may hold corrections" in cli(*line, code=1).err and out.read_text() == text
    cli("train", "--from", model, "--train", out, "--out", tmp_path)
    rest = texts(vine_ray.review(corpus, tmp_path / "en", count=999))
    assert set(rest) == set(texts(vine_ray.read(corpus))) - set(texts(chosen))


def test_plain_text_is_parsed_and_its_doubts_are_noted(tmp_path):
    out = tmp_path / "review.cupt.gz"
    vine_ray.review(ROOT / "vine_ray/cli/demo.txt", "en", out, count=10)
    chosen = vine_ray.read(out)
    assert len(chosen) == 10 and lengths_of(chosen["mwes"]).any()
    assert any("# doubts = " in comments for comments in chosen["comments"].to_pylist())


def test_many_files_give_the_same_choice_on_ray(command, model, tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    for seed in range(20):
        (corpus / f"{seed}.cupt").write_bytes(synthetic_corpus(20, seed))
    vine_ray.review(corpus, model, tmp_path / "here.cupt", count=3)
    line = "review", corpus, "--model", model, "--count", 3, "--out", tmp_path / "ray.cupt"
    assert "3 of 400 sentences" in command(*line, "--ray").out
    assert (tmp_path / "ray.cupt").read_bytes() == (tmp_path / "here.cupt").read_bytes()


def test_bad_requests_are_refused(model, sample, tmp_path):
    (empty := tmp_path / "empty.cupt").write_text("")
    corpus = sample / "test.cupt"
    for arguments, message in (
        ((corpus, ROOT / "tests/formats/1/atilf"), "cannot say what it doubts"),
        ((corpus, model, tmp_path / "out.csv"), "name a .cupt file"),
        ((empty, model), "no sentence"),
        ((5, model), "not int"),
    ):
        with pytest.raises(UserError, match=message):
            vine_ray.review(*arguments)
