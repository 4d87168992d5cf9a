"""What a piece of a text file needs to know of the text before it, and where to cut pieces."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from vine_ray.errors import UserError

MAX_BLOCK_BYTES = 256 << 20
MAX_BLANK_BYTES = 4 << 20
_WINDOW = 1 << 16
_HEADER = re.compile(rb"#[ \t]*global\.columns[ \t]*=([^\r\n]*)")
_NEW_DOCUMENT = re.compile(rb"# ?newdoc(?:[ _]+id *= *([^\r\n]*)|\b)")
_LAST_TOKEN_LINE = re.compile(rb"\n[^\S\n]{0,3}[^#\s].*\n[ \t\r]*\n")


@dataclass(frozen=True)
class Context:
    line: int = 1
    columns: tuple[str, ...] | None = None
    doc_id: str | None = None
    characters: int = 0  # in raw text

    def after(self, data: bytes) -> "Context":
        return self.then(Context.left_by(data))

    @classmethod
    def left_by(cls, data: bytes) -> "Context":
        """The context after `data`, were it the start of a file."""
        declared = headers(data)
        opened = documents(data)
        return cls(
            1 + int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))),
            declared[-1][1] if declared else None,
            opened[-1][1] if opened else None,
        )

    def then(self, later: "Context") -> "Context":
        return Context(
            self.line + later.line - 1,
            later.columns or self.columns,
            self.doc_id if later.doc_id is None else later.doc_id,
        )


def _comments(initial: bytes, pattern: re.Pattern[bytes], data: bytes) -> list[tuple[int, str]]:
    """The comment lines that match. Only those whose word may start with `initial` are tried."""
    view = np.frombuffer(data, np.uint8)
    marks = np.flatnonzero(view[:-2] == ord("#"))
    word = np.where(view[marks + 1] <= ord(" "), view[marks + 2], view[marks + 1])
    found = []
    for start in marks[(word == ord(initial)) | (word <= ord(" "))].tolist():
        opens_line = not start or data.endswith((b"\n", b"\xef\xbb\xbf"), 0, start)
        if opens_line and (match := pattern.match(data, start)):
            found.append((start, (match[1] or b"").decode(errors="replace").strip()))
    return found


def headers(data: bytes) -> list[tuple[int, tuple[str, ...]]]:
    """The position and column names of each `# global.columns` line."""
    return [(at, tuple(names.upper().split())) for at, names in _comments(b"g", _HEADER, data)]


def documents(data: bytes) -> list[tuple[int, str]]:
    """The position and id of each `# newdoc` line. The id is empty if it has none."""
    return _comments(b"n", _NEW_DOCUMENT, data)


def sentence_end(data: bytes | bytearray, start: int) -> int | None:
    """The position after the first blank line from `start` on that follows a token line."""
    found = _LAST_TOKEN_LINE.search(data, max(data.rfind(b"\n", 0, start), 0))
    return found.end() if found else None


def pieces(
    stream: IO[bytes],
    size: int,
    boundary: Callable[[bytearray, int], int | None] = sentence_end,
) -> Iterator[bytes]:
    """A stream in pieces that end at a boundary, each a little over `size` bytes. At least one."""
    data, any_yielded, blank = bytearray(), False, 0
    step = max(size // 8, _WINDOW)
    while more := stream.read(max(size + step - len(data), step, len(data) - size)):
        for at in range(0, len(more), _WINDOW):
            empty = more[at : at + 16].isspace() and more[at : at + _WINDOW].isspace()
            blank = blank + min(_WINDOW, len(more) - at) if empty else 0
            if blank > MAX_BLANK_BYTES:
                raise UserError(f"over {MAX_BLANK_BYTES >> 20} MiB of blank lines in a row")
        data += more
        while len(data) > size and (end := boundary(data, size)):
            yield bytes(memoryview(data)[:end])
            del data[:end]
            any_yielded = True
        if len(data) > size + MAX_BLOCK_BYTES:
            raise endless_block()
    if data or not any_yielded:
        yield bytes(data)


def endless_block() -> UserError:
    return UserError(f"not a corpus: over {MAX_BLOCK_BYTES >> 20} MiB without a blank line")
