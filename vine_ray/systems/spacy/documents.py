"""Documents of raw text to sentences that know their place in them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.formats.documents.passages import Passage, one_line, passages, spelling
from vine_ray.formats.interchange import as_arrays
from vine_ray.formats.records import Document, encodable
from vine_ray.systems.spacy.pipeline import Parser
from vine_ray.systems.spacy.tokens import Sentence, analyses, sentences_of
from vine_ray.table.schema import CONLLU_COLUMNS, repeated, sentence_table

_BATCH_PASSAGES = 16
_OFFSETS = pa.list_(pa.int64())


class _Cursor:
    """Goes through a document's sentences in order, counting its lines."""

    def __init__(self, document: Document) -> None:
        self._document, self._text = document, encodable(document.text)
        self._counted, self._line = 0, document.line
        self._id, self._opens = one_line(document.id), not document.first_character

    def describe(self, sentence: Sentence, passage: Passage) -> dict[str, Any]:
        document, opens, self._opens = self._document, self._opens, False
        forms, starts, ends, misc, text = [], [], [], [], ""
        for token in sentence:
            after = token.idx + len(token)
            start = int(passage.origins[token.idx])
            written = self._text[start : passage.origins[after]].rstrip()
            forms.append(
                form := written if written == token.text else spelling(written, token.text)
            )
            joined = passage.text[after : after + 1].strip() != ""
            starts.append(document.first_character + start)
            ends.append(starts[-1] + len(written))
            misc.append(f"{'SpaceAfter=No|' * joined}TokenRange={starts[-1]}:{ends[-1]}")
            text += form if joined else f"{form} "
        if document.spans_lines:
            first = starts[0] - document.first_character
            self._line += self._text.count("\n", self._counted, first)
            self._counted = first
        sent_id = f"{self._id.replace(' ', '_')}@{starts[0]}"
        opening = f"# newdoc id = {self._id}\n" * opens
        return {
            "doc_id": encodable(document.id),
            "sent_id": sent_id,
            "line": self._line,
            "form": forms,
            "deps": ["_"] * len(forms),
            "misc": misc,
            "comments": f"{opening}# sent_id = {sent_id}\n# text = {text.rstrip()}",
            "start_char": starts,
            "end_char": ends,
            **{name: values[0] for name, values in analyses([sentence]).items()},
        }


def _unreadable(document: Document) -> dict[str, Any]:
    """As a comment, the record cannot break a text output."""
    return {
        "line": document.line,
        "unreadable_cause": document.unreadable,
        "unreadable_text": f"# unreadable = {one_line(document.text)}\n".encode(),
    }


def parse_documents(documents: Sequence[Document], parser: Parser) -> pa.Table:
    """The sentence table, with each word's `start_char` and `end_char` in its document."""
    return numbered_sentences(documents, parser)[0]


def numbered_sentences(
    documents: Sequence[Document], parser: Parser, source: str = ""
) -> tuple[pa.Table, Array]:
    """The sentence table, and each sentence's position among the documents."""
    texts = (
        (passage.text, (number, passage))
        for number, document in enumerate(documents)
        if not document.unreadable
        for passage in passages(document.text, parser.vocabulary)
    )
    cursors = list(map(_Cursor, documents))
    rows_of: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
    parsed = parser.load().pipe(texts, as_tuples=True, batch_size=_BATCH_PASSAGES)
    for doc, (number, passage) in parsed:
        rows_of[number] += [cursors[number].describe(each, passage) for each in sentences_of(doc)]
    grouped = [
        [_unreadable(document)] if document.unreadable else rows_of[number]
        for number, document in enumerate(documents)
    ]
    rows = [row for group in grouped for row in group]
    numbers = np.repeat(np.arange(len(grouped)), np.fromiter(map(len, grouped), np.int64))
    over_words = ["form", "deps", "misc", *analyses([])]
    others = ["doc_id", "sent_id", "line", "comments", "unreadable_cause", "unreadable_text"]
    table = sentence_table(
        {
            **as_arrays({name: [row.get(name, []) for row in rows] for name in over_words}),
            **as_arrays({name: [row.get(name) for row in rows] for name in others}),
            "source": repeated(source, len(rows)),
            "text_columns": repeated(" ".join(CONLLU_COLUMNS), len(rows)),
            **{
                name: pa.array([row.get(name, []) for row in rows], _OFFSETS)
                for name in ("start_char", "end_char")
            },
        }
    )
    return table, numbers
