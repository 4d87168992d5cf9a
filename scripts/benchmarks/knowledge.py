"""What the bundled models know, and from where: scripts/benchmark knowledge [PART...]

`worth` and `teachers` need what `scripts/build_models.py` left in VINE_RAY_BUILD (out/build).
`speed` compares the models with those in the folder VINE_RAY_BASELINE.
"""

import os
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import everyday
import numpy as np
from build_models import options_for
from bundled.corpora import released, train_and_dev
from bundled.credits import ABOUT
from bundled.dictionaries import model_written, published
from bundled.english import streusle
from bundled.teacher import teacher_of
from common import DATA, MILLION, fresh, grown_parquet, percent, print_table, run_parts, seconds_of

import vine_ray
from vine_ray.evaluation.parseme import Seen, Spelling
from vine_ray.formats.reading import read_corpus
from vine_ray.run.annotator import Annotator
from vine_ray.run.identifying import Identify, OpenModel
from vine_ray.run.job import Job, in_this_process
from vine_ray.run.stages import Chain
from vine_ray.store.bundled import FOLDER
from vine_ray.store.card import PATTERNS, under, within
from vine_ray.store.loading import SavedModel
from vine_ray.systems.fast.decision import tune_for_pupil
from vine_ray.table.mwes import VERBAL, Mwes
from vine_ray.table.words import Words
from vine_ray.training.data import Labelled

MODELS = Path(os.environ.get("VINE_RAY_MODELS", FOLDER))
BUILD = Path(os.environ.get("VINE_RAY_BUILD", "out/build"))
GROUPS = {"de, fr, pl": ("de", "fr", "pl"), "es, pt, it": ("es", "pt", "it")}


def labelled_data(name):
    return train_and_dev(name, DATA, BUILD)[0] if name == "en" else released(name, DATA)[0]


def scores(gold, predicted, train):
    result = vine_ray.evaluate(gold, predicted, train).to_json()
    return result["mwe"]["f1"], result["subsets"]["Unseen-in-train"]["f1"]


def on_test(folder, names=tuple(ABOUT)):
    """F1 and unseen F1 on each released test file, by the title of its row."""
    found = {}
    for name in [name for name in names if (folder / name).exists()]:
        test, train = released(name, DATA)[2], labelled_data(name)
        model = vine_ray.load(folder / name, categories=VERBAL)
        found[name] = scores(test, model.annotate_table(test), train)
        if name == "en":
            test = streusle(DATA, "test", BUILD)
            found["en, STREUSLE"] = scores(
                test, vine_ray.load(folder / name).annotate_table(test), train
            )
    return with_means(found)


def with_means(found):
    for title, group in GROUPS.items():
        if set(group) <= set(found):
            found[f"Mean of {title}"] = [fmean(found[name][n] for name in group) for n in (0, 1)]
    return found


def print_scores(columns):
    titles = max(columns.values(), key=len)
    cells = {
        title: [
            f"{percent(own[title][0])} ({percent(own[title][1])})" if title in own else ""
            for own in columns.values()
        ]
        for title in titles
    }
    print_table(["F1 (unseen F1)", *columns], [[title, *row] for title, row in cells.items()])


def accuracy():
    print_scores({"The models": on_test(MODELS)})


def worth():
    variants = {
        "Labelled data alone": lambda name: [],
        "With published dictionaries": lambda name: published(name, DATA),
        "And model-written lists": lambda name: model_written(name) + published(name, DATA),
    }
    columns = {}
    for title, dictionaries in variants.items():  # they share a folder, and so their networks
        for name in ABOUT:
            rebuilt = BUILD / "analysers" / name
            options = options_for(
                name, DATA, rebuilt if rebuilt.exists() else MODELS / name, dictionaries(name)
            )
            train, dev = train_and_dev(name, DATA, BUILD)
            vine_ray.train(name, train, dev=dev, out=BUILD / "worth", **options)
        columns[title] = on_test(BUILD / "worth")
    print_scores({**columns, "And the teacher (bundled)": on_test(MODELS)})


