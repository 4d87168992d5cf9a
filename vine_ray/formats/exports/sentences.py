"""What the exports say of a batch of sentences: their words, text, MWEs and own fields."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, group_offsets, offsets_of, owners, ranges
from vine_ray.formats.documents.tokens import concatenated
from vine_ray.formats.exports.strings import ONE_LINE, either, joined, replaced
from vine_ray.formats.mwe_rows import CHARACTERS
from vine_ray.table.mwes import Mwes, is_verbal
from vine_ray.table.schema import NAMES, column_of, lengths_of, mask_of
from vine_ray.table.words import Strings, Words

_RANGE_LINE = (
    r"^(?P<first>\d{1,6})-(?P<last>\d{1,6})\t(?P<form>[^\t]+)(?:\t[^\t]*){7}\t(?P<misc>.*)"
)
_NO_SPACE = "SpaceAfter=No"


class Tokens(NamedTuple):
    """The text's own units. A multiword token is one, unless it spells its words out (*don't*)."""

    forms: pa.Array
    of_word: Array  # each word's token
    offsets: Array  # of each sentence's tokens
    spaced: Array  # whether a space follows, in the sentence

    def text(self) -> pa.Array:
        return joined(self.offsets, concatenated(self.forms, either(self.spaced, " ")))


class Sentences:
    def __init__(self, table: pa.Table) -> None:
        self.words = Words(table)
        self.table, self.offsets = self.words.table, self.words.offsets
        self.mwes = Mwes.from_table(self.table)
        self._terms: dict[str, Strings] = {}

    def __len__(self) -> int:
        return len(self.table)

    def column(self, name: str, escapes: Mapping[str, str] | None = None) -> pa.Array:
        """A string for each word, on one line and never empty."""
        strings = self.words.written(name)
        return replaced(_tidy(strings.values), escapes or {}).take(strings.codes)

    @cached_property
    def ids(self) -> Array:
        return np.arange(len(self.words)) - self.offsets[self.words.sentence] + 1

    @cached_property
    def sources(self) -> pa.Array:
        return column_of(self.table, "source").fill_null("")

    @cached_property
    def file_names(self) -> pa.Array:
        """The name of the file that each sentence first came from."""
        sources = Strings.of(self.sources)
        names = [path.rpartition("/")[2] or "corpus" for path in sources.values.to_pylist()]
        return pa.array(names, pa.string()).take(sources.codes)

    @cached_property
    def document_ids(self) -> pa.Array:
        """A file with no document ids is one document."""
        return _or_else(column_of(self.table, "doc_id"), self.file_names)

    @cached_property
    def sentence_ids(self) -> pa.Array:
        lines = column_of(self.table, "line").fill_null(0).cast(pa.string())
        return _or_else(column_of(self.table, "sent_id"), concatenated(self.file_names, ":", lines))

    @property
    def fields(self) -> pa.Table:
        """The user's own columns."""
        ours = (*NAMES, *CHARACTERS)
        return self.table.select([name for name in self.table.column_names if name not in ours])

    @cached_property
    def tokens(self) -> Tokens:
        forms, misc = self.column("form"), self.words.written("misc")
        spaced = ~mask_of(pc.match_substring(misc.values, _NO_SPACE))[misc.codes]
        opens_token = np.ones(len(forms), bool)
        first, width, whole, whole_misc = self._multiword_tokens()
        if len(first):
            inner = ranges(first, width)
            spaced[inner] = False
            spaced[first + width - 1] = ~mask_of(pc.match_substring(whole_misc, _NO_SPACE))
            fused = mask_of(pc.not_equal(joined(offsets_of(width), forms.take(inner)), whole))
            opens_token[ranges(first[fused] + 1, width[fused] - 1)] = False
            choice = np.arange(len(forms))
            choice[first[fused]] = len(forms) + np.flatnonzero(fused)
            forms = pa.concat_arrays([forms, whole]).take(choice[opens_token])
        spaced[self.offsets[1:][np.diff(self.offsets) > 0] - 1] = False
        before = offsets_of(opens_token)
        return Tokens(forms, before[1:] - 1, before[self.offsets], spaced[np.roll(opens_token, -1)])

    def _multiword_tokens(self) -> tuple[Array, Array, pa.Array, pa.Array]:
        """First word, width, form and MISC of those that lie in their sentence and apart."""
        extras = column_of(self.table, "extra_lines")
        found = pc.extract_regex(extras.flatten().field("line"), _RANGE_LINE)
        sentence = np.repeat(np.arange(len(self)), lengths_of(extras))[mask_of(found.is_valid())]
        found = found.drop_null()
        start, stop = (
            self.offsets[sentence] + np.asarray(found.field(name).cast(pa.int64())) - shift
            for name, shift in (("first", 1), ("last", 0))
        )
        inside = (start >= self.offsets[sentence]) & (stop <= self.offsets[sentence + 1])
        taken = np.maximum.accumulate(np.append(0, stop * inside))[:-1]
        sound = inside & (start >= taken) & (stop > start)
        found = found.filter(sound)
        return start[sound], (stop - start)[sound], _tidy(found.field("form")), found.field("misc")

    def terms(self, column: str) -> Strings:
        """Lemmas or forms in lower case, with `_` for a space. Punctuation is an empty string."""
        if column not in self._terms:
            strings = self.words[column]
            values = pc.utf8_lower(_tidy(strings.values))
            values = pc.binary_join(pc.utf8_split_whitespace(values), "_")
            is_word = pc.match_substring_regex(values, r"[\pL\pN\p{So}]")
            self._terms[column] = Strings(pc.if_else(is_word, values, ""), strings.codes)
        return self._terms[column]

    @cached_property
    def categories(self) -> pa.Array:
        return _tidy(pa.array(self.mwes.categories, pa.string())).take(self.mwes.category)

    @cached_property
    def expressions(self) -> pa.Array:
        """Each MWE as one token, such as `make_decision`.

        A verbal one starts with its verb, so that *a decision was made* has the same name.
        """
        mwes, mwe, upos = self.mwes, owners(self.mwes.offsets), self.words["upos"]
        verbal = np.array([*map(is_verbal, mwes.categories)], bool)[mwes.category][mwe]
        members = mwe << 32 | self.ids[mwes.words]
        governed = np.isin(mwe << 32 | self.words.head_ids[mwes.words].clip(0), members)
        claim = upos.among(["VERB"])[mwes.words] * (3 - governed) + upos.among(["AUX"])[mwes.words]
        claim *= verbal
        leads = np.zeros(len(mwe), bool)
        leads[np.lexsort((-claim, mwe))[mwes.offsets[:-1]]] = True
        return self.as_one_token("lemma", mwes.words[np.lexsort((~leads, mwe))])

    def as_one_token(self, column: str, words: Array) -> pa.Array:
        """`words` are those of all the MWEs, in the order wanted within each."""
        terms = self.terms(column)
        parts = terms.values.take(terms.codes[words])
        kept = mask_of(pc.not_equal(parts, ""))
        offsets = group_offsets(owners(self.mwes.offsets)[kept], len(self.mwes))
        return _or_else(joined(offsets, parts.filter(kept), "_"), "_")


def _tidy(strings: pa.Array) -> pa.Array:
    return _or_else(pc.utf8_trim_whitespace(replaced(strings, ONE_LINE)), "_")


def _or_else(strings: pa.Array, default: pa.Array | str) -> pa.Array:
    return pc.if_else(pc.not_equal(strings, "").fill_null(False), strings, default)
