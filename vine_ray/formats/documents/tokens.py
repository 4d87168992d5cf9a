"""Tokens of raw text as the words of the sentence table, each with its place in its document."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, group_offsets, offsets_of, owners, select_groups
from vine_ray.formats.documents.slices import TextSlices
from vine_ray.table.normal import normal_strings
from vine_ray.table.schema import EXTRA_LINE, lists_of, mask_of, repeated
from vine_ray.table.words import Strings


class Splits(NamedTuple):
    words: Strings
    offsets: Array  # of each token's words


class Spans(NamedTuple):
    forms: pa.Array
    start: Array  # in a text that holds several documents
    stop: Array
    joined: Array  # whether no space follows
    shift: Array  # from a place in that text to the place in its own document

    def take(self, chosen: Array) -> "Spans":
        return Spans(self.forms.take(chosen), *(values[chosen] for values in self[1:]))

    def misc(self) -> pa.Array:
        opening = pc.if_else(pa.array(self.joined), "SpaceAfter=No|TokenRange=", "TokenRange=")
        return concatenated(opening, self.start + self.shift, ":", self.stop + self.shift)


def concatenated(*parts: str | Array | pa.Array) -> pa.Array:
    texts = [pa.array(x).cast(pa.string()) if isinstance(x, np.ndarray) else x for x in parts]
    return pc.binary_join_element_wise(*texts, "")


def word_columns(
    tokens: Spans, offsets: Array, splits: Splits | None, text: TextSlices
) -> dict[str, pa.Array]:
    """`offsets` are those of each sentence's tokens."""
    words, columns = tokens, {}
    if splits is not None:
        several = np.flatnonzero(np.diff(splits.offsets) > 1)
        words = _words(tokens, several, splits, text)
        columns["extra_lines"] = _range_lines(tokens.take(several), several, offsets, splits)
        offsets = splits.offsets[offsets]
    over_words = {
        "form": words.forms,
        "deps": repeated("_", len(words.forms)),
        "misc": words.misc(),
        "start_char": pa.array(words.start + words.shift),
        "end_char": pa.array(words.stop + words.shift),
    }
    return columns | {name: lists_of(offsets, values) for name, values in over_words.items()}


def _words(tokens: Spans, several: Array, splits: Splits, text: TextSlices) -> Spans:
    """A word has its own characters if its token spells it out (*don't*, *trata-se*).

    Otherwise it has all of the token's (*zum*).
    """
    words, whole = tokens.take(owners(splits.offsets)), tokens.take(several)
    inner, bounds = select_groups(splits.offsets, several)
    spelt, token = splits.words.values.take(splits.words.codes[inner]), owners(bounds)
    written, parts = pc.utf8_lower(normal_strings(whole.forms)), lists_of(bounds, spelt)
    plain, hyphenated = (
        mask_of(pc.equal(pc.utf8_lower(pc.binary_join(parts, gap)), written)) for gap in ("", "-")
    )
    lengths = np.asarray(pc.utf8_length(spelt))
    before = offsets_of(lengths + hyphenated[token])
    fills = np.diff(before[bounds]) - hyphenated == whole.stop - whole.start
    exact = ((plain | hyphenated) & fills)[token]
    start = whole.start[token] + exact * (before[:-1] - before[bounds[token]])
    stop = np.where(exact, start + lengths, whole.stop[token])
    words.start[inner], words.stop[inner], words.joined[inner] = start, stop, False
    is_inner = np.bincount(inner, minlength=len(words.start)) > 0
    own = pc.if_else(pa.array(exact), text.between(start, stop), spelt)
    return words._replace(forms=pc.replace_with_mask(words.forms, is_inner, own))


def _range_lines(tokens: Spans, several: Array, offsets: Array, splits: Splits) -> pa.Array:
    sentence = np.searchsorted(offsets, several, "right") - 1
    after, last = (splits.offsets[several + n] - splits.offsets[offsets[sentence]] for n in (0, 1))
    lines = concatenated(after + 1, "-", last, "\t", tokens.forms, "\t_" * 7 + "\t", tokens.misc())
    fields = [pa.array(after.astype(np.int32)), lines]
    structs = pa.StructArray.from_arrays(fields, fields=list(EXTRA_LINE))
    return lists_of(group_offsets(sentence, len(offsets) - 1), structs)
