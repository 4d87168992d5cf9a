"""Find the lines, fields and sentences in the bytes of a CoNLL-U file."""

from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array, kernel
from vine_ray.table.schema import MAX_LINE_BYTES, MAX_SENTENCE_WORDS

BLANK, COMMENT, WORD, EXTRA = range(4)
NO_HEAD, ODD_HEAD, _NOT_A_HEAD = -1, -2, -3
(
    READABLE,
    FIELD_COUNT,
    BAD_ID,
    ID_ORDER,
    BAD_HEAD,
    INNER_COMMENT,
    LONG_LINE,
    LONG_SENTENCE,
    NOT_UTF8,
    BAD_CODE,
) = range(10)
_TAB, _LF, _CR, _SPACE, _HASH, _DASH, _DOT, _ZERO, _UNDERSCORE = b"\t\n\r #-.0_"


class Lines(NamedTuple):
    bounds: Array  # start and end of each field, interleaved
    first_field: Array  # offsets of each line's fields
    kind: Array


class Sentences(NamedTuple):
    of_line: Array  # -1 for a blank line
    word_id: Array  # a word's id; for another token line, the count of words before it
    width: Array  # how many words a line's MWE code covers
    head: Array
    fault: Array  # by sentence
    fault_line: Array
    runs_on: Array


@kernel
def find_lines(data: Array, field_count: int, line_count: int) -> tuple[Array, Array, Array]:
    """`data` ends with a line feed. A line's bounds leave out its BOM and carriage returns."""
    ends = np.empty(field_count + 1, np.int32)
    found = 0
    for position in range(len(data)):
        ends[found] = position
        found += (data[position] == _TAB) | (data[position] == _LF)

    bounds = np.empty(2 * field_count, np.int32)
    first_field = np.zeros(line_count + 1, np.int64)
    kind = np.empty(line_count, np.uint8)
    line = start = 0
    for field in range(field_count):
        end = ends[field]
        bounds[2 * field], bounds[2 * field + 1] = start, end
        start = end + 1
        if data[end] != _LF:
            continue
        while end > bounds[2 * field] and data[end - 1] == _CR:
            end -= 1
        bounds[2 * field + 1] = end
        at = bounds[2 * first_field[line]]
        if end - at >= 3 and data[at] == 0xEF and data[at + 1] == 0xBB and data[at + 2] == 0xBF:
            at += 3
            bounds[2 * first_field[line]] = at
        kind[line] = COMMENT if data[at] == _HASH else WORD
        while at < end and (data[at] == _SPACE or data[at] == _TAB):
            at += 1
        if at == end:
            kind[line] = BLANK
        line += 1
        first_field[line] = field + 1
    return bounds, first_field, kind


@kernel
def _number(data: Array, start: int, end: int) -> tuple[int, int]:
    """The value of the leading digits (at most nine), and where they stop."""
    value, at = 0, start
    while at < end and at < start + 9 and _ZERO <= data[at] <= _ZERO + 9:
        value = value * 10 + data[at] - _ZERO
        at += 1
    return value, at


@kernel
def _head(data: Array, start: int, end: int) -> int:
    if end == start + 1 and data[start] == _UNDERSCORE:
        return NO_HEAD
    digits = start + 1 if end > start and data[start] == _DASH else start
    value, stop = _number(data, digits, end)
    if stop < end:
        return _NOT_A_HEAD
    if digits > start or end == start:
        return ODD_HEAD
    return _NOT_A_HEAD if data[start] == _ZERO and end > start + 1 else value


@kernel
def _opens_sentence(data: Array, start: int, end: int, words_so_far: int) -> bool:
    """Whether a token line's id can only be the first of a sentence."""
    value, stop = _number(data, start, end)
    is_empty_node = stop < end and data[stop] == _DOT
    return stop > start and words_so_far > 0 and value == (0 if is_empty_node else 1)


@kernel
def find_sentences(
    data: Array,
    bounds: Array,
    first_field: Array,
    kind: Array,
    columns: int,
    id_column: int,
    head_column: int,
) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
    """Group lines into sentences, check them, and mark ranges and empty nodes in `kind`."""
    count = len(kind)
    of_line, word_id = np.full(count, -1, np.int32), np.zeros(count, np.int32)
    width, head = np.zeros(count, np.int32), np.full(count, NO_HEAD, np.int32)
    fault, fault_line = np.zeros(count + 1, np.uint8), np.zeros(count + 1, np.int64)
    runs_on = np.zeros(count + 1, np.bool_)
    sentence, words, tokens, closed = -1, 0, 0, True
    for line in range(count):
        if kind[line] == BLANK:
            closed = closed or tokens > 0  # comments alone belong to the next sentence
            continue
        if not closed and words > 0 and fault[sentence] == READABLE:
            token = line
            while token < count - 1 and kind[token] == COMMENT:
                token += 1
            at = 2 * min(first_field[token] + id_column, first_field[token + 1] - 1)
            if _opens_sentence(data, bounds[at], bounds[at + 1], words):
                closed, runs_on[sentence] = True, token == line
        if closed:
            sentence, words, tokens, closed = sentence + 1, 0, 0, False
        of_line[line] = sentence

        field, problem = first_field[line], READABLE
        tokens += kind[line] != COMMENT
        if bounds[2 * first_field[line + 1] - 1] - bounds[2 * field] > MAX_LINE_BYTES:
            problem = LONG_LINE
        elif kind[line] == COMMENT:
            problem = INNER_COMMENT if tokens else READABLE
        elif first_field[line + 1] - field != columns:
            problem = FIELD_COUNT
        else:
            start, end = bounds[2 * (field + id_column)], bounds[2 * (field + id_column) + 1]
            value, stop = _number(data, start, end)
            if stop == start:
                problem = BAD_ID
            elif stop == end:
                words += 1
                width[line] = 1
                if head_column >= 0:
                    at = 2 * (field + head_column)
                    head[line] = _head(data, bounds[at], bounds[at + 1])
                if value != words or data[start] == _ZERO:
                    problem = ID_ORDER
                elif head[line] == _NOT_A_HEAD:
                    problem = BAD_HEAD
                elif words > MAX_SENTENCE_WORDS:
                    problem = LONG_SENTENCE
            else:
                last, after = _number(data, stop + 1, end)
                kind[line] = EXTRA
                if after < end or after == stop + 1 or data[stop] not in (_DASH, _DOT):
                    problem = BAD_ID
                elif data[stop] == _DASH and value == words + 1:
                    width[line] = max(last - words, 0)
            word_id[line] = words
        if problem != READABLE and fault[sentence] == READABLE:
            fault[sentence], fault_line[sentence] = problem, line
    total = sentence + 1
    return of_line, word_id, width, head, fault[:total], fault_line[:total], runs_on[:total]
