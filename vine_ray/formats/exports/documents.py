"""Exports that are made of whole documents, although a document may span any number of parts.

Workers render each sentence into a row of a *draft*. The drafts are then read in order, and only
what depends on earlier sentences is added: a document's opening and closing, and running numbers.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of
from vine_ray.formats.documents.tokens import concatenated
from vine_ray.formats.exports.sentences import Sentences
from vine_ray.formats.exports.strings import bytes_of, either, placed
from vine_ray.table.schema import column_of, lengths_of, mask_of

_NEW_DOCUMENT = r"(?m)^# ?newdoc(?:\b|_id)"


class Running:
    """Sums over the sentences of a document, which go on from one draft to the next."""

    def __init__(self) -> None:
        self._carried: Counter[str] = Counter()
        self.opens = np.zeros(0, bool)  # which sentences of the present draft open a document

    def before(self, name: str, amounts: Array) -> Array:
        """For each sentence, the sum over those before it in its document."""
        sums = offsets_of(amounts)[:-1] + self._carried[name]
        sums -= np.maximum.accumulate(np.where(self.opens, sums, 0))
        self._carried[name] = int(sums[-1] + amounts[-1])
        return sums


class DocumentFormat(ABC):
    closing = ""
    file_is_document = False

    @abstractmethod
    def openings(self, sentences: Sentences, rows: Array) -> pa.Array:
        """What starts a document, should it start at one of these sentences."""

    @abstractmethod
    def rendered(self, sentences: Sentences) -> dict[str, pa.Array]:
        """The format's own columns of the draft."""

    def finished(self, draft: pa.Table, running: Running) -> pa.Array:
        """Each sentence's text."""
        return column_of(draft, "text")

    def draft(self, table: pa.Table) -> pa.Table:
        """Sentences with no words, such as unreadable ones, are left out."""
        kept = (lengths_of(table["form"]) > 0) & mask_of(table["unreadable_cause"].is_null())
        sentences = Sentences(table if kept.all() else table.filter(kept))
        sources, ids = sentences.sources, sentences.document_ids
        comments = column_of(sentences.table, "comments")
        declared = mask_of(pc.match_substring_regex(comments, _NEW_DOCUMENT))
        rows = np.flatnonzero(declared | _changes(sources, None) | _changes(ids, None))
        columns = {
            "source": sources,
            "document": ids,
            "declared": pa.array(declared),
            "opening": placed(self.openings(sentences, rows), rows, len(sentences), ""),
        }
        return pa.table(columns | self.rendered(sentences))


class Stretch(NamedTuple):
    """Some of a file's bytes."""

    file: int
    name: str  # the document or the source that the file is for
    data: bytes


def stretches(
    drafts: Iterable[pa.Table], layout: DocumentFormat, *, many_files: bool
) -> Iterator[Stretch]:
    """With `many_files`, each source has its own file, or each document if the format says so."""
    running, source, document, file, name = Running(), None, None, 0, ""
    for draft in filter(len, drafts):
        sources, documents = column_of(draft, "source"), column_of(draft, "document")
        new_source = _changes(sources, source)
        opens = new_source | _changes(documents, document) | mask_of(draft["declared"])
        new_file = (opens if layout.file_is_document else new_source) & many_files
        new_file[0] |= not file
        running.opens = opens = new_file if layout.file_is_document else opens
        texts = concatenated(
            either(opens & ~new_file, layout.closing),
            pc.if_else(pa.array(opens), column_of(draft, "opening"), ""),
            layout.finished(draft, running),
        )
        for start, stop in pairwise(sorted({0, *np.flatnonzero(new_file).tolist(), len(draft)})):
            if new_file[start]:
                if file:
                    yield Stretch(file, name, layout.closing.encode())
                file, name = file + 1, sources[start].as_py().rpartition("/")[2]
                name = documents[start].as_py() if layout.file_is_document else name
            yield Stretch(file, name, bytes_of(texts[start:stop]))
        source, document = sources[-1].as_py(), documents[-1].as_py()
    if file:
        yield Stretch(file, name, layout.closing.encode())


def _changes(strings: pa.Array, before: str | None) -> Array:
    """Which strings differ from the one before them."""
    earlier = pa.concat_arrays([pa.array([before], pa.string()), strings])[: len(strings)]
    return ~mask_of(pc.equal(strings, earlier))
