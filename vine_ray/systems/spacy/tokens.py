"""spaCy's tokens as columns of the sentence table."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from vine_ray.arrays import offsets_of
from vine_ray.formats.documents.prose import Parsed
from vine_ray.formats.interchange import as_arrays
from vine_ray.table.words import Words

Sentence = Sequence[Any]  # of spaCy's tokens
_BATCH_SENTENCES, _BATCH_PASSAGES = 256, 16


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


def parse_text(text: str, nlp: Any) -> Parsed:
    lines = text.split("\n")[:-1]
    sentences, spans = [], []
    firsts = offsets_of([len(line) + 1 for line in lines]).tolist()
    for doc, first in zip(nlp.pipe(lines, batch_size=_BATCH_PASSAGES), firsts, strict=False):
        sentences += (found := sentences_of(doc))
        spans += [(first + t.idx, first + t.idx + len(t)) for each in found for t in each]
    start, stop = np.array(spans, np.int64).reshape(-1, 2).T
    return Parsed(offsets_of([*map(len, sentences)]), start, stop, as_arrays(analyses(sentences)))


def parse_words(words: Words, nlp: Any) -> dict[str, pa.Array]:
    from spacy.tokens import Doc

    forms = [form or "_" for form in words["form"].to_list()]
    spaces = ["SpaceAfter=No" not in misc for misc in words["misc"].to_list()]
    docs = (
        Doc(nlp.vocab, forms[a:b], spaces[a:b], sent_starts=[word == a for word in range(a, b)])
        for a, b in pairwise(words.offsets.tolist())
    )
    return as_arrays(analyses([list(doc) for doc in nlp.pipe(docs, batch_size=_BATCH_SENTENCES)]))
