"""Counts of MWE types that can be made for each part of a corpus and then added up."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.explore import occurrences
from vine_ray.explore.groups import GroupCounts, field_values
from vine_ray.explore.naming.roles import roles_of
from vine_ray.explore.occurrences import READER, UNUSED, Occurrences, Selection, read_occurrences
from vine_ray.explore.tables import distinct, first_of_each, summed
from vine_ray.features.hashing import hash_strings
from vine_ray.formats.parts import Feed, Part
from vine_ray.storage.failures import reading
from vine_ray.storage.listing import Source
from vine_ray.storage.outages import with_retries
from vine_ray.store.profile import Profile
from vine_ray.table.normal import normal_strings
from vine_ray.table.schema import (
    SCHEMA,
    column_of,
    lengths_of,
    lists_of,
    mask_of,
    plain_schema,
    with_columns,
)
from vine_ray.table.words import Strings
from vine_ray.threads import streamed, useful_threads

EXAMPLES = 3
SEPARATOR = "\x1f"  # between lemmas, since Arrow cannot group by a list
SHOWN_COLUMNS = "source doc_id sent_id line form lemma upos head deprel misc extra_lines".split()
_SPELLING = ["type", "category", "lemmas", "forms", "roles", "head", "variant", "has_gap"]
_SUMS = ["frequency", "probability_sum", "probability_count"]
_LEAST_WAITING_ROWS = 200_000
_NUMBERS_IN_A_ROW = 10
_SENTENCE_ROWS, _OVERHEAD_ROWS = 10, 100  # the memory that these take, in rows of counts


def _separable(words: Strings) -> Strings:
    return Strings(pc.replace_substring(words.values, SEPARATOR, " "), words.codes)


def shuffled(sentences: pa.Table) -> pa.Table:
    """With a `rank` that looks random, but does not depend on how the corpus was cut."""
    line = column_of(sentences, "line").cast(pa.string()).fill_null("")
    names = pc.binary_join_element_wise(occurrences.places(sentences), line, ":")
    return sentences.append_column("rank", pa.array(hash_strings(names)))


@dataclass(frozen=True)
class TypeCounts:
    """A type is a category and lemmas, until `naming.names.named` makes one of each expression."""

    words: int
    labelled: bool
    spellings: pa.Table  # a row for each way in which a type is written
    tokens: pa.Table  # the multiword tokens in MWEs, and the forms of their words
    documents: GroupCounts
    groups: dict[str, GroupCounts]  # for each field that was asked for
    examples: pa.Table
    sample: pa.Table  # sentences with MWEs. A column `by:FIELD` has what `field_values` gives
    sample_size: int
    names: pa.Table | None = None

    @classmethod
    def of(cls, found: Occurrences, sample_size: int = 0, by: Sequence[str] = ()) -> "TypeCounts":
        rows = found.rows
        lemmas, forms = (
            occurrences.by_mwe(rows, _separable(each)) for each in occurrences.normal_words(rows)
        )
        types = occurrences.type_keys(column_of(rows, "category"), lemmas)
        mwe, is_head = owners(offsets_of(lengths_of(rows["words"]))), occurrences.is_head(rows)
        lower = pc.utf8_lower(forms.flatten())
        spellings = {
            "type": types,
            "category": rows["category"],
            "lemmas": pc.binary_join(lemmas, SEPARATOR),
            "forms": pc.utf8_lower(pc.binary_join(forms, SEPARATOR)),
            "roles": roles_of(found, is_head, mask_of(pc.equal(lower, lemmas.flatten()))),
            "head": lemmas.flatten().filter(pa.array(is_head)),
            "variant": pc.utf8_lower(occurrences.surfaces(rows, forms)),
            "has_gap": np.bincount(mwe, occurrences.after_gap(rows), len(rows)) > 0,
            "frequency": np.ones(len(rows), np.int64),
            "probability_sum": rows["probability"].cast(pa.float64()).fill_null(0),
            "probability_count": rows["probability"].is_valid().cast(pa.int64()),
        }
        examples, hashes = rows.select(["source", "line"]), hash_strings(types)
        examples = examples.append_column("type", types)
        part = cls(
            found.words,
            found.labelled,
            pa.table(spellings),
            _tokens(found, mwe, lower),
            GroupCounts.of(found, hashes),
            {field: GroupCounts.of(found, hashes, field) for field in by},
            examples.append_column("example", occurrences.places(rows)),
            _sample(found, sample_size, by),
            sample_size,
        )
        return cls.merged([part])

    @classmethod
    def merged(cls, parts: Sequence["TypeCounts"]) -> "TypeCounts":
        def all_of(name: str) -> pa.Table:
            return pa.concat_tables([getattr(counts, name) for counts in parts])

        reading_order = [(name, "ascending") for name in ("source", "line", "example")]
        size, fields = parts[0].sample_size, parts[0].groups
        return cls(
            sum(counts.words for counts in parts),
            any(counts.labelled for counts in parts),
            summed(all_of("spellings"), _SPELLING, _SUMS),
            summed(all_of("tokens"), ["forms", "token"], ["frequency"]),
            GroupCounts.merged([counts.documents for counts in parts]),
            {by: GroupCounts.merged([counts.groups[by] for counts in parts]) for by in fields},
            first_of_each(distinct(all_of("examples")), "type", reading_order, EXAMPLES),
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
        return (
            held[0]
            if len(held) == 1
            else cls.merged(held or [cls.of(Occurrences.of(SCHEMA.empty_table()))])
        )

    def checked(self) -> "TypeCounts":
        if not self.labelled:
            raise occurrences.no_labels()
        for groups in self.groups.values():
            groups.check()
        return self

    def with_usual_lemmas(self, profile: Profile) -> tuple["TypeCounts", dict[str, str]]:
        """Merge the types that differ only in how a lemmatiser treats function words.

        Also returns the new key of each type that moved.
        """
        spellings = self.spellings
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
        lemmas = lists_of(offsets, _separable(usual).to_array())
        old = column_of(spellings, "type")
        new = occurrences.type_keys(column_of(spellings, "category"), lemmas)
        moves = pa.table({"old": old, "new": new, "frequency": spellings["frequency"]})
        # A type moves as a whole, to where most of its uses go.
        order = [("frequency", "descending"), ("new", "ascending")]
        moves = first_of_each(summed(moves, ["old", "new"], ["frequency"]), "old", order, 1)
        moves = moves.filter(pc.not_equal(moves["old"], moves["new"])).to_pylist()
        moved = {move["old"]: move["new"] for move in moves}
        respelt = replace(
            self, spellings=with_columns(spellings, lemmas=pc.binary_join(lemmas, SEPARATOR))
        )
        return respelt.retyped(moved), moved

    def retyped(self, moved: Mapping[str, str]) -> "TypeCounts":
        """With these types counted as others."""
        if not moved:
            return self
        old, new = (pa.array(list(keys), pa.string()) for keys in (moved, moved.values()))

        def retype(table: pa.Table) -> pa.Table:
            types = column_of(table, "type")
            return with_columns(table, type=pc.coalesce(new.take(pc.index_in(types, old)), types))

        hashes = hash_strings(old), hash_strings(new)
        counts = replace(
            self,
            spellings=retype(self.spellings),
            examples=retype(self.examples),
            documents=self.documents.retyped(*hashes),
            groups={field: groups.retyped(*hashes) for field, groups in self.groups.items()},
        )
        return self.merged([counts])

    @property
    def size(self) -> int:
        numbers = sum(len(each.uses) + len(each.pieces) for each in self.groups.values())
        rows = len(self.spellings) + (len(self.documents.uses) + numbers) // _NUMBERS_IN_A_ROW
        return _OVERHEAD_ROWS + rows + _SENTENCE_ROWS * len(self.sample)


Count = Callable[[Part | Feed], TypeCounts]
Driver = Callable[[Count, Sequence[Source]], TypeCounts]  # counts every part, and adds them up


def in_this_process(
    count: Count, sources: Sequence[Source], workers: int | None = None
) -> TypeCounts:
    return TypeCounts.total(streamed(count, READER.cut_all(sources), useful_threads(workers)))


def count_types(
    sources: Sequence[Source], selection: Selection, driver: Driver, by: Sequence[str] = ()
) -> TypeCounts:
    """`by` names the fields whose values are counted apart, as `groups`."""

    def count(work: Part | Feed) -> TypeCounts:
        def of_part(found: Occurrences) -> TypeCounts:
            with reading(work.source.location):
                return TypeCounts.of(selection.of(found), by=by)

        return TypeCounts.total(map(of_part, read_occurrences(work, [*UNUSED, "misc"])))

    return driver(lambda work: with_retries(lambda: count(work)), sources).checked()


def _tokens(found: Occurrences, mwe: Array, forms: pa.Array) -> pa.Table:
    """The tokens of two words that are both in one MWE. `mwe` and `forms` are over MWEs' words."""
    at, text = np.zeros(0, np.int64), pa.array([], pa.string())
    if found.sentences is not None:
        words = found.positions
        at = np.flatnonzero((np.diff(words) == 1) & (np.diff(mwe) == 0))
        first, size, text, _ = occurrences.multiword_tokens(found.sentences, words[at])
        token = pc.index_in(pa.array(words[at]), pa.array(np.where(size == 2, first, -1)))
        at, text = at[mask_of(token.is_valid())], text.take(token.drop_null())
    return pa.table(
        {
            "forms": pc.binary_join_element_wise(forms.take(at), forms.take(at + 1), SEPARATOR),
            "token": pc.utf8_lower(normal_strings(text)),
            "frequency": np.ones(len(at), np.int64),
        }
    )


def _lowest_ranks(sentences: pa.Table, count: int) -> pa.Table:
    return sentences.take(pc.sort_indices(sentences["rank"])[:count])


def _sample(found: Occurrences, size: int, by: Sequence[str]) -> pa.Table:
    sentences = SCHEMA.empty_table()
    if size and found.sentences is not None and found.sentence is not None:
        sentences = found.sentences.take(np.unique(found.sentence))
    chosen = shuffled(sentences.select([*SHOWN_COLUMNS, "mwes"]))
    for field in by:
        values = field_values(sentences, field)
        blank = pa.nulls(len(chosen), pa.string())
        chosen = chosen.append_column(f"by:{field}", blank if values is None else values)
    chosen = _lowest_ranks(chosen, size)
    return chosen.cast(plain_schema(chosen.schema))
