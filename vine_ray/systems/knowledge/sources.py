"""All that a language learns from beyond its labelled data, read from its files."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.formats.reading import read_corpus, read_tables
from vine_ray.lexicon.conventions import Conventions
from vine_ray.lexicon.word_lists import read_word_list
from vine_ray.storage.failures import reading
from vine_ray.storage.locations import Location, digest
from vine_ray.store.card import Card, Credit, Tensors, checksum
from vine_ray.store.knowledge import MOST_SOURCES, TEACHER, Knowledge
from vine_ray.systems.analyser.analyser import Analyser
from vine_ray.systems.knowledge.dictionaries import learn_dictionaries
from vine_ray.systems.knowledge.text import Piece
from vine_ray.systems.knowledge.verdicts import taught_patterns, with_verdicts
from vine_ray.table.schema import count_words
from vine_ray.table.words import Words
from vine_ray.training.data import Labelled
from vine_ray.training.grid import Language

MOST_TEXT_WORDS = 10_000_000  # of the unlabelled text, all of which is held in memory
# Raise this when the same files would give other patterns, so that they are compiled again.
_COMPILER_VERSION = 1


@dataclass
class Sources:
    language: Language
    analyser: Tensors | None

    @property
    def credits(self) -> list[Credit]:
        if len(self.language.dictionaries) > MOST_SOURCES - 1:
            raise UserError(f"A model can have at most {MOST_SOURCES - 1} dictionaries")
        own = [Credit(**each.model_dump(exclude={"file"})) for each in self.language.dictionaries]
        return own + [Credit(name=TEACHER)] * bool(self.language.lessons.taught)

    @property
    def fingerprint(self) -> str:
        contents = []
        for location in (Location.of(each.file) for each in self.language.dictionaries):
            with reading(location):
                contents.append(checksum(location.read()))
        lessons = self.language.lessons
        return digest(_COMPILER_VERSION, contents, lessons.fingerprint) if self.credits else ""

    @cached_property
    def tables(self) -> list[pa.Table]:
        """The unlabelled text, parsed."""
        tables, words = [], 0
        for table in (
            read_tables(self.language.lessons.text, labels=False)
            if self.language.lessons.text
            else ()
        ):
            tables.append(table.filter(~Words(table).unparsed))
            if (words := words + count_words(table)) >= MOST_TEXT_WORDS:
                break
        return tables

    def pieces(self, card: Card) -> list[Piece]:
        return [Piece.of(card.profile.fitted(Words(table))) for table in self.tables]

    def taught(self) -> Labelled | None:
        folder = self.language.lessons.taught
        return Labelled(read_corpus([folder])) if folder else None

    def knowledge(self, card: Card, train: Labelled, taught: Labelled | None) -> Knowledge:
        conventions = Conventions.fitting(card.profile.common_words, card.language)
        dictionaries = [
            (credit, read_word_list(Location.of(own.file), train.mwes.categories, card.language))
            for credit, own in zip(self.credits, self.language.dictionaries, strict=False)
        ]
        known = learn_dictionaries(
            dictionaries,
            taught_patterns(taught, conventions) if taught else [],
            conventions,
            Analyser(self.analyser).columns if self.analyser else None,
            train,
            self.pieces(card),
        )
        return with_verdicts(known, taught, self.credits[-1]) if taught else known
