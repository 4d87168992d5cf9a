"""The demo: from a page of plain text to marked sentences, a frequency list and a report."""

from importlib.resources import files
from typing import Annotated

import typer

from vine_ray.cli import corpus, explore, report
from vine_ray.errors import UserError


def demo(
    out: Annotated[str, typer.Option(help="The folder for all that it makes.")] = "out/demo",
) -> None:
    """Find the MWEs in a page of English text, and show them."""
    from vine_ray.cli.marking import print_hits
    from vine_ray.explore.concordance import search
    from vine_ray.explore.occurrences import Selection
    from vine_ray.storage.listing import find_sources
    from vine_ray.storage.locations import Location

    folder, text = Location.of(out), (files(__package__) / "demo.txt").read_bytes()
    story, found, page = (folder / n for n in ("story.txt", "annotated.parquet", "report.html"))
    if not story.exists():
        story.write(text)
    elif story.read() != text:
        raise UserError(f"{story} is not the demo's own. Delete it or choose another --out")
    print(f"1. A short story, model-written\n$ vine-ray annotate {story} --model en --out {found}")
    corpus.annotate([story.url], found.url, "en")
    print("\n2. Its MWEs in their sentences")
    print_hits(search(find_sources([found]), "", Selection()), width=26)
    print(f"\n3. A frequency list\n$ vine-ray lexicon {found}")
    explore.lexicon([found.url])
    print(f"\n4. A page to browse\n$ vine-ray report {found} --out {page}")
    report.report([found.url], page.url, title="The Allotment")
