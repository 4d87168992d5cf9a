"""The package as users get it, and the files that earlier releases wrote."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vine_ray
from tests.conftest import ROOT
from tests.helpers import sentence
from vine_ray.formats.conll.reader import parse_text
from vine_ray.store.bundled import FOLDER

FORMATS = Path(__file__).with_name("formats")
EXAMPLES = {
    "de": ("Sie sie PRON 2 nsubj", "nahm nehmen VERB 0 root", "teil teil ADP 2 compound:prt"),
    "fr": ("Cela cela PRON 2 nsubj", "a avoir VERB 0 root", "lieu lieu NOUN 2 obj"),
    "pl": ("On on PRON 2 nsubj", "boi bać VERB 0 root", "się się PRON 2 expl:pv"),
    "en": ("She she PRON 2 nsubj", "gave give VERB 0 root", "up up ADP 2 compound:prt"),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_bundled_model(name, caplog):
    [mwe] = vine_ray.load(name).annotate(parse_text(sentence(*EXAMPLES[name]).encode()))
    assert mwe.words == (2, 3)
    assert ("non-commercial" in caplog.text) == (name in ("de", "fr"))
    assert sum(file.stat().st_size for file in (FOLDER / name).iterdir()) < 5_000_000


@pytest.mark.parametrize(("name", "least"), [("de", 0.60), ("pl", 0.77)])
def test_a_bundled_model_scores_what_its_card_says(shared, name, least):
    test = shared / f"data/{name}-ud/test.cupt.gz"
    f1 = vine_ray.evaluate(test, vine_ray.load(name).annotate_table(test)).mwe.f1
    card = json.loads((FOLDER / name / "about.json").read_text())
    assert f1 >= least and f1 == pytest.approx(card["test_scores"]["f1"], abs=0.003)


def test_a_submitted_package_runs_from_a_copy_that_outlasts_its_upload(tmp_path):
    def home(upload):
        line = [sys.executable, "-c", "import vine_ray.errors as e; print(e.__file__)"]
        return Path(subprocess.check_output(line, cwd=tmp_path / upload, text=True).strip())

    for upload in ("_ray_pkg_a", "_ray_pkg_b", "_ray_pkg_edited"):
        sources = shutil.ignore_patterns("__pycache__", "bundled")
        shutil.copytree(ROOT / "vine_ray", tmp_path / upload / "vine_ray", ignore=sources)
    (tmp_path / "_ray_pkg_edited/vine_ray/new.py").touch()
    assert home("_ray_pkg_a") == home("_ray_pkg_b") != home("_ray_pkg_edited")
    assert not home("_ray_pkg_a").is_relative_to(tmp_path)


def test_format_1_still_opens_with_the_same_results(cli, tmp_path, monkeypatch):
    folder = FORMATS / "1"
    monkeypatch.chdir(folder)  # where the accurate model finds its encoder
    cli("convert", folder / "annotated.parquet", "--out", tmp_path / "back.cupt")
    assert (tmp_path / "back.cupt").read_bytes() == (folder / "annotated.cupt").read_bytes()
    for preset, expected in json.loads((folder / "expected.json").read_text()).items():
        found = vine_ray.load(folder / preset).annotate(folder / "annotated.parquet")
        assert [[m.sentence, m.category, list(m.words)] for m in found] == [e[:3] for e in expected]
        assert [m.probability for m in found] == pytest.approx([e[3] for e in expected], abs=1e-3)


def test_a_wheel_from_the_git_url_works_away_from_the_checkout(sample, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    pip, offline = [sys.executable, "-m", "pip", "-q"], ["--no-deps", "--no-index"]
    source = f"git+{ROOT.as_uri()}"
    subprocess.run(
        [*pip, "wheel", *offline, "--no-build-isolation", "-w", tmp_path, source], check=True
    )
    [wheel] = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", *offline, "--target", tmp_path / "site", wheel], check=True)
    assert (tmp_path / "site/vine_ray/py.typed").exists()
    assert "non-commercial" in next(tmp_path.glob("site/*.dist-info/METADATA")).read_text()

    def run(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        line = [tmp_path / "site/bin/vine-ray", *arguments]
        return subprocess.check_output(line, cwd=tmp_path, env=environment, text=True)

    assert json.loads(run("models", "en", "--json"))["folder"].startswith(str(tmp_path))
    run("annotate", sample / "test.cupt", "--model", "en", "--out", "out.parquet")
    assert "VPC.full" in run("search", "up", "out.parquet")
    run("report", "out.parquet", "--out", "report.html")
    assert "<script" in (tmp_path / "report.html").read_text()
