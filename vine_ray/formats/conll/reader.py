"""CoNLL-U and .cupt bytes to the sentence table."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, group_offsets
from vine_ray.errors import UserError
from vine_ray.formats.conll import codes, scan
from vine_ray.formats.conll.context import Context, documents, headers
from vine_ray.table.schema import (
    CONLLU_COLUMNS,
    CUPT_COLUMNS,
    EXTRA_LINE,
    MAX_LINE_BYTES,
    MAX_SENTENCE_WORDS,
    MWE_COLUMN,
    STRING_FIELDS,
    UNNAMED_COLUMN,
    concatenate,
    lists_of,
    mask_of,
    repeated,
    sentence_table,
    with_columns,
)

_CONLLX_COLUMNS = CONLLU_COLUMNS[:8]
_CAUSES = {
    scan.FIELD_COUNT: "{found} tab-separated fields where {expected} were expected",
    scan.BAD_ID: "the ID is not a number, a range or an empty node's",
    scan.ID_ORDER: "word ids do not count up from 1",
    scan.BAD_HEAD: "HEAD is not a number",
    scan.INNER_COMMENT: "a comment among the words",
    scan.LONG_LINE: f"a line is over the limit of {MAX_LINE_BYTES:,} bytes",
    scan.LONG_SENTENCE: f"the sentence is over the limit of {MAX_SENTENCE_WORDS:,} words",
    scan.NOT_UTF8: "the text is not UTF-8",
    scan.BAD_CODE: "the MWE column holds something other than *, _ or codes such as 1:VID;2",
}


def parse_text(
    data: bytes, source: str = "", context: Context | None = None, *, labels: bool = True
) -> pa.Table:
    """The sentences in whole blocks of text. Without `labels`, MWE codes are not looked at."""
    context = context or Context()
    tables, start, columns = [], 0, context.columns
    for position, declared in [*headers(data), (len(data), None)]:
        if declared == columns and declared is not None:
            continue
        # Comments just above a header belong to the same sentence as it does.
        end = _first_comment(data, position, start) if declared is not None else position
        if end > start:
            here = Context(context.line, columns, context.doc_id)
            tables.append(_Segment(data[start:end], source, here, labels).table())
            context = here.after(data[start:end]) if declared is not None else here
        start, columns = end, declared
    return concatenate(tables)


def _first_comment(data: bytes, position: int, floor: int) -> int:
    start = data.rfind(b"\n", floor, position) + 1 or floor
    while start > floor:
        above = data.rfind(b"\n", floor, start - 1) + 1 or floor
        if not data[above : above + 4].removeprefix(b"\xef\xbb\xbf").startswith(b"#"):
            break
        start = above
    return start


class _Segment:
    """Text in which every token line has the same columns."""

    def __init__(self, data: bytes, source: str, context: Context, labels: bool) -> None:
        self.data = data if data.endswith(b"\n") else data + b"\n"
        self.source, self.context, self.labels = source, context, labels
        view = np.frombuffer(self.data, np.uint8)
        line_count = int(np.count_nonzero(view == ord("\n")))
        field_count = line_count + int(np.count_nonzero(view == ord("\t")))
        self.lines = scan.Lines(*scan.find_lines(view, field_count, line_count))
        self.field_counts = np.diff(self.lines.first_field)
        self.columns = context.columns or self._commonest_layout()
        if "ID" not in self.columns or len(set(self.columns)) < len(self.columns):
            raise UserError("its global.columns line must have ID, and name each column once")
        id_column = self.columns.index("ID")
        if id_column:  # a word such as # may then start a line
            whole = self.field_counts == len(self.columns)
            self.lines.kind[whole & (self.lines.kind == scan.COMMENT)] = scan.WORD
        head = self.columns.index("HEAD") if "HEAD" in self.columns else -1
        found = scan.find_sentences(view, *self.lines, len(self.columns), id_column, head)
        self.sentences = scan.Sentences(*found)
        self.count = len(self.sentences.fault)
        self._refuse(self._undecodable_lines(), scan.NOT_UTF8)
        if labels and MWE_COLUMN in self.columns:
            tokens = self._readable(self.lines.kind >= scan.WORD)
            self._refuse(tokens[codes.malformed(self._field(MWE_COLUMN, tokens))], scan.BAD_CODE)

    def _commonest_layout(self) -> tuple[str, ...]:
        """The columns of a file that does not name them."""
        tokens = self.lines.kind == scan.WORD
        frequency = np.bincount(self.field_counts[tokens], minlength=11)
        width = max([10, 8, 10 + int(frequency[10:].argmax())], key=frequency.__getitem__)
        known = CONLLU_COLUMNS[:width]
        if width > 10:
            eleventh = self.lines.first_field[:-1][tokens & (self.field_counts == width)] + 10
            if codes.look_like_codes(self._between(self.lines.bounds).take(2 * eleventh)):
                known = CUPT_COLUMNS
        return (*known, *[f"{UNNAMED_COLUMN}{n + 1}" for n in range(len(known), width)])

    def _between(self, bounds: Array) -> pa.Array:
        """Strings over the data: every even one is wanted, every odd one is the gap after it."""
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.string(), max(len(bounds) - 1, 0), buffers)

    @cached_property
    def _line_bounds(self) -> Array:
        first = self.lines.first_field
        return self.lines.bounds[np.stack([2 * first[:-1], 2 * first[1:] - 1], axis=1)]

    def _undecodable_lines(self) -> Array:
        try:
            self._between(np.array([0, len(self.data)], np.int32)).validate(full=True)
        except pa.ArrowInvalid:
            lines = self.data.split(b"\n")
            return np.flatnonzero([line.decode(errors="ignore").encode() != line for line in lines])
        return np.zeros(0, np.int64)

    def _refuse(self, lines: Array, fault: int) -> None:
        sentence = self.sentences.of_line[lines]
        fresh = np.flatnonzero(self.sentences.fault[sentence] == scan.READABLE)[::-1]
        self.sentences.fault[sentence[fresh]] = fault
        self.sentences.fault_line[sentence[fresh]] = lines[fresh]

    def _readable(self, wanted: Array) -> Array:
        if self.sentences.fault.any():
            wanted = wanted & (self.sentences.fault[self.sentences.of_line] == scan.READABLE)
        return np.flatnonzero(wanted)

    def _field(self, name: str, lines: Array) -> pa.Array:
        if name not in self.columns or not len(lines):
            return repeated("_", len(lines))
        fields = self.lines.first_field[lines] + self.columns.index(name)
        return pc.take(self._between(self.lines.bounds), 2 * fields, boundscheck=False)

    def _joined(self, names: list[str], lines: Array) -> pa.Array:
        return pc.binary_join_element_wise(*[self._field(name, lines) for name in names], "\t")

    def _offsets(self, lines: Array) -> Array:
        return group_offsets(self.sentences.of_line[lines], self.count)

    def _where(self, flagged: Array, lines: Array, name: str) -> pa.Array:
        """A column's text, only for sentences that have a flagged line."""
        sentence = self.sentences.of_line[lines]
        wanted = np.bincount(sentence[flagged], minlength=self.count) > 0
        kept = lines[wanted[sentence]]
        return lists_of(self._offsets(kept), self._field(name, kept), ~wanted)

    def table(self) -> pa.Table:
        words = self._readable(self.lines.kind == scan.WORD)
        extras = self._readable(self.lines.kind == scan.EXTRA)
        offsets = self._offsets(words)
        fields = {name: self._field(name.upper(), words) for name in STRING_FIELDS}
        fields["misc"], misc_codes = codes.split_misc(fields["misc"])
        heads = self.sentences.head[words]
        others = [name for name in self.columns if name not in CUPT_COLUMNS]
        extra_lines = pa.StructArray.from_arrays(
            [self.sentences.word_id[extras], self._joined([*CONLLU_COLUMNS, *others], extras)],
            fields=list(EXTRA_LINE),
        )
        columns = {
            **{name: lists_of(offsets, values) for name, values in fields.items()},
            **self._descriptions(),
            "head": lists_of(offsets, pa.array(heads, mask=heads < 0)),
            "head_text": self._where(heads == scan.ODD_HEAD, words, "HEAD"),
            "extra_lines": lists_of(self._offsets(extras), extra_lines),
            "runs_on": pa.array(self.sentences.runs_on),
        }
        if others:
            columns["other_fields"] = lists_of(offsets, self._joined(others, words))
        table = sentence_table(columns)
        if self.labels and MWE_COLUMN in self.columns:
            tokens = self._readable(self.lines.kind >= scan.WORD)
            written = self._field(MWE_COLUMN, tokens)
            table = self._with_labels(table, offsets, tokens, written)
            word_lines = np.flatnonzero(self.lines.kind[tokens] == scan.WORD)
            rendered = codes.render_codes(table, self._offsets(tokens), word_lines)
            differs = mask_of(pc.not_equal(rendered, written))
            return with_columns(table, mwe_text=self._where(differs, tokens, MWE_COLUMN))
        if self.labels and misc_codes is not None:
            return self._with_labels(table, offsets, words, misc_codes)
        return table

    def _with_labels(
        self, table: pa.Table, offsets: Array, lines: Array, written: pa.Array
    ) -> pa.Table:
        sentence = self.sentences.of_line[lines]
        is_word = self.lines.kind[lines] == scan.WORD
        first_word = offsets[sentence] + self.sentences.word_id[lines] - is_word
        width = np.minimum(self.sentences.width[lines], offsets[sentence + 1] - first_word)
        mwes = codes.parse_codes(written, first_word, width, sentence)
        marked = mask_of(pc.not_equal(written, codes.UNLABELLED))
        unlabelled = np.bincount(sentence[marked], minlength=self.count) == 0
        return with_columns(table, mwes=mwes.to_column(offsets, unlabelled))

    def _descriptions(self) -> dict[str, pa.Array]:
        """The columns that say where a sentence is from, and why it could not be read."""
        of_line, fault = self.sentences.of_line, self.sentences.fault
        used = np.flatnonzero(of_line >= 0)
        bounds = self._offsets(used)
        first_line, last_line = used[bounds[:-1]], used[bounds[1:] - 1]
        lines = self._readable(self.lines.kind == scan.COMMENT)
        comments = self._between(self._line_bounds.ravel()).take(2 * lines)
        line = np.where(fault > 0, self.sentences.fault_line, first_line) + self.context.line
        conllx = not self.context.columns and self.columns == _CONLLX_COLUMNS
        described = {
            "source": repeated(self.source, self.count),
            "doc_id": self._document_ids(),
            "sent_id": self._sentence_ids(comments, of_line[lines]),
            "line": pa.array(line),
            "comments": pc.binary_join(lists_of(self._offsets(lines), comments), "\n"),
            "text_columns": repeated(
                " ".join(CONLLU_COLUMNS if conllx else self.columns), self.count
            ),
        }
        if fault.any():
            texts: list[bytes | None] = [None] * self.count
            causes: list[str | None] = [None] * self.count
            for index in np.flatnonzero(fault):
                start = self._line_bounds[first_line[index], 0]
                end = self.data.index(b"\n", self._line_bounds[last_line[index], 1])
                found = self.field_counts[self.sentences.fault_line[index]]
                texts[index] = self.data[start : end + 1]
                causes[index] = _CAUSES[fault[index]].format(
                    found=found, expected=len(self.columns)
                )
            described["unreadable_text"] = pa.array(texts, pa.binary())
            described["unreadable_cause"] = pa.array(causes, pa.string())
        return described

    def _sentence_ids(self, comments: pa.Array, sentence: Array) -> pa.Array:
        about = np.flatnonzero(mask_of(pc.match_substring(comments, "sent_id")))
        pattern = r"^# *(?P<of>source_|)sent_id\b *=? *(?:\. )*(?P<id>.*)"
        found = pc.extract_regex(comments.take(about), pattern)
        chosen = np.full(self.count, -1)
        for prefix in ("source_", ""):  # a plain sent_id wins
            rows = np.flatnonzero(mask_of(pc.equal(pc.struct_field(found, "of"), prefix)))
            chosen[sentence[about[rows]]] = rows
        ids = found.field("id").take(pa.array(chosen, mask=chosen < 0))
        return pc.ascii_rtrim_whitespace(ids)

    def _document_ids(self) -> pa.Array:
        opened = documents(self.data)
        ids = [self.context.doc_id, *[name for _, name in opened]]
        lines = np.searchsorted(self._line_bounds[:, 1], [position for position, _ in opened])
        current = np.searchsorted(self.sentences.of_line[lines], np.arange(self.count), "right")
        return pa.array(ids, pa.string()).take(current)
