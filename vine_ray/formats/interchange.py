"""Sentences of the `conllu` package, to and from the sentence table."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import conllu
import pyarrow as pa
from conllu.serializer import serialize_field

from vine_ray.errors import UserError
from vine_ray.formats.conll.reader import parse_text
from vine_ray.formats.conll.writer import render_text
from vine_ray.formats.parquet import adopt
from vine_ray.table.schema import SCHEMA, concatenate, sentence_table


def from_conllu(sentences: Sequence[conllu.TokenList]) -> pa.Table:
    """The sentence table, with comments, multiword tokens, empty nodes and any MWE labels."""
    text = "".join(sentence.serialize() for sentence in sentences)
    return parse_text(text.encode()) if text else concatenate([])


def to_conllu(table: pa.Table) -> conllu.SentenceList:
    """Sentences whose tokens have their MWE codes under `parseme:mwe`."""
    text = render_text(adopt(table), "cupt", add_ids=False) if len(table) else b""
    try:
        return conllu.parse(text.decode(errors="replace"))
    except conllu.exceptions.ParseException as error:
        raise UserError(f"The conllu package cannot read a sentence: {error}") from None


def words_only(sentences: Sequence[conllu.TokenList]) -> pa.Table:
    """Just what a model reads. For a sentence or two, this is far quicker than going by text."""
    words = [[word for word in each if isinstance(word.get("id"), int)] for each in sentences]
    for number, sentence in enumerate(words, 1):
        if any(word["id"] != position for position, word in enumerate(sentence, 1)):
            raise UserError(f"Sentence {number}: word ids do not count up from 1")
    columns: dict[str, list[Any]] = {
        name: [[_text(word.get(name)) for word in sentence] for sentence in words]
        for name in ("form", "lemma", "upos", "xpos", "feats", "deprel")
    }
    columns["deps"] = columns["misc"] = [["_"] * len(sentence) for sentence in words]
    columns["head"] = [[word.get("head") for word in sentence] for sentence in words]
    columns["sent_id"] = [_sentence_id(sentence.metadata) for sentence in sentences]
    columns["doc_id"], document = [], None
    for sentence in sentences:
        document = sentence.metadata.get("newdoc id", sentence.metadata.get("newdoc_id", document))
        columns["doc_id"].append(document)
    try:
        return sentence_table(as_arrays(columns))
    except (pa.ArrowException, OverflowError) as error:
        raise UserError(f"A head is not a number, or an id is not a string: {error}") from None


def as_arrays(columns: dict[str, list[Any]]) -> dict[str, pa.Array]:
    return {name: pa.array(values, SCHEMA.field(name).type) for name, values in columns.items()}


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return (
        _features(tuple(value.items()))
        if isinstance(value, dict)
        else serialize_field(value) or "_"
    )


@lru_cache(10_000)
def _features(pairs: tuple[tuple[str, Any], ...]) -> str:
    return serialize_field(dict(pairs)) or "_"


def _sentence_id(metadata: dict[str, Any]) -> Any:
    released = metadata.get("source_sent_id")
    return metadata.get("sent_id") or (released and released.removeprefix(". ").removeprefix(". "))
