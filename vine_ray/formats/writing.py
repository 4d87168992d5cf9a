"""The bytes of an output file, in any format."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vine_ray.arrays import offsets_of
from vine_ray.errors import UserError
from vine_ray.formats.conll.writer import render_text
from vine_ray.formats.exports.documents import DocumentFormat, Stretch, stretches
from vine_ray.formats.exports.json_lines import json_lines
from vine_ray.formats.exports.lines import Lines
from vine_ray.formats.exports.vertical import CWB, SKETCH_ENGINE
from vine_ray.formats.exports.webanno import WebAnno
from vine_ray.formats.files import parquet_at
from vine_ray.formats.mwe_rows import mwe_rows
from vine_ray.formats.output_names import EXTENSIONS as EXTENSIONS
from vine_ray.formats.output_names import Format as Format
from vine_ray.formats.parquet import BATCH_BYTES, WORDS_KEY, read_rows, write_parquet
from vine_ray.storage.listing import CORPUS_EXTENSIONS, Place
from vine_ray.storage.locations import Location
from vine_ray.table.schema import concatenate, count_words, lengths_of, plain_schema
from vine_ray.threads import streamed, useful_threads

DOCUMENT_FORMATS: dict[str, DocumentFormat] = {
    "cwb": CWB,
    "sketchengine": SKETCH_ENGINE,
    "webanno": WebAnno(),
    "lemmas": Lines("lemma"),
    "forms": Lines("form"),
    "mallet": Lines("lemma", named=True),
}
_GATHERED_ROWS, _GATHERED_PARTS = 4096, 256  # either is enough for a row group
_RENDERED_WORDS = 200_000  # at once, which keeps their text far below Arrow's limit of 2 GB
# What follows the last dot of `run-1.2`, `run.v2` or `p0.5-fast` is no extension.
_EXTENSION = re.compile(r"(?!v\d+$)[a-z][a-z\d]{0,7}")


def format_of(place: Place, wanted: Format | None) -> tuple[Format, bool]:
    """The format to write, and whether the output is joined from the parts at the end.

    One file is, and so is a folder in a format of whole documents.
    """
    out = Location.of(place)
    if wanted and wanted not in EXTENSIONS:
        raise UserError(f"'{wanted}' is not a format. Choose one of {', '.join(EXTENSIONS)}")
    named = [name for name, extension in EXTENSIONS.items() if extension == out.extension]
    if str(place).endswith(("/", os.sep)) or (
        _EXTENSION.fullmatch(out.extension) and _is_folder(out)
    ):
        if wanted in DOCUMENT_FORMATS and wanted in named:
            raise UserError(f"{out}: a folder of .{out.extension} files needs another name")
        return wanted or "parquet", wanted in DOCUMENT_FORMATS
    if not named and _EXTENSION.fullmatch(out.extension):
        known = ", ".join(f".{extension}" for extension in dict.fromkeys(EXTENSIONS.values()))
        raise UserError(
            f"{out}: .{out.extension} files are not written. Name a file that ends in one of "
            f"{known}, or end a folder's name with /"
        )
    if out.compression and (not named or out.extension == "parquet"):
        raise UserError(f"{out}: only a file of text can be compressed. Parquet already is")
    if named and wanted and wanted not in named:
        raise UserError(f"{out} names a {named[0]} file, but --format is {wanted}")
    return wanted or (named[0] if named else "parquet"), bool(named) or wanted in DOCUMENT_FORMATS


def _is_folder(out: Location) -> bool:
    """A folder with the name of a corpus file is a mistake, which is reported later."""
    is_corpus = out.extension in CORPUS_EXTENSIONS
    return not is_corpus and out.exists() and out.info()["type"] == "directory"


def part_extension(out_format: Format) -> str:
    return "parquet" if out_format in DOCUMENT_FORMATS else EXTENSIONS[out_format]


def slices(table: pa.Table) -> list[pa.Table]:
    """At least one."""
    batch = offsets_of(lengths_of(table["form"]))[:-1] // _RENDERED_WORDS
    cuts = [0, *(np.flatnonzero(np.diff(batch)) + 1).tolist(), len(table)]
    return [table[start:stop] for start, stop in pairwise(cuts)]


def _packed(named: Location, text: bytes) -> bytes:
    if not named.compression:
        return text
    packed = io.BytesIO()
    with named.codec(packed, "wb") as stream:
        stream.write(text)
    return packed.getvalue()


def serialise(table: pa.Table, out_format: Format, named: Location, *, header: bool) -> bytes:
    """A part. Text is compressed as the name `named` says, and can be joined end to end."""
    if out_format == "cupt" or out_format == "conllu":
        return _packed(named, render_text(table, out_format, header=header))
    if out_format == "jsonl":
        return _packed(named, b"".join(map(json_lines, slices(table))))
    sink = pa.BufferOutputStream()
    if layout := DOCUMENT_FORMATS.get(out_format):
        drafts = list(map(layout.draft, slices(table)))
        quick = {"compression": "lz4", "use_dictionary": False, "write_statistics": False}
        with pq.ParquetWriter(sink, drafts[0].schema, **quick) as writer:
            for draft in drafts:
                writer.write_table(draft)
        return bytes(sink.getvalue())
    rows = mwe_rows(table) if out_format == "mwes" else table
    write_parquet([rows], sink, rows.schema, count_words(table))
    return bytes(sink.getvalue())


def document_stretches(
    files: Sequence[Location], out_format: Format, *, many_files: bool
) -> Iterator[Stretch]:
    """The text of parts in a format of whole documents."""

    def drafts() -> Iterator[pa.Table]:
        for data in streamed(Location.read, files, useful_threads()):
            file = pq.ParquetFile(pa.BufferReader(data))
            for group in range(file.num_row_groups):
                yield file.read_row_group(group, use_threads=False)

    return stretches(drafts(), DOCUMENT_FORMATS[out_format], many_files=many_files)


def join_files(
    files: Sequence[Location], out_format: Format, named: Location, stream: IO[bytes]
) -> None:
    if out_format in DOCUMENT_FORMATS:
        texts = (each.data for each in document_stretches(files, out_format, many_files=False))
        # Even no text has some bytes when it is compressed.
        for data in streamed(partial(_packed, named), chain(texts, [b""]), useful_threads()):
            stream.write(data)
        return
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
