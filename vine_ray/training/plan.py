"""One language's way from files to a model folder: plan, prepare, train cells, finish."""

import json
import re
from contextlib import suppress
from functools import partial
from typing import Any

from vine_ray.errors import UserError
from vine_ray.evaluation.parseme import (
    Score,
    Seen,
    Spelling,
    evaluate_mwes,
    spans_by_category,
    spans_of,
)
from vine_ray.features.vector_store import describe_vectors, open_vectors
from vine_ray.features.vectors import Vectors
from vine_ray.formats.documents.reader import RAW_EXTENSIONS
from vine_ray.storage.listing import CORPUS_EXTENSIONS, list_inputs
from vine_ray.storage.locations import Location, digest
from vine_ray.store.bundled import ABOUT_FILE
from vine_ray.store.card import (
    CARD_FILE,
    Card,
    Cell,
    Tensors,
    checksum,
    damaged,
    read_card,
    read_sealed,
    tensor_bytes,
    write_card,
)
from vine_ray.store.loading import SavedModel
from vine_ray.store.profile import Profile
from vine_ray.systems.analyser.folds import second_reading
from vine_ray.systems.knowledge.sources import Sources
from vine_ray.systems.presets import preset_part
from vine_ray.systems.spacy.pipeline import Parser
from vine_ray.table.mwes import Mwes, category_matches
from vine_ray.table.schema import concatenate
from vine_ray.threads import local_cpus
from vine_ray.training.cells import CHECKPOINT, MOST_CORES, train_cell
from vine_ray.training.data import Labelled
from vine_ray.training.grid import Language, checked
from vine_ray.training.recipe import Prepared, Recipe
from vine_ray.training.typos import question_categories

# Raise this when the same data and settings would give other weights, so that cells are redone.
_TRAINING_VERSION = 2
_ANALYSER_FILE = "analyser-{}.safetensors"


