"""A spaCy pipeline: which one it is, and how to load it."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from vine_ray.errors import UserError, import_extra
from vine_ray.features.vector_files import SPACY, spacy_folder
from vine_ray.features.vector_store import absolute_source

if TYPE_CHECKING:
    from vine_ray.formats.documents.passages import Vocabulary

_UNUSED_COMPONENTS = ["ner", "entity_linker", "textcat", "textcat_multilabel", "vine_ray"]


class Parser(BaseModel, frozen=True):
    source: str  # spacy:NAME_OR_FOLDER
    name: str
    fingerprint: str
    relations: tuple[str, ...]

    @classmethod
    def find(cls, source: str) -> "Parser":
        """Identify a pipeline from its files, without loading it."""
        if not source.startswith(SPACY) or source == SPACY:
            raise UserError(f"A parser is named {SPACY}NAME_OR_FOLDER, not '{source}'")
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
        return _load(self)

    def vocabulary(self) -> "Vocabulary":
        return _vocabulary(self)


def pipeline_name(meta: dict[str, Any]) -> str:
    return f"{meta['lang']}_{meta['name']}-{meta['version']}"


@cache
def _load(parser: Parser) -> Any:
    if Parser.find(parser.source).fingerprint != parser.fingerprint:
        raise UserError(f"{parser.source} is not the same pipeline on every machine")
    folder = spacy_folder(parser.source.removeprefix(SPACY))
    try:
        nlp = import_extra("spacy", "spacy").load(folder, exclude=_UNUSED_COMPONENTS)
    except (OSError, ValueError, ImportError) as error:
        raise UserError(f"{parser.source} cannot be loaded: {error}") from None
    if not nlp("a b").has_annotation("DEP"):
        raise UserError(f"{parser.source} has no dependency parser")
    return nlp


@cache
def _vocabulary(parser: Parser) -> "Vocabulary":
    """From the pipeline's files: the strings of a loaded one grow with each text that it reads."""
    from vine_ray.formats.documents.passages import Vocabulary

    folder = spacy_folder(parser.source.removeprefix(SPACY))
    strings = json.loads((folder / "vocab" / "strings.json").read_bytes())
    nlp, words = parser.load(), dict.fromkeys(map(str.lower, strings), 1)
    keys = reversed(getattr(nlp.vocab.vectors, "key2row", {}))  # vectors list common words first
    words |= {nlp.vocab.strings[key].lower(): rank for rank, key in enumerate(keys, 2)}
    return Vocabulary(words, nlp.Defaults.stop_words)


_UD_RELATIONS = frozenset(
    "acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse "
    "dislocated expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis "
    "punct reparandum root vocative xcomp".split()
)
_LEAST_UD_SHARE = 0.75


def follows_ud(relations: Iterable[str]) -> bool:
    """Whether a set of relations is that of Universal Dependencies, a few old ones aside."""
    names = {relation.partition(":")[0].lower() for relation in relations}
    return len(names & _UD_RELATIONS) >= _LEAST_UD_SHARE * len(names)
