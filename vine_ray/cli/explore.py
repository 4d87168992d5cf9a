"""The commands that look at annotated output."""

import sys
from functools import partial
from itertools import islice
from typing import Annotated

import typer

from vine_ray.cli.options import Categories, Inputs, MinProbability, UseRay, Workers, listed
from vine_ray.cli.text import print_table, printable
from vine_ray.errors import UserError

_PRINTED_TYPES = 20

Model = Annotated[
    str | None, typer.Option(help="The model that annotated the input, if it has moved since.")
]


def lexicon(
    inputs: Inputs,
    out: Annotated[str | None, typer.Option(help="A .csv, .tsv or .parquet file.")] = None,
    categories: Categories = None,
    min_frequency: Annotated[int, typer.Option(min=1, help="Leave out rarer types.")] = 1,
    min_probability: MinProbability = 0.0,
    model: Model = None,
    workers: Workers = None,
    use_ray: UseRay = None,
) -> None:
    """Turn annotated output into a table of MWE types."""
    from vine_ray.cluster.counting import here_or_on_ray
    from vine_ray.explore.occurrences import Selection
    from vine_ray.explore.outputs import make_lexicon
    from vine_ray.storage.locations import Location

    types, words, provenance = make_lexicon(
        inputs,
        Location.of(out) if out else None,
        Selection(listed(categories), min_probability),
        model=model,
        min_frequency=min_frequency,
        driver=partial(here_or_on_ray, use_ray=use_ray, workers=workers),
    )
    rows = [
        (
            " ".join(row["lemmas"]),
            row["category"],
            f"{row['frequency']:,}",
            f"{row['per_million_words']:,.1f}",
            {True: "yes", False: "no", None: "?"}[row["in_training"]],
            ", ".join(row["variants"][:2]),
        )
        for row in types[:_PRINTED_TYPES].to_pylist()
    ]
    if rows:
        header = ["lemmas", "category", "frequency", "per million", "in training", "variants"]
        print_table(header, rows)
        print()
    mwes = sum(types["frequency"].to_pylist())
    written = f"Written to {Location.of(out)}" if out else "Give --out to write them all"
    print(f"{len(types):,} types, {mwes:,} MWEs, {words:,} words. {written}.")
    print(
        provenance.caveat() if provenance else "Give --model to see what training had, and recall."
    )
    if min_probability and len(types) and types["mean_probability"].null_count:
        print("MWEs with no probability were kept: only Parquet output has them.", file=sys.stderr)


def search(
    query: Annotated[str, typer.Argument(help="Lemmas or forms of an MWE, in any order.")],
    inputs: Inputs,
    categories: Categories = None,
    min_probability: MinProbability = 0.0,
    limit: Annotated[int, typer.Option(min=0, help="Stop after this many; 0 for all.")] = 100,
    width: Annotated[int, typer.Option(min=5, max=1000, help="Characters of context.")] = 35,
) -> None:
    """Print a concordance of an MWE in annotated output."""
    from vine_ray.cli.marking import print_hits
    from vine_ray.explore import concordance
    from vine_ray.explore.occurrences import Selection
    from vine_ray.storage.listing import find_sources

    if not query.split():
        raise UserError("The query is empty: give an MWE's lemmas, as in 'take decision'")
    selection = Selection(listed(categories), min_probability)
    hits = concordance.search(find_sources(inputs), query, selection)
    count = print_hits(islice(hits, limit or None), width)
    more = " Stopped at the limit; --limit 0 shows all." * (0 < limit == count)
    print(f"Found {count:,} for '{printable(query)}'.{more}", file=sys.stderr)