class Plan:
    """A cell's file is named by everything that shapes it, and the others by their contents.

    So a file that is whole is up to date, and none of the folder's last model is overwritten.
    """

    prepared: Prepared
    _analyser: Tensors | None = None

    def __init__(self, language: Language, models: Location) -> None:
        self.folder, self._vectors = models / language.name, language.vectors
        kind: type[Recipe] = preset_part(language.preset, "recipe")
        settings = checked(kind.settings_class, language.settings, f"Settings of {language.name}")
        check_options(language)
        self._before = existing_card(self.folder)
        parser = Parser.find(language.parser) if language.parser else None
        read = partial(
            Labelled.read, parser=parser, needs_mwes=kind.needs_mwes, labels=kind.reads_labels
        )
        self.train = read(language.train)
        self.dev = read(language.dev) if language.dev else None
        question_categories(self.train, self.dev)
        size = {
            "sentences": len(self.train.table),
            "words": len(self.train.words),
            "mwes": len(self.train.mwes),
        }
        analyser = self._learn_from_analyser(language.analyser) if language.analyser else {}
        files = {key: getattr(language, key) for key in ("machine_parsed", "unlabelled")}
        files = {} if "dictionaries" in kind.takes else files  # its text comes as lessons
        self.sources = Sources(language, self._analyser)
        vectors = describe_vectors(language.vectors, self.folder) if language.vectors else None
        dev_fingerprint = self.dev.fingerprint if self.dev else None
        shared = digest(
            _TRAINING_VERSION,
            language.preset,
            settings.model_dump(),
            self.train.fingerprint,
            dev_fingerprint if kind.learns_from_dev else None,
            vectors.fingerprint if vectors else None,
            kind.other_inputs(settings),
            *[_contents(paths) for paths in files.values() if paths],
            *[language.lessons.fingerprint] * bool(language.lessons.taught),
        )
        categories = _categories(language, self.train.mwes.categories)
        cells = _cells(language, kind, settings, categories, shared)
        self.card = Card(
            language=language.name,
            preset=language.preset,
            settings=settings.model_dump(),
            categories=categories,
            cells=cells,
            data_fingerprint=digest(self.train.fingerprint, dev_fingerprint),
            train_size=size,
            readings=self.train.readings,
            **analyser,
            sources=self.sources.credits,
            sources_fingerprint=self.sources.fingerprint,
            profile=Profile.of(self.train.words),
            vectors=vectors,
            parser=parser,
        )
        self.recipe = kind(self.card)
        self.recipe.files = files

    def _learn_from_analyser(self, model: str) -> dict[str, Any]:
        """Give each sentence the analyser's reading too. Returns what the card says of it."""
        saved = SavedModel.read(model)
        if saved.analyser is None:
            raise UserError(f"{saved.folder} has no analyser. Train one with --preset analyser")

        def read_again(corpus: Labelled) -> Labelled:
            return Labelled(concatenate([corpus.table, second_reading(corpus.table, saved)]), 2)

        self.train, self.dev = read_again(self.train), self.dev and read_again(self.dev)
        self._analyser = saved.analyser
        return {"analyser_file": _named(_ANALYSER_FILE, tensor_bytes(saved.analyser))}

    def missing_cells(self) -> list[Cell]:
        return [cell for cell in self.card.cells if read_sealed(self.folder / cell.file) is None]

    def finished_card(self) -> Card | None:
        """The saved card, if its model is the one wanted and is whole."""
        outcome = {"tables_file", "types_file", "patterns_file", "tuned", "dev_scores", "checksums"}
        before = self._before
        if before and before.model_dump(exclude=outcome) == self.card.model_dump(exclude=outcome):
            with suppress(UserError):
                return SavedModel.read(self.folder, before).card
        return None

    def prepare(self) -> Prepared:
        vectors = Vectors(self.card.vectors.fingerprint) if self.card.vectors else None
        if taught := self.sources.taught():
            self.recipe.taught = taught
        if self.card.sources:
            known = self.sources.knowledge(self.card, self.train, taught)
            self.card.patterns_file = self._write(
                "patterns-{}.safetensors", tensor_bytes(known.tensors())
            )
        prepared = self.prepared = self.recipe.prepare(self.train, self.dev, vectors)
        types = json.dumps(self.train.types(), ensure_ascii=False).encode()
        self.card.tables_file = self._write("tables-{}.safetensors", tensor_bytes(prepared.tables))
        self.card.types_file = self._write("mwes-{}.json", types)
        if self._analyser:
            self._write(_ANALYSER_FILE, tensor_bytes(self._analyser))
        # The plan is sent to every worker, which needs none of these.
        self._analyser = self.recipe.taught = None
        del self.sources
        return prepared

    def _write(self, pattern: str, data: bytes) -> str:
        name = _named(pattern, data)
        (self.folder / name).write(data)
        self.card.checksums[name] = checksum(data)
        return name

    def finish(self) -> Card:
        """Tune the ensemble, score it, and only then let it replace the folder's last model."""
        card, prepared = self.card, self.prepared
        if self._vectors:  # this may be another machine, and the card's URL has no secrets
            open_vectors(self._vectors)
        if lost := self.missing_cells():
            raise damaged(self.folder / lost[0].file, "it changed during training")
        card.checksums |= {c.file: checksum((self.folder / c.file).read()) for c in card.cells}
        if result := self.recipe.assess(SavedModel.read(self.folder, card), self.train, prepared):
            gold = result.sentences.mwes
            if card.categories != self.train.mwes.categories:
                gold = gold.in_categories(card.categories)
            found = result.found.take(result.sentences.is_judged(result.found)).distinct()
            scores = (
                _dev_scores(result.sentences, gold, found, result.seen) if card.categories else {}
            )
            card.dev_scores = {**scores, **result.other_scores, "on": result.on}
        write_card(self.folder, card)
        stale = {name for name in self.folder.files() if name.startswith(CHECKPOINT)}
        stale |= {ABOUT_FILE} if self._before and self._before.adaptation else set()
        for name in stale.union(self._before.files if self._before else []) - set(card.files):
            if "/" not in name:
                with suppress(OSError):
                    (self.folder / name).remove()
        return card


