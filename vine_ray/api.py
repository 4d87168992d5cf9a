"""The Python interface. It works in the calling process, and never starts Ray."""

import math
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

import pyarrow as pa
from conllu import SentenceList, TokenList

from vine_ray.errors import UserError
from vine_ray.evaluation.parseme import Evaluation, Seen, evaluate_tables
from vine_ray.formats.documents.table import document_table, is_documents
from vine_ray.formats.interchange import from_conllu, to_conllu, words_only
from vine_ray.formats.layouts.stanza import from_stanza, stanza_sentences
from vine_ray.formats.mwe_rows import CHARACTERS, has_characters
from vine_ray.formats.parquet import adopt
from vine_ray.formats.reading import read_corpus
from vine_ray.formats.records import Document
from vine_ray.run.annotator import Annotator, Notices
from vine_ray.run.stages import Chain
from vine_ray.storage.locations import Location
from vine_ray.store.card import Card
from vine_ray.systems.spacy.parsed_docs import from_spacy
from vine_ray.table.mwes import Mwes
from vine_ray.table.schema import column_of, concatenate
from vine_ray.table.words import Words
from vine_ray.threads import streamed

Path: TypeAlias = str | os.PathLike[str]
# Iterables are sentences of `conllu` or Stanza, spaCy's documents, or a pandas DataFrame.
Corpus: TypeAlias = Path | Sequence[Path] | pa.Table | Iterable[Any]


@dataclass(frozen=True, slots=True)
class Mwe:
    category: str
    words: tuple[int, ...]  # CoNLL-U ids, from 1
    forms: tuple[str, ...]
    lemmas: tuple[str, ...]
    probability: float | None
    sentence: int  # its sentence's position in the input, from 0
    sent_id: str | None = None
    doc_id: str | None = None
    characters: tuple[tuple[int, int], ...] | None = None  # of each word, in raw text


class Identifier:
    """A loaded model. `load` and `train` make one."""

    def __init__(self, annotator: Annotator) -> None:
        self._annotator, self._notices = annotator, Notices()
        self._matched: set[int] = set()

    def __repr__(self) -> str:
        if not self._annotator.saved:
            return "<Identifier with a list and no model>"
        return f"<Identifier {self.card.language}: {', '.join(self.card.categories)}>"

    @property
    def card(self) -> Card:
        """How the model was trained, and its dev scores."""
        return self._annotator.card

    @property
    def unmatched_entries(self) -> list[str]:
        """The entries of your list that have matched nothing in all that was annotated so far."""
        listed = self._annotator.listed
        return listed.unmatched(self._matched.copy()) if listed else []

    def annotate(self, corpus: Corpus) -> list[Mwe]:
        """The MWEs of parsed sentences, in reading order."""
        return _mwes(self._annotated(self._opened(corpus, lossless=False)))

    def annotate_table(self, corpus: Corpus) -> pa.Table:
        """The sentence table, with the MWEs in its column `mwes`."""
        return concatenate(list(self._annotated(self._opened(corpus, lossless=True))))

    def annotate_conllu(self, corpus: Corpus) -> SentenceList:
        """New `conllu` sentences, with the MWE codes under `parseme:mwe`."""
        return to_conllu(self.annotate_table(corpus))

    def annotate_text(self, texts: str | Iterable[str] | Mapping[str, str]) -> list[Mwe]:
        """The MWEs of raw documents. Their ids are a mapping's keys, or else their positions."""
        texts = [texts] if isinstance(texts, str) else texts
        named = texts.items() if isinstance(texts, Mapping) else enumerate(texts)
        documents = [Document(str(name), text) for name, text in named]
        return _mwes(self._annotated(document_table(documents)))

    def _opened(self, corpus: Corpus, *, lossless: bool) -> pa.Table | list[str]:
        return _opened(corpus, labels=False, lossless=lossless, text=self._annotator.takes_text)

    def _annotated(self, corpus: pa.Table | list[str]) -> Iterable[pa.Table]:
        if isinstance(corpus, pa.Table):
            return [self._run(self._annotator.chain(is_documents(corpus)), (0, corpus))]
        listing, reader, chain = self._annotator.open(corpus, {})
        tables = enumerate(reader.tables(listing.checked()))
        return streamed(partial(self._run, chain), tables, chain.threads())

    def _run(self, chain: Chain, numbered: tuple[int, pa.Table]) -> pa.Table:
        position, table = numbered
        try:
            self._notices(batch := chain(table, opens_file=position == 0))
        except UserError as error:
            raise UserError(f"{table['source'][0].as_py() or 'The input'}: {error}") from None
        if listed := self._annotator.listed:
            self._matched.update(listed.matched(batch.counts).tolist())
        return batch.table


def load(
    model: Path | None = None,
    *,
    categories: str | Sequence[str] = (),
    min_probability: float = 0.0,
    lexicon: Path | None = None,
    vectors: Path | None = None,
    parser: str | None = None,
    force: bool = False,
    lang: str | None = None,
) -> Identifier:
    """Open a bundled model by name, or a model folder. The options are those of `annotate`.

    With no model, a `lexicon` alone annotates parsed corpora.
    """
    return Identifier(
        Annotator(model, categories, min_probability, lexicon, vectors, parser, force, lang)
    )


