"""Time a grid of ten corpora: scripts/benchmark grid [CHECKOUT...], by default this one."""

import os
import subprocess
import sys
import time
from pathlib import Path

from common import CLI, corpus, fresh, print_table

LANGUAGES = "de", "es", "fr", "ga", "hr", "it", "pl", "pt", "sequoia", "streusle"
SETTINGS = "seeds = [1]\nsettings = { epochs = 3 }"


def seconds_to_train(checkout: Path, *arguments: object) -> float:
    started, environment = time.perf_counter(), {**os.environ, "PYTHONPATH": str(checkout)}
    line = [*CLI, "train", *map(str, arguments)]
    subprocess.run(line, cwd=checkout, env=environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def row(checkout: Path) -> list[object]:
    grid = fresh("grid.toml")
    entries = [
        f"{name} = {{ train = '{corpus(name, 'train')}', dev = '{corpus(name, 'dev')}' }}"
        for name in LANGUAGES
    ]
    grid.write_text("\n".join([SETTINGS, "[languages]", *entries]))
    small, whole = (grid, "--lang", "ga", "--out"), (grid, "--out", grid.parent / "all")
    seconds_to_train(checkout, *small, grid.parent / "warm", "--no-ray")  # compiles the kernels
    lines = (*small, grid.parent / "one"), whole, whole
    return [checkout, *(f"{seconds_to_train(checkout, *line):.1f}" for line in lines)]


if __name__ == "__main__":
    checkouts = [Path(name).resolve() for name in sys.argv[1:] or [Path(__file__).parents[2]]]
    header = ["Checkout", "One small corpus, s", "Ten corpora, s", "The same again, s"]
    print_table(header, [row(checkout) for checkout in checkouts])
