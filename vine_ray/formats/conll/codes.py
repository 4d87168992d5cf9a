"""PARSEME's codes (`1:VID;2`) to MWEs and back."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, group_offsets, offsets_of, owners, ranges
from vine_ray.table.mwes import Mwes
from vine_ray.table.schema import column_of, lengths_of, lists_of, mask_of

NO_MWE, UNLABELLED = "*", "_"
_CODE = r"\d{1,6}(?::[^;|\t]+)?"
_CODES = rf"{_CODE}(?:;{_CODE})*"
# Some treebanks use MWE= for other things (MWE=por_exemplo, MWE=10:00_horas). Those are left alone.
_MISC_CODE = r"\d{1,6}(?::[^;|\t\d][^;|\t]*)?"
_IN_MISC = rf"(?:^|\|)MWE=(?P<codes>{_MISC_CODE}(?:;{_MISC_CODE})*|[_*])(?P<rest>\||$)"


def is_label(codes: pa.Array) -> Array:
    blank = pa.array([NO_MWE, UNLABELLED, "-", ""])
    return ~mask_of(pc.is_in(pc.ascii_rtrim_whitespace(codes), blank))


def malformed(codes: pa.Array) -> Array:
    """The positions of values that are not MWE codes."""
    labelled = np.flatnonzero(is_label(codes))
    return labelled[~mask_of(pc.match_substring_regex(codes.take(labelled), rf"^{_CODES} *$"))]


def look_like_codes(values: pa.Array) -> bool:
    """Whether a column that has no name holds MWE codes, rather than entities or counts."""
    labels = values.filter(is_label(values))
    typical = pc.equal(values, NO_MWE).true_count
    typical += pc.match_substring_regex(labels, r"^\d+:\pL").true_count
    return not len(labels) or bool(typical > len(malformed(labels)))


def parse_codes(codes: pa.Array, first_word: Array, width: Array, sentence: Array) -> Mwes:
    """The MWEs in the codes of token lines, each of which covers `width` words."""
    lines = np.flatnonzero(is_label(codes) & (width > 0))
    split = pc.split_pattern(pc.ascii_rtrim_whitespace(codes.take(lines)), ";")
    line = np.repeat(lines, lengths_of(split))
    parts = pc.extract_regex(split.flatten(), r"(?P<number>\d+):?(?P<category>.*)")
    number = np.asarray(parts.field("number").cast(pa.int64()))
    keys, mwe = np.unique(sentence[line].astype(np.int64) << 32 | number, return_inverse=True)

    names = parts.field("category").dictionary_encode()
    named = np.flatnonzero(mask_of(pc.not_equal(parts.field("category"), "")))[::-1]
    categories = (*names.dictionary.to_pylist(), UNLABELLED)
    category = np.full(len(keys), len(categories) - 1)
    category[mwe[named]] = np.asarray(names.indices)[named]

    pairs = np.unique(np.repeat(mwe, width[line]) << 32 | ranges(first_word[line], width[line]))
    return Mwes(
        group_offsets(pairs >> 32, len(keys)),
        pairs & 0xFFFFFFFF,
        category,
        categories,
        np.full(len(keys), np.nan, np.float32),
    )


def render_codes(table: pa.Table, token_offsets: Array, word_lines: Array) -> pa.Array:
    """A code for each token line, from the `mwes` column."""
    column, mwes = column_of(table, "mwes"), Mwes.from_table(table)
    unlabelled = np.repeat(mask_of(column.is_null()), np.diff(token_offsets))

    # Sentences with no blank line between them share one run of numbers.
    per_sentence = offsets_of(lengths_of(column))
    opens_block = np.ones(len(table), bool)
    opens_block[1:] = ~mask_of(table["runs_on"])[:-1]
    block_start = np.maximum.accumulate(np.where(opens_block, per_sentence[:-1], 0))
    number = np.arange(len(mwes)) - block_start[owners(per_sentence)] + 1

    mwe = owners(mwes.offsets)
    suffixes = pa.array(["", *[f":{name}" for name in mwes.categories]])
    is_first = np.arange(len(mwe)) == mwes.offsets[mwe]
    entries = pc.binary_join_element_wise(
        pa.array(number[mwe]).cast(pa.string()),
        suffixes.take(np.where(is_first, mwes.category[mwe] + 1, 0)),
        "",
    )
    words, counts = np.unique(mwes.words, return_counts=True)
    by_word = lists_of(offsets_of(counts), entries.take(np.argsort(mwes.words, kind="stable")))
    choice = unlabelled.astype(np.int32)
    choice[word_lines[words]] = np.arange(2, len(words) + 2)
    values = [pa.array([NO_MWE, UNLABELLED]), pc.binary_join(by_word, ";")]
    return pa.concat_arrays(values).take(choice)


def split_misc(misc: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """MISC without its MWE= codes, and those codes if there are any."""
    holds = pc.match_substring(misc, "MWE=")
    if not holds.true_count:
        return misc, None
    found = pc.extract_regex(misc.filter(holds), _IN_MISC)
    if found.null_count == len(found):
        return misc, None
    rest = pc.replace_substring_regex(misc.filter(holds), _IN_MISC, r"\2", max_replacements=1)
    rest = pc.utf8_ltrim(rest, "|")
    rest = pc.if_else(pc.equal(rest, ""), "_", rest)
    codes = pc.struct_field(found, "codes").fill_null(NO_MWE)
    stars = pa.repeat(pa.scalar(NO_MWE), len(misc))
    return pc.replace_with_mask(misc, holds, rest), pc.replace_with_mask(stars, holds, codes)


def join_misc(misc: pa.Array, codes: pa.Array, shown: Array) -> pa.Array:
    """MISC with the codes of the `shown` lines added as MWE=."""
    mask = pa.array(shown)
    before = pc.ascii_rtrim_whitespace(misc.filter(mask))
    prefix = pc.if_else(pc.equal(before, "_"), "", pc.binary_join_element_wise(before, "|", ""))
    joined = pc.binary_join_element_wise(prefix, codes.filter(mask), "MWE=")
    return pc.replace_with_mask(misc, mask, joined)
