"""Tagged words as the rows of an initial configuration."""

import re
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, kernel
from vine_ray.features.attributes import keys_of, lemma_keys
from vine_ray.features.hashing import mix
from vine_ray.systems.transition import fields as f
from vine_ray.systems.transition.fields import NONE
from vine_ray.systems.transition.transitions import attach, fuse
from vine_ray.table.words import Strings, Words

# Hints from the universal tags. Another tag set merely goes without them.
_ROLES = {
    "VERB": f.IS_VERB | f.IS_CONTENT | f.IS_BOUNDARY,
    "AUX": f.IS_BOUNDARY,
    "NOUN": f.IS_CONTENT,
    "PROPN": f.IS_CONTENT,
    "ADP": f.IS_MARKER,
    "SCONJ": f.IS_MARKER | f.IS_BOUNDARY,
    "CCONJ": f.IS_BOUNDARY,
    "PUNCT": f.IS_PUNCTUATION | f.IS_BOUNDARY,
}
_FUNCTION_TAGS = {"ADP", "AUX", "CCONJ", "PART", "PRON", "PUNCT", "SCONJ"}
_KIND = re.compile(r"\b(?:VerbForm|PronType|Case)=[^|]*")
_AGREEMENT = re.compile(r"\b(?:Gender|Number)=[^|]*")
_RELATION_BITS = (1 << 40) - 1  # so that a relation's key is positive, even when doubled


def joined_keys(*keys: Array) -> Array:
    """A key for each combination. Saved models depend on it: it must never change."""
    return reduce(lambda key, further: key * 31 + further, keys)


def tagged_nodes(words: Words) -> Array:
    """[words + 1, FIELDS]. Neither the parse nor the labels of `words` are read."""
    form, tag, feats = words["form"], words["upos"], words["feats"]
    lower, tags = pc.utf8_lower(form.values), tag.values.to_pylist()

    def morphology(pattern: re.Pattern[str]) -> Array:
        parts = ["|".join(pattern.findall(value)) for value in feats.values.to_pylist()]
        return keys_of(Strings(pa.array(parts, pa.string()), feats.codes))

    lemma, tag_keys = lemma_keys(words), keys_of(tag)
    kind = joined_keys(tag_keys, morphology(_KIND))
    is_function = np.array([name in _FUNCTION_TAGS for name in tags], bool)[tag.codes]
    columns = {
        f.FORM: keys_of(Strings(lower, form.codes)),
        f.LEMMA: lemma,
        f.PREFIX: keys_of(Strings(pc.utf8_slice_codeunits(lower, 0, 3), form.codes)),
        f.SUFFIX: keys_of(Strings(pc.utf8_slice_codeunits(lower, -3), form.codes)),
        f.TAG: tag_keys,
        f.XPOS: keys_of(words["xpos"]),
        f.FEATS: keys_of(feats),
        f.KIND: kind,
        f.SIGN: kind + lemma * is_function,
        f.AGREEMENT: morphology(_AGREEMENT),
        f.ROLE: np.array([_ROLES.get(name, 0) for name in tags], np.int64)[tag.codes],
    }
    return _rows(np.stack([columns[field] for field in range(len(columns))]), words.offsets)


@kernel
def _rows(columns: Array, offsets: Array) -> Array:
    nodes = np.full((offsets[-1] + 1, f.FIELDS), NONE, np.int64)
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        content = boundary = following = NONE
        for word in range(stop - 1, start - 1, -1):
            row = nodes[word]
            for field in range(len(columns)):
                row[field] = columns[field, word]
            content = word if row[f.ROLE] & f.IS_CONTENT else content
            boundary = word if row[f.ROLE] & f.IS_BOUNDARY else boundary
            row[f.CONTENT], row[f.BOUNDARY], row[f.NEXT] = content, boundary, following
            row[f.PREVIOUS] = word - 1 if word > start else NONE
            row[f.EDGE] = row[f.UNIT] = row[f.LAST] = following = word
            row[f.LEFT_SET] = row[f.RIGHT_SET] = row[f.DEPENDENTS] = 0
            row[f.SIZE] = row[f.HEADLESS] = 1
            row[f.BAG] = mix(row[f.LEMMA], 1)
    return nodes


def with_tokens(nodes: Array, continues: Array) -> Array:
    """A copy in which each word under the mask is one token with the word before it."""
    nodes = nodes.copy()
    _fuse_all(nodes, np.flatnonzero(continues))
    return nodes


@kernel
def _fuse_all(nodes: Array, words: Array) -> None:
    for word in words:
        fuse(nodes, nodes[word, f.PREVIOUS], word)


def with_parse(nodes: Array, head: Array, relations: Strings) -> Array:
    """A copy that holds a finished parse, for the lexical stack to look at."""
    nodes = nodes.copy()
    _attach_all(nodes, head.astype(np.int64), keys_of(relations) & _RELATION_BITS)
    return nodes


@kernel
def _attach_all(nodes: Array, head: Array, relation: Array) -> None:
    for step in range(2 * len(head)):  # right dependents forwards, then left ones backwards
        forwards = step < len(head)
        word = step if forwards else 2 * len(head) - 1 - step
        wanted = head[word] != NONE and not nodes[word, f.ROLE] & f.IS_PUNCTUATION
        if wanted and (head[word] < word) == forwards:
            attach(nodes, head[word], word, relation[word])
