"""Train a preset with its defaults, and score it on test.

scripts/benchmark accuracy fast|vectors|accurate|informed [LANGUAGE...]

`informed` is `accurate` with the bundled models' dictionaries.
"""

import resource
import sys
from statistics import fmean

import numpy as np
from bundled.dictionaries import model_written, published
from common import DATA, WORK, corpus, percent, print_table, score, vine_ray
from tables import CATEGORIES, category

from vine_ray.formats.reading import read_corpus
from vine_ray.table.mwes import Mwes

MAIN = ["de", "fr", "pl"]
LANGUAGES = {
    "fast": [*MAIN, "hr", "ga", "en"],
    "vectors": MAIN,
    "accurate": [*MAIN, "en"],
    "informed": MAIN,
}
VECTORS = {"de": "de_core_news_lg", "fr": "fr_core_news_md", "pl": "pl_core_news_md"}


def training_files(language):
    """Irish is trained on both files and no dev, as its peers were. English has no dev."""
    parts = ["train", "dev"] if language == "ga" else ["train"]
    return [corpus(language, part) for part in parts]


def train(language, models, *options):
    """The model's folder, and the core-seconds that this call took."""
    files = [argument for file in training_files(language) for argument in ("--train", file)]
    dev = [] if language in ("ga", "en") else ["--dev", corpus(language, "dev")]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    vine_ray("train", "--lang", language, *files, *dev, "--out", models, "--no-ray", *options)
    return models / language, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def dictionary_options(language):
    dictionaries = model_written(language) + published(language, DATA)
    return [argument for own in dictionaries for argument in ("--dictionary", own["file"])]


def calibration(kind, languages):
    chances, right = [], []
    for language in languages:
        gold = Mwes.from_table(read_corpus([corpus(language, "test")]))
        found = Mwes.from_table(read_corpus([WORK / kind / f"{language}-{language}-test.parquet"]))
        chances += found.probability.tolist()
        right += np.isin(found.span_keys(), gold.span_keys()).tolist()
    chances, right, rows = np.array(chances), np.array(right), []
    for low, high in [(0, 0.45), (0.45, 0.65), (0.65, 0.85), (0.85, 0.95), (0.95, 1)]:
        inside = (chances > low) & (chances <= high)
        means = [f"{values[inside].mean():.2f}" for values in (chances, right)]
        rows.append([f"{low} to {high}", inside.sum(), *means])
    print_table(["Probability", "MWEs", "Mean probability", "Share right"], rows)


def main(kind, *languages):
    rows, results = [], {}
    for language in languages or LANGUAGES[kind]:
        options = {
            "fast": [],
            "vectors": ["--vectors", f"spacy:{VECTORS.get(language)}"],
            "accurate": ["--preset", "accurate"],
            "informed": ["--preset", "accurate", *dictionary_options(language)],
        }[kind]
        model, seconds = train(language, WORK / kind, *options)
        scores = score(model, language, "test", training_files(language))
        results[language] = scores["mwe"], scores["subsets"]["Unseen-in-train"]
        overall = [percent(scores["mwe"][figure]) for figure in ("precision", "recall", "f1")]
        kinds = [category(scores, name) for name in CATEGORIES]
        rows.append(
            [language, *overall, percent(results[language][1]["f1"]), *kinds, round(seconds)]
        )
        print(rows[-1], file=sys.stderr, flush=True)
    if set(MAIN) <= set(results):
        means = [f"{100 * fmean(results[name][n]['f1'] for name in MAIN):.1f}" for n in (0, 1)]
        rows.append(["mean of de, fr, pl", "", "", *means, *[""] * (len(CATEGORIES) + 1)])
    print_table(["Test", "P", "R", "F1", "Unseen F1", *CATEGORIES, "Training, core-s"], rows)
    calibration(kind, results)


if __name__ == "__main__":
    main(*sys.argv[1:])
