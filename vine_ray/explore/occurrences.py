"""The MWEs in annotated output, whether it has a row for each sentence or for each MWE."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.errors import UserError
from vine_ray.formats.files import parquet_at
from vine_ray.formats.mwe_rows import mwe_rows
from vine_ray.formats.parquet import WORDS_KEY
from vine_ray.formats.parts import Feed, Part, Reader
from vine_ray.storage.failures import reading
from vine_ray.table.mwes import category_matches
from vine_ray.table.normal import normal_strings
from vine_ray.table.schema import column_of, lengths_of, lists_of, mask_of
from vine_ray.table.words import Strings, Words, lemmas_or_forms

GAP = "…"
_PART_WORDS = 500_000
_MWE_COLUMNS = {"source", "doc_id", "sent_id", "line", "words", "forms", "lemmas", "head"}
_MWE_COLUMNS |= {"category", "probability"}


@dataclass(frozen=True)
class Selection:
    categories: Sequence[str] = ()
    min_probability: float = 0.0  # an MWE with no probability always passes

    def mask(self, rows: pa.Table) -> Array:
        wanted = ~mask_of(pc.less(rows["probability"], np.float32(self.min_probability)))
        if self.categories:
            names = pc.unique(rows["category"]).to_pylist()
            chosen = [name for name in names if category_matches(name, self.categories)]
            wanted &= mask_of(pc.is_in(rows["category"], pa.array(chosen, pa.string())))
        return wanted


@dataclass(frozen=True)
class Occurrences:
    """The MWEs of one part of a corpus."""

    rows: pa.Table  # as in the `mwes` format
    words: int
    labelled: bool = True
    sentences: pa.Table | None = None  # unless the output holds only MWEs
    sentence: Array | None = None  # of each row

    @classmethod
    def of(cls, table: pa.Table) -> "Occurrences":
        words = Words(table)
        labels = column_of(words.table, "mwes")
        sentence = owners(offsets_of(lengths_of(labels)))
        labelled = labels.null_count < len(labels)
        return cls(mwe_rows(table), len(words), labelled, words.table, sentence)

    def where(self, wanted: Array) -> "Occurrences":
        sentence = None if self.sentence is None else self.sentence[wanted]
        return replace(self, rows=self.rows.filter(pa.array(wanted)), sentence=sentence)


def no_labels() -> UserError:
    return UserError("The input has no MWE labels. Run `vine-ray annotate` on it first")


class _OutputReader(Reader):
    def from_rows(self, rows: pa.Table, source: str, name: str, first_row: int = 0) -> pa.Table:
        return rows if _is_mwe_rows(rows) else super().from_rows(rows, source, name, first_row)


READER = _OutputReader(_PART_WORDS, labels=True)


def _is_mwe_rows(table: pa.Table) -> bool:
    return "form" not in table.column_names and set(table.column_names) >= _MWE_COLUMNS


def read_occurrences(work: Part | Feed) -> Iterator[Occurrences]:
    location = work.source.location
    with reading(location):
        for part in READER.parts_of(work):
            table = READER.read(part)
            if not _is_mwe_rows(table):
                yield Occurrences.of(table)
                continue
            with parquet_at(location) as file:
                words = (file.metadata.metadata or {}).get(WORDS_KEY)
            if words is None:
                raise UserError(
                    "it does not say how many words it covers: vine-ray did not write it"
                )
            yield Occurrences(table, int(words) if part.index == 0 else 0)


def normal_words(rows: pa.Table) -> tuple[Strings, Strings]:
    """The lemmas and the forms of all the MWEs' words, in the normal form."""
    lemma, form = (Strings.of(column_of(rows, n).flatten()).normal() for n in ("lemmas", "forms"))
    return lemmas_or_forms(lemma, form), form


def by_mwe(rows: pa.Table, strings: Strings) -> pa.Array:
    return lists_of(offsets_of(lengths_of(rows["words"])), strings.to_array())


def lemma_keys(lemmas: pa.Array) -> pa.Array:
    """A string that is the same for the same lemmas, in any order and any case."""
    offsets, lower = offsets_of(lengths_of(lemmas)), pc.utf8_lower(normal_strings(lemmas.flatten()))
    flat = pa.table({"mwe": owners(offsets), "lemma": lower})
    order = pc.sort_indices(flat, [("mwe", "ascending"), ("lemma", "ascending")])
    return pc.binary_join(lists_of(offsets, lower.take(order)), "\t")


def type_keys(categories: pa.Array, lemmas: pa.Array) -> pa.Array:
    """An MWE's type is its category and its lemmas."""
    return pc.binary_join_element_wise(categories, lemma_keys(lemmas), "\t")


def after_gap(rows: pa.Table) -> Array:
    """For each word of each MWE, whether other words come between it and the one before."""
    ids = column_of(rows, "words")
    gap = np.diff(np.asarray(ids.flatten()), prepend=0) > 1
    gap[offsets_of(lengths_of(ids))[:-1]] = False
    return gap


def surfaces(rows: pa.Table, forms: pa.Array) -> pa.Array:
    """Each MWE's forms, with a mark for each gap."""
    marks = pc.if_else(after_gap(rows), f"{GAP} ", "")
    marked = pc.binary_join_element_wise(marks, forms.flatten().fill_null("_"), "")
    return pc.binary_join(lists_of(offsets_of(lengths_of(forms)), marked), " ")


def places(rows: pa.Table) -> pa.Array:
    """Each row's sentence id, or failing that its file and line."""
    name = pc.replace_substring_regex(column_of(rows, "source"), ".*/", "")
    line = column_of(rows, "line").cast(pa.string())
    fallback = pc.binary_join_element_wise(name, line, ":", null_handling="replace")
    return pc.coalesce(column_of(rows, "sent_id"), fallback)
