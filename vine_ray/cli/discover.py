"""The command that looks for MWEs that nothing knows yet."""

from functools import partial
from typing import Annotated, Literal

import typer

from vine_ray.cli.corpus import Columns
from vine_ray.cli.options import Inputs, UseRay, Workers, listed, pairs
from vine_ray.cli.text import print_table

_PRINTED = 20
Ranking = Literal["score", "logdice", "log_likelihood", "pmi", "fixedness", "frequency"]


def discover(
    inputs: Inputs,
    out: Annotated[str | None, typer.Option(help="A .csv, .tsv or .parquet file.")] = None,
    model: Annotated[
        str | None, typer.Option(help="Leave out what this model knows. It also parses plain text.")
    ] = None,
    lexicon: Annotated[str | None, typer.Option(help="Leave out what this list has.")] = None,
    keep_known: Annotated[
        bool, typer.Option("--keep-known", help="Leave nothing out, and add the column 'known'.")
    ] = False,
    pos: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Only those headed by a VERB, NOUN, ADJ or ADV."),
    ] = None,
    rank_by: Annotated[
        Ranking, typer.Option(case_sensitive=False, help="The column to sort by.")
    ] = "score",
    min_frequency: Annotated[int, typer.Option(min=1, help="Leave out rarer ones.")] = 5,
    limit: Annotated[int, typer.Option(min=1, help="How many to keep.")] = 1000,
    columns: Columns = None,
    workers: Workers = None,
    use_ray: UseRay = None,
) -> None:
    """Rank a corpus's word combinations that no model or list knows."""
    from vine_ray.cluster.discovering import here_or_on_ray
    from vine_ray.explore.discovery.finding import Options
    from vine_ray.explore.discovery.interface import run
    from vine_ray.storage.locations import Location

    table, words = run(
        inputs,
        Options(listed(pos), rank_by, min_frequency, limit, keep_known),
        model=model,
        lexicon=lexicon,
        out=out,
        names=pairs(listed(columns), "--columns"),
        driver=partial(here_or_on_ray, use_ray=use_ray, workers=workers),
    )
    measures = list(dict.fromkeys(["score", "logdice", "fixedness", rank_by]))
    measures = [name for name in measures if name != "frequency"]
    rows = [
        (
            row["expression"],
            f"{row['frequency']:,}",
            *("" if row[name] is None else f"{row[name]:.2f}" for name in measures),
            row["examples"][0],
        )
        for row in table[:_PRINTED].to_pylist()
    ]
    if rows:
        print_table(["expression", "frequency", *measures, "example"], rows)
        print()
    advice = "Give --out to write them all" if rows else "Try a lower --min-frequency"
    written = f"Written to {Location.of(out)}" if out else advice
    print(f"{len(table):,} candidates in {words:,} words. {written}.")
