"""What each part of `fast` is worth on dev, and what each encoding can hold.

scripts/benchmark ablation
"""

import shutil
from functools import partial
from statistics import fmean

import torch
from common import WORK, corpus, percent, print_table, run_parts, seconds_of

import vine_ray
from vine_ray.evaluation.parseme import spans_of
from vine_ray.systems.fast.templates import GROUPS
from vine_ray.training.data import Labelled
from vine_ray.trees import encoding
from vine_ray.trees.overlap import parallel_relations, split_coordinated

LANGUAGES = ["de", "fr", "pl", "hr"]
VARIANTS = {
    "One seed": {},
    **{f"Without {name}": {"settings": {"without": [name]}} for name in [*GROUPS, "context"]},
    "A network for each category": {"per_category": True},
    "Three seeds (the default)": {"seeds": [1, 2, 3]},
}


def encodings():
    rows = []
    for language in [*LANGUAGES, "ga", "en"]:
        train = Labelled.read([str(corpus(language, "train"))])
        words, forest, gold = train.words, train.forest, train.mwes
        basic = encoding.decode_basic(forest, encoding.encode_basic(forest, gold), gold.categories)
        labels = encoding.encode_extended(forest, gold)
        extended = encoding.decode_extended(forest, labels, gold.categories)
        split = split_coordinated(words, forest, extended, parallel_relations(words, forest, gold))[
            0
        ]
        spans = spans_of(gold)
        shares = [len(spans & spans_of(found)) / len(spans) for found in (basic, extended, split)]
        rows.append([language, len(spans), *map(percent, shares)])
    print_table(["Train", "MWEs", "Basic, %", "Extended, %", "Extended and split, %"], rows)


def trained(language, options):
    shutil.rmtree(WORK / "ablation", ignore_errors=True)
    options = {"seeds": [1], "out": WORK / "ablation", "dev": corpus(language, "dev"), **options}
    return vine_ray.train(language, corpus(language, "train"), **options)


def ablation():
    rows = []
    for name, options in VARIANTS.items():
        scores = [trained(language, options).card.dev_scores for language in LANGUAGES]
        overall = [each["mwe"]["f1"] for each in scores]
        unseen = fmean(each["subsets"]["Unseen-in-train"]["f1"] for each in scores)
        rows.append([name, *map(percent, [*overall, fmean(overall), unseen])])
    print_table(["Dev F1", *LANGUAGES, "Mean", "Unseen"], rows)


def cost():
    """Annotating German in memory, on one core. A short training gives the same speed."""
    torch.set_num_threads(1)
    rows, text = [], vine_ray.read(corpus("de", "train"))
    for name, options in VARIANTS.items():
        model = trained("de", {**options, "settings": {**options.get("settings", {}), "epochs": 4}})
        seconds = seconds_of(partial(model.annotate_table, text), 5)
        rows.append([name, f"{1e6 * seconds / model.card.train_size['words']:.2f}"])
    print_table(["German", "µs a word"], rows)


run_parts(encodings, ablation, cost)
