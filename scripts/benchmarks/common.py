"""What the benchmarks share: where the data is, and how to run and time a command."""

import json
import os
import shutil
import subprocess
import sys
import time
import timeit
from functools import cache
from pathlib import Path

import pyarrow.parquet as pq

SHARED = Path(os.environ.get("VINE_RAY_SHARED", "../shared")).resolve()
DATA = SHARED / "data"
WORK = Path(os.environ.get("VINE_RAY_BENCHMARK_WORK", "benchmark-work")).resolve()
CLI = [sys.executable, "-m", "vine_ray"]
MILLION = 1_000_000


def vine_ray(*arguments: object) -> tuple[str, float]:
    """A command's output, and the seconds that its whole process took."""
    started = time.perf_counter()
    done = subprocess.run(
        [*CLI, *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True
    )
    return done.stdout, time.perf_counter() - started


def whole_process(*arguments: object, out: str | None = "out", repeats: int = 1) -> float:
    """The shortest of several runs, each with a new output of this name."""
    return min(
        vine_ray(*arguments, *(["--out", fresh(out)] if out else []))[1] for _ in range(repeats)
    )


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


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def print_table(header: list[str], rows: list[list[object]]) -> None:
    """Markdown, ready for the docs."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def fresh(name: str) -> Path:
    """A path in a scratch folder that has just been emptied."""
    shutil.rmtree(WORK / "scratch", ignore_errors=True)
    (WORK / "scratch").mkdir(parents=True)
    return WORK / "scratch" / name


def as_parquet(text: Path) -> Path:
    vine_ray("convert", text, "--out", out := text.with_name(f"{text.name}-parquet"), "--no-ray")
    return out


def linked(folder: Path, times: int) -> Path:
    """The same files several times over. Nothing is cached between parts, so this is no easier."""
    out = folder.with_name(f"{folder.name}-x{times}")
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    for file in folder.glob("[!_]*"):
        for copy in range(times):
            os.link(file, out / f"{copy}-{file.name}")
    return out


@cache
def grown_parquet(language: str, words: int) -> Path:
    """Above 2M words, the same files are repeated."""
    if words > 2 * MILLION:
        return linked(grown_parquet(language, 2 * MILLION), words // (2 * MILLION))
    return as_parquet(grown(language, words, 1 if words < MILLION else 4))


def seconds_of(action, repeats: int = 1) -> float:
    """The shortest of several runs."""
    return min(timeit.repeat(action, "gc.enable()", number=1, repeat=repeats))


def copy_speed(parquet: Path, files: int = 12) -> float:
    """Words a second at which one core reads these files and writes them again with zstd."""
    words, out, started = 0, fresh(""), time.perf_counter()
    for file in sorted(parquet.glob("*.parquet"))[:files]:
        table = pq.ParquetFile(file).read(use_threads=False)
        pq.write_table(table, out / file.name, compression="zstd")
        words += sum(len(chunk.values) for chunk in table["form"].chunks)
    return words / (time.perf_counter() - started)


def run_parts(*parts) -> None:
    """Run the functions that the command line names, or all of them."""
    named = {part.__name__: part for part in parts}
    if not set(sys.argv[1:]) <= set(named):
        sys.exit(f"Choose from: {', '.join(named)}")
    for name in sys.argv[1:] or named:
        named[name]()
