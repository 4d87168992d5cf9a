"""The sentences in which a phrase occurs, as lines with their context."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, owners, ranges
from vine_ray.errors import UserError
from vine_ray.explore import occurrences
from vine_ray.explore.matching import Matcher, Phrase
from vine_ray.explore.occurrences import GAP, READER, UNUSED, Occurrences, Selection
from vine_ray.explore.provenance import Provenance
from vine_ray.formats.parts import Feed, Part
from vine_ray.storage.failures import reading
from vine_ray.storage.listing import Source
from vine_ray.storage.outages import with_retries
from vine_ray.table.schema import (
    STRINGS,
    column_of,
    lengths_of,
    lists_of,
    mask_of,
    repeated,
    sentence_table,
    with_columns,
)

CONTEXT_WORDS = 100  # on either side, within the sentence
SAMPLE_WORDS, _SAMPLE_PARTS = 500_000, 200  # citation forms are learnt from the corpus's start
LINES = pa.schema(
    [
        *[(name, pa.string()) for name in ("left", "match", "right", "forms")],
        ("lemmas", STRINGS),
        ("marked", pa.bool_()),
        ("category", pa.string()),
        ("probability", pa.float32()),
        *[(name, pa.string()) for name in ("source", "doc_id", "sent_id")],
        ("line", pa.int64()),
    ]
)


@dataclass(frozen=True)
class Hit:
    place: str
    category: str | None  # None if it is not marked
    probability: float | None
    tokens: list[str]  # of its context, each with any space that follows it
    own: list[int]  # positions in `tokens`


@dataclass(frozen=True)
class Lines:
    """The matches in one part of a corpus."""

    table: pa.Table  # `LINES`, and then the documents' fields
    tokens: pa.Array
    own: pa.Array
    labelled: bool

    def head(self, count: int) -> "Lines":
        return Lines(self.table[:count], self.tokens[:count], self.own[:count], self.labelled)

    def hits(self) -> Iterator[Hit]:
        table = self.table
        columns = occurrences.places(table), table["category"], table["probability"]
        return map(Hit, *(column.to_pylist() for column in (*columns, self.tokens, self.own)))


Find = Callable[[Part | Feed], list[Lines]]
Mapper = Callable[[Find, Iterator[Part | Feed]], Iterable[list[Lines]]]  # it keeps their order


@dataclass(frozen=True)
class Search:
    phrase: Phrase
    selection: Selection
    unmarked: bool
    fields: pa.Schema

    @classmethod
    def of(
        cls,
        typed: str,
        selection: Selection,
        unmarked: bool,
        sample: Sequence[Occurrences],
        model: Provenance | None,
    ) -> "Search":
        sentences = [_with_sentences(found, unmarked) for found in sample]
        return cls(Phrase.learnt(typed, sentences, model), selection, unmarked, _fields(sentences))

    def lines(self, found: Occurrences) -> Lines:
        found = _with_sentences(found, self.unmarked)
        matcher = Matcher(self.phrase, found)
        matching = matcher.marked()
        others = matcher.unmarked(matching) if self.unmarked else []
        return _lines(found.where(matching & self.selection.mask(found.rows)), others, self.fields)

    def in_work(self, work: Part | Feed) -> list[Lines]:
        def read() -> list[Lines]:
            with reading(work.source.location):
                return list(map(self.lines, occurrences.read_occurrences(work, UNUSED)))

        return with_retries(read)


def concordance(
    sources: Sequence[Source],
    typed: str,
    selection: Selection,
    *,
    unmarked: bool = False,
    model: Provenance | None = None,
    mapper: Mapper | None = None,
) -> Iterator[Lines]:
    """In reading order. With no `mapper`, the corpus is read only as far as lines are asked for."""
    works, begun = READER.cut_all(sources), iter(list[Occurrences]())
    sample: list[Occurrences] = []

    def parts() -> Iterator[Occurrences]:
        nonlocal begun
        for work in works:
            yield from (begun := occurrences.read_occurrences(work, UNUSED))

    for found in (unread := parts()):
        sample.append(found)
        if sum(each.words for each in sample) >= SAMPLE_WORDS or len(sample) == _SAMPLE_PARTS:
            break
    search, labelled = Search.of(typed, selection, unmarked, sample, model), unmarked
    here = map(search.lines, chain(sample, begun if mapper else unread))
    for lines in chain(here, chain.from_iterable(mapper(search.in_work, works) if mapper else ())):
        labelled |= lines.labelled
        yield lines
    if not labelled:
        raise occurrences.no_labels()


def limited(parts: Iterable[Lines], limit: int | None) -> Iterator[Lines]:
    for lines in parts:
        if limit is not None and (limit := limit - len(lines.table)) <= 0:
            yield lines.head(len(lines.table) + limit)
            return
        yield lines


def search(sources: Sequence[Source], typed: str, selection: Selection) -> Iterator[Hit]:
    return chain.from_iterable(lines.hits() for lines in concordance(sources, typed, selection))


def _with_sentences(found: Occurrences, unmarked: bool) -> Occurrences:
    """Where the output holds only MWEs, each is a sentence, with a mark for each gap."""
    if found.sentences is not None:
        return found
    if unmarked:
        raise UserError("Output in the `mwes` format has no unmarked words to search")
    rows, gap = found.rows, occurrences.after_gap(found.rows)
    offsets = offsets_of(lengths_of(rows["words"]))
    ends = offsets_of(1 + gap)
    word = np.full(ends[-1], -1)
    word[ends[1:] - 1] = np.arange(len(gap))

    def spaced(name: str) -> pa.Array:
        words = column_of(rows, name).flatten().take(pa.array(word, mask=word < 0))
        return lists_of(ends[offsets], pc.if_else(word < 0, GAP, words))

    own = ("words", "forms", "lemmas", "head", "category", "probability")
    columns = {name: rows[name] for name in rows.column_names if name not in own}
    blank = lists_of(ends[offsets], repeated("_", len(word)))
    columns |= dict.fromkeys(("upos", "feats", "deprel", "misc"), blank)
    columns |= {"form": spaced("forms"), "lemma": spaced("lemmas")}
    columns["head"] = lists_of(ends[offsets], pa.nulls(len(word), pa.int32()))
    ids = (ends[1:] - ends[offsets][owners(offsets)]).astype(np.int32)
    heads = ids[occurrences.is_head(rows)]
    rows = with_columns(rows, words=lists_of(offsets, pa.array(ids)), head=pa.array(heads))
    return replace(
        found, rows=rows, sentences=sentence_table(columns), sentence=np.arange(len(rows))
    )


def _fields(sample: Sequence[Occurrences]) -> pa.Schema:
    """The documents' fields that hold one value, each in a type that suits all these parts."""
    seen: dict[str, list[pa.Schema]] = {}
    for found in sample:
        assert found.sentences is not None
        for field in occurrences.user_fields(found.sentences).schema:
            if not pa.types.is_nested(field.type):
                seen.setdefault(field.name, []).append(pa.schema([field]))
    types = dict.fromkeys(seen, pa.string())
    for name, schemas in seen.items():
        with suppress(pa.ArrowException):
            kind = pa.unify_schemas(schemas, promote_options="permissive").types[0]
            types[name] = pa.string() if pa.types.is_null(kind) else kind
    return pa.schema(types)


