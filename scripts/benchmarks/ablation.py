"""What each part of `fast` is worth on dev, and what each encoding can hold.

scripts/benchmark ablation
"""

import shutil
import time
from statistics import fmean

from common import WORK, corpus, percent, print_table

import vine_ray
from vine_ray.evaluation.parseme import spans_of
from vine_ray.features.templates import GROUPS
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


def ablation():
    rows, text = [], vine_ray.read(corpus("de", "train"))
    for name, options in VARIANTS.items():
        shutil.rmtree(WORK / "ablation", ignore_errors=True)
        options = {"seeds": [1], "out": WORK / "ablation", **options}
        models = [
            vine_ray.train(each, corpus(each, "train"), dev=corpus(each, "dev"), **options)
            for each in LANGUAGES
        ]
        overall = [model.card.dev_scores["mwe"]["f1"] for model in models]
        unseen = fmean(m.card.dev_scores["subsets"]["Unseen-in-train"]["f1"] for m in models)
        times = []
        for _ in range(4):
            started = time.thread_time()
            models[0].annotate_table(text)
            times.append((time.thread_time() - started) / models[0].card.train_size["words"])
        rows.append(
            [name, *map(percent, [*overall, fmean(overall), unseen]), f"{min(times) * 1e6:.2f}"]
        )
    print_table(["Dev F1", *LANGUAGES, "Mean", "Unseen", "µs a word"], rows)


encodings()
ablation()
