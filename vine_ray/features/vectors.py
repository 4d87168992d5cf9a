"""Word vectors, prepared once per machine into files that all its workers map."""

import hashlib
import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock
from pydantic import BaseModel

from vine_ray.arrays import Array, vector_kernel
from vine_ray.cache import cache_folder
from vine_ray.corpus.failures import reading
from vine_ray.corpus.storage import Location, digest, stamp_of, without_secrets
from vine_ray.corpus.table import string_buffers
from vine_ray.errors import UserError
from vine_ray.features.hashing import ABSENT, Index, hash_strings
from vine_ray.features.vector_files import SPACY, read_vectors, spacy_folder


class VectorsNeeded(BaseModel):
    """What a model records of the vectors that it was trained with."""

    fingerprint: str
    size: int
    sources: list[str]  # places to look


class Vectors:
    def __init__(self, fingerprint: str) -> None:
        folder = cache_folder() / "vectors" / fingerprint
        self.fingerprint = fingerprint
        self._matrix, self._rows, slots = (
            np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
            for name in ("matrix", "rows", "index")
        )
        self._index = Index(slots)
        self._shortest, self._longest, self._buckets = np.load(folder / "subwords.npy").tolist()
        self.size = int(self._matrix.shape[1])

    def lookup(self, words: pa.Array) -> Array:
        """[words, size]. A .bin gives any word a vector; other sources give unknown ones zeros."""
        rows = self._find(words)
        if not self._buckets:
            return np.where((rows >= 0)[:, None], self._matrix[rows], np.float32(0))
        marked = pc.binary_join_element_wise("<", words, ">", "")
        end_of_line = np.asarray(pc.equal(words, "</s>"))  # the one word with no subwords
        longest = np.where(end_of_line, 0, self._longest)
        return _with_subwords(
            self._matrix, rows, *string_buffers(marked), self._shortest, longest, self._buckets
        )

    def directions(self, words: pa.Array) -> tuple[Array, Array]:
        """Distinct unit vectors, and each word's row among them."""
        if self._buckets:
            vectors, position = self.lookup(words), np.arange(len(words))
        else:  # many words share a row, and unknown ones all share the zero vector
            _, first, position = np.unique(
                self._find(words), return_index=True, return_inverse=True
            )
            vectors = self.lookup(words.take(first))
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-12)[:, None]
        return vectors, position

    def _find(self, words: pa.Array) -> Array:
        found = self._index.rows(hash_strings(words))
        for recase in () if self._buckets else (pc.utf8_lower, pc.utf8_capitalize):
            missing = np.flatnonzero(found == ABSENT)
            found[missing] = self._index.rows(hash_strings(recase(words.take(missing))))
        return np.where(found == ABSENT, ABSENT, self._rows[found])


@vector_kernel
def _with_subwords(
    matrix: Array,
    rows: Array,
    offsets: Array,
    data: Array,
    shortest: int,
    longest: Array,
    buckets: int,
) -> Array:
    """fastText's vector: the mean of a word's own row and those of its character n-grams."""
    result = np.zeros((len(rows), matrix.shape[1]), np.float32)
    for word in range(len(rows)):
        total, count = result[word], 0
        if rows[word] != ABSENT:
            total += matrix[rows[word]]
            count = 1
        start, stop = offsets[word], offsets[word + 1]
        for first in range(start, stop):
            if data[first] & 0xC0 == 0x80:
                continue
            key, at = 2166136261, first
            for length in range(1, longest[word] + 1):
                if at == stop:
                    break
                opening = at
                while at == opening or (at < stop and data[at] & 0xC0 == 0x80):
                    # fastText's FNV-1a takes bytes as signed.
                    signed = int(data[at]) - 256 * int(data[at] >> 7)
                    key = ((key ^ signed) & 0xFFFFFFFF) * 16777619 & 0xFFFFFFFF
                    at += 1
                if length >= shortest and not (length == 1 and (first == start or at == stop)):
                    total += matrix[len(matrix) - buckets + key % buckets]
                    count += 1
        total /= np.float32(max(count, 1))
    return result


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
        if not (pointer.exists() and (store / pointer.read_text() / "matrix.npy").exists()):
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
            contents.update(array.data)
        fingerprint = contents.hexdigest()[:16]
        if not (store / fingerprint).exists():
            folder.rename(store / fingerprint)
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
    if given is None and (cache_folder() / "vectors" / needed.fingerprint / "matrix.npy").exists():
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
    raise UserError(
        f"The model {model_folder} needs the vectors it was trained with ({needed.sources[0]}, "
        f"fingerprint {needed.fingerprint}), but {problem}. Name a copy with --vectors"
    )
