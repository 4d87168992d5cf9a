"""What a piece of a text file needs to know of the text before it, and where to cut pieces."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from vine_ray.errors import UserError
from vine_ray.storage.listing import Source

MAX_BLOCK_BYTES = 256 << 20
MAX_BLANK_BYTES = 4 << 20
_ENDLESS = f"not a corpus: over {MAX_BLOCK_BYTES >> 20} MiB without a blank line"
_WINDOW = 1 << 16
_HEADER = re.compile(rb"#[ \t]*global\.columns[ \t]*=([^\r\n]*)")
_NEW_DOCUMENT = re.compile(rb"# ?newdoc(?:[ _]+id *= *([^\r\n]*)|\b)")
_LAST_TOKEN_LINE = re.compile(rb"\n[^\S\n]{0,3}[^#\s].*\n[ \t\r]*\n")


@dataclass(frozen=True)
class Context:
    line: int = 1
    columns: tuple[str, ...] | None = None
    doc_id: str | None = None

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


def _sentence_end(data: bytes | bytearray, start: int) -> int | None:
    """The position after the first blank line from `start` on that follows a token line."""
    found = _LAST_TOKEN_LINE.search(data, max(data.rfind(b"\n", 0, start), 0))
    return found.end() if found else None


def text_pieces(stream: IO[bytes], size: int) -> Iterator[tuple[bytes, Context]]:
    """A stream in pieces of whole sentences, each a little over `size` bytes. At least one."""
    data, context, blank = bytearray(), Context(), 0
    step = max(size // 8, _WINDOW)
    while more := stream.read(max(size + step - len(data), step, len(data) - size)):
        for at in range(0, len(more), _WINDOW):  # count the bytes of the latest blank run
            empty = more[at : at + 16].isspace() and more[at : at + _WINDOW].isspace()
            blank = blank + min(_WINDOW, len(more) - at) if empty else 0
            if blank > MAX_BLANK_BYTES:
                raise UserError(f"over {MAX_BLANK_BYTES >> 20} MiB of blank lines in a row")
        data += more
        while len(data) > size and (end := _sentence_end(data, size)):
            piece = bytes(memoryview(data)[:end])
            del data[:end]
            yield piece, context
            context = context.after(piece)
        if len(data) > size + MAX_BLOCK_BYTES:
            raise UserError(_ENDLESS)
    if data or context.line == 1:
        yield bytes(data), context


def survey(source: Source, step: int, offset: int) -> tuple[int, int, Context]:
    """The bounds of the piece that starts near `offset`, and the context that it leaves."""
    start, stop = (_boundary(source, at) for at in (offset, offset + step))
    return start, stop, Context.left_by(source.location.read(start, stop) if stop > start else b"")


def _boundary(source: Source, offset: int) -> int:
    window, size = _WINDOW, source.size
    while 0 < offset < size:
        if end := _sentence_end(source.location.read(offset, min(offset + window, size)), 0):
            return offset + end
        if offset + window >= size:
            return size
        if window >= MAX_BLOCK_BYTES:
            raise UserError(_ENDLESS)
        window *= 4
    return min(offset, size)
