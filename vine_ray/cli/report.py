"""The command that writes a report page."""

from functools import partial
from typing import Annotated

import typer

from vine_ray.cli.explore import Model
from vine_ray.cli.options import Inputs, Train, UseRay, Workers


def report(
    inputs: Inputs,
    out: Annotated[str, typer.Option(help="The .html file to write.")] = "report.html",
    by: Annotated[
        str | None,
        typer.Option(metavar="FIELD", help="Compare by a document field, or by folder or file."),
    ] = None,
    gold: Annotated[
        list[str] | None, typer.Option(help="The right labels of the same sentences.")
    ] = None,
    train: Train = None,
    sentences: Annotated[int, typer.Option(min=1, help="Show at most this many.")] = 1000,
    title: Annotated[str | None, typer.Option(help="By default the input's name.")] = None,
    model: Model = None,
    workers: Workers = None,
    use_ray: UseRay = None,
) -> None:
    """Write one HTML page that shows annotated output, and its mistakes if there is gold."""
    from vine_ray.cluster.counting import mapper_for
    from vine_ray.explore.report.writing import make_report
    from vine_ray.storage.locations import Location

    mapper = partial(mapper_for, use_ray=use_ray, workers=workers)
    make_report(inputs, out, by, gold or None, train or None, sentences, title, model, mapper)
    print(f"{Location.of(out)}: open it in a browser")
