"""The paper's grid and its Tables 1 to 4: scripts/benchmark paper"""

from pathlib import Path

from common import DATA, WORK, vine_ray
from tables import print_paper_tables

GRID = Path(__file__).parents[2] / "jobs" / "paper.toml"

for preset, options in {"paper": [], "paper-local": ["--seeds", "1"]}.items():
    vine_ray("train", GRID, "--data", DATA, "--out", WORK / preset, "--preset", preset, *options)
    print(f"## {preset}\n")
    print_paper_tables(WORK / preset)