def train(
    lang: str,
    train: Path | Sequence[Path],
    *,
    out: Path,
    dev: Path | Sequence[Path] = (),
    vectors: Path | None = None,
    **options: Any,
) -> Identifier:
    """Train the model `out/lang` and load it. `options` are the other keys of a grid file.

    With `from_model`, that model is adapted to the corrected sentences in `train`.
    """
    from vine_ray.run.adapting.adapt import adapt
    from vine_ray.run.job import in_this_process
    from vine_ray.run.teaching import with_lessons
    from vine_ray.training.grid import Language, checked
    from vine_ray.training.plan import train_here

    files = {"train": _paths(train), "dev": _paths(dev), "vectors": vectors and os.fspath(vectors)}
    language, models = (
        checked(Language, {**options, **files, "name": lang}, "Options"),
        Location.of(out),
    )
    if language.from_model:
        adapt(language, models)
        return load((models / lang).url, vectors=vectors)
    train_here(with_lessons(language, models, lambda job: job.run(in_this_process)), models)
    return load((models / lang).url)


def evaluate(gold: Corpus, pred: Corpus, train: Corpus | None = None) -> Evaluation:
    """The official PARSEME scores. With `train`, also those of seen and unseen MWEs."""
    seen = None if train is None else Seen(read(train))
    return evaluate_tables(read(gold), read(pred), seen)


def read(corpus: Corpus) -> pa.Table:
    """A corpus as the sentence table, with its labels."""
    opened = _opened(corpus, labels=True, lossless=True)
    return opened if isinstance(opened, pa.Table) else read_corpus(opened)


def _paths(files: Path | Sequence[Path]) -> list[str]:
    return [os.fspath(f) for f in ([files] if isinstance(files, str | os.PathLike) else files)]


def _is_a(value: object, module: str, name: str) -> bool:
    """`isinstance`, without importing a library that the caller has not."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _opened(
    corpus: Any, *, labels: bool, lossless: bool, text: bool = False
) -> pa.Table | list[str]:
    """The sentence table of a corpus that is in memory, or the paths of one that is not."""
    if _is_a(corpus, "pandas", "DataFrame"):
        try:
            corpus = pa.Table.from_pandas(corpus, preserve_index=any(corpus.index.names))
        except (pa.ArrowException, ValueError) as error:
            raise UserError(f"The DataFrame cannot be made a table: {error}") from None
    if isinstance(corpus, pa.Table | pa.RecordBatch):
        return adopt(pa.table(corpus), labels=labels)
    alone = isinstance(corpus, str | os.PathLike | TokenList) or not isinstance(corpus, Iterable)
    items = [corpus] if alone or _is_a(corpus, "spacy.tokens", "Doc") else list(corpus)
    if all(isinstance(item, TokenList) for item in items):
        return from_conllu(items) if lossless else words_only(items)
    if all(_is_a(item, "spacy.tokens", "Doc") for item in items):
        if not text or all(doc.has_annotation("DEP") for doc in items):
            return from_spacy(items)
        return document_table([Document(str(n), doc.text) for n, doc in enumerate(items)])
    if not all(isinstance(item, str | os.PathLike) for item in items):
        if (sentences := stanza_sentences(items)) is not None:
            return from_stanza(sentences)
        raise UserError(
            "A corpus is a path, a table, or sentences of conllu, Stanza or spaCy, "
            f"not {type(corpus).__name__}"
        )
    paths = _paths(items)
    if any("\n" in path or (" " in path and not _names_a_file(path)) for path in paths):
        raise UserError(
            "No such file. For raw text call annotate_text, and for CoNLL-U text conllu.parse"
        )
    return paths


def _names_a_file(path: str) -> bool:
    return "/" in path or "*" in path or os.path.exists(path)


def _mwes(tables: Iterable[pa.Table]) -> list[Mwe]:
    found: list[Mwe] = []
    first = 0
    for table in tables:
        found += _mwes_in(Words(table), first)
        first += len(table)
    return found


def _mwes_in(words: Words, first_sentence: int) -> Iterable[Mwe]:
    mwes = Mwes.from_table(words.table)
    if not len(mwes):
        return []
    sentence, ids = mwes.places(words.offsets)
    bounds = list(pairwise(mwes.offsets.tolist()))

    def grouped(values: list[Any]) -> list[Any]:
        return [tuple(values[start:stop]) for start, stop in bounds]

    def of_words(name: str) -> list[Any]:
        return _listed(column_of(words.table, name).flatten().take(mwes.words))

    characters = [None] * len(mwes)
    if has_characters(words):
        characters = grouped(list(zip(*map(of_words, CHARACTERS), strict=True)))
    return map(
        Mwe,
        [mwes.categories[category] for category in mwes.category.tolist()],
        grouped(ids.tolist()),
        grouped(of_words("form")),
        grouped(of_words("lemma")),
        [None if math.isnan(chance) else chance for chance in mwes.probability.tolist()],
        (sentence + first_sentence).tolist(),
        *(_listed(column_of(words.table, name).take(sentence)) for name in ("sent_id", "doc_id")),
        characters,
    )


def _listed(values: pa.Array) -> list[Any]:
    """By way of NumPy, which is many times quicker than `to_pylist`."""
    plain = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
    return list(plain.to_numpy(zero_copy_only=False).tolist())
