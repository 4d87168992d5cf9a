"""The sentence table to CoNLL-U or .cupt bytes."""

from itertools import pairwise, zip_longest
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.errors import UserError
from vine_ray.formats.conll import codes, source_ids
from vine_ray.table.schema import (
    CONLLU_COLUMNS,
    CUPT_COLUMNS,
    HEADER,
    MWE_COLUMN,
    STRING_FIELDS,
    UNNAMED_COLUMN,
    column_of,
    lengths_of,
    lists_of,
    mask_of,
    repeated,
    string_buffers,
    with_columns,
    without_words,
)

TextFormat = Literal["cupt", "conllu"]
_HEADER_LINE = r"(?m)^#[ \t]*global\.columns[ \t]*=.*\n"


def render_text(
    table: pa.Table, text_format: TextFormat, *, header: bool = True, add_ids: bool = True
) -> bytes:
    """With `header`, a .cupt starts by naming its columns even if the first sentence does not.

    With `add_ids`, sentences that become .cupt gain the `# source_sent_id` that it requires.
    """
    table = _with_uneven_rows_as_text(table)
    layouts = column_of(table, "text_columns").fill_null(" ".join(CUPT_COLUMNS))
    changes = np.flatnonzero(mask_of(pc.not_equal(layouts[1:], layouts[:-1]))) + 1
    if not len(table):
        return f"{HEADER}{' '.join(CUPT_COLUMNS)}\n".encode() * (header and text_format == "cupt")
    return b"".join(
        _Run(table[start:stop], layouts[start].as_py(), text_format, add_ids).render(
            header or start > 0
        )
        for start, stop in pairwise([0, *changes.tolist(), len(table)])
    )


def _with_uneven_rows_as_text(table: pa.Table) -> pa.Table:
    """Rows of another program's Parquet whose lists disagree, as text that loses none of them."""
    uneven = mask_of(
        pc.and_(table["unreadable_cause"].is_valid(), table["unreadable_text"].is_null())
    )
    if not uneven.any():
        return table
    names = [name.lower() for name in CONLLU_COLUMNS[1:]]
    texts = [
        "".join(
            "\t".join([str(index), *[" ".join(str(v).split()) for v in values], "_"]) + "\n"
            for index, values in enumerate(
                zip_longest(*[row[n] or [] for n in names], fillvalue="_"), 1
            )
        ).encode()
        for row in table.filter(uneven).select(names).to_pylist()
    ]
    kept = pc.replace_with_mask(column_of(table, "unreadable_text"), uneven, pa.array(texts))
    return with_columns(without_words(table, uneven), unreadable_text=kept)


def _one_line(strings: pa.Array) -> pa.Array:
    """Fields that cannot break a line: other programs' Parquet may hold nulls and tabs."""
    if pa.types.is_dictionary(strings.type):
        return _one_line(strings.dictionary).take(strings.indices).fill_null("_")
    offsets, data = string_buffers(strings)
    if offsets[-1] > offsets[0] and data[offsets[0] : offsets[-1]].min() <= ord("\n"):
        strings = pc.replace_substring_regex(strings, r"[\t\n]", " ")
    return strings.fill_null("_")


def _numerals(numbers: pa.Array) -> pa.Array:
    return numbers.cast(pa.string()).fill_null("_")


def _overridden(values: pa.Array, offsets: Array, verbatim: pa.Array) -> pa.Array:
    """`values`, but with the text kept from the input where there is some."""
    if verbatim.null_count == len(verbatim):
        return values
    mask = np.repeat(mask_of(verbatim.is_valid()), np.diff(offsets))
    return pc.replace_with_mask(values, pa.array(mask), verbatim.flatten())


