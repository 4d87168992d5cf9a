"""spaCy's tokens as columns of the sentence table."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from vine_ray.formats.interchange import as_arrays
from vine_ray.systems.spacy.pipeline import Parser
from vine_ray.table.normal import normal_strings
from vine_ray.table.schema import with_columns
from vine_ray.table.words import Strings, Words
from vine_ray.trees.analysis import stale_columns

Sentence = Sequence[Any]  # of spaCy's tokens
_BATCH_SENTENCES = 256


def sentences_of(doc: Any) -> list[Sentence]:
    """White space is a token to spaCy, but not a word."""
    sentences = ([token for token in span if not token.is_space] for span in doc.sents)
    return [sentence for sentence in sentences if sentence]


def analyses(sentences: Sequence[Sentence]) -> dict[str, list[list[Any]]]:
    """What the pipeline says of each word: CoNLL-U's columns from LEMMA to DEPREL."""
    heads = list(map(_heads, sentences))
    return {
        "lemma": [[t.lemma_.strip() or "_" for t in sentence] for sentence in sentences],
        "upos": [[t.pos_ or "_" for t in sentence] for sentence in sentences],
        "xpos": [[t.tag_ or "_" for t in sentence] for sentence in sentences],
        "feats": [[str(t.morph) or "_" for t in sentence] for sentence in sentences],
        "head": heads,
        "deprel": [
            [(t.dep_ or "dep") if head else "root" for t, head in zip(sentence, ids, strict=True)]
            for sentence, ids in zip(sentences, heads, strict=True)
        ],
    }


def _heads(sentence: Sentence) -> list[int]:
    ids = {token.i: number for number, token in enumerate(sentence, 1)}
    return [next((ids[a.i] for a in token.ancestors if a.i in ids), 0) for token in sentence]


def reparse(table: pa.Table, parser: Parser) -> pa.Table:
    """The same words, sentences and MWEs, with the pipeline's lemmas, tags and trees."""
    nlp = parser.load()
    from spacy.tokens import Doc

    words = Words(table)
    plain = Strings(normal_strings(words["form"].values), words["form"].codes)
    forms = [form or "_" for form in plain.to_list()]
    spaces = ["SpaceAfter=No" not in misc for misc in words["misc"].to_list()]
    docs = (
        Doc(
            nlp.vocab,
            forms[start:stop],
            spaces[start:stop],
            sent_starts=[word == start for word in range(start, stop)],
        )
        for start, stop in pairwise(words.offsets.tolist())
    )
    columns: dict[str, list[Any]] = analyses([])
    for doc in nlp.pipe(docs, batch_size=_BATCH_SENTENCES):
        for name, values in analyses([list(doc)]).items():
            columns[name] += values
    stale = stale_columns(table, words, np.ones(len(table), bool))
    return with_columns(table, **as_arrays(columns), **stale)
