"""Stanza's dictionaries, as `Document.to_dict` gives them."""

from typing import Any

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.formats.parquet import adopt
from vine_ray.table.schema import STRING_FIELDS

Sentence = list[dict[str, Any]]


def stanza_sentences(value: Any) -> list[Sentence] | None:
    """The sentences of a sentence, a document or several documents. None if it is none of these."""
    if hasattr(value, "sentences") and hasattr(value, "to_dict"):
        value = value.to_dict()
    if not isinstance(value, list | tuple):
        return None
    if value and all(isinstance(token, dict) and {"id", "text"} <= set(token) for token in value):
        return [list(value)]
    inner = list(map(stanza_sentences, value))
    return None if None in inner else [sentence for each in inner for sentence in each or []]


def from_stanza(sentences: list[Sentence]) -> pa.Table:
    """The sentence table. Keys such as `ner` and `start_char` become columns over the words."""
    sentences = list(map(_tokens, sentences))
    keys = dict.fromkeys(key for sentence in sentences for token in sentence for key in token)
    columns = {}
    for key in keys or ["form"]:
        absent = "_" if key in STRING_FIELDS else None
        columns[key] = [[token.get(key, absent) for token in sentence] for sentence in sentences]
    try:
        table = pa.table(columns)
    except (pa.ArrowException, OverflowError) as error:
        raise UserError(f"Stanza's tokens have values of mixed types: {error}") from None
    return adopt(table).drop_columns(["id"] if "id" in keys else [])


def _tokens(sentence: Sentence) -> Sentence:
    """The words of a multiword token take its place in the text, if they have none."""
    tokens: Sentence = []
    place: dict[str, Any] = {}
    for token in sentence:
        ids = token["id"] if isinstance(token["id"], list | tuple) else [token["id"]]
        mark = "." if len(ids) > 1 and "lemma" in token and "head" not in token else "-"
        place = {key: token[key] for key in ("start_char", "end_char") if key in token} or place
        rest = {key: value for key, value in token.items() if key != "text"}
        tokens.append({**place, **rest, "id": mark.join(map(str, ids)), "form": token["text"]})
    return tokens
