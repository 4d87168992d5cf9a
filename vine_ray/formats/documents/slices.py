"""Many slices of one text, with no Python object for each."""

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array


class TextSlices:
    def __init__(self, text: str) -> None:
        self.text, self.points = text, np.frombuffer(text.encode("utf-32-le"), np.uint32)
        self._data = pa.py_buffer(text.encode() + b" ")
        opens_character = np.frombuffer(self._data, np.uint8) & 0xC0 != 0x80
        self._byte = np.flatnonzero(opens_character).astype(np.int32)

    def between(self, start: Array, stop: Array) -> pa.Array:
        """`text[start:stop]` for each pair."""
        bounds = pa.py_buffer(self._byte[np.stack([start, stop], 1).ravel()])
        size = max(2 * len(start) - 1, 0)  # every other string is the gap after a wanted one
        strings = pa.Array.from_buffers(pa.string(), size, [None, bounds, self._data])
        return strings.take(np.arange(0, size, 2))
