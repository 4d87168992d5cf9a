"""The figures of docs/joint.md.

python scripts/benchmarks/joint.py [accuracy] [speed] [atilf] [talk]
"""

import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from common import DATA, WORK, corpus, grown, print_table, score, vine_ray

from vine_ray.corpus.reading import read_corpus
from vine_ray.corpus.table import count_words
from vine_ray.evaluation.attachment import evaluate_attachment
from vine_ray.models.annotator import Annotator
from vine_ray.models.loading import SavedModel

MODELS = WORK / "joint"
LANGUAGES = ("de", "fr", "pl")
CHALLENGES = (
    *("Continuous", "Discontinuous", "Multi-token", "Single-token"),
    *("Seen-in-train", "Unseen-in-train", "Variant-of-train", "Identical-to-train"),
)
CATEGORIES = ("VID", "LVC.full", "VPC.full", "IRV", "IAV")
SPEED_WORDS = 1_000_000


def train(preset: str, language: str) -> tuple[Path, float]:
    """The model's folder, and the seconds that training took in one process."""
    files = "--train", corpus(language, "train"), "--dev", corpus(language, "dev")
    options = "--preset", preset, "--out", MODELS / preset, "--no-ray"
    return MODELS / preset / language, vine_ray("train", "--lang", language, *files, *options)[1]


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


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
    annotator, table = Annotator(SavedModel.read(model)), read_corpus([source], labels=False)
    annotator(table[:100])
    started = time.perf_counter()
    annotator(table)
    in_memory, words = time.perf_counter() - started, count_words(table)
    shutil.rmtree(out, ignore_errors=True)
    whole = vine_ray("annotate", source, "--model", model, "--out", out, "--no-ray")[1]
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
    models = {language: train("atilf", language)[0] for language in LANGUAGES}
    results = {
        part: [score(models[name], name, part, [corpus(name, "train")]) for name in LANGUAGES]
        for part in ("dev", "test")
    }
    header = [f"{name} {measure}" for name in (*LANGUAGES, "mean") for measure in "PRF"]
    for part, scores in results.items():
        rows = []
        for level, name in (("mwe", "MWE-based"), ("token", "Token-based")):
            pairs = [(s[level]["precision"], s[level]["recall"]) for s in scores]
            pairs.append(tuple(map(statistics.mean, zip(*pairs, strict=True))))
            cells = [x for pair in pairs for x in (*pair, statistics.harmonic_mean(pair))]
            rows.append([name, *map(percent, cells)])
        print_table([part, *header], rows)
    print_table(list(CHALLENGES), [[challenge(results["test"], name) for name in CHALLENGES]])
    print_table(
        ["test", *CATEGORIES],
        [
            [language, *[category(scores, name) for name in CATEGORIES]]
            for language, scores in zip(LANGUAGES, results["test"], strict=True)
        ],
    )


def challenge(results: list[dict], name: str) -> str:
    """As in the paper, one-word MWEs are scored on German alone."""
    chosen = results[:1] if name == "Single-token" else results
    return percent(statistics.mean(scores["subsets"][name]["f1"] for scores in chosen))


def category(scores: dict, name: str) -> str:
    found = scores["categories"].get(name, {}).get("mwe")
    return percent(found["f1"]) if found and found["gold"] else ""


def talk() -> None:
    job = Path(__file__).parents[2] / "jobs" / "talk.py"
    options = "--data", DATA, "--out", MODELS / "talk", "--no-ray"
    subprocess.run([sys.executable, job, *options], check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, speed, atilf, talk)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
