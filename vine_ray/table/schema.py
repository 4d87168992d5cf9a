"""The sentence table: one row a sentence, with list columns over its words.

docs/formats.md describes each column. In memory, a list of strings may be dictionary-encoded.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array

FORMAT_VERSION = 1
MAX_SENTENCE_WORDS = 20_000
MAX_LINE_BYTES = 1 << 20

CONLLU_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
MWE_COLUMN = "PARSEME:MWE"
CUPT_COLUMNS = (*CONLLU_COLUMNS, MWE_COLUMN)
UNNAMED_COLUMN = "COLUMN"  # with its number, for a column that no header names
HEADER = "# global.columns = "
STRING_FIELDS = ("form", "lemma", "upos", "xpos", "feats", "deprel", "deps", "misc")

STRINGS = pa.list_(pa.string())
MWE = pa.struct(
    [("category", pa.string()), ("words", pa.list_(pa.int32())), ("probability", pa.float32())]
)
EXTRA_LINE = pa.struct([("after", pa.int32()), ("line", pa.string())])
SCHEMA = pa.schema(
    [
        ("source", pa.string()),
        ("doc_id", pa.string()),
        ("sent_id", pa.string()),
        ("line", pa.int64()),
        *[(name, STRINGS) for name in ("form", "lemma", "upos", "xpos", "feats")],
        ("head", pa.list_(pa.int32())),
        *[(name, STRINGS) for name in ("deprel", "deps", "misc")],
        ("mwes", pa.list_(MWE)),
        ("comments", pa.string()),
        ("extra_lines", pa.list_(EXTRA_LINE)),
        ("text_columns", pa.string()),
        ("other_fields", STRINGS),
        ("head_text", STRINGS),
        ("mwe_text", STRINGS),
        ("runs_on", pa.bool_()),
        ("unreadable_text", pa.binary()),
        ("unreadable_cause", pa.string()),
    ]
)
NAMES = SCHEMA.names


def sentence_table(columns: Mapping[str, pa.Array]) -> pa.Table:
    """A table with every column of the schema, null where not given, then any others."""
    rows = len(columns["form"])
    missing = {f.name: pa.nulls(rows, f.type) for f in SCHEMA if f.name not in columns}
    return pa.table({**dict.fromkeys(NAMES), **missing, **columns})


def with_columns(table: pa.Table, **columns: pa.Array) -> pa.Table:
    for name, column in columns.items():
        position = table.schema.get_field_index(name)
        if position < 0:
            table = table.append_column(name, column)
        else:
            table = table.set_column(position, name, column)
    return table


def without_words(table: pa.Table, rows: Array) -> pa.Table:
    """The table with no words or MWEs in the masked rows."""
    chosen = pa.array(np.arange(len(table)), mask=rows)
    names = (*STRING_FIELDS, "head", "mwes")
    return with_columns(table, **{name: column_of(table, name).take(chosen) for name in names})


def concatenate(tables: Sequence[pa.Table]) -> pa.Table:
    if len(tables) == 1:
        return tables[0]
    if any(table.schema != tables[0].schema for table in tables):
        tables = [table.cast(plain_schema(table.schema)) for table in tables]
    return pa.concat_tables(tables or [SCHEMA.empty_table()], promote_options="permissive")


def plain_schema(schema: pa.Schema) -> pa.Schema:
    """The schema with the product's own columns free of dictionary encoding."""
    own = NAMES if "form" in schema.names else []  # a row for each MWE has another `head`
    return pa.schema([SCHEMA.field(f.name) if f.name in own else f for f in schema])


def column_of(table: pa.Table, name: str | int) -> pa.Array:
    column = table.column(name)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def filled(values: pa.Array, default: object) -> pa.Array:
    """`fill_null`, whose cost even with no nulls is much of that of one sentence."""
    return values.fill_null(default) if values.null_count else values


def lengths_of(lists: pa.Array) -> Array:
    return np.asarray(filled(pc.list_value_length(lists), 0), np.int64)


def count_words(table: pa.Table) -> int:
    return int(lengths_of(table["form"]).sum())


def lists_of(offsets: Array, values: pa.Array, null: Array | None = None) -> pa.Array:
    mask = pa.array(null) if null is not None and null.any() else None
    return pa.ListArray.from_arrays(pa.array(offsets.astype(np.int32)), values, mask=mask)


def mask_of(flags: pa.Array) -> Array:
    """A Boolean column as NumPy, with null as false."""
    return np.asarray(filled(flags, False), bool)


def repeated(value: str, count: int) -> pa.Array:
    return pa.repeat(pa.scalar(value, pa.string()), count)


def string_buffers(strings: pa.Array) -> tuple[Array, Array]:
    """The offsets and bytes of a string array, without a copy."""
    _, offsets, data = strings.buffers()
    if not len(strings):
        return np.frombuffer(bytes(4), np.int32), np.frombuffer(b"", np.uint8)
    views = (
        np.frombuffer(offsets, np.int32, len(strings) + 1, strings.offset * 4),
        np.frombuffer(data or b"", np.uint8),
    )
    for view in views:
        view.flags.writeable = False  # one Numba signature, whoever owns the memory
    return views


def unreadable_sentences(table: pa.Table) -> list[str]:
    """A line for each unreadable sentence: file, line and cause."""
    rows = table.select(["source", "line", "unreadable_cause"])
    return [
        f"{row['source']}, line {row['line']}: {row['unreadable_cause']}"
        for row in rows.filter(rows["unreadable_cause"].is_valid()).to_pylist()
    ]
