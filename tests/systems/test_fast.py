"""The default preset: its lexicon, its selection, and its options."""

import pickle

import numpy as np
import pytest
import torch

from tests.helpers import analysed, sentence
from vine_ray.evaluation.parseme import evaluate_tables
from vine_ray.features.counts import code_of, count_events
from vine_ray.features.hashing import Lookup
from vine_ray.formats.conll.reader import parse_text
from vine_ray.formats.reading import read_corpus
from vine_ray.run.annotator import Annotator
from vine_ray.systems.fast.feature_tables import LearningFeaturiser
from vine_ray.systems.fast.model import FastSettings
from vine_ray.systems.fast.network import FastNetwork
from vine_ray.systems.fast.scorer import Scorer, add_scores, bags_of
from vine_ray.table.mwes import Mwes
from vine_ray.training.data import Labelled
from vine_ray.training.loop import seeded, weights_of

WALK = ["She she PRON 2 nsubj", "took take VERB 0 root", "a a DET 4 det", "walk walk NOUN 2 obj"]
KETTLE = sentence(*WALK[:3], "kettle kettle NOUN 2 obj").replace("took\ttake", "painted\tpaint")


def found(model, text, **options):
    table = Annotator(model, **options)(parse_text(text.encode()))
    return table["mwes"].to_pylist()[0]


def test_it_learns_the_sample_with_or_without_lemmas(model, sample):
    annotator, gold = Annotator(model), read_corpus([sample / "test.cupt"])
    assert evaluate_tables(gold, annotator(gold)).mwe.f1 > 0.95
    lines = [line.split("\t") for line in (sample / "test.cupt").read_text().split("\n")]
    text = "\n".join("\t".join([*f[:2], "_", *f[3:]] if len(f) > 3 else f) for f in lines)
    assert evaluate_tables(gold, annotator(parse_text(text.encode()))).mwe.f1 > 0.9


def test_a_sentences_mwes_do_not_depend_on_its_batch(model, sample):
    annotator, table = Annotator(model), read_corpus([sample / "test.cupt"])[:40]
    whole = Mwes.from_table(annotator(table))
    annotator = pickle.loads(pickle.dumps(annotator))
    annotator.chain().stages[-1].part_words = 3
    pieces = Mwes.from_table(annotator(table))
    assert pieces.spans() == whole.spans()
    assert pieces.probability.tolist() == whole.probability.tolist()


@pytest.mark.parametrize(
    ("settings", "size"), [({}, 0), ({"hidden": 53}, 7), ({"without": "context"}, 0)]
)
def test_the_scorer_agrees_with_the_network_that_was_trained(sample, settings, size):
    forest, random = Labelled.read([str(sample / "dev.cupt")]).forest, np.random.default_rng(0)
    bags = bags_of(random.integers(-5, 30, (len(forest.head), 9), np.int32).clip(0))
    vectors = random.normal(size=(11, size)).astype(np.float32)
    vector = random.integers(11, size=len(forest.head))
    with seeded(0), torch.no_grad():
        network = FastNetwork(FastSettings(**settings), 30, size, ("VID",) * 11).eval()
        dense = network.dense(torch.from_numpy(vectors[vector])) if size else None
        expected = network(*bags, forest.head, dense).flatten(1).numpy()
    totals = np.ones((len(forest.head), 60), np.float32)
    add_scores(Scorer.of(weights_of(network)), bags, vectors, vector, forest, totals, (5, 60))
    np.testing.assert_allclose(totals, 1 + np.pad(expected, ((0, 0), (5, 0))), atol=1e-5)


def test_counts_leave_out_their_own_sentence():
    keys, labels = np.array([[7, 7, 7, 7, 9]]), np.array([[2, 2, 2, 0, 1]])
    *table, codes = count_events(keys, labels, np.array([0, 0, 1, 2, 2]))
    tally = Lookup(*table)
    expected = code_of(np.array(1), np.array([1, 1, 2, 3, 0]), np.array([1, 1, 1, 0, 0]))
    assert codes[0].tolist() == expected.tolist()
    assert tally(np.array([7, 8])).tolist() == [code_of(np.array(1), np.array(3), np.array(1)), 0]


def test_an_mwe_is_not_in_the_lexicon_of_the_only_sentence_that_has_it():
    def pair(verb, noun):
        return sentence(f"{verb} {verb} VERB 0 root 1:LVC", f"{noun} {noun} NOUN 1 obj 1")

    train = Labelled(analysed(pair("take", "walk") * 2 + pair("pay", "visit"))[0].table)
    learner = LearningFeaturiser(train, FastSettings())
    candidates = learner(train.words, train.forest)
    assert candidates.matches.words.tolist() == [0, 1, 2, 3]
    assert (candidates.match_codes[0] == code_of(np.array(0), np.array(1), np.array(0))).all()


def test_a_walk_and_a_shower_are_two_mwes(model):
    text = sentence(*WALK, "and and CCONJ 7 cc", "a a DET 7 det", "shower shower NOUN 4 conj")
    assert [mwe["words"] for mwe in found(model, text)] == [[2, 4], [2, 7]]


def test_a_long_sentence(model):
    words = ["took take VERB 0 root", "walk walk NOUN {} obj", ". . PUNCT {} punct"]
    text = sentence(*[word.format(3 * n + 1) for n in range(1000) for word in words])
    assert [mwe["words"] for mwe in found(model, text)] == [[n, n + 1] for n in range(1, 3000, 3)]


def test_filters(model):
    [mwe] = found(model, sentence(*WALK), categories=["lvc"])
    assert found(model, sentence(*WALK), min_probability=mwe["probability"]) == [mwe]
    assert found(model, sentence(*WALK), min_probability=1) == []
    assert found(model, sentence(*WALK), categories=["VID"]) == []


def test_a_users_list_adds_mwes_with_no_training(model, tmp_path):
    (tmp_path / "mine.tsv").write_text("Paint kettle\tVID\ntake walk\tLVC.full\n")
    assert found(model, KETTLE) == []
    [mwe] = found(model, KETTLE, lexicon=str(tmp_path / "mine.tsv"))
    assert (mwe["category"], mwe["words"]) == ("VID", [2, 4])
    assert found(model, sentence(*WALK), lexicon=str(tmp_path / "mine.tsv")) == found(
        model, sentence(*WALK)
    )
