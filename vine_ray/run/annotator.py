"""The chain that annotates, for a model and a user's options."""

import gc
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.features.vector_store import absolute_source
from vine_ray.formats.documents.reader import DocumentReader, open_inputs
from vine_ray.formats.documents.table import is_documents
from vine_ray.formats.parts import Reader
from vine_ray.run.identifying import CheckFit, Encode, Identify, OpenModel
from vine_ray.run.job_report import MATCHED
from vine_ray.run.listed import CheckParse, MarkListed
from vine_ray.run.own_analysis import Analyse, Restore
from vine_ray.run.parsing import Parse
from vine_ray.run.stages import PART_WORDS, Batch, Chain, Stage
from vine_ray.storage.listing import Listing, Place, list_inputs
from vine_ray.storage.locations import Location
from vine_ray.store.bundled import licence_notice
from vine_ray.store.card import Card
from vine_ray.store.loading import SavedModel
from vine_ray.systems.analyser.analyser import BUILTIN, Analyser
from vine_ray.systems.spacy.choice import choose_parser
from vine_ray.table.schema import count_words, unreadable_sentences

_LOG = logging.getLogger(__name__)


class Annotator:
    """It needs a model, a list of the user's own, or both."""

    def __init__(
        self,
        model: Place | None,
        categories: str | Sequence[str] = (),
        min_probability: float = 0.0,
        lexicon: Place | None = None,
        vectors: str | os.PathLike[str] | None = None,
        parser: str | None = None,
        force: bool = False,
        lang: str | None = None,
    ) -> None:
        if model is None and lexicon is None:
            raise UserError("Give a --model (see `vine-ray models`), your own --lexicon, or both")
        if model is None and (min_probability or vectors or parser):
            raise UserError("--min-probability, --vectors and --parser need a --model")
        if lang and lexicon is None:
            raise UserError("--lang is the language of a --lexicon. A model has its own")
        self.saved = saved = None if model is None else SavedModel.read(model)
        self.parser, self._force = parser, force
        self.takes_text = bool(saved and (parser or saved.card.parser or saved.analyser))
        wanted = [categories] if isinstance(categories, str) else categories
        self._identifying: list[Stage] = [CheckParse(force=force)]
        self._analyser, self.listed = None, None
        if saved:
            if notice := licence_notice(saved.folder):
                _LOG.warning(notice)
            opened = OpenModel(saved, absolute_source(os.fspath(vectors)) if vectors else None)
            self.model = opened.model
            identify = Identify(opened, wanted if lexicon is None else (), min_probability)
            self._identifying = [
                CheckFit(opened, force=force),
                *[Encode(opened)] * opened.model.uses_gpu,
                identify if lexicon is None else Identify(opened),  # the list's stage filters
            ]
        if lexicon is not None:
            with _without_collection():
                self.listed = MarkListed(Location.of(lexicon), saved, wanted, min_probability, lang)
            self._identifying.append(self.listed)
        if saved and saved.analyser:
            self._analyser = Analyser(saved.analyser, self.card.analyser_file)
            analyse = Analyse(self._analyser, self.card.profile, force=force)
            self._identifying = [analyse, *self._identifying, Restore()]

    @property
    def _saved(self) -> SavedModel:
        if self.saved is None:
            raise UserError("There is no model, and a list alone annotates only a parsed corpus")
        return self.saved

    @property
    def card(self) -> Card:
        return self._saved.card

    @property
    def folder(self) -> Location:
        return self._saved.folder

    @cached_property
    def _parse(self) -> Parse:
        """Raw text goes to the parser that was asked for, or else to the model's own."""
        if self._analyser and self.parser in (None, BUILTIN):
            return Parse(self._analyser, corpora=bool(self.parser))
        if self.parser == BUILTIN:
            raise UserError(f"The model {self.folder} has no analyser. Train it with --analyser")
        parser = choose_parser(self.card, self.parser, force=self._force)
        return Parse(parser, corpora=bool(self.parser))

    def chain(self, raw_text: bool = False) -> Chain:
        return Chain(*[self._parse] if raw_text or self.parser else [], *self._identifying)

    def __call__(self, table: pa.Table) -> pa.Table:
        return self.chain(is_documents(table))(table).table

    def open(
        self, inputs: Sequence[Place], names: Mapping[str, str], out: Location | None = None
    ) -> tuple[Listing, Reader, Chain]:
        """The inputs' files, and the reader and the chain that they need."""
        if self.takes_text:
            wanted = DocumentReader(PART_WORDS, False, names, self.card.language)
            listing, reader = open_inputs(inputs, wanted, out, parse=bool(self.parser))
        else:
            listing, reader = list_inputs(inputs, outside=out), Reader(PART_WORDS, False, names)
        chain = self.chain(raw_text := isinstance(reader, DocumentReader))
        if not raw_text and self.saved and (trained_with := self.card.parser):
            _LOG.warning(
                "The model was trained on the parses of %s. If the input has another parser's, "
                "add --parser %s",
                *(trained_with.name, trained_with.source),
            )
        return listing, replace(reader, part_words=chain.part_words), chain


@contextmanager
def _without_collection() -> Iterator[None]:
    """A long list makes millions of tuples and no cycles, and the collector would walk them all."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Notices:
    """Logs what a job would put in its report, once for each file."""

    def __init__(self) -> None:
        self._said: set[tuple[str, str]] = set()

    def __call__(self, batch: Batch) -> None:
        table = batch.table
        if table["unreadable_cause"].null_count < len(table):
            for message in unreadable_sentences(table):
                _LOG.warning("Unreadable sentence: %s", message)
        for fault, count in (+batch.counts).items():
            sources = table["source"].cast(pa.string()).unique().to_pylist()
            source = (len(sources) == 1 and sources[0]) or "The input"
            if (source, fault) not in self._said and not fault.startswith(MATCHED):
                self._said.add((source, fault))
                about = fault.replace("_", " "), count, count_words(table)
                _LOG.warning("%s has %s (%d in the %d words read so far)", source, *about)
