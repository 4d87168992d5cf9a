"""Train fastText vectors on a corpus."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.errors import UserError, import_extra
from vine_ray.storage.locations import Location
from vine_ray.table.schema import column_of


def train_vectors(
    tables: Iterable[pa.Table], out: Location, *, size: int, epochs: int, min_count: int
) -> int:
    """Write a skip-gram model of the corpus's forms, and return its count of words."""
    fasttext = import_extra("fasttext", "fasttext")
    if out.extension != "bin" or out.compression:
        raise UserError(f"{out}: name a .bin file")
    if out.exists():
        raise UserError(f"{out} exists, and models may depend on it. Choose another name")
    with tempfile.TemporaryDirectory() as scratch:
        text, binary, total = Path(scratch, "text"), Path(scratch, "vectors.bin"), 0
        with text.open("w", encoding="utf-8") as lines:
            for table in tables:
                forms = column_of(table, "form").cast(pa.list_(pa.string()))
                lines.writelines(f"{line}\n" for line in pc.binary_join(forms, " ").to_pylist())
                total += len(forms.flatten())
        try:
            model = fasttext.train_unsupervised(
                str(text),
                dim=size,
                epoch=epochs,
                minCount=min_count,
                bucket=int(np.clip(total, 1000, 2_000_000)),
                thread=12,  # with one or two, fastText leaves much of its matrix uninitialised
                verbose=0,
            )
        except (ValueError, RuntimeError) as error:
            raise UserError(f"fastText could not train on this corpus: {error}") from None
        model.save_model(str(binary))
        with binary.open("rb") as saved, out.replace() as stream:
            shutil.copyfileobj(saved, stream, 16 << 20)
        return len(model.words)
