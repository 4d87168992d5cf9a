"""Vertical text, a word a line, as the Corpus Workbench and Sketch Engine read it.

Their structures cannot have gaps or overlap, so a word's MWEs are attributes with several values.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.formats.documents.tokens import concatenated
from vine_ray.formats.exports.documents import DocumentFormat
from vine_ray.formats.exports.json_lines import as_json
from vine_ray.formats.exports.sentences import Sentences
from vine_ray.formats.exports.strings import (
    ONE_LINE,
    either,
    joined,
    numerals,
    placed,
    replaced,
    stacked,
)
from vine_ray.formats.mwe_rows import CHARACTERS
from vine_ray.table.schema import column_of, lengths_of

_LONGEST_VALUE = 1000  # characters; CWB holds 4,095 bytes
_IN_A_SET = {"|": "¦"}  # neither program can escape its separator
_XML = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


@dataclass(frozen=True)
class Vertical(DocumentFormat):
    element: str  # a document's
    in_words: Mapping[str, str]  # escapes
    in_values: Mapping[str, str]
    set_ends: str  # what a set of values starts and ends with
    empty_set: str
    glue: str  # the line between two words with no space

    @property
    def closing(self) -> str:  # type: ignore[override]
        return f"</{self.element}>\n"

    def openings(self, sentences: Sentences, rows: Array) -> pa.Array:
        fields = sentences.fields.take(rows)
        return self._tag(self.element, sentences.document_ids.take(rows), fields, sentences)

    def rendered(self, sentences: Sentences) -> dict[str, pa.Array]:
        columns = [
            *(sentences.column(name, self.in_words) for name in ("form", "lemma", "upos", "xpos")),
            self._features(sentences),
            numerals(sentences.ids),
            column_of(sentences.table, "head").flatten().cast(pa.string()).fill_null("_"),
            sentences.column("deprel", self.in_words),
            self._mwe_columns(sentences),
        ]
        lines = pc.binary_join_element_wise(*columns, "\t")
        if self.glue:
            lines = concatenated(lines, either(_glued(sentences), self.glue))
        # Only raw text is known to have the same fields throughout a document.
        fields = sentences.fields.select([]) if _is_raw(sentences) else sentences.fields
        opening = self._tag("s", sentences.sentence_ids, fields, sentences)
        return {"text": concatenated(opening, joined(sentences.offsets, lines, "\n"), "\n</s>\n")}

    def _set(self, values: pa.Array) -> pa.Array:
        return concatenated(self.set_ends, values, self.set_ends)

    def _features(self, sentences: Sentences) -> pa.Array:
        feats = sentences.words.written("feats")
        values = pc.utf8_trim(replaced(feats.values, {**ONE_LINE, **self.in_words}), "| ")
        none = pc.is_in(values, pa.array(["", "_"]))
        return pc.if_else(none, self.empty_set, self._set(values)).take(feats.codes)

    def _mwe_columns(self, sentences: Sentences) -> pa.Array:
        """mwe, mwe_category, mwe_id and mwe_start, with tabs between them."""
        mwes, mwe = sentences.mwes, owners(sentences.mwes.offsets)
        names, categories = (
            replaced(values, {**_IN_A_SET, **self.in_words})
            for values in (sentences.expressions, sentences.categories)
        )
        sentence = mwes.sentences(sentences.offsets)
        numbers = numerals(np.arange(len(mwes)) - np.searchsorted(sentence, sentence) + 1)
        sets = []
        for values in (names, categories, numbers):
            values, words = stacked(values.take(mwe), mwes.words, "|")
            sets.append(self._set(values))
        starts, firsts = stacked(names, mwes.first_words, "|")
        starts = placed(self._set(starts), words.searchsorted(firsts), len(words), self.empty_set)
        columns = pc.binary_join_element_wise(*sets, starts, "\t")
        return placed(columns, words, len(sentences.words), "\t".join([self.empty_set] * 4))

    def _tag(self, element: str, ids: pa.Array, fields: pa.Table, sentences: Sentences) -> pa.Array:
        pieces = []
        for name, values in [("id", ids), *_attributes(fields, lists=_is_raw(sentences))]:
            if pa.types.is_list(values.type):
                items = replaced(_as_text(values.flatten()).fill_null("_"), _IN_A_SET)
                lengths = lengths_of(values)
                sets = self._set(joined(offsets_of(lengths), items, "|"))
                values = pc.if_else(lengths > 0, sets, None)
            cut = pc.utf8_slice_codeunits(_as_text(values), 0, _LONGEST_VALUE)
            escaped = replaced(cut, {**ONE_LINE, **self.in_values})
            pieces.append(concatenated(f' {name}="', escaped, '"').fill_null(""))
        return concatenated(f"<{element}", *pieces, ">\n")


CWB = Vertical("text", _XML, _XML | {'"': "&quot;"}, set_ends="|", empty_set="|", glue="")
# Sketch Engine knows no entities. A word's line never ends with `>`, so it is never read as a tag.
SKETCH_ENGINE = Vertical(
    "doc", {}, {"\\": "\\\\", '"': '\\"'}, set_ends="", empty_set="_", glue="\n<g/>"
)


def _is_raw(sentences: Sentences) -> bool:
    return CHARACTERS[0] in sentences.table.column_names


def _glued(sentences: Sentences) -> Array:
    """The words that no space follows. Those inside *zum* (*zu dem*) are kept apart."""
    tokens = sentences.tokens
    glued = ~tokens.spaced[tokens.of_word] & (np.diff(tokens.of_word, append=-1) != 0)
    glued[sentences.offsets[1:] - 1] = False
    return glued


def _attributes(fields: pa.Table, *, lists: bool) -> Iterator[tuple[str, pa.Array]]:
    """Under names that both programs take. In a parsed corpus, lists run over the words."""
    while any(map(pa.types.is_struct, fields.schema.types)):
        fields = fields.flatten()
    taken = {"id"}
    for position, field in enumerate(fields.schema):
        if lists or not pa.types.is_nested(field.type):
            plain = unicodedata.normalize("NFKD", field.name.casefold()).encode("ascii", "ignore")
            stem = re.sub(r"[^a-z0-9]+", "_", plain.decode()).strip("_")
            name = stem if stem[:1].isalpha() else f"field_{stem or position + 1}"
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
            yield name, column_of(fields, position)


def _as_text(values: pa.Array) -> pa.Array:
    try:
        return values.cast(pa.string())
    except pa.ArrowException:
        return pc.if_else(values.is_valid(), as_json(values), None)
