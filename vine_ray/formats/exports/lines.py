"""A document a line with each MWE as one token, for topic models and word vectors."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, group_offsets
from vine_ray.formats.documents.tokens import concatenated
from vine_ray.formats.exports.documents import DocumentFormat, Running
from vine_ray.formats.exports.sentences import Sentences
from vine_ray.formats.exports.strings import ONE_LINE, either, joined, replaced
from vine_ray.table.schema import column_of, mask_of, repeated

_IN_A_NAME = dict.fromkeys([*ONE_LINE, " ", ","], "_")  # MALLET's columns end at any of these


@dataclass(frozen=True)
class Lines(DocumentFormat):
    column: str
    named: bool = False  # whether a line starts with its document's id and file, as MALLET's do

    closing = "\n"

    def openings(self, sentences: Sentences, rows: Array) -> pa.Array:
        if not self.named:
            return repeated("", len(rows))
        names = sentences.document_ids, sentences.file_names
        document, file = (replaced(each.take(rows), _IN_A_NAME) for each in names)
        return concatenated(document, "\t", file, "\t")

    def rendered(self, sentences: Sentences) -> dict[str, pa.Array]:
        """An MWE stands at its first word. MWEs that share a word each have their token."""
        terms, mwes = sentences.terms(self.column), sentences.mwes
        names = sentences.expressions
        if self.column != "lemma":
            names = sentences.as_one_token(self.column, mwes.words)
        alone = mask_of(pc.not_equal(terms.values, ""))[terms.codes]
        alone[mwes.words] = False
        distinct = np.sort(np.unique(mwes.span_keys(), return_index=True)[1])
        places = np.append(np.flatnonzero(alone), mwes.first_words[distinct])
        codes = np.append(terms.codes[alone], distinct + len(terms.values))
        order = np.argsort(places, kind="stable")
        tokens = pa.concat_arrays([terms.values, names]).take(codes[order])
        offsets = group_offsets(sentences.words.sentence[places], len(sentences))
        return {"text": joined(offsets, tokens, " ")}

    def finished(self, draft: pa.Table, running: Running) -> pa.Array:
        texts = column_of(draft, "text")
        filled = mask_of(pc.not_equal(texts, ""))
        return concatenated(either(filled & (running.before("filled", filled) > 0), " "), texts)
