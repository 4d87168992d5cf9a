"""Print sentences with an MWE's words marked, lined up at its first word."""

from collections.abc import Iterable

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from vine_ray.cli.text import printable
from vine_ray.explore.concordance import Hit

_LONGEST_GAP = 12  # words


def _context(forms: Iterable[str], width: int) -> list[str]:
    kept: list[str] = []
    for form in map(printable, forms):
        width -= cell_len(form) + 1
        if width < 1:
            return [*kept, "…"]
        kept.append(form)
    return kept


def _line(hit: Hit, width: int) -> Text:
    before = " ".join(reversed(_context(reversed(hit.forms[: hit.marked[0]]), width)))
    line = Text(" " * (width - cell_len(before)) + before)
    for word, following in zip(hit.marked, [*hit.marked[1:], None], strict=True):
        line.append(" ").append(f"[{printable(hit.forms[word])}]", "bold cyan")
        rest = hit.forms[word + 1 : following]
        if following is None:
            rest = _context(rest, 2 * width - line.cell_len + _LONGEST_GAP)
        elif len(rest) > _LONGEST_GAP:
            rest = [*rest[: _LONGEST_GAP // 2], "…", *rest[-_LONGEST_GAP // 2 :]]
        line.append("".join(f" {printable(form)}" for form in rest))
    line.pad_right(2 * width + _LONGEST_GAP - line.cell_len)
    probability = "" if hit.probability is None else f" {hit.probability:.2f}"
    return line.append(printable(f"  {hit.category}{probability}  {hit.place}"), "dim")


def print_hits(hits: Iterable[Hit], width: int) -> int:
    """`width` is that of the context on either side. Returns how many were printed."""
    console, count = Console(soft_wrap=True), 0
    for hit in hits:
        console.print(_line(hit, width))
        count += 1
    return count
