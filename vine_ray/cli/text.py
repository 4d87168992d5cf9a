"""Printing what a corpus or a model file says."""

import re
import sys
from collections.abc import Iterable, Sequence

# Escape sequences, line breaks and direction overrides would act on the terminal.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_UNLIMITED_WIDTH = 1 << 30


def printable(text: object) -> str:
    return _ACTIVE.sub("\ufffd", str(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """On a terminal long cells wrap. In a pipe, each row is one whole line."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))  # a plain str is read as markup
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    for line in console.render_lines(table, pad=False):
        print("".join(segment.text for segment in line).rstrip())
