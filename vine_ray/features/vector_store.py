"""Prepare word vectors once on a machine, and find those that a model needs."""

import hashlib
import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock
from pydantic import BaseModel

from vine_ray.cache import cache_folder
from vine_ray.errors import UserError
from vine_ray.features.hashing import Index, hash_strings
from vine_ray.features.vector_files import SPACY, read_vectors, spacy_folder
from vine_ray.features.vectors import Vectors
from vine_ray.storage.failures import reading
from vine_ray.storage.locations import Location, digest, stamp_of, without_secrets

# Marks a prepared copy. Releases that wrote no such mark made corrupt copies of .bin files.
_SOUND = "sound"


class VectorsNeeded(BaseModel):
    """What a model records of the vectors that it was trained with."""

    fingerprint: str
    size: int
    sources: list[str]  # places to look


def absolute_source(source: str) -> str:
    """The source, named so that it means the same in another working directory."""
    if not source.startswith(SPACY):
        return Location.of(source).url
    folder = Path(source.removeprefix(SPACY)).expanduser()
    return f"{SPACY}{folder.resolve()}" if folder.is_dir() else source


def open_vectors(source: str) -> Vectors:
    if source.startswith(SPACY):
        location = Location.of(spacy_folder(source.removeprefix(SPACY)) / "vocab" / "vectors")
    else:
        location = Location.of(source)
    with reading(location):
        key = digest(str(location), stamp_of(location.info()))
    store = cache_folder() / "vectors"
    store.mkdir(parents=True, exist_ok=True)
    pointer = store / f"{key}.source"
    with FileLock(store / f"{key}.lock"):
        if not (pointer.exists() and (store / pointer.read_text() / _SOUND).exists()):
            pointer.write_text(_prepare(source, store))
        return Vectors(pointer.read_text())


def _prepare(source: str, store: Path) -> str:
    with tempfile.TemporaryDirectory(dir=store) as scratch:
        table = read_vectors(source, Path(scratch))
        keys = hash_strings(pa.array(table.words, pa.string()))
        arrays = {
            "rows": table.rows.astype(np.int64),
            "index": Index.of(keys).slots,
            "subwords": np.array(table.subwords if table.subwords[1] else (0, 0, 0)),
            "matrix": np.ascontiguousarray(table.matrix, np.float32),
        }
        folder, contents = Path(scratch, "prepared"), hashlib.sha256()
        folder.mkdir()
        for name, array in arrays.items():
            np.save(folder / f"{name}.npy", array)
            contents.update((keys if name == "index" else array).data)  # its layout may change
        fingerprint = contents.hexdigest()[:16]
        if not (store / fingerprint).exists():
            folder.rename(store / fingerprint)
        (store / fingerprint / _SOUND).touch()
        return fingerprint


def describe_vectors(source: str, model_folder: Location) -> VectorsNeeded:
    source = absolute_source(source)
    vectors, sources = open_vectors(source), [without_secrets(source)]
    if source.startswith(SPACY):
        meta = json.loads((spacy_folder(source.removeprefix(SPACY)) / "meta.json").read_bytes())
        sources.append(f"{SPACY}{meta['lang']}_{meta['name']}")
    elif Location.of(source).is_local and model_folder.is_local:
        sources.append(os.path.relpath(source, model_folder.url))
    return VectorsNeeded(
        fingerprint=vectors.fingerprint, size=vectors.size, sources=list(dict.fromkeys(sources))
    )


def find_vectors(needed: VectorsNeeded, model_folder: Location, given: str | None) -> Vectors:
    """A model's vectors: those given, or prepared here before, or in a place that it recorded."""
    from_bin = Location.of(needed.sources[0]).extension == "bin"
    proof = _SOUND if from_bin else "matrix.npy"
    if given is None and (cache_folder() / "vectors" / needed.fingerprint / proof).exists():
        return Vectors(needed.fingerprint)
    name = needed.sources[0].rpartition("/")[2]
    places = [
        place if place.startswith((SPACY, "/")) or "://" in place else (model_folder / place).url
        for place in (*needed.sources, name, f"../{name}")
    ]
    different = None
    for source in places if given is None else [given]:
        with suppress(*((UserError,) if given is None else ())):
            vectors = open_vectors(source)
            if vectors.fingerprint == needed.fingerprint:
                return vectors
            different = different or without_secrets(source)
    problem = f"{different} holds different ones" if different else "they are not on this machine"
    misread = ". If the file is the same, an earlier release misread it: train the model again"
    raise UserError(
        f"The model {model_folder} needs the vectors it was trained with ({needed.sources[0]}, "
        f"fingerprint {needed.fingerprint}), but {problem}. Name a copy with --vectors"
        + misread
        * from_bin
    )
