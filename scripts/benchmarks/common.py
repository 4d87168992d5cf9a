"""What the benchmarks share: where the data is, and how to run and time a command."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

SHARED = Path(os.environ.get("VINE_RAY_SHARED", "../shared")).resolve()
DATA = SHARED / "data"
WORK = Path(os.environ.get("VINE_RAY_BENCHMARK_WORK", "benchmark-work")).resolve()
CLI = [sys.executable, "-m", "vine_ray"]


def vine_ray(*arguments: object) -> tuple[str, float]:
    """A command's output, and the seconds that its whole process took."""
    started = time.perf_counter()
    done = subprocess.run(
        [*CLI, *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True
    )
    return done.stdout, time.perf_counter() - started


def corpus(language: str, part: str) -> Path:
    return DATA / language / f"{part}.cupt.gz"


def score(model: Path, language: str, part: str, seen: list[Path], *options: object) -> dict:
    """The official scores of a model on one part of a corpus, through the command line."""
    gold, out = corpus(language, part), model.parent / f"{model.name}-{language}-{part}.parquet"
    vine_ray("annotate", gold, "--model", model, "--out", out, "--no-ray", *options)
    known = [argument for file in seen for argument in ("--train", file)]
    return json.loads(vine_ray("evaluate", "--gold", gold, "--pred", out, *known, "--json")[0])


def grown(language: str, words: int, shards: int = 10) -> Path:
    """A folder of CoNLL-U whose vocabulary keeps growing. Made once."""
    folder = WORK / f"grown-{language}-{words}-{shards}"
    if not folder.exists():
        source, making = corpus(language, "train"), folder.with_suffix(".making")
        tool = [sys.executable, SHARED / "tools" / "grow_corpus.py", source, making]
        subprocess.run([*tool, "--words", str(words), "--shards", str(shards)], check=True)
        making.rename(folder)
    return folder


def print_table(header: list[str], rows: list[list[object]]) -> None:
    """Markdown, ready for the docs."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
