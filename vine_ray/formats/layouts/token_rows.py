"""Tables with a row for each token, as R's udpipe and spacyr write them."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.formats.layouts.inline_tokens import id_numbers
from vine_ray.formats.layouts.names import (
    SENTENCE_IDS,
    WORD_IDS,
    first_of,
    has_token_rows,
    our_columns,
)
from vine_ray.table.schema import MAX_SENTENCE_WORDS, lists_of, mask_of

_KEYS = ("doc_id", "paragraph_id", *SENTENCE_IDS)
_OF_SENTENCES = (*_KEYS, "sentence", "source", "line")
_MAX_SENTENCE_ROWS = 50 * MAX_SENTENCE_WORDS


def _sentence_starts(columns: Mapping[str, pa.Array]) -> Array:
    """The rows where a document's or sentence's id changes, or the tokens' ids start again."""
    ids = first_of(columns, WORD_IDS)
    if ids is None and first_of(columns, SENTENCE_IDS) is None:
        raise UserError(
            "it has a row for each token, but no column sentence_id or token_id. "
            "Name the one that tells sentences apart with --columns sent_id=NAME"
        )
    starts = np.arange(len(columns["form"])) == 0
    for name, column in columns.items():
        if name.lower() in _KEYS and not pa.types.is_null(column.type):
            starts[1:] |= mask_of(pc.not_equal(column[1:], column[:-1]))
    if ids is not None and first_of(columns, SENTENCE_IDS) is None:
        number, is_range, is_empty_node = id_numbers(ids)
        opens = np.where(is_empty_node, number == 0, number == 1)
        continues = is_range | (number == 0)  # 1-2 and 0.1 come before word 1
        starts[1:] |= (opens[1:] & ~continues[:-1]) | (number[1:] < number[:-1] - 1)
    return np.flatnonzero(starts)


def as_sentences(columns: Mapping[str, pa.Array], first_row: int) -> dict[str, pa.Array]:
    """A row for each sentence. Columns that are not known to describe sentences become lists."""
    starts = _sentence_starts(columns)
    offsets = np.append(starts, len(columns["form"]))
    grouped = {
        name: column.take(starts) if name.lower() in _OF_SENTENCES else lists_of(offsets, column)
        for name, column in columns.items()
    }
    grouped.setdefault("line", pa.array(starts + first_row + 1))
    if "sent_id" not in grouped and (number := first_of(grouped, SENTENCE_IDS)) is not None:
        # Sentences are numbered within their document.
        parts = [each.cast(pa.string()) for each in (grouped.get("doc_id"), number) if each]
        if parts:
            grouped["sent_id"] = pc.binary_join_element_wise(*parts, "-", null_handling="replace")
    return grouped


def whole_sentences(
    tables: Iterable[pa.Table], names: Mapping[str, str], rows: int
) -> Iterator[pa.Table]:
    """The same rows in tables of about `rows`, cut only between sentences."""
    held: list[pa.Table] = []
    waiting = 0
    for table in tables:
        held.append(table)
        waiting += len(table)
        if waiting < rows:
            continue
        joined = pa.concat_tables(held).combine_chunks()
        last = len(joined)
        if has_token_rows(joined.schema, names):
            last = int(_sentence_starts(our_columns(joined, names))[-1])
        if len(joined) - last > _MAX_SENTENCE_ROWS:
            raise UserError(f"over {_MAX_SENTENCE_ROWS:,} rows are in one sentence")
        if last:
            yield joined[:last]
        held, waiting = [joined[last:]], 0
    if held:
        yield pa.concat_tables(held).combine_chunks()
