"""The `mwes` format: a row for each MWE, with its sentence's place and the user's own columns."""

import numpy as np
import pyarrow as pa

from vine_ray.arrays import owners
from vine_ray.table.mwes import Mwes
from vine_ray.table.schema import NAMES, column_of, lengths_of, lists_of
from vine_ray.table.words import Words

_STRING = pa.string()
CHARACTERS = ("start_char", "end_char")  # from raw text


def mwe_rows(table: pa.Table) -> pa.Table:
    words = Words(table)
    mwes = Mwes.from_table(words.table)
    (sentence, ids), mwe = mwes.places(words.offsets), owners(mwes.offsets)

    def of_words(name: str, kind: pa.DataType = _STRING) -> pa.Array:
        values = column_of(words.table, name).flatten().take(mwes.words)
        return lists_of(mwes.offsets, values.cast(kind))

    # The head word is the one that governs most of the others, and is not governed by them.
    governors = mwe << 32 | words.head_ids[mwes.words].clip(0)
    members = mwe << 32 | ids
    ranked = np.sort(governors)
    governed = np.searchsorted(ranked, members, "right") - np.searchsorted(ranked, members)
    head = np.lexsort((-governed, np.isin(governors, members), mwe))[mwes.offsets[:-1]]

    characters = CHARACTERS if has_characters(words) else ()
    places = words.table.select(["source", "doc_id", "sent_id", "line"]).take(sentence)
    rows = pa.table(
        {
            **dict(zip(places.column_names, places.columns, strict=True)),
            "words": lists_of(mwes.offsets, pa.array(ids)),
            "forms": of_words("form"),
            "lemmas": of_words("lemma"),
            "head": pa.array(ids[head]),
            "category": pa.array(mwes.categories, pa.string()).take(mwes.category),
            "probability": pa.array(mwes.probability, mask=np.isnan(mwes.probability)),
            **{name: of_words(name, pa.int64()) for name in characters},
        }
    )
    for name in table.column_names:
        if name not in (*NAMES, *characters):
            ours = name in rows.column_names
            rows = rows.append_column(f"input_{name}" if ours else name, table[name].take(sentence))
    return rows


def has_characters(words: Words) -> bool:
    """Whether the table has each word's place in raw text."""
    table, present = words.table, words.table.column_names
    return all(
        name in present
        and table[name].type == pa.list_(pa.int64())
        and np.array_equal(lengths_of(table[name]), np.diff(words.offsets))
        for name in CHARACTERS
    )
