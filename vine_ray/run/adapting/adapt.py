"""`train --from`: adapt a `fast` model to corrected sentences, in this process.

An adapted model is the trained model's files, unchanged, with a layer and the corrections beside
them. Adapting it again fits a new layer to the corrections of all rounds.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vine_ray.errors import UserError
from vine_ray.evaluation.parseme import evaluate_mwes, spans_of
from vine_ray.features.vector_store import absolute_source, describe_vectors
from vine_ray.run.adapting.corrections import (
    JUDGED,
    in_all_readings,
    latest,
    read_labelled,
    with_scope,
)
from vine_ray.run.identifying import OpenModel
from vine_ray.storage.locations import Location
from vine_ray.store import card as cards
from vine_ray.store.bundled import ABOUT_FILE, FOLDER, licence_notice, read_about
from vine_ray.store.card import ADAPTED, CARD_FILE, Adaptation, Card, Tensors
from vine_ray.store.loading import SavedModel, model_folder
from vine_ray.systems.adapting.model import AdaptedModel, fit
from vine_ray.systems.adapting.spans import proposed_by
from vine_ray.systems.fast.model import FastModel
from vine_ray.table.mwes import Mwes
from vine_ray.table.schema import concatenate
from vine_ray.training.data import Labelled
from vine_ray.training.grid import Language
from vine_ray.training.plan import existing_card
from vine_ray.training.typos import question_categories

_USED_OPTIONS = {"name", "from_model", "train", "dev", "categories", "vectors"}
_FLAGS = {"dictionaries": "dictionary", "settings": "set"}


@dataclass(frozen=True)
class Outcome:
    folder: Location
    card: Card
    sentences: int  # of this round
    added: int  # MWEs that the base did not mark in them
    removed: int
    dev_scores_before: dict[str, Any]

    def __str__(self) -> str:
        lines = [
            f"{self.folder}: adapted, {', '.join(self.card.categories)}. Corrected sentences: "
            f"{self.sentences:,}, MWEs added: {self.added:,}, removed: {self.removed:,}"
        ]
        if self.dev_scores_before:
            before, after = (s["mwe"]["f1"] for s in (self.dev_scores_before, self.card.dev_scores))
            lines[0] += f". On dev: F={after:.4f}, from {before:.4f}"
        return "\n".join([*lines, *filter(None, [licence_notice(self.folder)])])


def name_of(model: Any) -> str:
    """What an adapted model is called by default."""
    return cards.read_card(model_folder(model)).language


def adapt_all(languages: Sequence[Language], models: Location) -> Iterator[Outcome]:
    """A grid's adapted languages, in its order. One may start from another of its languages."""
    names = {language.name for language in languages}
    for language in languages:
        if language.from_model in names - {language.name}:
            language = language.model_copy(
                update={"from_model": (models / language.from_model).url}
            )
        if language.from_model:
            yield adapt(language, models)


def adapt(language: Language, models: Location) -> Outcome:
    folder, base = models / language.name, _base(language)
    replaced = _replaceable(folder, base)
    opened = OpenModel(base, language.vectors and absolute_source(language.vectors))
    given = read_labelled(language.train, opened)
    dev = read_labelled(language.dev, opened) if language.dev else None
    question_categories(given, dev, base.card.categories)
    marked = _found(opened, given)
    table = with_scope(given, marked, opened, language.categories)
    this_round, changes = Labelled(latest(table)), _changes(table, marked, given)
    table = latest(concatenate([*_earlier_corrections(base), table]))

    card, weights = _fitted(table, opened)
    files = _files(card, base, weights, table, this_round)
    if language.vectors:
        card.vectors = describe_vectors(language.vectors, folder)
    card.dev_scores = {}
    if dev:
        tables = base.tables | cards.under(ADAPTED, weights)
        adapted = OpenModel(replace(base, card=card, tables=tables), language.vectors)
        card.dev_scores = _scores(adapted, dev)
    _save(folder, card, files, base, replaced)
    return Outcome(folder, card, len(given.table), *changes, _scores(opened, dev) if dev else {})


def _base(language: Language) -> SavedModel:
    usual = Language(name=language.name, train=language.train, from_model=None)
    for key in Language.model_fields.keys() - _USED_OPTIONS:
        if getattr(language, key) != getattr(usual, key):
            flag = _FLAGS.get(key, key.replace("_", "-"))
            raise UserError(f"--{flag} cannot go with --from, which keeps the model as it was made")
    folder = model_folder(str(language.from_model))
    card = cards.read_card(folder)
    if card.preset != "fast":
        raise UserError(
            f"Only a 'fast' model can be adapted, and {folder} is '{card.preset}'. "
            "Train it again, with the corrections as another --train file"
        )
    if card.format_version < 2:
        raise UserError(
            f"{folder} is in model format 1, which cannot be adapted. Train it again first"
        )
    return SavedModel.read(folder.url, card)


