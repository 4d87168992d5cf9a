import gzip
import shutil

import fasttext
import numpy as np
import pyarrow as pa
import pytest
import spacy

from vine_ray.errors import UserError
from vine_ray.features import vector_store
from vine_ray.features.vector_store import describe_vectors, find_vectors, open_vectors
from vine_ray.storage.locations import Location
from vine_ray.store.loading import SavedModel


def test_a_trained_bin_gives_any_word_fasttexts_own_vector(cli, sample, tmp_path):
    out = tmp_path / "words.bin"
    cli("vectors", "train", sample / "train.cupt", "--out", out, "--size", 12, "--epochs", 1)
    words = ["took", "the", "unheard", "übergrößte", "żółć", "日本語", "a", "", "</s>", "10 000"]
    expected = [fasttext.load_model(str(out)).get_word_vector(word) for word in words]
    np.testing.assert_allclose(open_vectors(str(out)).lookup(pa.array(words)), expected, atol=1e-6)
    assert "exists" in cli("vectors", "train", sample / "train.cupt", "--out", out, code=1).err


def save_bin(sample, path, bucket):
    text = str(sample / "dev.cupt")
    model = fasttext.train_unsupervised(text, dim=100, bucket=bucket, epoch=1, thread=12, verbose=0)
    model.save_model(str(path))
    words = [*model.words, "unheard", "żółć"]
    return pa.array(words), [model.get_word_vector(word) for word in words]


def test_a_bin_whose_matrix_is_over_32_mb(sample, tmp_path):
    words, expected = save_bin(sample, tmp_path / "large.bin", 90_000)
    found = open_vectors(str(tmp_path / "large.bin")).lookup(words)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_bin_that_an_earlier_release_misread_is_never_used(sample, tmp_path, monkeypatch):
    monkeypatch.setenv("VINE_RAY_CACHE", str(tmp_path / "cache"))
    source, folder = str(tmp_path / "words.bin"), Location.of(tmp_path / "en")
    words, expected = save_bin(sample, source, 1000)
    right = vector_store.read_vectors(source, tmp_path)
    with monkeypatch.context() as earlier:
        wrong = right._replace(matrix=right.matrix[::-1])
        earlier.setattr(vector_store, "read_vectors", lambda *_: wrong)
        needed = describe_vectors(source, folder)
    (tmp_path / "cache/vectors" / needed.fingerprint / "sound").unlink()
    with pytest.raises(UserError, match="train the model again"):
        find_vectors(needed, folder, None)
    np.testing.assert_allclose(open_vectors(source).lookup(words), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["odd.vec", "odd.vec.gz"])
def test_only_an_ascii_space_separates_fields(tmp_path, name):
    data = "\ufeff3 2\r\ntake 0.5 -1 \r\n10\u00a0000 2 3 \r\n\u2028 4 5\r\n\r\n".encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    words = pa.array(["take", "10\u00a0000", "\u2028", "Take", "other"])
    found = open_vectors(str(tmp_path / name)).lookup(words)
    assert found.tolist() == [[0.5, -1], [2, 3], [4, 5], [0.5, -1], [0, 0]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.vec", "2 2\na 1 2\n", "truncated"),
        ("a.vec", "a 1 2\nb 1\n", "line 2"),
        ("a.bin", "nothing of the kind", "not a fastText model"),
    ],
)
def test_damaged_vectors_are_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=f"{name}: {message}"):
        open_vectors(str(tmp_path / name))


def test_spacy_vectors_are_mapped_not_loaded(tmp_path):
    pipeline = spacy.blank("en")
    pipeline.vocab.set_vector("walk", np.array([30, 40], np.float32))
    pipeline.to_disk(tmp_path / "pipeline")
    vectors = open_vectors(f"spacy:{tmp_path / 'pipeline'}")
    assert vectors.directions(pa.array(["walk"]))[0][0] == pytest.approx([0.6, 0.8])
    assert isinstance(vectors._matrix.base, np.memmap)


def test_a_moved_model_finds_its_vectors_and_refuses_others(
    train_sample, sample, tmp_path, monkeypatch
):
    vectors = shutil.copy(sample / "words.vec", tmp_path)
    model = train_sample(vectors=str(vectors), seeds=[1], settings={"epochs": 1})
    moved = shutil.copytree(model, tmp_path / "elsewhere/en")
    monkeypatch.setenv("VINE_RAY_CACHE", str(tmp_path / "another machine"))
    (tmp_path / "words.vec").write_text("1 24\nword" + " 1" * 24)
    with pytest.raises(UserError, match="holds different ones"):
        SavedModel.read(moved).load()
    shutil.copy(sample / "words.vec", moved.parent)
    assert SavedModel.read(moved).load().vectors.size == 24
    with pytest.raises(UserError, match="holds different ones"):
        SavedModel.read(moved).load(str(vectors))
