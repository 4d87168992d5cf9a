"""Every example in the README and docs runs, unless the line above it says why it does not here."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (?P<excuse>.*) -->\n)?```(?P<kind>sh|python)\n(?P<code>(?s:.*?))```")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, cli, model, sample, pipeline, tmp_path):
    shutil.copytree(sample, tmp_path, dirs_exist_ok=True)
    shutil.copytree(model, tmp_path / "models/en")
    for name in ("fr_core_news_md", "en_core_web_sm"):
        shutil.copytree(pipeline, tmp_path / name)
    cli("convert", sample / "test.cupt", "--out", tmp_path / "corpus.conllu")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    blocks = list(BLOCK.finditer(page.read_text()))
    for block in blocks:
        assert re.match("needs a real cluster|tested by: |$", block["excuse"] or "")
    for kind, runner in {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}.items():
        code = "\n".join(b["code"] for b in blocks if b["kind"] == kind and not b["excuse"])
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        done = subprocess.run([*runner, code], **options)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
