"""Printing what a corpus or a model file says."""

import re
from collections.abc import Iterable, Sequence

# Escape sequences, line breaks and direction overrides would act on the terminal.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    return _ACTIVE.sub("\ufffd", str(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.cells import cell_len

    lines = [list(map(printable, row)) for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (c + " " * (width - cell_len(c)) for c, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())
