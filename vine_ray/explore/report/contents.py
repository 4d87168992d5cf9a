"""The data that the page's script reads. Its size is bounded, however large the corpus."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array
from vine_ray.explore.groups import log_likelihood
from vine_ray.explore.lexicon import lexicon
from vine_ray.explore.naming.merging import is_reflexive
from vine_ray.explore.naming.names import Namer, named
from vine_ray.explore.occurrences import Occurrences, type_keys
from vine_ray.explore.provenance import Provenance
from vine_ray.explore.query import PLAIN_LETTERS, fold_words
from vine_ray.explore.report.axis import Axis
from vine_ray.explore.report.counts import SPELLING, PageCounts, added_up, group_keys, labels_of
from vine_ray.explore.report.sentences import Record, clipped, sentence_records
from vine_ray.explore.report.slider import STEPS, last_steps
from vine_ray.explore.tables import summed
from vine_ray.features.hashing import Index
from vine_ray.table.schema import column_of, with_columns
from vine_ray.table.words import Words

MAX_TYPES, MAX_SPELLINGS, MAX_CELLS = 5_000, 25_000, 120_000
_CATEGORIES, _VARIANTS, _SPELLING_LENGTH = 60, 4, 1000
_STRIDES = 1, 5, 10  # for a large corpus, the slider stops only at every fifth or tenth step
_STEP_COLUMNS = "step", "spanStep"
_SIGNIFICANT = 10.83  # log-likelihood at p = 0.001


@dataclass(frozen=True)
class Sample:
    """The sentences to show."""

    found: Occurrences
    groups: pa.Array  # each sentence's value of the field
    roles: pa.Table | None = None  # of each MWE, if there is gold


def page_data(
    counts: PageCounts, sample: Sample, model: Provenance | None, scores: list[list[Record]] | None
) -> Record:
    named_counts, moved = named(counts.types, model)
    types = lexicon(named_counts, model)
    field, groups = next(iter(named_counts.groups.items()), (None, None))
    axis = Axis.of(groups) if groups and named_counts.words else None
    tables = _Tables(counts, types, moved, axis)
    cells, listed, stride = tables.fitted()
    labels = _coarser(labels_of(sample.found, sample.roles), stride)
    shown = tables.spelling_rows(labels)

    # The page numbers only the spellings that it uses. Those of unlisted types are in no cell.
    used = np.union1d(cells["spelling"], shown).astype(np.int64)
    type_of = tables.type_of[used]
    used_types = np.unique(type_of)
    words = pc.utf8_slice_codeunits(tables.words.take(used), 0, _SPELLING_LENGTH)
    cells = with_columns(cells, spelling=pa.array(np.searchsorted(used, cells["spelling"])))
    labels = with_columns(labels, spelling=pa.array(np.searchsorted(used, shown)))
    sentences = _sentences(sample, labels.drop_columns(SPELLING[1:]), axis)
    return {
        "words": named_counts.words,
        "typeCount": tables.found_types(),
        "listedTypes": listed if listed < len(types) else None,
        "sentenceCount": counts.sentences,
        "isSample": sum(len(each["mwes"]) for each in sentences) < int(np.sum(cells["count"])),
        "steps": STEPS // stride,
        "hasProbabilities": bool(pc.sum(named_counts.spellings["probability_count"]).as_py()),
        **_for_matching(counts, sample, model),
        "categories": tables.categories,
        "types": tables.type_records(used_types),
        "spellings": {
            "type": np.searchsorted(used_types, type_of).tolist(),
            "words": pc.if_else(type_of < listed, words, "").to_pylist(),
        },
        "cells": cells.sort_by([(name, "ascending") for name in cells.column_names]).to_pydict(),
        "groups": axis
        and {
            "field": field,
            "significant": _SIGNIFICANT,
            **{name: getattr(axis, name) for name in ("names", "words", "positions")},
        },
        "scores": scores and [[_thinned(row, stride) for row in rows] for rows in scores],
        "sentences": sentences,
    }


class _Tables:
    """Types, spellings and cells, which refer to each other by row.

    After the real types and spellings comes one for each category, for the types left unlisted.
    """

    def __init__(
        self, counts: PageCounts, types: pa.Table, moved: dict[str, str], axis: Axis | None
    ) -> None:
        spellings = counts.spellings.sort_by("spelling")
        self._index = Index.of(np.asarray(spellings["spelling"]))
        self._spellings = len(spellings)
        groups = np.asarray(counts.cells["group"])
        self._cells = with_columns(
            counts.cells,
            spelling=pa.array(self.spelling_rows(counts.cells)),
            group=pa.array(axis.numbers(groups) if axis else np.zeros_like(groups)),
        )

        old = column_of(spellings, "type").dictionary_encode()
        new = pa.array([moved.get(key, key) for key in old.dictionary.to_pylist()], pa.string())
        keys = type_keys(column_of(types, "category"), column_of(types, "lemmas"))
        type_of = np.asarray(pc.index_in(new, keys).take(old.indices))
        if axis:
            uses = with_columns(self._cells, type=pa.array(type_of[self._cells["spelling"]]))
            order = _frequent_or_typical(uses, len(types), np.array(axis.words))
            types, type_of = types.take(order), np.argsort(order)[type_of]
        self._types = types

        totals = summed(types, ["category"], ["frequency"])
        totals = totals.sort_by([("frequency", "descending"), ("category", "ascending")])
        names = column_of(totals, "category")[:_CATEGORIES]
        self.categories = list(map(clipped, names.to_pylist()))
        self._category_of = np.asarray(pc.index_in(types["category"], names).fill_null(len(names)))
        rests = np.arange(len(names) + 1)
        self.type_of = np.append(type_of, len(types) + rests)
        self.words = pa.concat_arrays([column_of(spellings, "words"), pa.array([""] * len(rests))])

    def spelling_rows(self, table: pa.Table) -> Array:
        return self._index.rows(np.asarray(table["spelling"])).astype(np.int64)

    def fitted(self) -> tuple[pa.Table, int, int]:
        """The cells, how many types they count one by one, and the slider's stride."""
        listed = min(self._fitting(np.arange(self._spellings), MAX_SPELLINGS), MAX_TYPES)
        for stride in _STRIDES:
            cells = added_up(_coarser(self._lumped(self._cells, listed), stride))
            if len(cells) <= MAX_CELLS:
                return cells, listed, stride
        listed = min(self._fitting(np.asarray(cells["spelling"]), MAX_CELLS), listed)
        return added_up(self._lumped(cells, listed)), listed, stride

    def _fitting(self, spellings: Array, limit: int) -> int:
        """How many of the first types have at most `limit` of these rows."""
        rows = np.bincount(self.type_of[spellings], minlength=len(self._types)).cumsum()
        return min(int(np.searchsorted(rows, limit, "right")), len(self._types))

    def _lumped(self, cells: pa.Table, listed: int) -> pa.Table:
        spellings = np.arange(len(self.type_of))
        unlisted = np.flatnonzero(self.type_of[: self._spellings] >= listed)
        spellings[unlisted] = self._spellings + self._category_of[self.type_of[unlisted]]
        return with_columns(cells, spelling=pa.array(spellings[cells["spelling"]]))

    def found_types(self) -> int:
        found = self._cells.filter(pc.greater_equal(self._cells["step"], 0))
        return len(np.unique(self.type_of[found["spelling"]]))

    def type_records(self, chosen: Array) -> list[Record]:
        rests = (chosen[chosen >= len(self._types)] - len(self._types)).tolist()
        return [
            {
                "name": clipped(row["citation"]),
                "category": clipped(row["category"]),
                "variants": list(map(clipped, row["variants"][:_VARIANTS])),
                "isReflexive": is_reflexive(row["category"]),
                "isNew": row["in_training"] is False,
            }
            for row in self._types.take(chosen[chosen < len(self._types)]).to_pylist()
        ] + [{"isRest": True, "category": [*self.categories, ""][rest]} for rest in rests]


