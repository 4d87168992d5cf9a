"""Text in the encodings that Notepad and Excel write, as a stream of UTF-8."""

import codecs
import io
import logging
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, Any

from vine_ray.errors import UserError
from vine_ray.formats.files import refuse_other_files
from vine_ray.storage.locations import Location

BLOCK_BYTES = 1 << 20
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WINDOWS = [*(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))), "gb18030", "big5hkscs"]
_LOG = logging.getLogger(__name__)


@lru_cache(1000)
def say_once(location: Location, note: str) -> None:
    """A job opens a file several times."""
    _LOG.warning("%s: %s", location, note)


def as_utf8(stream: IO[bytes], location: Location, language: str) -> io.BufferedReader:
    """With no BOM. `peek` shows the first block."""
    return io.BufferedReader(_Blocks(_recoded(stream, location, language)), BLOCK_BYTES)


def _encoding(data: bytes, language: str) -> str:
    """A few words can fit several code pages, so only those of the language are considered."""
    import chardet
    from chardet.registry import REGISTRY

    code = language[:3].rstrip("-_").lower()  # as in "pt-br"
    pages = [page for page in _WINDOWS if code in REGISTRY[page].languages]
    found = chardet.detect(
        data,
        max_bytes=len(data),
        include_encodings=_UNICODE + (pages or _WINDOWS),
        no_match_encoding=None,
        compat_names=False,
    )
    if found["encoding"] is None:
        raise UserError(f"it is not text in Unicode or a Windows code page ({found['mime_type']})")
    return found["encoding"]


def _recoded(stream: IO[bytes], location: Location, language: str) -> Iterator[bytes]:
    line, block = 1, stream.read(BLOCK_BYTES)
    if not block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        refuse_other_files(block)
    # ASCII is the same in every code page, so it says nothing of which one this is.
    while block and block.isascii() and b"\0" not in block:
        line += block.count(b"\n")
        yield block
        block = stream.read(BLOCK_BYTES)
    if not block:
        return
    block += stream.read(BLOCK_BYTES)
    encoding = _encoding(block, language)
    if encoding not in _UNICODE:
        say_once(location, f"not Unicode, so read as {encoding}")
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        while block:
            text = decoder.decode(block)
            line += text.count("\n")
            yield text.encode()
            block = stream.read(BLOCK_BYTES)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        line += error.object[: error.start].decode(encoding, "replace").count("\n")
        raise UserError(f"line {line} is not {encoding}, as the text before it is") from None


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = filter(None, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
