"""`vine_ray.export`: what `convert` does, from Python."""

import os
from collections.abc import Sequence

import pyarrow as pa

from vine_ray.api import Corpus, Path, read
from vine_ray.errors import UserError
from vine_ray.formats.parts import Reader
from vine_ray.formats.writing import Format, format_of, part_extension, serialise, slices
from vine_ray.run.job import Job, in_this_process
from vine_ray.run.one_file import OneFile
from vine_ray.run.stages import PART_WORDS, Chain
from vine_ray.storage.listing import list_inputs
from vine_ray.storage.locations import Location
from vine_ray.table.schema import count_words


def export(corpus: Corpus, out: Path, format: Format | None = None) -> None:
    """Write an annotated corpus, by default in the format that the extension of `out` names.

    Files are streamed, and the same call resumes after a failure.
    """
    inputs = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    is_listed = isinstance(inputs, Sequence) and len(inputs) > 0
    if not is_listed or not all(isinstance(each, str | os.PathLike) for each in inputs):
        _export_table(read(corpus), out, format)
        return
    listing = list_inputs(inputs, outside=Location.of(out))
    job = Job(listing, out, Chain(), Reader(PART_WORDS, labels=True), format)
    if failures := job.run(in_this_process)["failures"]:
        raise UserError("\n".join(failures))


def _export_table(table: pa.Table, out: Path, wanted: Format | None) -> None:
    out_format, is_joined = format_of(out, wanted)
    if not is_joined:
        raise UserError(
            f"{out}: name a file. Only a corpus in files is written as a folder of parts"
        )
    target, parts = OneFile(Location.of(out), [], {"format": out_format}), list[str]()
    try:
        for rows in slices(table):
            data = serialise(rows, out_format, target.out, header=not parts)
            parts.append(f"{len(parts):08}.{part_extension(out_format)}")
            (target.parts_folder / parts[-1]).write(data)
        target.join(parts, out_format, {"words": count_words(table), "sentences": len(table)})
    finally:
        target.parts_folder.remove(recursive=True)
