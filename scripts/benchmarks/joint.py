"""The figures of docs/joint.md.

scripts/benchmark joint [accuracy] [speed] [atilf] [talk]
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path

from common import DATA, WORK, corpus, grown, percent, print_table, run_parts, score, vine_ray
from tables import LANGUAGES, print_paper_tables

from vine_ray.evaluation.attachment import evaluate_attachment
from vine_ray.formats.reading import read_corpus
from vine_ray.run.annotator import Annotator
from vine_ray.table.schema import count_words

MODELS = WORK / "joint"
SPEED_WORDS = 1_000_000


def train(preset: str, language: str) -> tuple[Path, float]:
    """The model's folder, and the seconds that training took in one process."""
    files = "--train", corpus(language, "train"), "--dev", corpus(language, "dev")
    options = "--preset", preset, "--out", MODELS / preset, "--no-ray"
    return MODELS / preset / language, vine_ray("train", "--lang", language, *files, *options)[1]


def accuracy() -> None:
    model, rows = train("joint", "sequoia")[0], []
    for part in ("dev", "test"):
        mwes = score(model, "sequoia", part, [])["mwe"]
        parsed = read_corpus([model.parent / f"sequoia-sequoia-{part}.parquet"])
        arcs = evaluate_attachment(read_corpus([corpus("sequoia", part)]), parsed)
        rows.append([part, *map(percent, (arcs.uas, arcs.las, arcs.fixed.f1, mwes["f1"]))])
    print_table(["Sequoia", "UAS", "LAS", "Fixed F1", "Non-fixed F1"], rows)


def speed() -> None:
    """On one core. The first training and annotation fill Numba's cache, and are not timed."""
    model = train("joint", "sequoia")[0]
    shutil.rmtree(model)
    training = train("joint", "sequoia")[1]
    source, out = grown("sequoia", SPEED_WORDS), MODELS / "speed"
    annotator, table = Annotator(model), read_corpus([source], labels=False)
    annotator(table[:100])
    started = time.perf_counter()
    annotator(table)
    in_memory, words = time.perf_counter() - started, count_words(table)
    shutil.rmtree(out, ignore_errors=True)
    whole = vine_ray("annotate", source, "--model", model, "--out", out, "--workers", 1)[1]
    print_table(
        ["What", "Measured"],
        [
            ["Training three seeds on Sequoia, whole command", f"{training:.1f} s"],
            [f"Parsing {words:,} words in memory", f"{words / in_memory:,.0f} words/s"],
            ["The same from CoNLL-U to Parquet, whole command", f"{words / whole:,.0f} words/s"],
        ],
    )


def atilf() -> None:
    """Its rows in Tables 1 to 4 of Waszczuk et al. (2019)."""
    for language in LANGUAGES:
        train("atilf", language)
    print_paper_tables(MODELS / "atilf")


def talk() -> None:
    job = Path(__file__).parents[2] / "jobs" / "talk.py"
    options = "--data", DATA, "--out", MODELS / "talk", "--no-ray"
    subprocess.run([sys.executable, job, *options], check=True)


if __name__ == "__main__":
    run_parts(accuracy, speed, atilf, talk)
