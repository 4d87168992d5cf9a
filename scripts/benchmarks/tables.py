"""A system's rows in Tables 1 to 4 of Waszczuk et al. (2019)."""

import statistics
from pathlib import Path

from common import corpus, percent, print_table, score

LANGUAGES = ("de", "fr", "pl")
CHALLENGES = (
    *("Continuous", "Discontinuous", "Multi-token", "Single-token"),
    *("Seen-in-train", "Unseen-in-train", "Variant-of-train", "Identical-to-train"),
)
CATEGORIES = ("VID", "LVC.full", "VPC.full", "IRV", "IAV")


def print_paper_tables(models: Path) -> None:
    results = {
        part: [score(models / name, name, part, [corpus(name, "train")]) for name in LANGUAGES]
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
