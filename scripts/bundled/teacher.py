"""One teacher for all the languages, trained on the parses that it will be asked to label."""

import vine_ray
from vine_ray.formats.writing import serialise
from vine_ray.storage.locations import Location
from vine_ray.store.loading import SavedModel
from vine_ray.systems.analyser.folds import second_reading
from vine_ray.training.data import Labelled

SETTINGS = {"encoder_epochs": 3, "epochs": 6, "features": 30_000}
_DEV_SENTENCES = 200  # of each language: each pupil tunes the teacher again on its own dev set


def _as_analysed(files, analyser, target, sentences=None):
    table = Labelled.read(list(map(str, files))).table
    table = table.take(list(range(0, len(table), len(table) // (sentences or len(table)))))
    reading = second_reading(table, SavedModel.read(analyser))
    target.write_bytes(serialise(reading, "parquet", Location.of(target), header=True))
    return target


def build_teacher(corpora, analysers, work):
    """`corpora` has each language's train files and dev files."""
    train, dev = [], []
    for name, (train_files, dev_files) in corpora.items():
        train.append(_as_analysed(train_files, analysers[name], work / f"{name}-train.parquet"))
        target = work / f"{name}-dev.parquet"
        dev.append(_as_analysed(dev_files, analysers[name], target, _DEV_SENTENCES))
    options = {"preset": "accurate", "seeds": [1], "settings": SETTINGS}
    vine_ray.train("teacher", train, dev=dev, out=work / "teachers", **options)
    return work / "teachers" / "teacher"
