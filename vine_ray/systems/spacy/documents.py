"""Documents of raw text to sentences that know their place in them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from vine_ray.formats.interchange import as_arrays
from vine_ray.formats.records import Document
from vine_ray.systems.spacy.pipeline import Parser
from vine_ray.systems.spacy.tokens import Sentence, analyses, sentences_of
from vine_ray.table.schema import CONLLU_COLUMNS, repeated, sentence_table

MAX_PASSAGE = 10_000  # characters parsed at once, which bounds memory and a sentence's length
_BATCH_PASSAGES = 16
_LONGEST_DECOMPOSITION = 4  # code points for one composed character
_OFFSETS = pa.list_(pa.int64())
_BLANK = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufeff]+")
_PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|[\f\u2029]")
# The last place of the best kind to cut a passage that is too long.
_CUTS = [re.compile(f"(?s).*{end}") for end in (r"[.!?]\s*\n", r"[.!?]\s|.*。", r"\n", r"\s")]
_SURROGATE = re.compile("[\ud800-\udfff]")


def one_line(text: str) -> str:
    return _SURROGATE.sub("\ufffd", _BLANK.sub(" ", text).strip())


def _passages(text: str) -> Iterator[str]:
    """Paragraphs on one line each, so that line ends, tabs and accents' encoding do not matter."""
    start = 0
    for stop in [*(match.end() for match in _PARAGRAPH_END.finditer(text)), len(text)]:
        while start < stop:
            end = min(stop, start + MAX_PASSAGE)
            if end < stop:
                cuts = (cut.match(text, start + MAX_PASSAGE // 2, end) for cut in _CUTS)
                end = next((found.end() for found in cuts if found), end)
            if passage := one_line(text[start:end]):
                yield unicodedata.normalize("NFC", passage)
            start = end


class _Cursor:
    """Finds a document's words in its text, in order."""

    def __init__(self, document: Document) -> None:
        self._document, self._text = document, _SURROGATE.sub("\ufffd", document.text)
        self._at, self._counted, self._line = 0, 0, document.line
        self._id = one_line(document.id)

    def _next_span(self, word: str) -> tuple[int, int]:
        """Where the next word is. The text may spell it with more or fewer code points."""
        blank = _BLANK.match(self._text, self._at)
        start = blank.end() if blank else self._at
        if self._text.startswith(word, start):
            return start, start + len(word)
        ends = range(start + 1, start + _LONGEST_DECOMPOSITION * len(word) + 1)
        same = (e for e in ends if unicodedata.normalize("NFC", self._text[start:e]) == word)
        return start, next(same, start + len(word))

    def describe(self, sentence: Sentence) -> dict[str, Any]:
        document, opens = self._document, self._at == 0 == self._document.first_character
        forms, starts, ends, misc, text = [], [], [], [], ""
        for token in sentence:
            start, self._at = self._next_span(token.text)
            forms.append(form := one_line(self._text[start : self._at]) or token.text)
            joined = self._at < len(self._text) and not _BLANK.match(self._text, self._at)
            starts.append(document.first_character + start)
            ends.append(document.first_character + self._at)
            misc.append(f"{'SpaceAfter=No|' * joined}TokenRange={starts[-1]}:{ends[-1]}")
            text += form if joined else f"{form} "
        if document.spans_lines:
            first = starts[0] - document.first_character
            self._line += self._text.count("\n", self._counted, first)
            self._counted = first
        sent_id = f"{self._id.replace(' ', '_')}@{starts[0]}"
        opening = f"# newdoc id = {self._id}\n" * opens
        return {
            "doc_id": _SURROGATE.sub("\ufffd", document.id),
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


def parse_documents(documents: Sequence[Document], parser: Parser, source: str = "") -> pa.Table:
    """The sentence table, with each word's `start_char` and `end_char` in its document."""
    passages = (
        (passage, number)
        for number, document in enumerate(documents)
        if not document.unreadable
        for passage in _passages(document.text)
    )
    cursors = list(map(_Cursor, documents))
    rows_of: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
    for doc, number in parser.load().pipe(passages, as_tuples=True, batch_size=_BATCH_PASSAGES):
        rows_of[number] += map(cursors[number].describe, sentences_of(doc))
    rows = [
        row
        for number, document in enumerate(documents)
        for row in ([_unreadable(document)] if document.unreadable else rows_of[number])
    ]
    over_words = ["form", "deps", "misc", *analyses([])]
    others = ["doc_id", "sent_id", "line", "comments", "unreadable_cause", "unreadable_text"]
    return sentence_table(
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
