"""Every example in the README and docs runs, unless the line above it says why it does not here.

What an example prints and writes must show that it worked.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import spacy

import vine_ray
from tests.conftest import ROOT
from vine_ray.explore.occurrences import READER, read_occurrences
from vine_ray.storage.listing import find_sources

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (?P<excuse>.*) -->\n)?```(?P<kind>sh|python)\n(?P<code>(?s:.*?))```")
END = "=== end of block ==="
RUNNERS = {
    "sh": (["bash", "-ec"], f"echo '{END}'"),
    "python": ([sys.executable, "-uc"], f"print('{END}')"),
}
# What code that matches the first pattern must print.
PRINTS = {
    r"vine-ray search": r"\[\w+\]",
    r"vine-ray lexicon": r"(?m)^[1-9][\d,]* types",
    r"vine-ray evaluate": r"MWE-based: .* F=(?!0\.0000)",
    r"vine-ray models": r"\d",
    r"\.category": r"\b(VID|IRV|LVC|VPC|IAV)",
    r"print\(": r"\w",
}
FOUND_NOTHING = re.compile(r"(?m)^(0|\[\]|None)$|^Found 0 |^0 types|\b0 rows")
FEW_WORDS = 50  # the pipelines here are toys, and may misparse a sentence of a page's own
FRENCH = {
    "Elle": ("il", "PRON", "nsubj"),
    "pris": ("prendre", "VERB", "ROOT"),
    "une": ("un", "DET", "det"),
    "décision": ("décision", "NOUN", "obj"),
}


@pytest.fixture(scope="module")
def french(pipeline, tmp_path_factory):
    """The tiny pipeline, which also knows the words of the manual's French sentence."""
    nlp, folder = spacy.load(pipeline), tmp_path_factory.mktemp("french")
    for form, (lemma, tag, relation) in FRENCH.items():
        attributes = {"LEMMA": lemma, "POS": tag, "DEP": relation}
        nlp.get_pipe("attribute_ruler").add([[{"ORTH": form}]], attributes)
    nlp.to_disk(folder)
    return folder


def check_printed(code, printed):
    assert not FOUND_NOTHING.search(printed), code + printed
    for cause, effect in PRINTS.items():
        assert not re.search(cause, code) or re.search(effect, printed), code + printed


def check_written(code, folder):
    for line in code.replace("\\\n", " ").splitlines():
        named = re.match(r"vine-ray (\w+).* --out ([\w./-]+)", line)
        if named and "--dry-run" not in line:
            check_output(named[1], folder / named[2])


def check_output(command, out):
    assert any(out.iterdir()) if out.is_dir() else out.stat().st_size, out
    if command == "train":
        cards = [vine_ray.load(card.parent).card for card in out.glob("*/model.json")]
        identifiers = [card for card in cards if card.preset != "analyser"]
        assert cards and all(card.dev_scores["mwe"]["correct"] for card in identifiers), out
    elif command == "annotate":
        report = out / "_report.json" if out.is_dir() else out.with_name(f"_{out.name}.report.json")
        counts = json.loads(report.read_text())
        found = sum(len(part.rows) for part in occurrences_in(out))
        assert found == counts["mwes"] and counts["words"], out
        assert found or counts["words"] < FEW_WORDS, out
    elif command in ("lexicon", "report") and out.suffix != ".parquet":
        assert re.search("LVC|VID|VPC|IRV", out.read_text("utf-8")), out


def occurrences_in(out):
    return [part for work in READER.cut_all(find_sources([out])) for part in read_occurrences(work)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, cli, model, sample, pipeline, french, tmp_path):
    shutil.copytree(sample, tmp_path, dirs_exist_ok=True)
    shutil.copytree(model, tmp_path / "models/en")
    shutil.copytree(pipeline, tmp_path / "en_core_web_sm")
    shutil.copytree(french, tmp_path / "fr_core_news_md")
    cli("convert", sample / "test.cupt", "--out", tmp_path / "corpus.conllu")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    blocks = list(BLOCK.finditer(page.read_text()))
    for block in blocks:
        assert re.match("needs (a real cluster|the corpora)|tested by: |$", block["excuse"] or "")
    for kind, (runner, print_end) in RUNNERS.items():
        codes = [block["code"] for block in blocks if block["kind"] == kind and not block["excuse"]]
        script = "".join(f"{code}{print_end}\n" for code in codes)
        options = {"cwd": tmp_path, "env": environment, "text": True}
        done = subprocess.run([*runner, script], capture_output=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        assert not FOUND_NOTHING.search(done.stderr), done.stderr
        for code, printed in zip(codes, done.stdout.split(f"{END}\n")[:-1], strict=True):
            check_printed(code, printed)
            check_written(code, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
