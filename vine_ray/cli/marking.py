"""Print sentences with an MWE's words marked, lined up at its first word."""

import sys
from collections.abc import Iterable

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from vine_ray.cli.text import printable
from vine_ray.explore.concordance import Hit

_LONGEST_GAP = 12  # words


def _context(tokens: Iterable[str], width: int, ellipsis: str) -> list[str]:
    kept: list[str] = []
    for token in map(printable, tokens):
        width -= cell_len(token)
        if width < len(ellipsis):
            return [*kept, ellipsis]
        kept.append(token)
    return kept


def _line(hit: Hit, width: int) -> list[tuple[str, str]]:
    """Stretches of text, and their styles."""
    own = sorted(set(hit.own))
    before = "".join(reversed(_context(reversed(hit.tokens[: own[0]]), width + 1, "… ")))
    line = [(" " * (width + 1 - cell_len(before)) + before, "")]

    def room() -> int:
        return 2 * width + _LONGEST_GAP - sum(cell_len(text) for text, _ in line)

    for word, following in zip(own, [*own[1:], None], strict=True):
        token, rest = hit.tokens[word], hit.tokens[word + 1 : following]
        line.append((f"[{printable(token.rstrip(' '))}]", "bold cyan" if hit.category else "bold"))
        if following is None:
            rest = _context(rest, room() - 1, "…")
        elif len(rest) > _LONGEST_GAP:
            rest = [*rest[: _LONGEST_GAP // 2], "… ", *rest[-_LONGEST_GAP // 2 :]]
        line.append((" " * token.endswith(" ") + printable("".join(rest)), ""))
    probability = "" if hit.probability is None else f" {hit.probability:.2f}"
    label = printable(f"  {hit.category or 'unmarked'}{probability}  {hit.place}")
    return [*line, (" " * room() + label, "dim")]


def print_hits(hits: Iterable[Hit], width: int) -> list[int]:
    """`width` is that of the context on either side. Counts the marked hits, and the others."""
    console, counts = Console(soft_wrap=True), [0, 0]
    styled = console.is_terminal
    for hit in hits:
        line = _line(hit, width)
        if styled:
            console.print(Text.assemble(*line))
        else:  # many times quicker
            sys.stdout.write("".join(text for text, _ in line) + "\n")
        counts[hit.category is None] += 1
    return counts
