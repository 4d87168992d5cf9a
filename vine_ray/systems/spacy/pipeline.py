"""A spaCy pipeline: which one it is, and how to load it."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from typing import Any, ClassVar

import pyarrow as pa
from pydantic import BaseModel

from vine_ray.errors import UserError, import_extra
from vine_ray.features.vector_files import SPACY, spacy_folder
from vine_ray.features.vector_store import absolute_source
from vine_ray.formats.documents.passages import Vocabulary
from vine_ray.formats.documents.prose import Parsed
from vine_ray.store.profile import UD_RELATIONS
from vine_ray.systems.spacy import tokens
from vine_ray.table.words import Words

_UNUSED_COMPONENTS = ["ner", "entity_linker", "textcat", "textcat_multilabel", "vine_ray"]


class Parser(BaseModel):
    source: str  # spacy:NAME_OR_FOLDER
    name: str
    fingerprint: str
    relations: tuple[str, ...]

    thread_safe: ClassVar[bool] = False
    part_words: ClassVar[int] = 25_000  # a few seconds of parsing
    words_per_second: ClassVar[float] = 6_000

    @classmethod
    def find(cls, source: str) -> "Parser":
        """Identify a pipeline from its files, without loading it."""
        if not source.startswith(SPACY) or source == SPACY:
            raise UserError(
                f"A parser is named {SPACY}NAME_OR_FOLDER, not '{source}'. For the built-in one, "
                "annotate takes --parser builtin, and train takes --analyser MODEL"
            )
        folder = spacy_folder(source.removeprefix(SPACY))
        try:
            meta = json.loads((folder / "meta.json").read_bytes())
            name, labels = pipeline_name(meta), meta.get("labels", {})
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(f"{source} is not a spaCy pipeline ({error})") from None
        contents = hashlib.sha256(name.encode())
        for weights in sorted(folder.glob("*/model")):
            with weights.open("rb") as file:
                contents.update(hashlib.file_digest(file, "sha256").digest())
        return cls(
            source=absolute_source(source),
            name=name,
            fingerprint=contents.hexdigest()[:16],
            relations=tuple(labels.get("parser", ())),
        )

    def load(self) -> Any:
        """The `Language`, loaded once in each process."""
        return _load(self.source, self.fingerprint)

    def vocabulary(self) -> Vocabulary:
        return _vocabulary(self.source, self.fingerprint)

    def parse_text(self, text: str) -> Parsed:
        return tokens.parse_text(text, self.load())

    def parse_words(self, words: Words) -> dict[str, pa.Array]:
        return tokens.parse_words(words, self.load())


def pipeline_name(meta: dict[str, Any]) -> str:
    return f"{meta['lang']}_{meta['name']}-{meta['version']}"


@cache
def _load(source: str, fingerprint: str) -> Any:
    if Parser.find(source).fingerprint != fingerprint:
        raise UserError(f"{source} is not the same pipeline on every machine")
    folder = spacy_folder(source.removeprefix(SPACY))
    try:
        nlp = import_extra("spacy", "spacy").load(folder, exclude=_UNUSED_COMPONENTS)
    except (OSError, ValueError, ImportError) as error:
        raise UserError(f"{source} cannot be loaded: {error}") from None
    if not nlp("a b").has_annotation("DEP"):
        raise UserError(f"{source} has no dependency parser")
    return nlp


@cache
def _vocabulary(source: str, fingerprint: str) -> Vocabulary:
    """From the pipeline's files: the strings of a loaded one grow with each text that it reads."""
    folder = spacy_folder(source.removeprefix(SPACY))
    strings = json.loads((folder / "vocab" / "strings.json").read_bytes())
    nlp, words = _load(source, fingerprint), dict.fromkeys(map(str.lower, strings), 1)
    keys = reversed(getattr(nlp.vocab.vectors, "key2row", {}))  # vectors list common words first
    words |= {nlp.vocab.strings[key].lower(): rank for rank, key in enumerate(keys, 2)}
    return Vocabulary(lambda word: words.get(word, 0), nlp.Defaults.stop_words.__contains__)


_LEAST_UD_SHARE = 0.75


def follows_ud(relations: Iterable[str]) -> bool:
    """Whether a set of relations is that of Universal Dependencies, a few old ones aside."""
    names = {relation.partition(":")[0].lower() for relation in relations}
    return len(names & UD_RELATIONS) >= _LEAST_UD_SHARE * len(names)
