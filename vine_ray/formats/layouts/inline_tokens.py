"""Multiword tokens and empty nodes that stand among the words, and are moved to `extra_lines`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, group_offsets, offsets_of, owners
from vine_ray.errors import UserError
from vine_ray.formats.layouts.names import WORD_IDS, first_of, is_list
from vine_ray.table.schema import (
    CONLLU_COLUMNS,
    EXTRA_LINE,
    NAMES,
    STRING_FIELDS,
    lengths_of,
    lists_of,
    mask_of,
)

_LONGEST_RANGE = 5  # words in a multiword token whose width has to be guessed


def id_numbers(ids: pa.Array) -> tuple[Array, Array, Array]:
    """Each id's first number (-1 if it has none), and which are like 3-4 and like 8.1."""
    distinct = ids.cast(pa.string()).fill_null("").dictionary_encode()
    pattern = r"^(?P<number>\d{1,9})(?:\.0|(?P<mark>[-.])\d+)?$"
    found = pc.extract_regex(distinct.dictionary, pattern).take(distinct.indices)
    number, mark = pc.struct_field(found, "number"), pc.struct_field(found, "mark")
    return (
        np.asarray(number.cast(pa.int32()).fill_null(-1)),
        mask_of(pc.equal(mark, "-")),
        mask_of(pc.equal(mark, ".")),
    )


def without_inline_tokens(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """Lists over words alone. Sentences whose ids do not count up are marked unreadable.

    A token that is no word is known by its id or, with no ids, by lacking a head and a relation.
    """
    lengths = lengths_of(columns["form"])
    causes = columns["unreadable_cause"]
    readable = mask_of(causes.is_null())
    rows = pa.array(np.arange(len(lengths)), mask=~readable)
    sentence = owners(offsets_of(lengths * readable))

    def flat(column: pa.Array) -> pa.Array:
        return (column if readable.all() else column.take(rows)).flatten()

    def over_tokens(column: pa.Array) -> bool:
        return is_list(column.type) and bool((lengths_of(column) == lengths)[readable].all())

    def text(name: str, tokens: Array) -> pa.Array:
        return flat(columns[name]).take(tokens).cast(pa.string()).fill_null("_")

    ids = first_of(
        {n: c for n, c in columns.items() if n not in NAMES and over_tokens(c)}, WORD_IDS
    )
    number = None
    if ids is not None:
        number, is_range, is_empty_node = id_numbers(flat(ids))
    if number is None or (number < 0).all():  # there are no ids
        ids, headless = None, mask_of(flat(columns["head"]).is_null())
        if not headless.any():
            return columns
        parsed = np.bincount(sentence[~headless], minlength=len(lengths)) > 0
        bare = np.flatnonzero(headless & parsed[sentence])
        blank = {n: mask_of(pc.equal(text(n, bare), "_")) for n in ("upos", "deprel", "deps")}
        is_range, is_empty_node = np.zeros((2, len(sentence)), bool)
        is_range[bare] = blank["deprel"] & blank["deps"] & blank["upos"]
        is_empty_node[bare] = blank["deprel"] & ~blank["deps"]
    is_word = ~(is_range | is_empty_node)
    word_offsets = group_offsets(sentence[is_word], len(lengths))
    words_so_far: Array = np.cumsum(is_word) - word_offsets[sentence]
    if ids is not None and number is not None:
        if (number[is_word] == words_so_far[is_word] - 1).all() and is_word.any():
            raise zero_based("token ids")
        wrong = np.bincount(sentence[is_word & (number != words_so_far)], minlength=len(lengths))
        causes = pc.coalesce(causes, pc.if_else(wrong > 0, "word ids do not count up from 1", None))
    if is_word.all():
        return {**columns, "unreadable_cause": causes}

    extra = np.flatnonzero(~is_word)
    if ids is not None:
        written = flat(ids).take(extra).cast(pa.string())
    else:
        forms = text("form", np.arange(len(sentence)))
        written = _guessed_ids(forms, sentence, words_so_far, is_word, is_range)
    fields = [text(name.lower(), extra) for name in CONLLU_COLUMNS[1:]]
    lines = pc.binary_join_element_wise(
        written, *[pc.replace_substring_regex(field, r"[\t\n]", " ") for field in fields], "\t"
    )
    after = pa.array(words_so_far[extra], pa.int32())
    result = {
        **columns,
        "unreadable_cause": causes,
        "extra_lines": lists_of(
            group_offsets(sentence[extra], len(lengths)),
            pa.StructArray.from_arrays([after, lines], fields=list(EXTRA_LINE)),
        ),
    }
    for name, column in columns.items():
        if (name in (*STRING_FIELDS, "head") or name not in NAMES) and over_tokens(column):
            sizes = lengths_of(column)
            kept = np.ones(sizes.sum(), bool)
            kept[np.repeat(readable, sizes)] = is_word
            sizes = np.where(readable, np.diff(word_offsets), sizes)
            result[name] = lists_of(offsets_of(sizes), column.flatten().filter(kept))
    return result


def _guessed_ids(
    forms: pa.Array, sentence: Array, words_so_far: Array, is_word: Array, is_range: Array
) -> pa.Array:
    """A token covers the next words if they have as many letters as it has, and otherwise two."""
    extra = np.flatnonzero(~is_word)
    after = words_so_far[extra]
    letters = np.cumsum(np.asarray(pc.utf8_length(forms)))
    own = np.diff(letters, prepend=0)[extra]
    width = np.full(len(extra), 2)
    for count in range(3, _LONGEST_RANGE + 1):
        last = np.minimum(extra + count, len(forms) - 1)
        fits = (letters[last] - letters[extra] == own) & (words_so_far[last] == after + count)
        width[fits & (sentence[last] == sentence[extra])] = count
    since_word = extra - np.maximum.accumulate(np.where(is_word, np.arange(len(forms)), -1))[extra]
    ranges = is_range[extra]
    first, second = after + ranges, np.where(ranges, after + width, since_word)
    return pc.binary_join_element_wise(
        pa.array(first).cast(pa.string()),
        pa.array(second).cast(pa.string()),
        pc.if_else(ranges, "-", "."),
    )


def zero_based(what: str) -> UserError:
    return UserError(
        f"its {what} are zero-based: they count words from 0. "
        "Count from 1 in each sentence, and give the root the head 0"
    )
