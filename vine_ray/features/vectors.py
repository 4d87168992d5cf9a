"""Look up word vectors, in files that all of a machine's workers map."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, vector_kernel
from vine_ray.cache import cache_folder
from vine_ray.features.hashing import ABSENT, Index, hash_strings
from vine_ray.table.schema import string_buffers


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