def teachers():
    """`accurate` with each bundled model's dictionaries, tuned on dev and scored on test."""
    found = {}
    for name in GROUPS["de, fr, pl"]:
        saved = SavedModel.read(BUILD / "teachers" / teacher_of(name))
        informed = SavedModel.read(BUILD / "worth" / name)
        saved = replace(
            saved, tables=saved.tables | under(PATTERNS, within(PATTERNS, informed.tables))
        )
        analysed = vine_ray.load(MODELS / name, parser="builtin").annotate_table
        train, dev, test = released(name, DATA)

        def reparsed(file, analysed=analysed):
            table = analysed(file)
            at = table.schema.get_field_index("mwes")
            return Labelled(table.set_column(at, "mwes", vine_ray.read(file)["mwes"]))

        decision = tune_for_pupil(saved, reparsed(dev), informed.card.categories)[0]
        card = saved.card.model_copy(update={"tuned": decision.model_dump()})
        chain = Chain(Identify(OpenModel(replace(saved, card=card)), informed.card.categories))
        found[name] = scores(test, chain(reparsed(test).table).table, train)
    print_scores({"The teacher": with_means(found)})


def int8():
    """The shared teacher on French dev, as a CPU with no bfloat16 runs it. For an older one's
    speed, set ONEDNN_MAX_CPU_ISA=AVX2 and ATEN_CPU_CAPABILITY=avx2."""
    import torch

    from vine_ray.features import encoder

    encoder.quickest_type = lambda _: torch.float32
    saved, rows = SavedModel.read(BUILD / "teachers" / teacher_of("fr")), []
    dev = Labelled.read([str(released("fr", DATA)[1])])
    dev = Labelled(dev.table[:600])
    for wanted in (False, True):
        card = saved.card.model_copy(update={"settings": saved.card.settings | {"int8": wanted}})
        chain = Chain(Identify(OpenModel(replace(saved, card=card)), [VERBAL]))
        chain(dev.table[:5])
        started, found = time.process_time(), chain(dev.table).table
        speed = len(dev.words) / (time.process_time() - started)
        f1 = vine_ray.evaluate(dev.table, found).mwe.f1
        rows.append(["int8" if wanted else "float32", percent(f1), f"{speed:,.0f}"])
    print_table(["Teacher", "F1", "Words/s"], rows)


def sentences():
    rows = [
        [n, *map(percent, everyday.shares(n, vine_ray.load(MODELS / n)))]
        for n in ABOUT
        if (MODELS / n).exists()
    ]
    print_table(["Everyday sentences", "Expressions found, %", "Literal uses marked, %"], rows)


def calibration():
    groups = {True: ([], []), False: ([], [])}
    for name in ABOUT:
        test = Labelled.read([str(released(name, DATA)[2])])
        table = vine_ray.load(MODELS / name, categories=VERBAL).annotate_table(test.table)
        found, seen = Mwes.from_table(table), Seen(vine_ray.read(labelled_data(name)))
        spelling, right = Spelling(test.words), np.isin(found.span_keys(), test.mwes.span_keys())
        for (_, span), chance, hit in zip(found.spans(), found.probability, right, strict=True):
            chances, hits = groups[spelling.lemmas(span) in seen.lemmas]
            chances.append(chance)
            hits.append(hit)
    rows = []
    for low, high in [(0, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1)]:
        rows.append([f"{low} to {high}"])
        for chances, hits in (map(np.array, group) for group in groups.values()):
            inside = (chances > low) & (chances <= high)
            rows[-1].append(
                f"{chances[inside].mean():.2f}, {hits[inside].mean():.2f} ({inside.sum()})"
            )
    print_table(["Mean probability, share right (MWEs)", "Seen in training", "Not seen"], rows)


def speed():
    """Parquet to Parquet on one core, without start-up."""
    rows = []
    for name, source in {"de": "de-ud", "fr": "fr", "pl": "pl", "en": "en"}.items():
        corpus, speeds = grown_parquet(source, 2 * MILLION), [0, 0]
        words = len(Words(read_corpus([corpus])))
        annotators = [
            Annotator(Path(folder) / name) for folder in (os.environ["VINE_RAY_BASELINE"], MODELS)
        ]
        for _ in range(4):
            for number, annotator in enumerate(annotators):
                listing, reader, chain = annotator.open([corpus], {})
                job = Job(listing, fresh("out"), chain, reader)
                seconds = seconds_of(partial(job.run, partial(in_this_process, workers=1)))
                speeds[number] = max(speeds[number], words / seconds)
        size = sum(file.stat().st_size for file in (MODELS / name).iterdir()) / MILLION
        rows.append(
            [name, *(f"{s:,.0f}" for s in speeds), f"{speeds[1] / speeds[0]:.0%}", f"{size:.1f}"]
        )
    print_table(["Words/s", "Baseline", "The model", "Share", "MB"], rows)


if __name__ == "__main__":
    run_parts(accuracy, sentences, calibration, worth, teachers, int8, speed)
