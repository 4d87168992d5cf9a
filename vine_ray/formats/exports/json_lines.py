"""JSON Lines, with an object for each sentence."""

import json
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import offsets_of
from vine_ray.formats.documents.tokens import concatenated
from vine_ray.formats.exports.sentences import Sentences
from vine_ray.formats.exports.strings import CONTROLS, bytes_of, joined, replaced
from vine_ray.table.schema import (
    CONLLU_COLUMNS,
    NAMES,
    STRING_FIELDS,
    column_of,
    lengths_of,
    lists_of,
    mask_of,
    repeated,
)

_ESCAPES = {"\\": "\\\\", '"': '\\"'} | {each: json.dumps(each)[1:-1] for each in CONTROLS}


def json_lines(table: pa.Table) -> bytes:
    sentences = Sentences(table)
    columns = {name: column_of(table, name) for name in ("source", "doc_id", "sent_id", "line")}
    columns["text"] = sentences.tokens.text()
    for name in map(str.lower, CONLLU_COLUMNS[1:]):
        columns[name] = column_of(table, name)
        if name in STRING_FIELDS and not sentences.words.unreadable.any():
            strings = sentences.words.written(name)  # each distinct one is then escaped once
            encoded = pa.DictionaryArray.from_arrays(strings.codes, strings.values)
            columns[name] = lists_of(sentences.offsets, encoded)
    columns["mwes"] = _mwes(sentences)
    for name in (name for name in table.column_names if name not in NAMES):
        key = name
        while key in columns or (key != name and key in table.column_names):
            key = f"input_{key}"
        columns[key] = column_of(table, name)
    ending = "}\n"
    if (unreadable := sentences.words.unreadable).any():
        about = {name: column_of(table, name) for name in ("unreadable_cause", "unreadable_text")}
        ending = pc.if_else(unreadable, concatenated(*_members(about, ","), ending), ending)
    return bytes_of(concatenated(*_members(columns, "{"), ending))


def _mwes(sentences: Sentences) -> pa.Array:
    mwes, labels = sentences.mwes, column_of(sentences.table, "mwes")

    def of_words(name: str) -> pa.Array:
        strings = sentences.words.written(name)
        return lists_of(mwes.offsets, strings.values.take(strings.codes[mwes.words]))

    fields = {
        "expression": sentences.expressions,
        "category": sentences.categories,
        "words": lists_of(mwes.offsets, pa.array(sentences.ids[mwes.words])),
        "forms": of_words("form"),
        "lemmas": of_words("lemma"),
        "probability": pa.array(mwes.probability),
    }
    structs = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return lists_of(offsets_of(lengths_of(labels)), structs, mask_of(labels.is_null()))


def as_json(values: pa.Array) -> pa.Array:
    """The JSON text of each value, whatever its type."""
    kind, types = values.type, pa.types
    if types.is_dictionary(kind):
        texts = as_json(values.dictionary).take(values.indices)
    elif types.is_struct(kind) and kind.num_fields:
        members = _members(dict(zip(kind.names, values.flatten(), strict=True)), "{")
        texts = pc.if_else(values.is_valid(), concatenated(*members, "}"), None)
    elif types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        items = joined(offsets_of(lengths_of(values)), as_json(values.flatten()), ",")
        texts = concatenated(pc.if_else(values.is_valid(), "[", None), items, "]")
    elif types.is_floating(kind):
        numbers = values.cast(pa.float32()) if types.is_float16(kind) else values
        texts = pc.if_else(pc.is_finite(numbers), numbers.cast(pa.string()), None)
    elif types.is_integer(kind) or types.is_boolean(kind) or types.is_decimal(kind):
        texts = values.cast(pa.string())
    elif kind in (pa.string(), pa.large_string(), pa.string_view()) or types.is_temporal(kind):
        texts = concatenated('"', replaced(values.cast(pa.string()), _ESCAPES), '"')
    elif values.null_count == len(values):
        texts = repeated("null", len(values))
    else:  # bytes, maps and other rare types
        rare = [json.dumps(each, ensure_ascii=False, default=_text) for each in values.to_pylist()]
        texts = pa.array(rare, pa.string())
    return texts.fill_null("null") if texts.null_count else texts


def _members(columns: Mapping[str, pa.Array], opening: str) -> list[Any]:
    """The pieces of an object, up to its closing brace."""
    pieces: list[Any] = []
    for name, values in columns.items():
        key = json.dumps(name, ensure_ascii=False)
        pieces += [f"{',' if pieces else opening}{key}:", as_json(values)]
    return pieces


def _text(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
