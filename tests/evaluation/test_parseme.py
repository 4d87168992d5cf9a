import json

import pytest

from tests.helpers import sentence


@pytest.mark.parametrize(
    "system", ["en-baseline", "hr-baseline", "ga-mtlb-struct", "ga-seen2seen", "ga-travis-multi"]
)
def test_every_line_equals_the_official_scorers(cli, shared, system):
    data, scored = shared / "data" / system[:2], shared / "data/scored"
    seen = [
        "--train",
        data / "train.cupt.gz",
        *["--train", data / "dev.cupt.gz"] * ("ga" in system),
    ]
    files = "--gold", data / "test.cupt.gz", "--pred", scored / f"{system}.cupt.gz"
    official = (scored / f"{system}.txt").read_text().replace("traindev", "train")
    assert cli("evaluate", *files, *seen).out == official


def test_token_scores_use_the_best_one_to_one_matching(cli, tmp_path):
    for name, codes in {"gold": "1:V 1 1 2:V", "pred": "2:V 1:V 1 1"}.items():
        words = [f"w w X 0 root {code}" for code in codes.split()]
        (tmp_path / f"{name}.cupt").write_text(sentence(*words))
    files = "--gold", tmp_path / "gold.cupt", "--pred", tmp_path / "pred.cupt"
    assert json.loads(cli("evaluate", *files, "--json").out)["token"]["correct"] == 2


@pytest.mark.parametrize(
    "second", ["", sentence("x x X 0 root"), sentence("b b X 0 root", "c c X 1 dep")]
)
def test_files_that_do_not_line_up_name_the_sentence(cli, tmp_path, second):
    first = sentence("a a X 0 root 1:V")
    (tmp_path / "gold.cupt").write_text(first + sentence("b b X 0 root", name="s-17"))
    (tmp_path / "pred.cupt").write_text(first + second)
    result = cli(
        "evaluate", "--gold", tmp_path / "gold.cupt", "--pred", tmp_path / "pred.cupt", code=1
    )
    assert "sentence 2 's-17'" in result.err


def test_non_verbal_marks_against_verbal_gold_are_pointed_out(cli, sample, tmp_path):
    gold = sample / "test.cupt"
    (tmp_path / "found.cupt").write_text(gold.read_text().replace(":IRV", ":NID"))
    assert (
        "--categories verbal"
        in cli("evaluate", "--gold", gold, "--pred", tmp_path / "found.cupt").err
    )
    assert not cli("evaluate", "--gold", gold, "--pred", gold).err
