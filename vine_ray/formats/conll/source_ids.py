"""The comment `# source_sent_id = URI PATH ID`, which PARSEME requires of a .cupt.

It is added as a sentence's last comment, and taken off again on the way back to CoNLL-U.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of
from vine_ray.table.schema import column_of, lengths_of, mask_of, string_buffers

_OPENING = "# source_sent_id = . . "  # a dot stands for an unknown URI or path
_MADE_UP = "auto:"


def added(comments: pa.Array, table: pa.Table, rows: Array) -> pa.Array:
    """The comments, with an id in each of the masked rows that has none."""
    if _anywhere(comments, b"source_sent_id"):
        rows = rows & ~mask_of(pc.match_substring(comments, "# source_sent_id ="))
    ids = column_of(table, "sent_id")
    unnamed = ~mask_of(pc.not_equal(ids, ""))
    if unnamed.any():
        sources = column_of(table, "source").fill_null("").dictionary_encode()
        names = pc.replace_substring_regex(sources.dictionary, r"^.*/|\?.*", "")
        lines = pc.coalesce(column_of(table, "line"), pa.array(np.arange(len(table)) + 1))
        place = names.take(sources.indices), ":", lines.cast(pa.string())
        ids = pc.if_else(unnamed, pc.binary_join_element_wise(_MADE_UP, *place, ""), ids)
    lines = _lines(ids) if rows.all() else pc.if_else(rows, _lines(ids), "")
    separators = pa.array(["", "\n"]).take((rows & mask_of(pc.not_equal(comments, ""))).view("i1"))
    return pc.binary_join_element_wise(comments, lines, separators)


def removed(comments: pa.Array, table: pa.Table) -> pa.Array:
    """The comments without the ids that `added` would make again."""
    ids = column_of(table, "sent_id")
    rows = mask_of(pc.starts_with(ids, _MADE_UP))
    rows = rows | mask_of(pc.match_substring_regex(comments, r"# *sent_id\b"))
    if not rows.any():
        return comments
    split = pc.split_pattern(comments, "\n", max_splits=1, reverse=True)
    offsets, pieces = offsets_of(lengths_of(split)), split.flatten()
    others = pc.if_else(np.diff(offsets) > 1, pieces.take(offsets[:-1]), "")
    rows &= mask_of(pc.equal(pieces.take(offsets[1:] - 1), _lines(ids.fill_null(""))))
    return pc.if_else(rows, others, comments)


def _anywhere(strings: pa.Array, part: bytes) -> bool:
    """One search of all the bytes, which is far quicker than one of each string."""
    offsets, data = string_buffers(strings)
    return part in data[offsets[0] : offsets[-1]].tobytes()


def _lines(ids: pa.Array) -> pa.Array:
    if string_buffers(ids)[1].min(initial=255) <= ord(" "):
        ids = pc.replace_substring_regex(ids, r"\s", "_")
    return pc.binary_join_element_wise(_OPENING, ids, "")
