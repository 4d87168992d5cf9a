"""The teachers, each trained on parses like those that it will be asked to label.

One serves all the languages whose models are for non-commercial use. It has learnt from their data,
so English and Polish, which are free for any use, have their own.
"""

import vine_ray
from vine_ray.formats.writing import serialise
from vine_ray.storage.locations import Location
from vine_ray.store.loading import SavedModel
from vine_ray.systems.analyser.folds import second_reading
from vine_ray.training.data import Labelled

SHARED = "teacher"
_SETTINGS = {
    SHARED: {"encoder_epochs": 3, "epochs": 6, "features": 30_000},
    "en": {"encoder_epochs": 4, "encoder_steps": 500, "encoder": "FacebookAI/roberta-base"},
    "pl": {"encoder_epochs": 3, "encoder_steps": 0},
}
_DEV_SENTENCES = 200  # of each language: each pupil tunes the teacher again on its own dev set


def teacher_of(name):
    return name if name in _SETTINGS else SHARED


def _as_analysed(files, analyser, target, sentences=None):
    if not target.exists():
        table = Labelled.read(list(map(str, files))).table
        table = table.take(list(range(0, len(table), len(table) // (sentences or len(table)))))
        reading = second_reading(table, SavedModel.read(analyser))
        Location.of(target).write(serialise(reading, "parquet", Location.of(target), header=True))
    return target


def build_teacher(teacher, corpora, analysers, work):
    """`corpora` has each language's train files and dev files."""
    train, dev = [], []
    for name in corpora if teacher == SHARED else [teacher]:
        files, analyser = corpora[name], analysers[name]
        train.append(_as_analysed(files[0], analyser, work / f"{name}-train.parquet"))
        dev.append(_as_analysed(files[1], analyser, work / f"{name}-dev.parquet", _DEV_SENTENCES))
    options = {"preset": "accurate", "seeds": [1], "settings": _SETTINGS[teacher]}
    vine_ray.train(teacher, train, dev=dev, out=work / "teachers", **options)
    return work / "teachers" / teacher
