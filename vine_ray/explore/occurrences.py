"""The MWEs in annotated output, whether it has a row for each sentence or for each MWE."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.errors import UserError
from vine_ray.formats.files import parquet_at
from vine_ray.formats.mwe_rows import CHARACTERS, mwe_rows
from vine_ray.formats.parquet import WORDS_KEY
from vine_ray.formats.parts import Feed, Part, Reader
from vine_ray.storage.failures import reading
from vine_ray.table.mwes import category_matches
from vine_ray.table.normal import normal_strings
from vine_ray.table.schema import NAMES, column_of, lengths_of, lists_of, mask_of, repeated
from vine_ray.table.words import Strings, Words, lemmas_or_forms

GAP, NO_SPACE = "…", "SpaceAfter=No"
_PART_WORDS = 500_000
_MWE_COLUMNS = {"source", "doc_id", "sent_id", "line", "words", "forms", "lemmas", "head"}
_MWE_COLUMNS |= {"category", "probability"}
# These take most of the time that reading Parquet does.
UNUSED = ("xpos", "deps", "comments", "other_fields", "head_text", "mwe_text", *CHARACTERS)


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

    def of(self, found: "Occurrences") -> "Occurrences":
        wanted = self.mask(found.rows)
        return found if wanted.all() else found.where(wanted)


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

    @cached_property
    def positions(self) -> Array:
        """Of each MWE's words, among all the words of `sentences`."""
        assert self.sentences is not None and self.sentence is not None
        ids, first = column_of(self.rows, "words"), offsets_of(lengths_of(self.sentences["form"]))
        return first[self.sentence].repeat(lengths_of(ids)) + np.asarray(ids.flatten()) - 1

    def of_words(self, name: str) -> pa.Array:
        """A column's value for each MWE's words. It is blank if the output holds only MWEs."""
        if self.sentences is None:
            count = int(lengths_of(self.rows["words"]).sum())
            return pa.nulls(count, pa.int32()) if name == "head" else repeated("_", count)
        return column_of(self.sentences, name).flatten().take(self.positions)


def multiword_tokens(
    sentences: pa.Table, starts: Array | None = None
) -> tuple[Array, Array, pa.Array, Array]:
    """Each one's first word, number of words, text, and whether no space follows it.

    With `starts`, only those that begin at these words.
    """
    lines, offsets = column_of(sentences, "extra_lines"), offsets_of(lengths_of(sentences["form"]))
    flat, sentence = lines.flatten(), owners(offsets_of(lengths_of(lines)))
    after = np.asarray(flat.field("after").fill_null(0), np.int64)
    at = np.arange(len(flat))
    if starts is not None:
        at = at[np.isin(offsets[sentence] + after, starts)]
    text = flat.field("line").take(at)
    fields = pc.extract_regex(text, r"^\d+-(?P<last>\d{1,9})\t(?P<form>[^\t]*)")
    last = np.asarray(pc.struct_field(fields, "last").cast(pa.int64()).fill_null(0))
    size = np.minimum(last, np.diff(offsets)[sentence[at]]) - after[at]
    sound = np.flatnonzero((after[at] >= 0) & (size > 0))  # an empty node is no token
    first, tight = offsets[sentence[at]] + after[at], mask_of(pc.match_substring(text, NO_SPACE))
    return first[sound], size[sound], fields.field("form").take(sound), tight[sound]


def user_fields(sentences: pa.Table) -> pa.Table:
    """The columns that came with the user's documents. A nested one is named `outer.inner`."""
    fields = sentences.select([n for n in sentences.column_names if n not in (*NAMES, *CHARACTERS)])
    while any(map(pa.types.is_struct, fields.schema.types)):
        fields = fields.flatten()
    return fields


def no_labels() -> UserError:
    return UserError("The input has no MWE labels. Run `vine-ray annotate` on it first")


@dataclass(frozen=True)
class _OutputReader(Reader):
    unused: Collection[str] = ()  # columns that need not be read

    def _read(self, part: Part) -> pa.Table:
        location = part.source.location
        if self.unused and part.data is None and location.extension == "parquet":
            with parquet_at(location, part.stored) as file:
                names = [name for name in file.schema_arrow.names if name not in self.unused]
                if "text_columns" not in names or not file.metadata.num_rows:  # not our sentences
                    return super()._read(part)
                # MISC from raw text never repeats, and is read many times faster as plain strings.
                plain = ["misc"] * (location.is_local and "misc" in names)
                rows = _columns_of(file, part, [name for name in names if name not in plain])
            if plain:
                with parquet_at(location, part.stored, peek=True) as file:
                    rows = rows.append_column("misc", _columns_of(file, part, plain)["misc"])
            part = replace(part, data=rows)
        return super()._read(part)

    def from_rows(self, rows: pa.Table, source: str, name: str, first_row: int = 0) -> pa.Table:
        return rows if _is_mwe_rows(rows) else super().from_rows(rows, source, name, first_row)


def _columns_of(file: pq.ParquetFile, part: Part, names: list[str]) -> pa.Table:
    """A part that no feed has read is a run of whole row groups."""
    starts = offsets_of([file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)])
    groups = [
        file.read_row_group(group, names, use_threads=False)
        for group, (start, stop) in enumerate(pairwise(starts))
        if part.start <= start < min(stop, part.stop or stop)
    ]
    return pa.concat_tables(groups).combine_chunks()


READER = _OutputReader(_PART_WORDS, labels=True)


def _is_mwe_rows(table: pa.Table) -> bool:
    return "form" not in table.column_names and set(table.column_names) >= _MWE_COLUMNS


def read_occurrences(work: Part | Feed, unused: Collection[str] = ()) -> Iterator[Occurrences]:
    """The `unused` columns of the sentences may come blank."""
    location = work.source.location
    with reading(location):
        for part in READER.parts_of(work):
            table = replace(READER, unused=unused).read(part)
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


def is_head(rows: pa.Table) -> Array:
    """For each word of each MWE."""
    ids = column_of(rows, "words")
    return np.asarray(np.asarray(ids.flatten()) == np.repeat(rows["head"], lengths_of(ids)))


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
