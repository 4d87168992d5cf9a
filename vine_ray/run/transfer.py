"""Put one corpus's MWE labels on another parse of the same words."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.errors import UserError
from vine_ray.evaluation.alignment import first_other_form
from vine_ray.formats.reading import read_corpus, read_tables
from vine_ray.run.stages import Batch, Stage
from vine_ray.storage.listing import Place
from vine_ray.storage.locations import digest
from vine_ray.table.mwes import Mwes
from vine_ray.table.schema import column_of, concatenate, mask_of, with_columns
from vine_ray.table.words import Words


class LabelTransfer(Stage):
    """Both corpora are aligned in memory first, so a mismatch writes nothing."""

    reads, writes = ("source", "line"), ("mwes",)

    def __init__(
        self, labelled: Sequence[Place], parsed: Sequence[Place], names: Mapping[str, str]
    ) -> None:
        donor = Words(read_corpus(labelled))
        target = Words(concatenate(list(read_tables(parsed, labels=False, names=names))))
        if donor.table["mwes"].null_count == len(donor.table):
            raise UserError(f"{', '.join(map(str, labelled))}: it has no MWE labels")
        _check_same_words(donor, target)
        mwes = Mwes.from_table(donor.table)
        first, last = (
            target.sentence[mwes.words[at]] for at in (mwes.offsets[:-1], mwes.offsets[1:] - 1)
        )
        if (first != last).any():
            word = int(mwes.first_words[(first != last).argmax()])
            raise UserError(
                f"The parser ends a sentence inside the MWE at {_place(target, word)}. "
                "Make it keep the corpus's sentences"
            )
        unlabelled_word = mask_of(donor.table["mwes"].is_null())[donor.sentence]
        unlabelled = np.bincount(target.sentence[unlabelled_word], minlength=len(target.table)) > 0
        self._labels = mwes.to_column(target.offsets, unlabelled | target.unreadable)
        self._places = _places(target.table)
        self._fingerprint = digest(mwes.spans(), np.flatnonzero(unlabelled).tolist())
        if pc.count_distinct(self._places).as_py() < len(self._places):
            raise UserError("The inputs hold the same line of the same file twice")

    def identity(self) -> dict[str, Any]:
        return {"labels": self._fingerprint}

    def __call__(self, batch: Batch) -> pa.Table:
        labels = self._labels.take(pc.index_in(_places(batch.table), self._places))
        return with_columns(batch.table, mwes=labels)


def _places(table: pa.Table) -> pa.Array:
    source, line = column_of(table, "source"), column_of(table, "line").cast(pa.string())
    return pc.binary_join_element_wise(source, line, ":", null_handling="replace")


def _place(words: Words, word: int) -> str:
    if word >= len(words):
        return "the end"
    row = words.table.slice(int(words.sentence[word]), 1).to_pylist()[0]
    form = row["form"][word - words.offsets[words.sentence[word]]]
    return f"{form!r} ({row['source']}, the sentence at line {row['line']})"


def _check_same_words(donor: Words, target: Words) -> None:
    shared = min(len(donor), len(target))
    different = first_other_form(donor, target, shared)
    if different is not None or len(donor) != len(target):
        word = shared if different is None else different
        raise UserError(
            f"The words differ: the labels have {_place(donor, word)} where the parse has "
            f"{_place(target, word)}. Make the parser keep the corpus's words"
        )