def _lines(found: Occurrences, unmarked: list[list[int]], fields: pa.Schema) -> Lines:
    """The MWEs, and other sets of word positions, in reading order."""
    assert found.sentences is not None
    sentences, rows, others = found.sentences, found.rows, len(unmarked)
    sizes = np.append(lengths_of(rows["words"]), list(map(len, unmarked))).astype(np.int64)
    positions = np.append(found.positions, list(chain(*unmarked))).astype(np.int64)
    starts = offsets_of(sizes)[:-1]
    order = np.argsort(positions[starts], kind="stable")
    positions, sizes = positions[ranges(starts[order], sizes[order])], sizes[order]
    offsets, bounds = offsets_of(sizes), offsets_of(lengths_of(sentences["form"]))
    sentence = np.searchsorted(bounds, positions[offsets[:-1]], "right") - 1
    mwe = rows.select(["category", "probability"])
    mwe = mwe.take(pa.array(order, mask=order >= len(rows)))
    ids = lists_of(offsets, pa.array((positions - bounds[sentence].repeat(sizes) + 1).astype("i4")))

    def of_words(name: str) -> pa.Array:
        words = column_of(sentences, name).flatten().take(positions).cast(pa.string())
        return lists_of(offsets, words.fill_null("_"))

    chosen, row = np.unique(sentence, return_inverse=True)
    shown = sentences.select(["form", "misc", "extra_lines"]).take(chosen)
    texts, tokens, own = _contexts(shown, row, ids)
    columns = {
        **texts,
        "forms": occurrences.surfaces(pa.table({"words": ids}), of_words("form")),
        "lemmas": of_words("lemma"),
        "marked": order < len(order) - others,
        "category": mwe["category"],
        "probability": mwe["probability"],
        **{
            name: sentences[name].take(sentence) for name in ("source", "doc_id", "sent_id", "line")
        },
    }
    table, given = pa.table(columns, schema=LINES), occurrences.user_fields(sentences)
    for field in fields:
        values = pa.nulls(len(table), field.type)
        if field.name in given.column_names:
            try:
                values = given[field.name].take(sentence).cast(field.type)
            except pa.ArrowException:
                raise UserError(
                    f"the field '{field.name}' is not {field.type} in all files"
                ) from None
        table = table.append_column("input_" * (field.name in LINES.names) + field.name, values)
    return Lines(table, tokens, own, found.labelled)