def existing_card(folder: Location) -> Card | None:
    if not (folder / CARD_FILE).exists():
        return None
    try:
        return read_card(folder)
    except UserError as error:
        advice = "It will not be overwritten: remove it, or choose another --out"
        raise UserError(f"{error}\n{advice}") from None


def train_here(language: Language, models: Location) -> Card:
    """Train one language in this process, a cell at a time."""
    plan = Plan(language, models)
    if card := plan.finished_card():
        return card
    plan.prepare()
    for cell in plan.missing_cells():
        train_cell(plan, cell, min(local_cpus(), MOST_CORES))
    return plan.finish()


def _named(pattern: str, data: bytes) -> str:
    return pattern.format(checksum(data)[:16])


def check_options(language: Language) -> None:
    kind: type[Recipe] = preset_part(language.preset, "recipe")
    preset = f"The preset '{language.preset}'"
    if kind.needs_vectors and not language.vectors:
        raise UserError(
            f"{preset} needs word vectors. "
            "Give --vectors, or make some with `vine-ray vectors train`"
        )
    if language.vectors and not kind.takes_vectors:
        raise UserError(f"{preset} does not use word vectors")
    for key in ("analyser", "machine_parsed", "unlabelled", "dictionaries", "teacher"):
        if getattr(language, key) and key not in kind.takes:
            option = key.replace("_", "-").replace("dictionaries", "dictionary")
            raise UserError(f"{preset} does not use --{option}")
    if (
        "dictionaries" in kind.takes
        and language.unlabelled
        and not (language.dictionaries or language.teacher)
    ):
        raise UserError(f"{preset} uses --unlabelled only with --dictionary or --teacher")
    if language.per_category is False and not kind.can_share_categories:
        raise UserError(f"{preset} always trains one model per category")


def _contents(inputs: list[str]) -> list[str]:
    """Changes when any of the files does."""
    extensions = (*RAW_EXTENSIONS, *CORPUS_EXTENSIONS)
    return [source.stamp for source in list_inputs(inputs, extensions).sources]


def _categories(language: Language, in_data: tuple[str, ...]) -> tuple[str, ...]:
    for name in language.categories or []:
        if not any(category_matches(category, [name]) for category in in_data):
            raise UserError(
                f"{language.name}: the training data has no {name}, only {', '.join(in_data)}"
            )
    return tuple(name for name in in_data if category_matches(name, language.categories or in_data))


def _cells(
    language: Language, kind: type[Recipe], settings: Any, categories: tuple[str, ...], shared: str
) -> list[Cell]:
    apart = kind.per_category if language.per_category is None else language.per_category
    seeds = list(dict.fromkeys(language.seeds or kind.default_seeds))
    cells = kind.cells(settings, [(name,) for name in categories] if apart else [categories], seeds)

    def file(cell: Cell) -> str:
        name = re.sub(r"[^A-Za-z0-9.]+", "-", cell.label)
        return f"cell-{name}-{digest(shared, cell.model_dump())}.safetensors"

    return [cell.model_copy(update={"file": file(cell)}) for cell in cells]


def _dev_scores(dev: Labelled, gold: Mwes, found: Mwes, seen: Seen) -> dict[str, Any]:
    """The official scores, and each category's recall of seen and of unseen MWEs."""
    scores = evaluate_mwes(dev.words, gold, found, seen).to_json()
    spelling, predicted = Spelling(dev.words), spans_of(found)
    for category, spans in spans_by_category(gold).items():
        known = {span for span in spans if spelling.lemmas(span) in seen.lemmas}
        for name, subset in (("seen", known), ("unseen", spans - known)):
            recall = Score.of(subset, predicted).recall if subset else None
            scores["categories"][category][name] = {"gold": len(subset), "recall": recall}
    return scores
