"""Linear classifiers made small: only the weights that matter most, a byte each."""

import numpy as np

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.errors import UserError
from vine_ray.features.hashing import Index
from vine_ray.store.card import Tensors
from vine_ray.systems.transition.classifier import Examples, padded

MAX_CLASSES = 255
_LARGEST = 127


def pack(examples: Examples, matrix: Array, most: int) -> Tensors:
    """The `most` weights of [features, classes] that are largest and most often used."""
    if matrix.shape[1] > padded(MAX_CLASSES):
        raise UserError(f"The analyser can learn at most {MAX_CLASSES} relations, or tags")
    sample = examples.rows[:: len(examples.rows) // 300_000 + 1]
    uses = np.bincount(sample.ravel() + 1, minlength=len(matrix) + 1)[1:] + 1
    row, column = np.nonzero(matrix)
    size = np.abs(matrix[row, column])
    scale = _LARGEST / np.quantile(size, 0.9999) if len(size) else 1.0
    kept = np.sort(np.argsort(-size * uses[row] ** 0.25, kind="stable")[:most])
    kept = kept[size[kept] * scale > 0.5]
    row, column = row[kept], column[kept]
    used, counts = np.unique(row, return_counts=True)
    return {
        "keys": examples.keys[used].astype(np.int32),
        "counts": counts.astype(np.uint8),
        "classes": column.astype(np.uint8),
        "values": (matrix[row, column] * scale).round().clip(-_LARGEST, _LARGEST).astype(np.int8),
    }


def unpack(packed: Tensors, classes: int) -> tuple[Array, Array]:
    """The slots of an `Index` of the keys, and the weights as [features, classes]."""
    matrix = np.zeros((len(packed["keys"]), padded(classes)), np.int8)
    matrix[owners(offsets_of(packed["counts"])), packed["classes"]] = packed["values"]
    return Index.of(packed["keys"]).slots.astype(np.int32), matrix
