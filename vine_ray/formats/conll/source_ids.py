"""The comment `# source_sent_id = URI PATH ID`, which PARSEME requires of a .cupt.

It is added as a sentence's last comment, and taken off again on the way back to CoNLL-U.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array
from vine_ray.table.schema import column_of, mask_of

_OPENING = "# source_sent_id = . . "  # a dot stands for an unknown URI or path
_MADE_UP = "auto:"


def added(comments: pa.Array, table: pa.Table, rows: Array) -> pa.Array:
    """The comments, with an id in each of the masked rows that has none."""
    rows = rows & ~mask_of(pc.match_substring(comments, "# source_sent_id ="))
    ids = column_of(table, "sent_id")
    unnamed = ~mask_of(pc.not_equal(ids, ""))
    if unnamed.any():
        sources = column_of(table, "source").fill_null("").dictionary_encode()
        names = pc.replace_substring_regex(sources.dictionary, r"^.*/|\?.*", "")
        lines = pc.coalesce(column_of(table, "line"), pa.array(np.arange(len(table)) + 1))
        place = names.take(sources.indices), ":", lines.cast(pa.string())
        ids = pc.if_else(unnamed, pc.binary_join_element_wise(_MADE_UP, *place, ""), ids)
    separator = pc.if_else(pc.equal(comments, ""), "", "\n")
    return pc.if_else(rows, pc.binary_join_element_wise(comments, _lines(ids), separator), comments)


def removed(comments: pa.Array, table: pa.Table) -> pa.Array:
    """The comments without the ids that `added` would make again."""
    ids = column_of(table, "sent_id")
    made_up = mask_of(pc.starts_with(ids, _MADE_UP))
    rows = made_up | mask_of(pc.match_substring_regex(comments, r"(?m)^# *sent_id\b"))
    if not rows.any():
        return comments
    found = pc.extract_regex(comments, r"^(?:(?P<rest>(?s:.*))\n)?(?P<last>.*)$")
    rows &= mask_of(pc.equal(found.field("last"), _lines(ids)))
    return pc.if_else(rows, found.field("rest"), comments)


def _lines(ids: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(_OPENING, pc.replace_substring_regex(ids, r"\s", "_"), "")
