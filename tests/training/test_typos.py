import pytest

from vine_ray.storage.locations import Location
from vine_ray.training.grid import Language
from vine_ray.training.plan import Plan
from vine_ray.training.typos import likely_slips

KNOWN = "IRV", "LVC.full", "VID", "VPC.full"


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        ("vid", "VID"),
        ("VDI", "VID"),
        ("LVC.ful", "LVC.full"),
        ("LVC_full", "LVC.full"),
        ("LVC.fulll", "LVC.full"),
        ("LCV.full", "LVC.full"),
        ("LVC", "LVC.full"),
        ("V.VID", "VID"),
    ],
)
def test_a_slip_is_recognised_from_a_model_or_from_the_data(slip, meant):
    assert likely_slips({slip: 30}, KNOWN) == {slip: meant}
    assert likely_slips({**dict.fromkeys(KNOWN, 40), slip: 2}) == {slip: meant}


def test_real_categories_are_not_questioned():
    parseme = {"VID": 900, "NID": 3, "IAV": 9, "IRV": 500, "AdvID": 80, "AdjID": 2, "AuxID": 1}
    streusle = {"N": 900, "P": 9, "PP": 90, "ADJ": 60, "ADV": 90, "V.VID": 9, "V.IAV": 80}
    assert not likely_slips(parseme | {"IVPC.full": 2, "Proverb": 1}, KNOWN)
    assert not likely_slips(streusle)
    assert likely_slips({"Idiom": 9, "idiom": 4}) == {"idiom": "Idiom"}


def test_training_questions_a_category(sample, tmp_path, caplog):
    file = tmp_path / "train.cupt"
    file.write_text((sample / "train.cupt").read_text().replace("LVC.full", "LVC.ful", 2))
    plan = Plan(Language(name="en", train=file), Location.of(tmp_path))
    assert "'LVC.ful' a typo for 'LVC.full'" in caplog.text and str(file) in caplog.text
    assert "LVC.ful" in plan.card.categories