class _Run:
    """Sentences that were read with the same columns."""

    def __init__(
        self, table: pa.Table, layout: str, text_format: TextFormat, add_ids: bool
    ) -> None:
        self.table, self.text_format, self.add_ids = table, text_format, add_ids
        self.read_as = tuple(layout.split())
        self.others = [name for name in self.read_as if name not in CUPT_COLUMNS]
        named = [name for name in self.others if not name.removeprefix(UNNAMED_COLUMN).isdigit()]
        if text_format == "conllu" and named:
            raise UserError(f"CoNLL-U has no place for the column {named[0]}: write .cupt")
        self.word_offsets = offsets_of(lengths_of(table["form"]))
        extras = column_of(table, "extra_lines")
        extra_offsets = offsets_of(lengths_of(extras))
        self.extras = extras.flatten()
        self.token_offsets = self.word_offsets + extra_offsets
        after = self.word_offsets[owners(extra_offsets)] + np.asarray(self.extras.field("after"))
        self.extra_lines = after + np.arange(len(after))
        self.word_lines = np.delete(np.arange(self.token_offsets[-1]), self.extra_lines)

    def render(self, header: bool) -> bytes:
        fields = self._word_fields()
        columns = (*CONLLU_COLUMNS, *self.others)
        if self.text_format == "cupt":
            gained = [
                name
                for name in ("HEAD", "DEPREL", "MISC")  # our work, if the input had no such column
                if name not in self.read_as and pc.not_equal(fields[name], "_").true_count
            ]
            columns = tuple(dict.fromkeys([*self.read_as, *gained, MWE_COLUMN]))
        lines = self._token_lines(fields, columns)
        blocks = pc.binary_join_element_wise(
            self._comments(columns, header),
            pc.binary_join(lists_of(self.token_offsets, lines), "\n"),
            pa.array(["", "\n", "\n\n"]).take(self._line_feeds()),
            "",
        ).cast(pa.binary())
        unreadable = column_of(self.table, "unreadable_text")
        opening = b""
        if unreadable.null_count < len(unreadable):
            unreadable = self._with_new_header(unreadable, columns)
            kept = pc.binary_join_element_wise(unreadable, b"\n", b"")
            blocks = pc.coalesce(kept, blocks)
            line = self._header(columns).encode()
            first = unreadable[0].as_py()
            if header and self.text_format == "cupt" and first and not first.startswith(line[:-1]):
                opening = line
        offsets, data = string_buffers(blocks)
        return opening + data[offsets[0] : offsets[-1]].tobytes()

    def _line_feeds(self) -> Array:
        return np.where(np.diff(self.token_offsets) > 0, 2 - mask_of(self.table["runs_on"]), 0)

    def _word_fields(self) -> dict[str, pa.Array]:
        table, offsets = self.table, self.word_offsets
        fields = {n.upper(): _one_line(column_of(table, n).flatten()) for n in STRING_FIELDS}
        ids = np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
        fields["ID"] = _numerals(pa.array(np.arange(1, ids.max(initial=0) + 2))).take(ids)
        heads = _numerals(column_of(table, "head").flatten())
        fields["HEAD"] = _overridden(heads, offsets, column_of(table, "head_text"))
        if self.others:
            fields |= _split(column_of(table, "other_fields").flatten(), self.others)
        return fields

    def _token_lines(self, fields: dict[str, pa.Array], columns: tuple[str, ...]) -> pa.Array:
        verbatim = column_of(self.table, "mwe_text")
        labels = codes.render_codes(self.table, self.token_offsets, self.word_lines)
        if self.text_format == "cupt":
            labels = _overridden(labels, self.token_offsets, verbatim)
        fields[MWE_COLUMN] = labels.take(self.word_lines) if len(self.extras) else labels
        if self.text_format == "conllu":
            # `_` says that annotation passed a sentence over, so it needs a labelled neighbour.
            any_labelled = self.table["mwes"].null_count < len(self.table)
            hidden = [codes.NO_MWE] if any_labelled else [codes.NO_MWE, codes.UNLABELLED]
            shown = ~mask_of(pc.is_in(fields[MWE_COLUMN], pa.array(hidden)))
            fields["MISC"] = codes.join_misc(fields["MISC"], fields[MWE_COLUMN], shown)
        lines = pc.binary_join_element_wise(*[fields[name] for name in columns], "\t")
        if not len(self.extras):
            return lines
        extra = _split(self.extras.field("line"), [*CONLLU_COLUMNS, *self.others])
        extra[MWE_COLUMN] = labels.take(self.extra_lines)
        extra_lines = pc.binary_join_element_wise(*[extra[name] for name in columns], "\t")
        order = np.empty(len(labels), np.int64)
        order[np.concatenate([self.word_lines, self.extra_lines])] = np.arange(len(labels))
        return pa.concat_arrays([lines, extra_lines]).take(order)

    def _header(self, columns: tuple[str, ...]) -> str:
        return f"{HEADER}{' '.join(columns)}\n" if self.text_format == "cupt" else ""

    def _with_new_header(self, texts: pa.Array, columns: tuple[str, ...]) -> pa.Array:
        if columns == self.read_as:
            return texts
        escaped = self._header(columns).replace("\\", "\\\\")
        return pc.replace_substring_regex(texts, _HEADER_LINE, escaped)

    def _comments(self, columns: tuple[str, ...], header: bool) -> pa.Array:
        comments = column_of(self.table, "comments")
        from_cupt = mask_of(comments.is_valid()) & (MWE_COLUMN in self.read_as)
        if comments.null_count:
            ids = column_of(self.table, "sent_id")
            named = pc.binary_join_element_wise("# sent_id = ", _one_line(ids), "")
            comments = pc.coalesce(comments, pc.if_else(ids.is_valid(), named, ""))
        if self.text_format == "conllu" and from_cupt.any():
            comments = source_ids.removed(comments, self.table)
        elif self.text_format == "cupt" and self.add_ids and not from_cupt.all():
            wanted = ~from_cupt & (np.diff(self.token_offsets) > 0)
            comments = source_ids.added(comments, self.table, wanted)
        ended = pc.binary_join_element_wise(comments, "\n", "")
        comments = pc.if_else(pc.equal(comments, ""), "", ended)
        comments, line = self._with_new_header(comments, columns), self._header(columns)
        if header and line and not pc.match_substring_regex(comments[0], _HEADER_LINE).as_py():
            comments = pa.concat_arrays([repeated(line + comments[0].as_py(), 1), comments[1:]])
        return comments


def _split(lines: pa.Array, names: list[str]) -> dict[str, pa.Array]:
    parts = pc.split_pattern(lines, "\t")
    return {name: pc.list_element(parts, index) for index, name in enumerate(names)}
