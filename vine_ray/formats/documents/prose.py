"""From documents, by way of a parser, to sentences that know their place in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.formats.documents.fields import with_fields
from vine_ray.formats.documents.passages import Vocabulary, one_line, passages, spelling
from vine_ray.formats.documents.slices import TextSlices
from vine_ray.formats.documents.table import documents_in
from vine_ray.formats.documents.tokens import Spans, Splits, concatenated, word_columns
from vine_ray.formats.records import WORD_CHARACTERS, Document
from vine_ray.table.schema import (
    CONLLU_COLUMNS,
    column_of,
    concatenate,
    lists_of,
    mask_of,
    repeated,
    sentence_table,
    with_columns,
)
from vine_ray.table.words import Words

_BLANK = r"[\s\pZ\p{Cc}]"


@dataclass(frozen=True)
class Parsed:
    """What a parser found in some passages, each of which ends with a line feed."""

    offsets: Array  # of each sentence's tokens
    start: Array  # of each token, in characters
    stop: Array
    columns: dict[str, pa.Array]  # from LEMMA to DEPREL, over words
    splits: Splits | None = None  # if a token may be several words


class TextParser(Protocol):
    thread_safe: ClassVar[bool]
    part_words: ClassVar[int]
    words_per_second: ClassVar[float]
    name: str
    fingerprint: str

    def vocabulary(self) -> Vocabulary: ...

    def parse_text(self, text: str) -> Parsed: ...

    def parse_words(self, words: Words) -> dict[str, pa.Array]:
        """The columns from LEMMA to DEPREL."""


def parse_documents(table: pa.Table, parser: TextParser) -> pa.Table:
    """The sentence table, with each word's `start_char` and `end_char` in its document."""
    documents, fields = documents_in(table)
    batch = offsets_of([len(d.text) for d in documents]) // (parser.part_words * WORD_CHARACTERS)
    cuts = [0, *(np.flatnonzero(np.diff(batch[:-1])) + 1).tolist(), len(documents)]
    tables, numbers = [], []
    for start, stop in pairwise(cuts):
        sentences, own = _sentences(documents[start:stop], parser)
        tables.append(sentences)
        numbers.append(own + start)
    if unreadable := [number for number, each in enumerate(documents) if each.unreadable]:
        tables.append(_unreadable([documents[number] for number in unreadable]))
        numbers.append(np.array(unreadable))
    sentences, number = concatenate(tables), np.concatenate(numbers)
    if unreadable:
        sentences, number = sentences.take(number.argsort(kind="stable")), np.sort(number)
    sentences = with_columns(sentences, source=column_of(table, "source").take(number))
    return with_fields(sentences, number, np.asarray(table["first_character"]) > 0, fields)


def _unreadable(documents: Sequence[Document]) -> pa.Table:
    """As a comment, a record cannot break a text output."""
    texts = [f"# unreadable = {one_line(each.text)}\n".encode() for each in documents]
    columns = {
        "form": lists_of(np.zeros(len(texts) + 1), repeated("", 0)),
        "line": pa.array([each.line for each in documents], pa.int64()),
        "unreadable_cause": pa.array([each.unreadable for each in documents]),
        "unreadable_text": pa.array(texts),
    }
    return sentence_table(columns)


def _sentences(documents: Sequence[Document], parser: TextParser) -> tuple[pa.Table, Array]:
    """The documents' sentences, and each one's position among the documents."""
    texts = ["" if document.unreadable else document.text for document in documents]
    written, bounds = TextSlices("".join(texts)), offsets_of([*map(len, texts)])
    lines, origins = [], [np.zeros(0, np.int64)]
    for text, first in zip(texts, bounds.tolist(), strict=False):
        for passage in passages(text, parser.vocabulary):
            lines.append(f"{passage.text}\n")
            origins.append(passage.origins + first)
    normal, origin = TextSlices("".join(lines)), np.concatenate(origins)
    parsed = parser.parse_text(normal.text)
    offsets, start = parsed.offsets, origin[parsed.start]
    forms, stop = _as_written(written, start, origin[parsed.stop], normal, parsed)
    number = np.searchsorted(bounds, start[offsets[:-1]], "right") - 1

    def of_document(values: list[int]) -> Array:
        return np.array(values, np.int64)[number]

    line_feeds = np.flatnonzero(written.points == ord("\n"))
    lines_before = np.diff(np.searchsorted(line_feeds, [bounds[number], start[offsets[:-1]]]), 1, 0)
    line = of_document([each.line for each in documents])
    line += lines_before[0] * of_document([each.spans_lines for each in documents])
    first_character = of_document([each.first_character for each in documents])
    shift = (first_character - bounds[number])[owners(offsets)]
    joined = normal.points[parsed.stop] > ord(" ")
    tokens = Spans(forms, start, stop, joined, shift)
    spaced = concatenated(forms, pc.if_else(pa.array(joined), "", " "))
    text = pc.ascii_rtrim_whitespace(pc.binary_join(lists_of(offsets, spaced), ""))
    names = pa.array([one_line(each.id) for each in documents], pa.string()).take(number)
    sent_id = concatenated(
        pc.replace_substring(names, " ", "_"), "@", (start + shift)[offsets[:-1]]
    )
    opens = (np.diff(number, prepend=-1) > 0) & (first_character == 0)
    opening = pc.if_else(pa.array(opens), concatenated("# newdoc id = ", names, "\n"), "")
    columns = {
        "doc_id": pa.array([each.id for each in documents], pa.string()).take(number),
        "sent_id": sent_id,
        "line": pa.array(line),
        "comments": concatenated(opening, "# sent_id = ", sent_id, "\n# text = ", text),
        "text_columns": repeated(" ".join(CONLLU_COLUMNS), len(number)),
        **word_columns(tokens, offsets, parsed.splits, written),
    }
    return sentence_table(columns | parsed.columns), number


def _as_written(
    written: TextSlices, start: Array, stop: Array, normal: TextSlices, parsed: Parsed
) -> tuple[pa.Array, Array]:
    """Each word's form and its end. A word that was broken at a line's end is made whole."""
    forms = written.between(start, stop)
    changed = np.flatnonzero(stop - start != parsed.stop - parsed.start)
    broken = changed[mask_of(pc.match_substring_regex(forms.take(changed), _BLANK))]
    spelt = [form.rstrip() for form in forms.take(broken).to_pylist()]
    stop[broken] = start[broken] + np.array([*map(len, spelt)], np.int64)
    whole = map(spelling, spelt, normal.between(parsed.start[broken], parsed.stop[broken]).tolist())
    mask = np.bincount(broken, minlength=len(forms)) > 0
    return pc.replace_with_mask(forms, mask, pa.array(whole, pa.string())), stop
