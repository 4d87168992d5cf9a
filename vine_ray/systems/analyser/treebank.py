"""A treebank's tokens, and the text that they were cut from."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, owners, ranges
from vine_ray.systems.analyser.pieces import Pieces
from vine_ray.table.normal import normal_strings
from vine_ray.table.schema import column_of, lengths_of, lists_of, mask_of
from vine_ray.table.words import Strings, Words

_NO_SPACE = "SpaceAfter=No"
_RANGE = r"^(?P<first>\d+)-(?P<last>\d+)\t(?P<form>[^\t]*)(?P<rest>.*)"


@dataclass(frozen=True)
class Surface:
    """Token `t` stands at `start[t]:stop[t]` in the text, and has the words from `first[t]` on."""

    text: str
    start: Array
    stop: Array
    first: Array
    offsets: Array  # of each sentence's tokens

    @classmethod
    def of(cls, words: Words, paragraph_ends: Array) -> "Surface":
        """`paragraph_ends` masks the sentences that end a paragraph."""
        forms, misc = words["form"], words["misc"]
        spelt = np.array(forms.values.to_pylist(), object)[forms.codes]
        joined = mask_of(pc.match_substring(misc.values, _NO_SPACE))[misc.codes]
        extras = column_of(words.table, "extra_lines")
        found = pc.extract_regex(extras.flatten().field("line"), _RANGE)
        sentence = owners(offsets_of(lengths_of(extras)))[mask_of(found.is_valid())]
        found = found.drop_null()
        first, last = (
            words.offsets[sentence] + np.asarray(found.field(name).cast(pa.int64())) - 1
            for name in ("first", "last")
        )
        inside = (first >= words.offsets[sentence]) & (last < words.offsets[sentence + 1])
        found, first, last = found.filter(inside), first[inside], last[inside]
        spelt[first] = normal_strings(found.field("form")).to_pylist()
        joined[first] = mask_of(pc.match_substring(found.field("rest"), _NO_SPACE))
        tokens = np.delete(np.arange(len(words)), ranges(first + 1, last - first))
        offsets = np.searchsorted(tokens, words.offsets)
        spaces = np.where(joined[tokens], "", " ").astype(object)
        spaces[offsets[1:] - 1] = np.where(paragraph_ends, "\n", " ")
        lengths = np.fromiter(map(len, spelt[tokens]), np.int64, len(tokens))
        start = offsets_of(lengths + np.fromiter(map(len, spaces), np.int64, len(tokens)))[:-1]
        return cls("".join(spelt[tokens] + spaces), start, start + lengths, tokens, offsets)

    def in_whole_pieces(self, pieces: Pieces) -> "Surface":
        """Tokens that meet inside a run of letters (*can* and *not*) become one multiword token."""
        opens = np.isin(self.start, pieces.start)
        opens[self.offsets[:-1]] = True
        kept = np.flatnonzero(opens)
        stop = self.stop[np.append(kept, len(opens))[1:] - 1]
        offsets = np.searchsorted(kept, self.offsets)
        return Surface(self.text, self.start[kept], stop, self.first[kept], offsets)

    def spelt_as_words(self, forms: Strings) -> pa.Array:
        """Each token's words, with spaces between."""
        bounds = np.append(self.first, len(forms.codes))
        return pc.binary_join(lists_of(bounds, forms.values.take(forms.codes)), " ")


def files_that_have(words: Words, flags: Array) -> Array:
    """The sentences of each file in which some word is flagged."""
    file = Strings.of(column_of(words.table, "source")).codes
    return np.isin(file, file[words.sentence[flags]])


def files_with_spacing(words: Words) -> Array:
    """The sentences from which the text can be restored; all, if none records its spaces."""
    misc = words["misc"]
    chosen = files_that_have(words, mask_of(pc.match_substring(misc.values, _NO_SPACE))[misc.codes])
    return chosen | ~chosen.any()
