import gzip
import json
import math
from itertools import product

import numpy as np
import pytest

from vine_ray.errors import UserError
from vine_ray.evaluation import uncertainty
from vine_ray.storage.locations import Location
from vine_ray.training.grid import read_grid


def corpus(path, nouns, labelled):
    """A sentence `take NOUN` for each noun. Those at the `labelled` positions are MWEs."""
    line = "{0}\t{1}\t{1}\t_\t_\t_\t{2}\t_\t_\t_\t{3}\n"
    path.write_text(
        "".join(
            line.format(1, "take", 0, "1:LVC" if n in labelled else "*")
            + line.format(2, noun, 1, "1" if n in labelled else "*")
            + "\n"
            for n, noun in enumerate(nouns)
        )
    )
    return path


@pytest.fixture
def files(tmp_path):
    nouns = "walk walk nap bath cup cup".split()
    systems = {"gold": [0, 1, 2, 3], "good": [0, 1, 2, 4], "poor": [0]}
    return [corpus(tmp_path / f"{name}.cupt", nouns, found) for name, found in systems.items()]


def f1(counts):
    correct, predicted, gold = counts.sum(axis=0)
    return 2 * correct / (predicted + gold)


def random_counts(sentences, skill, seed):
    gold = np.random.default_rng(0).integers(1, 3, sentences)
    random = np.random.default_rng(seed)
    correct = random.binomial(gold, skill)
    return np.column_stack([correct, correct + random.binomial(1, 0.2, sentences), gold])


def test_bootstrap_matches_resampling_sentence_by_sentence():
    counts, random = random_counts(300, 0.6, 1), np.random.default_rng(5)
    plain = [f1(counts[random.integers(0, 300, 300)]) for _ in range(4000)]
    expected = np.quantile(plain, [0.025, 0.975])
    assert uncertainty.bootstrap([counts])["f1"] == pytest.approx(expected, abs=0.005)


def test_paired_test_matches_enumeration():
    ours, theirs = random_counts(10, 0.8, 1), random_counts(10, 0.4, 2)
    swaps = [np.array(swap)[:, None] for swap in product([False, True], repeat=10)]
    gaps = np.abs([f1(np.where(s, theirs, ours)) - f1(np.where(s, ours, theirs)) for s in swaps])
    result = uncertainty.compare([ours], [theirs], 50_000)
    assert result.difference == pytest.approx(f1(ours) - f1(theirs))
    assert result.p_value == pytest.approx(np.mean(gaps >= gaps[0] - 1e-12), abs=0.01)
    same = uncertainty.compare([ours], [ours])
    assert (same.p_value, same.interval) == (1, (0, 0))


def test_extras_follow_the_official_lines(cli, files):
    gold, good, poor = files
    start = "evaluate", "--gold", gold, "--pred", good
    extras = "--bootstrap", "--diversity", "--compare", poor
    official, full = cli(*start).out, cli(*start, *extras).out
    assert full.startswith(official) and full == cli(*start, *extras).out
    assert "F=0.7500 other F=0.4000\n* Difference: +0.3500" in full
    figures = json.loads(cli(*start, *extras, "--json").out)
    entropy = -(2 / 3 * math.log(2 / 3) + 1 / 3 * math.log(1 / 3))
    assert figures["diversity"] == pytest.approx(
        {"richness": 2, "entropy": entropy, "evenness": entropy / math.log(2)}
    )
    low, high = figures["bootstrap"]["f1"]
    assert low < 0.75 < high


def test_macro_average(cli, files):
    gold, good, poor = files
    start = "evaluate", "--gold", gold, "--pred", good, "--gold", gold
    assert "one --pred for each --gold" in cli(*start, code=1).err
    average = cli(*start, "--pred", poor, "--bootstrap").out.partition("# Macro-average\n")[2]
    assert average.startswith("* MWE-based: P=0.8750 R=0.5000 F=0.6364 (mean F=0.5750")
    assert "Bootstrap" in average and "Discontinuous" not in average


def test_a_rival_must_line_up(cli, files, tmp_path):
    other = corpus(tmp_path / "other.cupt", ["walk"], [])
    result = cli("evaluate", "--gold", files[0], "--pred", files[1], "--compare", other, code=1)
    assert "do not line up" in result.err


def test_a_grid_takes_every_language_of_a_release(tmp_path, caplog):
    names = "DE/train.cupt DE/dev.cupt DE/test.cupt EN/train.cupt.gz EN/train.old.cupt AR/test.cupt"
    for name in [*names.split(), "bin/evaluate.py"]:
        path = tmp_path / "1.1 [copy]" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(b""))
    grid = tmp_path / "grid.toml"
    grid.write_text('release = "1.1 [copy]"\nseeds = [1]\n[languages.EN]\nseeds = [2]\n')
    de, en = read_grid(Location.of(grid))
    assert (de.name, de.seeds, de.dev) == ("de", [1], [f"{tmp_path}/1.1 [copy]/DE/dev.cupt"])
    assert (en.seeds, en.train, en.dev) == ([2], [f"{tmp_path}/1.1 [copy]/EN/train.cupt.gz"], [])
    assert "train.cupt: ar" in caplog.text
    grid.write_text('release = "."\n')
    assert len(read_grid(Location.of(grid), str(tmp_path / "1.1 [copy]"))) == 2
    with pytest.raises(UserError, match="not a PARSEME release"):
        read_grid(Location.of(grid))