def _replaceable(folder: Location, base: SavedModel) -> Card | None:
    """The model that is there. Only an adapted one may go: a trained one may be another's base."""
    advice = "Choose another --out or --lang"
    if folder.real == base.folder.real:
        raise UserError(f"{folder} is the model to adapt, which is never overwritten. {advice}")
    if folder.real.parent == Location.of(FOLDER).real:
        raise UserError(f"{folder} is among the bundled models. {advice}")
    if (card := existing_card(folder)) and not card.adaptation:
        raise UserError(f"{folder} holds a trained model, which adapting never replaces. {advice}")
    return card


def _found(opened: OpenModel, corpus: Labelled) -> Mwes:
    return opened.model.predict(opened.fitted(corpus.words), corpus.forest).mwes.distinct()


def _changes(corrections: pa.Table, marked: Mwes, given: Labelled) -> tuple[int, int]:
    """How many MWEs the corrections add to the marked ones, and how many they remove."""
    wanted, scopes = spans_of(Mwes.from_table(corrections)), corrections[JUDGED].to_pylist()
    sentence = given.words.sentence
    judged = {span for name, span in marked.spans() if name in scopes[sentence[span[0]]]}
    return len(wanted - spans_of(marked)), len(judged - wanted)


def _scores(opened: OpenModel, dev: Labelled) -> dict[str, Any]:
    return {**evaluate_mwes(dev.words, dev.mwes, _found(opened, dev)).to_json(), "on": "dev"}


def _earlier_corrections(base: SavedModel) -> list[pa.Table]:
    if not base.card.adaptation:
        return []
    data = cards.read_file(base.folder, base.card, base.card.adaptation.corrections_file)
    return [pq.read_table(pa.BufferReader(data))]


def _fitted(table: pa.Table, opened: OpenModel) -> tuple[Card, Tensors]:
    """The layer, and a card that lacks only its files."""
    model, base = opened.model, opened.card
    trained = model.trained if isinstance(model, AdaptedModel) else model
    assert isinstance(trained, FastModel)
    own = Labelled(table)
    new = tuple(name for name in own.mwes.categories if name not in base.trained_categories)
    categories = tuple(sorted([*base.trained_categories, *new]))
    corrections = in_all_readings(table, opened, categories)
    proposed = proposed_by(trained, corrections.corpus.words, corrections.corpus.forest)
    adaptation = Adaptation(
        base_fingerprint=base.adaptation.base_fingerprint if base.adaptation else base.fingerprint,
        new_categories=new,
        size={"sentences": len(table), "words": len(own.words), "mwes": len(own.mwes)},
        weights_file="",
        corrections_file="",
    )
    card = base.model_copy(update={"categories": categories, "adaptation": adaptation})
    return card, fit(corrections, *proposed, np.isin(categories, new))


def _files(
    card: Card, base: SavedModel, weights: Tensors, corrections: pa.Table, latest_round: Labelled
) -> dict[str, bytes]:
    """The contents of the card's files, whose names and checksums it gets."""
    files: dict[str, bytes] = {}

    def named(pattern: str, data: bytes) -> str:
        files[name := pattern.format(cards.checksum(data)[:16])] = data
        return name

    types: dict[tuple[str, ...], list[Any]] = {}
    for name, lemmas, count in [*cards.read_types(base.folder, base.card), *latest_round.types()]:
        if name in card.categories:
            types.setdefault((name, *sorted(lemmas)), [name, lemmas, 0])[2] += count
    listed = json.dumps([types[key] for key in sorted(types)], ensure_ascii=False)
    card.types_file = named("mwes-{}.json", listed.encode())
    pq.write_table(corrections, sink := pa.BufferOutputStream(), compression="zstd")
    assert card.adaptation
    card.adaptation.corrections_file = named("corrections-{}.parquet", bytes(sink.getvalue()))
    card.adaptation.weights_file = named("adapted-{}.safetensors", cards.tensor_bytes(weights))
    for name in card.files:
        files[name] = files.get(name) or cards.read_file(base.folder, base.card, name)
    card.checksums = {name: cards.checksum(data) for name, data in files.items()}
    return files


def _save(
    folder: Location, card: Card, files: dict[str, bytes], base: SavedModel, replaced: Card | None
) -> None:
    """The card comes last, so that the folder keeps its last model until this one is whole."""
    stale = {*replaced.files, ABOUT_FILE} if replaced else set()
    if about := read_about(base.folder):
        about.title += ", adapted" * (not base.card.adaptation)
        about.test_scores = None
        files = {**files, ABOUT_FILE: f"{about.model_dump_json(indent=1)}\n".encode()}
    for name, data in files.items():
        if "/" in name or name == CARD_FILE:
            raise cards.damaged(base.folder, f"its card names the file {name}")
        (folder / name).write(data)
    cards.write_card(folder, card)
    for name in stale - files.keys():
        if "/" not in name:
            with suppress(OSError):
                (folder / name).remove()
