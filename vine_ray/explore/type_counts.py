"""Counts of MWE types that can be made for each part of a corpus and then added up."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import offsets_of, owners
from vine_ray.explore import occurrences
from vine_ray.explore.occurrences import READER, Occurrences, Selection, read_occurrences
from vine_ray.features.hashing import hash_strings
from vine_ray.formats.parts import Feed, Part
from vine_ray.storage.listing import Source
from vine_ray.storage.outages import with_retries
from vine_ray.store.profile import Profile
from vine_ray.table.schema import SCHEMA, column_of, lengths_of, lists_of, mask_of, plain_schema
from vine_ray.table.words import Strings
from vine_ray.threads import streamed, useful_threads

EXAMPLES = 3
SEPARATOR = "\x1f"  # between lemmas, since Arrow cannot group by a list
SHOWN_COLUMNS = "source doc_id sent_id line form lemma upos head deprel misc".split()
_SPELLING = ["type", "category", "lemmas", "forms", "head", "variant", "has_gap"]
_SUMS = ["frequency", "probability_sum", "probability_count"]
_LEAST_WAITING_ROWS = 200_000
_SENTENCE_ROWS, _OVERHEAD_ROWS = 10, 100  # the memory that these take, in rows of counts


def summed(table: pa.Table, keys: list[str], values: list[str]) -> pa.Table:
    totals = table.group_by(keys, use_threads=False).aggregate([(v, "sum") for v in values])
    return totals.rename_columns({f"{name}_sum": name for name in values})


def first_of_each(table: pa.Table, key: str, order: list[tuple[str, str]], count: int) -> pa.Table:
    """For each value of `key`, its first rows in this order."""
    table = table.sort_by([(key, "ascending"), *order])
    groups = np.asarray(column_of(table, key).dictionary_encode().indices)
    return table.filter(pa.array(np.arange(len(table)) - np.searchsorted(groups, groups) < count))


def _distinct(table: pa.Table) -> pa.Table:
    return table.group_by(table.column_names, use_threads=False).aggregate([])


def _joined(words: pa.Array) -> pa.Array:
    safe = pc.replace_substring(words.flatten(), SEPARATOR, " ")
    return pc.binary_join(lists_of(offsets_of(lengths_of(words)), safe), SEPARATOR)


def shuffled(sentences: pa.Table) -> pa.Table:
    """With a `rank` that looks random, but does not depend on how the corpus was cut."""
    line = column_of(sentences, "line").cast(pa.string()).fill_null("")
    names = pc.binary_join_element_wise(occurrences.places(sentences), line, ":")
    return sentences.append_column("rank", pa.array(hash_strings(names)))


@dataclass(frozen=True)
class TypeCounts:
    """Its size follows the number of types and variants, not that of the corpus."""

    words: int
    labelled: bool
    spellings: pa.Table  # a row for each way in which a type is written
    inner_documents: pa.Table  # for each type, how many documents inside one part have it
    edge_documents: pa.Table  # types and documents, for documents that may span two parts
    examples: pa.Table
    sample: pa.Table  # sentences with MWEs
    sample_size: int

    @classmethod
    def of(cls, found: Occurrences, sample_size: int = 0) -> "TypeCounts":
        rows = found.rows
        lemmas, forms = (occurrences.by_mwe(rows, each) for each in occurrences.normal_words(rows))
        types = occurrences.type_keys(column_of(rows, "category"), lemmas)
        ids = column_of(rows, "words")
        mwe = owners(offsets_of(lengths_of(ids)))
        is_head = np.asarray(ids.flatten()) == np.asarray(rows["head"])[mwe]
        spellings = {
            "type": types,
            "category": rows["category"],
            "lemmas": _joined(lemmas),
            "forms": pc.utf8_lower(_joined(forms)),
            "head": lemmas.flatten().filter(pa.array(is_head)),
            "variant": pc.utf8_lower(occurrences.surfaces(rows, forms)),
            "has_gap": np.bincount(mwe, occurrences.after_gap(rows), len(rows)) > 0,
            "frequency": np.ones(len(rows), np.int64),
            "probability_sum": rows["probability"].cast(pa.float64()).fill_null(0),
            "probability_count": rows["probability"].is_valid().cast(pa.int64()),
        }
        documents = pc.binary_join_element_wise(
            column_of(rows, "source"), column_of(rows, "doc_id"), "\t", null_handling="replace"
        )
        pairs = _distinct(pa.table({"type": types, "document": documents}))
        at_edge = mask_of(
            pc.is_in(pairs["document"], pa.concat_arrays([documents[:1], documents[-1:]]))
        )
        inner = pairs["type"].filter(pa.array(~at_edge))
        examples = rows.select(["source", "line"]).append_column("type", types)
        part = cls(
            found.words,
            found.labelled,
            pa.table(spellings),
            pa.table({"type": inner, "documents": np.ones(len(inner), np.int64)}),
            pairs.filter(pa.array(at_edge)),
            _distinct(examples.append_column("example", occurrences.places(rows))),
            _sample(found, sample_size),
            sample_size,
        )
        return cls.merged([part])

    @classmethod
    def merged(cls, parts: Sequence["TypeCounts"]) -> "TypeCounts":
        def all_of(name: str) -> pa.Table:
            return pa.concat_tables([getattr(counts, name) for counts in parts])

        reading_order = [(name, "ascending") for name in ("source", "line", "example")]
        size = parts[0].sample_size
        return cls(
            sum(counts.words for counts in parts),
            any(counts.labelled for counts in parts),
            summed(all_of("spellings"), _SPELLING, _SUMS),
            summed(all_of("inner_documents"), ["type"], ["documents"]),
            _distinct(all_of("edge_documents")),
            first_of_each(all_of("examples"), "type", reading_order, EXAMPLES),
            _lowest_ranks(all_of("sample"), size),
            size,
        )

    @classmethod
    def total(cls, parts: Iterable["TypeCounts"]) -> "TypeCounts":
        """In linear time: new parts are merged in only once they outweigh the total so far."""
        held: list[TypeCounts] = []
        waiting = 0
        for counts in parts:
            held.append(counts)
            waiting += counts.size
            if waiting > max(held[0].size, _LEAST_WAITING_ROWS):
                held, waiting = [cls.merged(held)], 0
        return cls.merged(held or [cls.of(Occurrences.of(SCHEMA.empty_table()))])

    def with_usual_lemmas(self, profile: Profile) -> tuple["TypeCounts", dict[str, str]]:
        """Merge the types that differ only in how a lemmatiser treats function words.

        Also returns the new key of each type that moved.
        """
        spellings = self.spellings.sort_by([("frequency", "descending"), ("forms", "ascending")])
        lemmas, forms = (
            pc.split_pattern(column_of(spellings, name), SEPARATOR) for name in ("lemmas", "forms")
        )
        offsets = offsets_of(lengths_of(lemmas))
        # MWEs may be stored without tags. Their head, at least, is no function word.
        heads = column_of(spellings, "head").take(owners(offsets))
        doubtful = mask_of(pc.not_equal(lemmas.flatten(), heads))
        usual = profile.usual_lemmas(
            Strings.of(forms.flatten()), Strings.of(lemmas.flatten()), doubtful
        )
        lemmas = lists_of(offsets, usual.to_array())
        old = column_of(spellings, "type")
        new = occurrences.type_keys(column_of(spellings, "category"), lemmas)

        def retyped(table: pa.Table) -> pa.Table:
            """A type moves as a whole, to where its commonest spelling goes."""
            moved = new.take(pc.index_in(column_of(table, "type"), old))
            return table.set_column(table.column_names.index("type"), "type", moved)

        spellings = spellings.drop_columns("lemmas").append_column("lemmas", _joined(lemmas))
        others = ("inner_documents", "edge_documents", "examples")
        tables = {name: retyped(getattr(self, name)) for name in others}
        spellings = retyped(spellings)
        moves = pa.table({"old": old, "new": spellings["type"]})
        moves = moves.filter(pc.not_equal(moves["old"], moves["new"])).to_pylist()
        merged = self.merged([replace(self, spellings=spellings, **tables)])
        return merged, {move["old"]: move["new"] for move in moves}

    @property
    def size(self) -> int:
        rows = len(self.spellings) + len(self.edge_documents)
        return _OVERHEAD_ROWS + rows + _SENTENCE_ROWS * len(self.sample)


Count = Callable[[Part | Feed], TypeCounts]
Driver = Callable[[Count, Sequence[Source]], TypeCounts]  # counts every part, and adds them up


def in_this_process(
    count: Count, sources: Sequence[Source], workers: int | None = None
) -> TypeCounts:
    return TypeCounts.total(streamed(count, READER.cut_all(sources), useful_threads(workers)))


def count_types(
    sources: Sequence[Source], selection: Selection, driver: Driver, sample_size: int = 0
) -> TypeCounts:
    def count(work: Part | Feed) -> TypeCounts:
        chosen = (found.where(selection.mask(found.rows)) for found in read_occurrences(work))
        return TypeCounts.total(TypeCounts.of(found, sample_size) for found in chosen)

    counts = driver(lambda work: with_retries(lambda: count(work)), sources)
    if not counts.labelled:
        raise occurrences.no_labels()
    return counts


def _lowest_ranks(sentences: pa.Table, count: int) -> pa.Table:
    return sentences.take(pc.sort_indices(sentences["rank"])[:count])


def _sample(found: Occurrences, size: int) -> pa.Table:
    names = [*SHOWN_COLUMNS, "mwes"]
    sentences = SCHEMA.empty_table().select(names)
    if size and found.sentences is not None and found.sentence is not None:
        sentences = found.sentences.select(names).take(np.unique(found.sentence))
    chosen = _lowest_ranks(shuffled(sentences), size)
    return chosen.cast(plain_schema(chosen.schema))
