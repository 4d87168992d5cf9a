"""The document table: a row for each document of raw text, or each stretch of a long one."""

from collections.abc import Sequence

import pyarrow as pa

from vine_ray.formats.mwe_rows import CHARACTERS
from vine_ray.formats.records import Document, encodable
from vine_ray.table.schema import NAMES, repeated

# In the order of `Document`. Any columns after these and `source` are the documents' own fields.
_COLUMNS = {
    "doc_id": pa.string(),
    "text": pa.large_string(),
    "line": pa.int64(),
    "first_character": pa.int64(),
    "spans_lines": pa.bool_(),
    "unreadable_cause": pa.string(),
}


def is_documents(table: pa.Table) -> bool:
    names = table.column_names
    return "spans_lines" in names and "form" not in names


def document_table(
    documents: Sequence[Document], fields: pa.Table | None = None, source: str = ""
) -> pa.Table:
    rows = [(encodable(each.id), encodable(each.text), *each[2:]) for each in documents]
    columns = {
        name: pa.array([row[place] for row in rows], kind)
        for place, (name, kind) in enumerate(_COLUMNS.items())
    }
    table = pa.table({**columns, "source": repeated(source, len(rows))})
    taken = {*NAMES, *CHARACTERS, *_COLUMNS}
    for name, column in zip(fields.column_names, fields.columns, strict=True) if fields else ():
        while name.lower() in taken:
            name = f"input_{name}"
        taken.add(name.lower())
        table = table.append_column(name, column)
    return table


def documents_in(table: pa.Table) -> tuple[list[Document], pa.Table]:
    """The documents, and their own fields."""
    documents = map(Document, *(table[name].to_pylist() for name in _COLUMNS))
    return list(documents), table.drop_columns([*_COLUMNS, "source"])