def _tokens(sentences: pa.Table) -> tuple[pa.Array, Array]:
    """The text as it was written: its tokens with their spaces, and the token of each word."""
    forms, misc = (column_of(sentences, n).flatten().cast(pa.string()) for n in ("form", "misc"))
    first, size, text, tight = occurrences.multiword_tokens(sentences)
    word = np.arange(len(forms))
    word[first] = len(forms) + np.arange(len(first))
    opens = np.ones(len(forms), bool)
    opens[ranges(first + 1, size - 1)] = False
    opens[offsets_of(lengths_of(sentences["form"]))[:-1]] = True
    tight = np.append(mask_of(pc.match_substring(misc, occurrences.NO_SPACE)), tight)[word[opens]]
    texts = pa.concat_arrays([forms, text]).take(word[opens])
    texts = pc.if_else(pc.equal(texts, ""), "_", texts).fill_null("_")
    return pc.binary_join_element_wise(texts, pc.if_else(tight, "", " "), ""), opens.cumsum() - 1


def _contexts(
    sentences: pa.Table, sentence: Array, ids: pa.Array
) -> tuple[dict[str, pa.Array], pa.Array, pa.Array]:
    """The text before, of and after each match; its tokens; and which of them are its own."""
    tokens, token_of = _tokens(sentences)
    bounds, offsets = offsets_of(lengths_of(sentences["form"])), offsets_of(lengths_of(ids))
    own = token_of[bounds[sentence][owners(offsets)] + np.asarray(ids.flatten()) - 1]
    first, after = own[offsets[:-1]], own[offsets[1:] - 1] + 1
    start = np.maximum(token_of[bounds[sentence]], first - CONTEXT_WORDS)
    stop = np.minimum(token_of[bounds[sentence + 1] - 1] + 1, after + CONTEXT_WORDS)

    def between(starts: Array, stops: Array) -> pa.Array:
        return lists_of(offsets_of(stops - starts), tokens.take(ranges(starts, stops - starts)))

    spans = {"left": (start, first), "match": (first, after), "right": (after, stop)}
    texts = {n: pc.utf8_rtrim(pc.binary_join(between(*span), ""), " ") for n, span in spans.items()}
    return texts, between(start, stop), lists_of(offsets, pa.array(own - start[owners(offsets)]))
