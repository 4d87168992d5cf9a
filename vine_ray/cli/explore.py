"""The commands that look at annotated output."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from vine_ray.cli.options import Categories, Inputs, MinProbability, UseRay, Workers, listed
from vine_ray.cli.text import print_table, printable

if TYPE_CHECKING:
    import pyarrow as pa

_PRINTED_TYPES, _PRINTED_LINES = 20, 100
_PRINTED_GROUPS, _TYPES_OF_A_GROUP = 12, 5

Model = Annotated[
    str | None, typer.Option(help="The model that annotated the input, if it has moved since.")
]
Out = Annotated[str | None, typer.Option(help="A .csv, .tsv or .parquet file.")]


def lexicon(
    inputs: Inputs,
    out: Out = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="FIELD", help="Compare the values of a document field, or `folder`."),
    ] = None,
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
    from vine_ray.explore.provenance import Provenance
    from vine_ray.storage.listing import find_sources
    from vine_ray.storage.locations import Location

    sources = find_sources(inputs)
    provenance = Provenance.find(model, sources)
    made = make_lexicon(
        sources,
        Location.of(out) if out else None,
        Selection(listed(categories), min_probability),
        by=by,
        model=provenance,
        min_frequency=min_frequency,
        driver=partial(here_or_on_ray, use_ray=use_ray, workers=workers),
    )
    types = made.lexicon
    if by is not None and made.groups is not None:
        _print_groups(by, made.groups, made.result)
    elif len(types):
        _print_types(types)
    mwes = sum(types["frequency"].to_pylist())
    written = f"Written to {Location.of(out)}" if out else "Give --out to write them all"
    print(f"{len(types):,} types, {mwes:,} MWEs, {made.words:,} words. {written}.")
    print(
        provenance.caveat() if provenance else "Give --model to see what training had, and recall."
    )
    if min_probability and len(types) and types["mean_probability"].null_count:
        print("MWEs with no probability were kept: only Parquet output has them.", file=sys.stderr)


def _print_types(types: "pa.Table") -> None:
    rows = [
        (
            row["citation"],
            row["category"],
            f"{row['frequency']:,}",
            f"{row['per_million_words']:,.1f}",
            "?" if row["known_from"] is None else ", ".join(row["known_from"][:2]) or "new",
            ", ".join(row["variants"][:2]),
        )
        for row in types[:_PRINTED_TYPES].to_pylist()
    ]
    print_table(["type", "category", "frequency", "per million", "known from", "variants"], rows)
    print()


def _print_groups(field: str, groups: "pa.Table", keyness: "pa.Table") -> None:
    """The largest groups, each with the types that are most typical of it."""
    import pyarrow.compute as pc

    largest = sorted(
        pc.sort_indices(groups, [("words", "descending")]).to_pylist()[:_PRINTED_GROUPS]
    )
    typical = keyness.filter(pc.greater(keyness["frequency"], keyness["expected"]))
    for group in groups.take(largest).to_pylist() if largest else []:
        value, column = group["group"], typical["group"]
        print(
            f"{printable(field)} {printable('(none)' if value is None else value)}: "
            f"{group['documents']:,} documents, {group['words']:,} words, {group['mwes']:,} MWEs"
        )
        own = typical.filter(column.is_null() if value is None else pc.equal(column, value))
        rows = [
            (
                f"  {row['citation']}",
                row["category"],
                f"{row['frequency']:,}",
                f"{row['per_million_words']:,.1f}",
                f"{row['documents']:,}",
                f"{row['log_likelihood']:,.1f}",
                f"{row['log_ratio']:.1f}",
            )
            for row in own[:_TYPES_OF_A_GROUP].to_pylist()
        ]
        if rows:
            counts = "frequency", "per million", "documents"
            print_table(["  typical", "category", *counts, "log-likelihood", "log ratio"], rows)
        print()
    if len(groups) > len(largest):
        print(f"These are the {len(largest)} largest of {len(groups):,} groups.")
    if len(groups) == 1:
        print(f"There is one {printable(field)} only, so nothing to compare.", file=sys.stderr)


def search(
    query: Annotated[str, typer.Argument(help="A phrase, or some of an MWE's words or lemmas.")],
    inputs: Inputs,
    out: Out = None,
    unmarked: Annotated[
        bool, typer.Option("--unmarked", help="Also show matches that are not marked as MWEs.")
    ] = False,
    categories: Categories = None,
    min_probability: MinProbability = 0.0,
    limit: Annotated[
        int | None,
        typer.Option(
            min=0, help="Stop after this many; 0 for all. By default 100, or all with --out."
        ),
    ] = None,
    width: Annotated[int, typer.Option(min=5, max=1000, help="Characters of context.")] = 35,
    model: Model = None,
    workers: Workers = None,
    use_ray: UseRay = None,
) -> None:
    """Print or write a concordance of an MWE in annotated output."""
    from vine_ray.cli.marking import print_hits
    from vine_ray.cluster.counting import mapper_for
    from vine_ray.explore.concordance import concordance, limited
    from vine_ray.explore.occurrences import Selection
    from vine_ray.explore.outputs import check_query, write_concordance
    from vine_ray.explore.provenance import Provenance
    from vine_ray.storage.listing import find_sources
    from vine_ray.storage.locations import Location

    check_query(query)
    sources = find_sources(inputs)
    limit = (0 if out else _PRINTED_LINES) if limit is None else limit
    parts = concordance(
        sources,
        query,
        Selection(listed(categories), min_probability),
        unmarked=unmarked,
        model=Provenance.find(model, sources),
        mapper=mapper_for(sources, use_ray, workers) if use_ray or not limit else None,
    )
    parts = limited(parts, limit or None)
    if out:
        marked, others = write_concordance(parts, Location.of(out), sources)
    else:
        marked, others = print_hits((hit for lines in parts for hit in lines.hits()), width)
    notes = [
        f"Found {marked:,}{f' marked and {others:,} unmarked' * unmarked} for '{printable(query)}'."
    ]
    notes += ["Stopped at the limit; --limit 0 shows all."] * (0 < limit == marked + others)
    notes += ["--unmarked looks among the other words too."] * (not marked and not unmarked)
    notes += [f"Written to {Location.of(out)}."] if out else []
    print(*notes, file=sys.stderr)
