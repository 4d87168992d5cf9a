"""Prepare a language's lessons: parse its unlabelled text, and have its teacher label the best.

Both steps are ordinary jobs, so they resume and run on Ray. Their output stays under `_lessons`
beside the models, in folders that are named by all that shapes them.
"""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from vine_ray.arrays import offsets_of
from vine_ray.errors import UserError
from vine_ray.formats.documents.reader import DocumentReader, open_inputs
from vine_ray.formats.parts import Reader
from vine_ray.formats.writing import serialise
from vine_ray.run.identifying import Encode, Identify, OpenModel
from vine_ray.run.job import Job
from vine_ray.run.parsing import Parse
from vine_ray.run.stages import PART_WORDS, Chain
from vine_ray.storage.earlier_output import SUCCESS
from vine_ray.storage.listing import list_inputs
from vine_ray.storage.locations import Location, digest
from vine_ray.store.card import PATTERNS, under
from vine_ray.store.knowledge import Knowledge
from vine_ray.store.loading import SavedModel
from vine_ray.systems.analyser.analyser import Analyser
from vine_ray.systems.fast.decision import tune_for_pupil
from vine_ray.systems.knowledge.lessons import choose_lessons
from vine_ray.table.schema import concatenate
from vine_ray.training.grid import Language, Lessons
from vine_ray.training.plan import Plan, check_options

# Runs a job to its end, and returns its report.
RunJob = Callable[[Job], dict[str, Any]]
_LOG = logging.getLogger(__name__)
_LESSONS = "_lessons"
_LEAST_PROBABILITY = 0.05  # the teacher's doubts are worth learning too
_PART_WORDS = 20_000  # seconds of a teacher's work, so that little is lost to an interruption


def in_order(languages: Sequence[Language], models: Location) -> Iterator[list[Language]]:
    """Teachers that the grid itself trains come first, and their pupils then name their folders."""
    teachers = {each.teacher for each in languages if each.teacher != each.name}
    teachers &= {each.name for each in languages}
    if cycle := [
        each.name for each in languages if each.name in teachers and each.teacher in teachers
    ]:
        raise UserError(f"{cycle[0]} is a teacher, so its own teacher must be trained beforehand")
    if teachers:
        yield [each for each in languages if each.name in teachers]
    yield [
        each.model_copy(update={"teacher": (models / str(each.teacher)).url})
        if each.teacher in teachers
        else each
        for each in languages
        if each.name not in teachers
    ]


def with_lessons(language: Language, models: Location, run: RunJob) -> Language:
    if language.preset == "analyser" or not (language.unlabelled or language.teacher):
        return language

    check_options(language := language.from_anywhere())
    teacher = _teacher(language) if language.teacher else None
    folder = models / _LESSONS / language.name
    language = language.with_lessons(_parsed(language, folder, run))
    return language.with_lessons(_taught(language, teacher, models, run)) if teacher else language


def _teacher(language: Language) -> SavedModel:
    if not (language.unlabelled and language.dev):
        raise UserError(
            f"{language.name}: a teacher needs --unlabelled text to label, and --dev to be tuned on"
        )
    teacher = SavedModel.read(str(language.teacher))
    if teacher.card.preset not in ("accurate", "fast"):
        raise UserError(f"A '{teacher.card.preset}' model cannot teach. Use 'accurate'")
    if teacher.card.adaptation:
        raise UserError(f"{teacher.folder} is adapted, and so cannot teach")
    return teacher


def _parsed(language: Language, folder: Location, run: RunJob) -> Lessons:
    wanted = DocumentReader(PART_WORDS, False, {}, language.name)
    listing, reader = open_inputs(language.unlabelled, wanted, None, parse=False)
    stamps = [source.stamp for source in listing.sources]
    if not isinstance(reader, DocumentReader):
        return Lessons(text=language.unlabelled, fingerprint=digest(stamps))
    saved = SavedModel.read(language.analyser) if language.analyser else None
    if not (saved and saved.analyser):
        raise UserError(f"{language.name}: plain --unlabelled text needs an --analyser to parse it")
    name = digest(stamps, saved.card.checksums[saved.card.analyser_file])
    chain = Chain(Parse(Analyser(saved.analyser, saved.card.analyser_file), corpora=False))
    out = folder / f"text-{name}"
    _finish(Job(listing, out.url, chain, replace(reader, part_words=chain.part_words)), run)
    return Lessons(text=[out.url], fingerprint=name)


def _taught(language: Language, teacher: SavedModel, models: Location, run: RunJob) -> Lessons:
    plan = Plan(language, models)
    card, train = plan.card, plan.train
    categories = card.categories
    if lacking := [name for name in categories if name not in teacher.card.categories]:
        raise UserError(
            f"{language.name}: the teacher has no {', '.join(lacking)}. "
            "Train it on the same data, or leave them out with --categories"
        )
    shaping = card.data_fingerprint, card.sources_fingerprint, categories, language.teacher_words
    name = digest(teacher.card.fingerprint, language.lessons.fingerprint, *shaping)
    folder = models / _LESSONS / language.name / f"teacher-{name}"
    chosen, tuned, out = folder / "chosen.parquet", folder / "tuned.json", folder / "labelled"
    lessons = Lessons(text=language.lessons.text, taught=out.url, fingerprint=name)
    if (out / SUCCESS).exists():
        return lessons

    known = plan.sources.knowledge(card, train, None)
    if not chosen.exists():
        chosen.write(serialise(_chosen(plan, known), "parquet", chosen, header=True))
    tables = {
        key: array for key, array in teacher.tables.items() if not key.startswith(f"{PATTERNS}/")
    }
    if teacher.card.preset == "accurate":
        settings = teacher.card.settings | {"int8": True}
        teacher = replace(teacher, card=teacher.card.model_copy(update={"settings": settings}))
    teacher = replace(teacher, tables=tables | under(PATTERNS, known.tensors()))
    if not tuned.exists():
        assert plan.dev is not None
        decision, f1 = tune_for_pupil(teacher, plan.dev.last_reading(), categories)
        _LOG.warning("%s: the teacher has F1 %.4f on dev", language.name, f1)
        decision.threshold = decision.new_threshold = _LEAST_PROBABILITY
        tuned.write(decision.model_dump_json().encode())
    card = teacher.card.model_copy(update={"tuned": json.loads(tuned.read())})
    opened = OpenModel(replace(teacher, card=card))
    chain = Chain(*[Encode(opened)] * opened.model.uses_gpu, Identify(opened, categories))
    _finish(Job(list_inputs([chosen.url]), out.url, chain, Reader(_PART_WORDS, False, {})), run)
    return lessons


def _chosen(plan: Plan, known: Knowledge) -> pa.Table:
    sources = plan.sources
    rows = choose_lessons(
        sources.pieces(plan.card), plan.train, known, sources.language.teacher_words
    )
    if not len(rows):
        raise UserError(
            f"{plan.card.language}: the unlabelled text has no sentence worth labelling"
        )
    firsts = offsets_of(list(map(len, sources.tables)))
    parts = np.split(rows, np.searchsorted(rows, firsts[1:-1]))
    return concatenate(
        [
            table.take(own - first)
            for table, own, first in zip(sources.tables, parts, firsts, strict=False)
        ]
    )


def _finish(job: Job, run: RunJob) -> None:
    if failures := run(job)["failures"]:
        raise UserError("\n".join(failures))
