"""The page's figures are those of `evaluate`, at every position of the slider."""

import re

import numpy as np
import pyarrow.parquet as pq
import pytest

import vine_ray
from tests.explore.report.pages import corpus, noisy_output, readings, texts, with_labels

POSITIONS = [f"{step / 100:.2f}" for step in range(101)]


def numbers(text):
    return [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


def percentages(score):
    return [100 * score.precision, 100 * score.recall, 100 * score.f1]


def rounded(values):
    return pytest.approx(values, abs=0.0501)


def evaluations(gold, output, train):
    """Of what `annotate --min-probability` would keep."""
    labels = output["mwes"].to_pylist()
    for position in POSITIONS:
        least = float(np.float32(position))
        kept = [
            [mwe for mwe in mwes if mwe["probability"] is None or mwe["probability"] >= least]
            for mwes in labels
        ]
        yield vine_ray.evaluate(gold, with_labels(output, kept), train)


def check_against_evaluate(page, gold, output, train, category):
    def at_each(filters, *selectors):
        return readings(page, [f"probability={p}&{filters}" for p in POSITIONS], *selectors)

    results = list(evaluations(vine_ray.read(gold), output, vine_ray.read(train)))
    tables = at_each("words=nowhere", "#scores tbody th", "#scores tbody td")
    for result, (names, values) in zip(results, tables, strict=True):
        scores = {name: mwe for name, (mwe, _) in result.categories.items()} | result.subsets
        scores |= {"MWE-based": result.mwe, "Token-based": result.token}
        assert {name for name, score in scores.items() if score.gold} <= set(names)
        for name, row in zip(names, np.reshape(numbers(" ".join(values)), (-1, 5)), strict=True):
            s = scores.get(name)
            assert list(row) == rounded([s.gold, s.predicted, *percentages(s)] if s else [0] * 5)

    of_category = [result.categories[category][0] for result in results]
    for filters, scores in {
        "": [r.mwe for r in results],
        f"category={category}": of_category,
    }.items():
        selectors = "#at-threshold", "#f1", "#mwe-count", "#shown"
        for score, read in zip(scores, at_each(f"{filters}&show=missed", *selectors), strict=True):
            precision, recall, f1 = percentages(score)
            said, [shown_f1], [missed], [_, listed] = (numbers(each[0]) for each in read)
            expected = [
                precision,
                score.correct,
                score.predicted,
                recall,
                score.correct,
                score.gold,
            ]
            assert [*said[-6:], shown_f1] == rounded([*expected, f1])
            assert missed == listed == score.gold - score.correct
        for verdict in ("spurious", "correct"):
            wanted = [f"probability={p}&{filters}&show={verdict}" for p in POSITIONS[::20]]
            for score, [[shown]] in zip(
                scores[::20], readings(page, wanted, "#shown"), strict=True
            ):
                if verdict == "spurious":
                    assert numbers(shown)[1] == score.predicted - score.correct
                elif filters:
                    assert numbers(shown)[1] == score.correct


def test_every_slider_position(report, sample, tmp_path):
    gold, output = noisy_output(tmp_path, 60)
    (train := tmp_path / "train.cupt").write_text(
        "\n\n".join((sample / "train.cupt").read_text().split("\n\n")[:40]) + "\n\n"
    )
    pq.write_table(output, tmp_path / "out.parquet")
    page = report(tmp_path / "out.parquet", "--gold", gold, "--train", train)
    check_against_evaluate(page, gold, output, train, "LVC.full")


def test_every_slider_position_on_french(report, shared, tmp_path):
    gold = shared / "data/fr/test.cupt.gz"
    output = vine_ray.load("fr").annotate_table(gold)
    pq.write_table(output, tmp_path / "out.parquet")
    train = shared / "data/sequoia/dev.cupt.gz"
    page = report(tmp_path / "out.parquet", "--gold", gold, "--train", train)
    check_against_evaluate(page, gold, output, train, "VID")


def test_a_wrong_category_is_a_miss_of_the_right_one(report, tmp_path):
    both = ("VID", [1, 2], None), ("IRV", [1, 2], None)
    gold = corpus(tmp_path / "g.parquet", ("a b", both[0]), ("c d", *both))
    guesses = ("a b", ("IRV", [1, 2], 0.797)), ("c d", ("IRV", [1, 2], 0.8))
    page = report(corpus(tmp_path / "p.parquet", *guesses), "--gold", gold)
    assert texts(page, ".probability") == ["0.79", "0.80"]
    expected = {
        "": [["wrong category (gold: VID)", "correct"], ["100.0"]],
        "show=mislabelled": [["wrong category (gold: VID)"], ["100.0"]],
        "category=VID": [["missed (found as IRV)"] * 2, ["0.0"]],
        "category=IRV": [["spurious (gold: VID)", "correct"], ["66.7"]],
        "probability=0.8": [["missed", "correct"], ["66.7"]],
        "probability=0.8&words=c": [["correct"], ["100.0"]],
        "probability=0.81": [["missed", "missed"], ["0.0"]],
    }
    assert readings(page, expected, ".verdict", "#f1") == list(expected.values())
