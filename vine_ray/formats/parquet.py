"""The sentence table in Parquet, whether this product or another wrote it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from vine_ray.arrays import offsets_of
from vine_ray.errors import UserError
from vine_ray.formats.layouts.inline_tokens import without_inline_tokens
from vine_ray.formats.layouts.names import has_token_rows, is_list, our_columns
from vine_ray.formats.layouts.token_rows import as_sentences
from vine_ray.formats.layouts.values import as_conllu_fields, named_tags, rooted_heads
from vine_ray.formats.mwe_rows import CHARACTERS
from vine_ray.table.schema import (
    FORMAT_VERSION,
    MAX_SENTENCE_WORDS,
    NAMES,
    SCHEMA,
    STRING_FIELDS,
    lengths_of,
    lists_of,
    plain_schema,
    repeated,
    sentence_table,
)

_VERSION_KEY = b"vine_ray.format_version"
WORDS_KEY = b"vine_ray.words"
_WORD_COLUMNS = (*STRING_FIELDS, "head")
_ITEMS = ".list.element"
_REPETITIVE = [
    *[name + _ITEMS for name in _WORD_COLUMNS],
    *("source", "doc_id", "text_columns", "mwes.list.element.category"),
]
_ROW_GROUP_SENTENCES = 1 << 15
BATCH_BYTES = 256 << 20  # of decoded rows; an Arrow array holds at most 2 GB of strings
_SAMPLE_ROWS = 64
_PEEK_BYTES, _READ_BYTES = 64 << 10, 8 << 20
_NO_HEAD = ["_", "-", "", "None", "NA"]
_ENCODED = pa.list_(pa.dictionary(pa.int32(), pa.string()))


def open_parquet(stream: IO[bytes] | pa.NativeFile, *, peek: bool = False) -> pq.ParquetFile:
    """Word columns stay dictionary-encoded: their strings are never copied once per word.

    With `peek`, or if a row group is huge, it is read a page at a time, as plain strings.
    """
    buffer = _PEEK_BYTES if peek else _READ_BYTES
    paged = pq.ParquetFile(stream, buffer_size=buffer, pre_buffer=False)
    metadata = paged.metadata
    version = (metadata.metadata or {}).get(_VERSION_KEY)
    if version is not None and int(version) > FORMAT_VERSION:
        raise UserError(f"written in format {int(version)} by a newer vine-ray: upgrade to read it")
    if peek or any(group.total_byte_size > BATCH_BYTES for group in row_groups(metadata)):
        return paged
    encoded = [
        column.path
        for column in map(metadata.schema.column, range(metadata.num_columns))
        if column.path.partition(".")[0] in STRING_FIELDS and column.physical_type == "BYTE_ARRAY"
    ]
    return pq.ParquetFile(stream, metadata=metadata, read_dictionary=encoded, pre_buffer=True)


def row_groups(metadata: pq.FileMetaData) -> Iterator[pq.RowGroupMetaData]:
    """Those that are not empty."""
    return (g for g in map(metadata.row_group, range(metadata.num_row_groups)) if g.num_rows)


def row_bytes(file: pq.ParquetFile) -> float:
    """The decoded size of a row, from the first few: the metadata hides repeated strings."""
    metadata = file.metadata
    own = WORDS_KEY in (metadata.metadata or {}) and set(file.schema_arrow.names) <= set(NAMES)
    if own or metadata.num_rows <= _SAMPLE_ROWS:  # nothing long is repeated in our own columns
        return 0.0
    sample = next(read_rows(file, 0, _SAMPLE_ROWS, _SAMPLE_ROWS))
    return float(sample.nbytes / len(sample))


def read_rows(
    file: pq.ParquetFile, start: int, stop: int, batch_rows: int = _ROW_GROUP_SENTENCES
) -> Iterator[pa.Table]:
    """Rows `start` to `stop` as they are stored, without holding a huge row group whole."""
    if not file.metadata.num_rows:
        yield file.schema_arrow.empty_table()
    first = 0
    for group in range(file.num_row_groups):
        rows = file.metadata.row_group(group).num_rows
        if rows and first < stop and first + rows > start:
            at = first
            # One row group at a time: nested dictionary columns cannot be read across two.
            for batch in file.iter_batches(batch_rows, [group], use_threads=False):
                if at + len(batch) > start:
                    yield pa.table(batch[max(start - at, 0) : stop - at])
                at += len(batch)
                if at >= stop:
                    break
        first += rows


def write_parquet(
    tables: Iterable[pa.Table], stream: IO[bytes] | pa.NativeFile, schema: pa.Schema, words: int
) -> None:
    """`words` is the size of the corpus that the rows come from."""
    # Without the Arrow schema, readers see dictionary-encoded lists as plain lists of strings.
    # A user's own columns may need it, to come back as the same types.
    own = set(schema.names) <= set(NAMES)
    schema = schema if own else plain_schema(schema)
    with pq.ParquetWriter(
        stream,
        schema,
        compression="zstd",
        store_schema=not own,
        use_dictionary=_repetitive(schema.names),
        write_statistics=[
            name for name in ("source", "doc_id", "category") if name in schema.names
        ],
        dictionary_pagesize_limit=8 << 20,
        write_batch_size=1 << 14,
    ) as writer:
        writer.add_key_value_metadata({_VERSION_KEY: str(FORMAT_VERSION), WORDS_KEY: str(words)})
        for table in tables:
            writer.write_table(
                table if own else table.cast(schema), row_group_size=_ROW_GROUP_SENTENCES
            )


def _repetitive(names: list[str]) -> list[str]:
    """The columns to write with a dictionary. Offsets never repeat, in MISC or on their own."""
    others = [path for name in names if name not in NAMES for path in (name, name + _ITEMS)]
    offsets = [name + _ITEMS for name in (*CHARACTERS, "misc") if CHARACTERS[0] in names]
    return [path for path in (*_REPETITIVE, *others) if path not in offsets]


def adopt(
    table: pa.Table,
    source: str = "",
    names: Mapping[str, str] | None = None,
    *,
    first_row: int = 0,
    labels: bool = True,
) -> pa.Table:
    """Any table of sentences as the sentence table. `names` maps our column names to its own."""
    names = names or {}
    given = our_columns(table, names)
    foreign = "text_columns" not in given  # another program wrote it
    for new, old in zip(given, table.column_names, strict=True):
        if new in ("upos", "xpos", "deprel"):
            given[new] = named_tags(given[new], old, table.schema)
    if not labels:
        given.pop("mwes", None)
        given.pop("mwe_text", None)
    if "form" not in given:
        raise UserError(
            f"it has no column 'form', only {', '.join(table.column_names)}. "
            "Map its names with --columns form=NAME,lemma=NAME,..."
        )
    if not is_list(given["form"].type) and has_token_rows(table.schema, names):
        given = as_sentences(given, first_row)
    rows = len(given["form"])
    if foreign and "comments" in given:  # the user's, not a CoNLL-U file's
        given["input_comments"] = given.pop("comments")
    columns = dict(given)
    for field in SCHEMA:
        if field.name in given:
            try:
                columns[field.name] = _as_type(given[field.name], field)
            except (pa.ArrowException, TypeError) as error:
                problem = f"its column '{field.name}' is {given[field.name].type}, not {field.type}"
                if field.name in _WORD_COLUMNS:
                    raise UserError(f"{problem} ({error})") from None
                del columns[field.name]  # a user's column that only shares a name with ours
                columns[f"input_{field.name}"] = given[field.name]
    if "source" not in columns:
        columns["source"] = repeated(source, rows)
    if "line" not in columns:
        columns["line"] = pa.array(np.arange(rows) + first_row + 1)
    _check_words(columns)
    if foreign:
        for name in {"feats", "deps", "misc"} & set(given):
            columns[name] = as_conllu_fields(columns[name])
        columns = without_inline_tokens(columns)
        columns["head"] = rooted_heads(columns["head"], columns["deprel"])
    _check_labels(columns)
    return sentence_table(columns)


def _as_type(column: pa.Array, field: pa.Field) -> pa.Array:
    if column.type == field.type or (field.name in STRING_FIELDS and column.type == _ENCODED):
        return column
    if field.name == "head" and not pa.types.is_null(column.type):
        values = pc.list_flatten(column)
        if pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_nan(values), None, values)
        elif not pa.types.is_integer(values.type):
            values = values.cast(pa.string())
            values = pc.if_else(pc.is_in(values, pa.array(_NO_HEAD)), None, values)
        return lists_of(offsets_of(lengths_of(column)), values.cast(pa.int32()))
    return column.cast(field.type)


def _check_words(columns: dict[str, pa.Array]) -> None:
    """Fill absent word columns with `_`, and mark sentences whose columns do not agree."""
    lengths = lengths_of(columns["form"])
    offsets = offsets_of(lengths)
    causes = columns.get("unreadable_cause", pa.nulls(len(lengths), pa.string()))
    for name in _WORD_COLUMNS:
        if name not in columns or columns[name].null_count == len(lengths):
            count = int(offsets[-1])
            blank = pa.nulls(count, pa.int32()) if name == "head" else repeated("_", count)
            columns[name] = lists_of(offsets, blank)
        uneven = lengths_of(columns[name]) != lengths
        if uneven.any():
            cause = f"'{name}' and 'form' have different lengths"
            causes = pc.coalesce(causes, pc.if_else(uneven, cause, None))
    if lengths.max(initial=0) > MAX_SENTENCE_WORDS:
        cause = f"the sentence is over the limit of {MAX_SENTENCE_WORDS:,} words"
        causes = pc.coalesce(causes, pc.if_else(lengths > MAX_SENTENCE_WORDS, cause, None))
    columns["unreadable_cause"] = causes


def _check_labels(columns: dict[str, pa.Array]) -> None:
    if "mwes" in columns:
        lengths = lengths_of(columns["form"])
        words = columns["mwes"].flatten().field("words")
        limit = np.repeat(np.repeat(lengths, lengths_of(columns["mwes"])), lengths_of(words))
        ids = np.asarray(words.flatten().fill_null(0))
        if ((ids < 1) | (ids > limit)).any() or (lengths_of(words) == 0).any():
            raise UserError("its column 'mwes' names words that are not in their sentences")
