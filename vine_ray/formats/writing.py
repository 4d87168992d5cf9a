"""The bytes of an output file, in any format."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from typing import IO, Literal

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.formats.conll.writer import render_text
from vine_ray.formats.files import parquet_at
from vine_ray.formats.mwe_rows import mwe_rows
from vine_ray.formats.parquet import BATCH_BYTES, WORDS_KEY, read_rows, write_parquet
from vine_ray.storage.listing import Place
from vine_ray.storage.locations import Location
from vine_ray.table.schema import concatenate, count_words, plain_schema

Format = Literal["parquet", "cupt", "conllu", "mwes"]
EXTENSIONS: dict[Format, str] = {
    "parquet": "parquet",
    "cupt": "cupt",
    "conllu": "conllu",
    "mwes": "parquet",
}
_GATHERED_ROWS, _GATHERED_PARTS = 4096, 256  # either is enough for a row group
# What follows the last dot of `run-1.2`, `run.v2` or `p0.5-fast` is no extension.
_EXTENSION = re.compile(r"(?!v\d+$)[a-z][a-z\d]{0,7}")


def format_of(place: Place, wanted: Format | None) -> tuple[Format, bool]:
    """The format to write, and whether the output is one file rather than a folder."""
    out = Location.of(place)
    if str(place).endswith(("/", os.sep)):
        return wanted or "parquet", False
    named = [name for name, extension in EXTENSIONS.items() if extension == out.extension]
    if not named and _EXTENSION.fullmatch(out.extension):
        if out.exists() and out.info()["type"] == "directory":
            return wanted or "parquet", False
        raise UserError(
            f"{out}: .{out.extension} files are not written. Name a .cupt, .conllu or .parquet "
            "file, or end a folder's name with /"
        )
    if out.compression and out.extension not in ("cupt", "conllu"):
        raise UserError(f"{out}: only .cupt and .conllu can be compressed. Parquet already is")
    if named and wanted and wanted not in named:
        raise UserError(f"{out} names a {named[0]} file, but --format is {wanted}")
    return wanted or (named[0] if named else "parquet"), bool(named)


def serialise(table: pa.Table, out_format: Format, named: Location, *, header: bool) -> bytes:
    """Compressed as the name `named` says. Such pieces of text can be joined end to end."""
    if out_format == "cupt" or out_format == "conllu":
        text = render_text(table, out_format, header=header)
        if not named.compression:
            return text
        packed = io.BytesIO()
        with named.codec(packed, "wb") as stream:
            stream.write(text)
        return packed.getvalue()
    rows = mwe_rows(table) if out_format == "mwes" else table
    sink = pa.BufferOutputStream()
    write_parquet([rows], sink, rows.schema, count_words(table))
    return bytes(sink.getvalue())


def join_files(files: Sequence[Location], out_format: Format, stream: IO[bytes]) -> None:
    if len(files) == 1 or EXTENSIONS[out_format] != "parquet":
        for file in files:
            stream.write(file.read())
        return
    schemas, words = [], 0
    for file in files:
        with parquet_at(file) as opened:
            schemas.append(opened.schema_arrow.remove_metadata())
            words += int(opened.metadata.metadata[WORDS_KEY])
    schema = schemas[0]
    if any(other != schema for other in schemas):
        try:
            schema = pa.unify_schemas(
                list(map(plain_schema, schemas)), promote_options="permissive"
            )
        except pa.ArrowException as error:
            raise UserError(f"The inputs' own columns cannot share one file: {error}") from None
    write_parquet(_row_groups(files, schema), stream, schema, words)


def _row_groups(files: Sequence[Location], schema: pa.Schema) -> Iterator[pa.Table]:
    """Small parts are gathered, so that many tiny inputs do not make as many row groups."""
    waiting: list[pa.Table] = []
    for file in files:
        with parquet_at(file) as opened:
            for table in read_rows(opened, 0, opened.metadata.num_rows):
                if table.schema != schema:
                    table = concatenate([schema.empty_table(), table])
                waiting.append(table)
                rows, held = sum(map(len, waiting)), sum(t.get_total_buffer_size() for t in waiting)
                if rows >= _GATHERED_ROWS or len(waiting) >= _GATHERED_PARTS or held >= BATCH_BYTES:
                    yield pa.concat_tables(waiting).combine_chunks()
                    waiting = []
    if waiting:
        yield pa.concat_tables(waiting).combine_chunks()
