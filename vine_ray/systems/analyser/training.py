"""Train an analyser, and one more without each fold of its treebank."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from vine_ray.errors import UserError
from vine_ray.evaluation.attachment import evaluate_attachment
from vine_ray.evaluation.parseme import Seen
from vine_ray.features.vectors import Vectors
from vine_ray.formats.documents.passages import passages
from vine_ray.formats.documents.reader import DocumentReader, open_inputs
from vine_ray.formats.documents.table import is_documents
from vine_ray.store.card import Card, Cell, Tensors
from vine_ray.store.loading import SavedModel
from vine_ray.systems.analyser.analyser import Analyser
from vine_ray.systems.analyser.folds import SENTENCES, sentence_keys
from vine_ray.systems.analyser.learning import Learner
from vine_ray.systems.analyser.settings import AnalyserSettings
from vine_ray.systems.analyser.treebank import Surface
from vine_ray.systems.analyser.word_classes import learn_word_classes
from vine_ray.table.mwes import Mwes
from vine_ray.table.schema import NAMES, concatenate, with_columns
from vine_ray.table.words import Words
from vine_ray.training.data import Labelled
from vine_ray.training.recipe import Assessment, Monitor, Prepared, Recipe

_PART_WORDS, _MOST_UNLABELLED_CHARACTERS = 500_000, 200_000_000
_LEAST_SENTENCES = 20


@dataclass(frozen=True)
class _Examples:
    sentences: Labelled
    gold: int  # how many of them, from the first, are not a machine's
    classes: Tensors


class AnalyserRecipe(Recipe):
    settings_class = AnalyserSettings
    default_seeds = (1,)
    takes_vectors = learns_from_dev = needs_mwes = reads_labels = False
    takes = ("machine_parsed", "unlabelled")

    def __init__(self, card: Card) -> None:
        super().__init__(card)
        self.settings = AnalyserSettings(**card.settings)
        card.analyser_file = card.cells[0].file

    @classmethod
    def cells(cls, settings: AnalyserSettings, groups: object, seeds: Sequence[int]) -> list[Cell]:
        variants = ["", *[f"without fold {fold + 1}" for fold in range(settings.folds)]]
        return [Cell(categories=(), seed=seeds[0], variant=variant) for variant in variants]

    def prepare(self, train: Labelled, dev: Labelled | None, vectors: Vectors | None) -> Prepared:
        if len(train.table) < _LEAST_SENTENCES:
            raise UserError(f"An analyser needs at least {_LEAST_SENTENCES} parsed sentences")
        tables = [train.table]
        if files := self.files.get("machine_parsed"):
            tables.append(Labelled.read(files, needs_mwes=False, labels=False).table)
        sentences = Labelled(concatenate([table.select(NAMES) for table in tables]))
        examples = _Examples(sentences, len(train.table), learn_word_classes(self._texts(train)))
        return Prepared({SENTENCES: np.unique(sentence_keys(sentences.words))}, examples, dev)

    def _texts(self, train: Labelled) -> Iterator[str]:
        yield _text_of(train.words)
        if not (files := self.files.get("unlabelled")):
            return
        wanted = DocumentReader(_PART_WORDS, False, {}, self.card.language)
        listing, reader = open_inputs(files, wanted, parse=True)
        room = _MOST_UNLABELLED_CHARACTERS
        for table in reader.tables(listing.checked()):
            texts = table["text"].to_pylist() if is_documents(table) else [_text_of(Words(table))]
            yield (text := "".join(f"{each.text}\n" for text in texts for each in passages(text)))
            if (room := room - len(text)) < 0:
                return

    def train(self, examples: _Examples, cell: Cell, monitor: Monitor) -> Tensors:
        """A cell takes a minute or so, so it keeps no checkpoint and starts again if stopped."""
        settings, sentences = self.settings, examples.sentences
        is_gold = np.arange(len(sentences.table)) < examples.gold
        weight = np.where(is_gold & ~is_gold.all(), settings.gold_weight, 1)
        if cell.variant:  # these only need to make the right kinds of mistake
            fold = self.card.cells.index(cell) - 1
            kept = sentence_keys(sentences.words) % settings.folds != fold
            kept |= ~kept.any()
            sentences, weight = sentences.select(kept), weight[kept]
            settings = settings.model_copy(update={"epochs": settings.epochs // 2 + 1})
        done, epochs = count(1), settings.epochs + settings.epochs // 2 + 1
        learner = Learner(sentences.words, weight, examples.classes, settings, cell.seed)
        return learner.learn(lambda error: monitor.epoch_done(next(done), epochs, error, dict))

    def assess(self, saved: SavedModel, train: Labelled, prepared: Prepared) -> Assessment | None:
        if (dev := prepared.dev) is None:
            return None
        parsed = with_columns(dev.table, **Analyser(saved.members[0]).parse_words(dev.words))
        scores = {"attachment": evaluate_attachment(dev.table, parsed).to_json()}
        return Assessment(dev, Mwes.from_spans([]), Seen(train.table), other_scores=scores)


def _text_of(words: Words) -> str:
    return Surface.of(words, np.ones(len(words.table), bool)).text
