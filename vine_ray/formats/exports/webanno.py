"""WebAnno TSV 3.3, which INCEpTION imports.

A span cannot have a gap, so an MWE is a span for each unbroken run of its tokens, and a relation
leads from each run to the next.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, group_offsets, offsets_of, owners, ranges
from vine_ray.formats.documents.tokens import concatenated
from vine_ray.formats.exports.documents import DocumentFormat, Running
from vine_ray.formats.exports.sentences import Sentences
from vine_ray.formats.exports.strings import (
    ONE_LINE,
    joined,
    numerals,
    placed,
    replaced,
    stacked,
)
from vine_ray.table.schema import column_of, lengths_of, lists_of, mask_of, repeated, string_buffers
from vine_ray.table.words import BLANK

HEADER = """\
#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|coarseValue
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.segmentation.type.Lemma|value
#T_SP=webanno.custom.MWE|category|expression
#T_RL=webanno.custom.MWEGap|label|BT_webanno.custom.MWE

"""
_IN_VALUES = {each: f"\\{each}" for each in ("\\", "[", "]", "|", "_", "->", ";", "*")}
# The specification also reserves the others in text, but INCEpTION's reader would keep the escapes.
_IN_TEXT = {"\\": "\\\\", **ONE_LINE}


class WebAnno(DocumentFormat):
    file_is_document = True

    def openings(self, sentences: Sentences, rows: Array) -> pa.Array:
        return repeated(HEADER, len(rows))

    def rendered(self, sentences: Sentences) -> dict[str, pa.Array]:
        tokens = sentences.tokens
        names, text = (replaced(x, _IN_TEXT) for x in (sentences.sentence_ids, tokens.text()))
        cells = pc.binary_join_element_wise(
            replaced(tokens.forms, _IN_VALUES),
            *(_of_tokens(sentences, name) for name in ("upos", "lemma")),
            "\t",
        )
        over_tokens = {
            "cells": cells,
            "length": pa.array(_utf16_lengths(tokens.forms)),
            "spaced": pa.array(tokens.spaced),
        }
        return {
            "heading": concatenated("\n#Sentence.id=", names, "\n#Text=", text, "\n"),
            **{name: lists_of(tokens.offsets, values) for name, values in over_tokens.items()},
            "spans": _spans(sentences),
        }

    def finished(self, draft: pa.Table, running: Running) -> pa.Array:
        cells, length, spaced = (column_of(draft, name) for name in ("cells", "length", "spaced"))
        offsets, length = offsets_of(lengths_of(cells)), np.asarray(length.flatten())
        sentence, place = owners(offsets), offsets_of(length + mask_of(spaced.flatten()))
        # A line feed separates two sentences.
        opening = running.before("characters", np.diff(place[offsets]) + 1)
        start = place[:-1] + (opening - place[offsets[:-1]])[sentence]
        numbers = concatenated(running.before("sentences", np.ones(len(draft), int)) + 1, "-")
        positions = np.arange(len(sentence)) - offsets[sentence] + 1
        ids = concatenated(numbers.take(sentence), numerals(positions))
        layers = _mwe_layers(column_of(draft, "spans"), offsets, ids, running)
        lines = concatenated(ids, "\t", start, "-", start + length, "\t", cells.flatten(), *layers)
        return concatenated(column_of(draft, "heading"), joined(offsets, lines))


def _utf16_lengths(strings: pa.Array) -> Array:
    """A character beyond U+FFFF, which has four bytes in UTF-8, counts twice."""
    offsets, data = string_buffers(strings)
    wide = np.diff(np.searchsorted(np.flatnonzero(data >= 0xF0), offsets))
    return (np.asarray(pc.utf8_length(strings)) + wide).astype(np.int32)


def _of_tokens(sentences: Sentences, column: str) -> pa.Array:
    """A token of several words has all their values: `zu+der`."""
    values, tokens = sentences.column(column, _IN_VALUES), sentences.tokens
    if len(tokens.forms) < len(values):
        values = joined(group_offsets(tokens.of_word, len(tokens.forms)), values, "+")
    given = ~sentences.words.written(column).among(BLANK)
    known = np.bincount(tokens.of_word[given], minlength=len(values)) > 0
    return values if known.all() else pc.if_else(known, values, "_")


def _spans(sentences: Sentences) -> pa.Array:
    """Each sentence's unbroken runs. The runs of one MWE follow each other."""
    mwes, tokens = sentences.mwes, sentences.tokens
    mwe, token = owners(mwes.offsets), tokens.of_word[mwes.words]
    continues = np.diff(mwe, prepend=-1) == 0
    opens = ~continues | (np.diff(token, prepend=0) > 1)
    first, sentence = token[opens], sentences.words.sentence[mwes.words[opens]]
    fields = {
        "first": pa.array(first - tokens.offsets[sentence]),
        "width": pa.array(token[np.roll(opens, -1)] - first + 1),
        "continues": pa.array(continues[opens]),
        "category": replaced(sentences.categories, _IN_VALUES).take(mwe[opens]),
        "expression": replaced(sentences.expressions, _IN_VALUES).take(mwe[opens]),
    }
    runs = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return lists_of(group_offsets(sentence, len(sentences)), runs)


def _mwe_layers(
    column: pa.Array, offsets: Array, ids: pa.Array, running: Running
) -> list[pa.Array]:
    """The columns of the span layer and those of the relation layer, to the end of the line."""
    spans, counts = column.flatten(), lengths_of(column)
    bounds = offsets_of(counts)
    sentence = owners(bounds)
    number = np.arange(len(spans)) + (running.before("spans", counts) - bounds[:-1])[sentence] + 1
    first, width = offsets[sentence] + np.asarray(spans.field("first")), spans.field("width")
    covered, span = ranges(first, np.asarray(width)), owners(offsets_of(np.asarray(width)))
    labels = [
        concatenated(spans.field(name), "[", number, "]").take(span)
        for name in ("category", "expression")
    ]
    later = np.flatnonzero(mask_of(spans.field("continues")))
    origins = concatenated(ids.take(first[later - 1]), "[", number[later] - 1, "_", number[later])
    relations = [repeated("continues", len(later)), concatenated(origins, "]")]

    def layer(values: list[pa.Array], tokens: Array, ending: str) -> pa.Array:
        (left, places), (right, _) = (stacked(each, tokens, "|") for each in values)
        cells = concatenated("\t", left, "\t", right, ending)
        return placed(cells, places, len(ids), f"\t_\t_{ending}")

    return [layer(labels, covered, ""), layer(relations, first[later], "\n")]
