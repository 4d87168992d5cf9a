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
def test_a_bundled_model_reads_a_parse(name):
    [mwe] = vine_ray.load(name).annotate(parse_text(sentence(*EXAMPLES[name]).encode()))
    assert mwe.words == (2, 3)


@pytest.mark.parametrize("name", ["de", "en", "es", "fr", "it", "pl", "pt"])
def test_a_bundled_models_size_and_licence(name, caplog):
    vine_ray.load(name)
    assert ("non-commercial" in caplog.text) == (name not in ("en", "pl"))
    assert sum(file.stat().st_size for file in (FOLDER / name).iterdir()) < 12_000_000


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


def test_a_kernel_is_compiled_again_when_one_that_it_calls_has_changed(tmp_path):
    sources = shutil.ignore_patterns("__pycache__", "bundled")
    package = shutil.copytree(ROOT / "vine_ray", tmp_path / "vine_ray", ignore=sources)
    opening = "from vine_ray.arrays import kernel\n"
    outer = f"{opening}from vine_ray.inner import inner\n@kernel\ndef outer(): return inner()"
    (package / "outer.py").write_text(outer)
    line = [sys.executable, "-Bc", "from vine_ray.outer import outer; print(outer())"]
    for answer in "12":
        (package / "inner.py").write_text(f"{opening}@kernel\ndef inner(): return {answer}")
        assert subprocess.check_output(line, cwd=tmp_path, text=True).strip() == answer
        assert len(list(package.rglob("outer*.nbc"))) == 1


def test_kernels_are_cached_when_neither_the_package_nor_a_home_can_be_written(tmp_path):
    sources = shutil.ignore_patterns("__pycache__", "bundled")
    package = shutil.copytree(ROOT / "vine_ray", tmp_path / "vine_ray", ignore=sources)
    (package / "__pycache__").touch()  # a file in the way stops even the root user
    (scratch := tmp_path / "scratch").mkdir()
    code = "import numpy, vine_ray.arrays as a; print(a.ranges(numpy.array([4]), numpy.array([2])))"
    options = {"cwd": tmp_path, "env": {"HOME": os.devnull, "TMPDIR": str(scratch)}, "text": True}
    assert subprocess.check_output([sys.executable, "-c", code], **options) == "[4 5]\n"
    assert list(scratch.rglob("*.nbc"))


@pytest.mark.parametrize("version", ["1", "2"])
def test_each_format_still_opens_with_the_same_results(version, monkeypatch):
    folder, corpus = FORMATS / version, FORMATS / "1/annotated.parquet"
    monkeypatch.chdir(folder)  # where the accurate model finds its encoder
    for preset, expected in json.loads((folder / "expected.json").read_text()).items():
        found = vine_ray.load(folder / preset).annotate(corpus)
        assert [[m.sentence, m.category, list(m.words)] for m in found] == [e[:3] for e in expected]
        assert [m.probability for m in found] == pytest.approx([e[3] for e in expected], abs=1e-3)


def test_an_analyser_of_format_2_still_reads_text():
    [mwe] = vine_ray.load(FORMATS / "2/with-analyser").annotate_text("The pilot took a walk.")
    assert (mwe.lemmas, mwe.characters) == (("take", "walk"), ((10, 14), (17, 21)))


def test_parquet_of_format_1_still_opens_whole(cli, tmp_path):
    cli("convert", FORMATS / "1/annotated.parquet", "--out", tmp_path / "back.cupt")
    assert (tmp_path / "back.cupt").read_bytes() == (FORMATS / "1/annotated.cupt").read_bytes()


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
    assert "[paid] much [attention]" in run("demo")
    (story := tmp_path / "out/demo/story.txt").write_text("Mine.")
    with pytest.raises(subprocess.CalledProcessError):
        run("demo")
    assert story.read_text() == "Mine."
