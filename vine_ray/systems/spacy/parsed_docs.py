"""Documents that the user has already parsed with spaCy, as the sentence table."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.formats.interchange import as_arrays
from vine_ray.formats.parquet import adopt
from vine_ray.systems.spacy.tokens import analyses, sentences_of

_OFFSETS = pa.list_(pa.int64())


def from_spacy(docs: Sequence[Any]) -> pa.Table:
    """A document's id is its position, from 0."""
    sentences, doc_ids = [], []
    for number, doc in enumerate(docs):
        if not doc.has_annotation("DEP"):
            raise UserError(
                f"Document {number} has no dependency parse: its pipeline needs a parser"
            )
        found = sentences_of(doc)
        sentences += found
        doc_ids += [str(number)] * len(found)
    columns: dict[str, list[Any]] = {
        "doc_id": doc_ids,
        "form": [[token.text for token in each] for each in sentences],
        "misc": [["_" if t.whitespace_ else "SpaceAfter=No" for t in each] for each in sentences],
        **analyses(sentences),
    }
    places = {
        "start_char": pa.array([[t.idx for t in each] for each in sentences], _OFFSETS),
        "end_char": pa.array([[t.idx + len(t) for t in each] for each in sentences], _OFFSETS),
    }
    return adopt(pa.table({**as_arrays(columns), **places}))
