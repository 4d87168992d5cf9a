"""The paper's grid, with spaCy's vectors, and its Tables 1 to 4: scripts/benchmark paper"""

import re
from pathlib import Path

from accuracy import VECTORS
from common import DATA, WORK, vine_ray
from tables import print_paper_tables

text, grid = (Path(__file__).parents[2] / "jobs/paper.toml").read_text(), WORK / "paper.toml"
WORK.mkdir(exist_ok=True)
grid.write_text(
    re.sub(r"hf://facebook/fasttext-(..)[^\"]*", lambda m: f"spacy:{VECTORS[m[1]]}", text)
)
for preset, options in {"paper": [], "paper-local": ["--seeds", "1"]}.items():
    vine_ray("train", grid, "--data", DATA, "--out", WORK / preset, "--preset", preset, *options)
    print(f"## {preset}\n")
    print_paper_tables(WORK / preset)
