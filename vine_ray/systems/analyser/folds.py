"""Analyse labelled sentences as if they were new, so that a model learns from true mistakes.

An analyser parses its own training sentences too well. So it is also trained without each fold of
them, and a sentence that it has seen goes to the one that has not.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, select_groups
from vine_ray.features.hashing import hash_strings
from vine_ray.store.loading import SavedModel
from vine_ray.systems.analyser.analyser import Analyser
from vine_ray.table.mwes import Mwes, with_mwes
from vine_ray.table.schema import concatenate, lists_of, sentence_table
from vine_ray.table.words import Words

SENTENCES = "sentences"  # among the tables: the keys of the training sentences
_KEY_LETTERS = 4


def sentence_keys(words: Words) -> Array:
    """From the longer words alone, since corpora differ in case and in how they cut the others."""
    form = words["form"]
    letters = pc.utf8_lower(form.values)
    counted = pc.and_(pc.utf8_is_alpha(letters), pc.greater(pc.utf8_length(letters), _KEY_LETTERS))
    keys = (hash_strings(letters) * np.asarray(counted))[form.codes]
    return np.asarray(np.diff(offsets_of(keys)[words.offsets]) >> 33, np.int32)


def second_reading(table: pa.Table, saved: SavedModel) -> pa.Table:
    """The sentences with the analyser's words and trees, and their MWEs on those words."""
    analysers, fold = [saved.analyser or {}], np.zeros(len(table), np.int64)
    if SENTENCES in saved.tables and len(saved.members) > 1:
        analysers, keys = saved.members, sentence_keys(Words(table))
        fold = np.isin(keys, saved.tables[SENTENCES]) * (1 + keys % (len(analysers) - 1))
    readings = [
        _read(table.filter(fold == number), Analyser(tensors))
        for number, tensors in enumerate(analysers)
        if (fold == number).any()
    ]
    return concatenate(readings).take(np.argsort(np.argsort(fold, kind="stable")))


def _read(table: pa.Table, analyser: Analyser) -> pa.Table:
    tokens, mwes = Words(table), Mwes.from_table(table)
    columns, first = analyser.parse_tokens(tokens, np.ones(len(table), bool))
    members, bounds = select_groups(first, mwes.words)
    moved = Mwes(bounds[mwes.offsets], members, mwes.category, mwes.categories, mwes.probability)
    offsets = first[tokens.offsets]
    blank = lists_of(offsets, pa.repeat(pa.scalar("_"), offsets[-1]))
    places = {name: table[name].combine_chunks() for name in ("source", "line")}
    reading = sentence_table({**columns, **places, "deps": blank, "misc": blank})
    return with_mwes(reading, moved.to_column(offsets))