def _frequent_or_typical(uses: pa.Table, types: int, words: Array) -> Array:
    """An order of the types in which frequent ones take turns with each group's typical ones."""
    uses = summed(uses, ["type", "group"], ["count"])
    kind, group, count = (np.asarray(uses[name]) for name in ("type", "group", "count"))
    total, size = np.bincount(kind, count, types)[kind], words[group]
    score = log_likelihood(count, size, total - count, words.sum() - size)
    is_typical = (count > np.maximum(total * size / words.sum(), 1)) & (score >= _SIGNIFICANT)
    typical = np.flatnonzero(is_typical)
    typical = typical[np.lexsort((kind[typical], -score[typical], group[typical]))]
    rank = np.arange(len(typical)) - np.searchsorted(group[typical], group[typical])
    turn = np.arange(types)
    np.minimum.at(turn, kind[typical], rank * len(words))
    return np.argsort(turn, kind="stable")


def _for_matching(counts: PageCounts, sample: Sample, model: Provenance | None) -> Record:
    """What `search` learns from a corpus before it matches a phrase."""
    assert sample.found.sentences is not None
    reflexive, words = Namer(counts.types, model).citer.reflexive, Words(sample.found.sentences)
    forms, is_determiner = words.written("form"), words.written("upos").among(["DET"])
    is_article = 2 * np.bincount(forms.codes, is_determiner, len(forms.values)) > forms.counts()
    cited = [reflexive.form, reflexive.form[:-1]]
    return {
        "plainLetters": PLAIN_LETTERS,
        "articles": forms.values.filter(pa.array(is_article)).to_pylist(),
        "pronouns": sorted(fold_words(reflexive.forms)),
        "reflexive": fold_words([form for form in cited if form]),
    }


def _coarser(table: pa.Table, stride: int) -> pa.Table:
    names = [name for name in _STEP_COLUMNS if name in table.column_names]
    return with_columns(table, **{n: pa.array(np.asarray(table[n]) // stride) for n in names})


def _thinned(row: Record, stride: int) -> Record:
    return {**row, **{name: row[name][::stride] for name in ("correct", "predicted")}}


def _sentences(sample: Sample, labels: pa.Table, axis: Axis | None) -> list[Record]:
    found = sample.found
    assert found.sentences is not None and found.sentence is not None
    probabilities = column_of(found.rows, "probability")
    # Rounded down, so that an MWE shown as 0.80 is still there with the slider at 0.80.
    shown = last_steps(probabilities.to_numpy(zero_copy_only=False)) / STEPS
    labels = with_columns(
        labels,
        words=column_of(found.rows, "words"),
        probability=pc.if_else(probabilities.is_valid(), shown, None),
    )
    mwes: list[list[Record]] = [[] for _ in range(len(found.sentences))]
    for sentence, label in zip(found.sentence.tolist(), labels.to_pylist(), strict=True):
        mwes[sentence].append(label)
    records = sentence_records(found.sentences, mwes)
    groups = axis.numbers(group_keys(sample.groups)).tolist() if axis else [0] * len(records)
    return [{**record, "group": group} for record, group in zip(records, groups, strict=True)]
