"""Tags, features and heads that other programs spell differently from CoNLL-U."""

import ast
import json
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.errors import UserError
from vine_ray.formats.layouts.inline_tokens import zero_based
from vine_ray.formats.layouts.names import is_list
from vine_ray.table.schema import lengths_of, lists_of, mask_of

_SAMPLE_SENTENCES, _SAMPLE_WORDS = 200, 200
_PRINTED = r"^(None$|\{['\"]|\[\(['\"])"  # None, a dictionary, or a list of pairs


def named_tags(column: pa.Array, name: str, schema: pa.Schema) -> pa.Array:
    """Hugging Face stores tags as numbers, and their names in the table's metadata."""
    values = column.flatten() if is_list(column.type) else column
    if not pa.types.is_integer(values.type):
        return column
    try:
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"][name]
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        known = pc.if_else(pc.less(values, 0), None, values)
        tags = pa.array(feature["names"], pa.string()).take(known)
    except (TypeError, LookupError, ValueError):
        if name.lower() == "xpos":  # some tag sets are numbers
            return column
        raise UserError(
            f"its column '{name}' holds numbers, and it does not say which tags they stand for"
        ) from None
    return lists_of(offsets_of(lengths_of(column)), tags) if is_list(column.type) else tags


def as_conllu_fields(column: pa.Array) -> pa.Array:
    """Hugging Face's treebanks hold FEATS, DEPS and MISC as Python prints them."""
    values = column.flatten()
    # Such a column has no plain `_`, so its first values show what it is.
    sample = values.drop_null()[:_SAMPLE_WORDS].cast(pa.string())
    if not pc.match_substring_regex(sample, _PRINTED).true_count:
        return column
    values = values if pa.types.is_dictionary(values.type) else values.dictionary_encode()
    printed = mask_of(pc.match_substring_regex(values.dictionary, _PRINTED))
    fields = pa.array(map(_field, values.dictionary.filter(printed).to_pylist()), pa.string())
    distinct = pc.replace_with_mask(values.dictionary, printed, fields)
    return lists_of(offsets_of(lengths_of(column)), distinct.take(values.indices))


def _field(printed: str) -> str:
    from conllu.serializer import serialize_field

    with suppress(Exception):  # then it is text that only looks like Python's
        return serialize_field(ast.literal_eval(printed)) or "_"
    return printed


def rooted_heads(heads: pa.Array, relations: pa.Array) -> pa.Array:
    """Heads with 0 for a root that governs itself, as in spacyr. Zero-based heads are refused."""
    sample = heads[:_SAMPLE_SENTENCES], relations[:_SAMPLE_SENTENCES]
    head, own_id, is_root = _roots(*sample)
    head, own_id = head[is_root], own_id[is_root]
    from_zero = (head == -1) | ((head == own_id - 1) & (head > 0))
    from_one = (head == own_id) | ((head == 0) & (own_id > 1))
    if from_zero.sum() > from_one.sum():
        raise zero_based("heads")
    if not (head == own_id).any():
        return heads
    head, own_id, is_root = _roots(heads, relations)
    values = pc.if_else(is_root & (head == own_id), pa.scalar(0, pa.int32()), heads.flatten())
    return lists_of(offsets_of(lengths_of(heads)), values)


def _roots(heads: pa.Array, relations: pa.Array) -> tuple[Array, Array, Array]:
    """Each word's head and id, and whether its relation is `root`."""
    lengths = lengths_of(heads)
    offsets, even = offsets_of(lengths), lengths == lengths_of(relations)
    is_root = np.zeros(offsets[-1], bool)
    names = relations.filter(even).flatten().cast(pa.string())
    is_root[np.repeat(even, lengths)] = mask_of(pc.equal(pc.ascii_lower(names), "root"))
    own_id = np.arange(offsets[-1]) - offsets[owners(offsets)] + 1
    return np.asarray(heads.flatten().fill_null(-2)), own_id, is_root
