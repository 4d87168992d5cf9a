"""Options that several commands share."""

from typing import Annotated

import typer

from vine_ray.errors import UserError

Inputs = Annotated[
    list[str],
    typer.Argument(metavar="INPUT...", help="Files, folders or patterns, local or at a URL."),
]
Train = Annotated[
    list[str] | None, typer.Option(help="Training data, for seen and unseen. Repeatable.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Use at most this many workers.")]
Categories = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="Only these. LVC covers LVC.full and LVC.cause."),
]
MinProbability = Annotated[float, typer.Option(min=0, max=1, help="Leave out less probable MWEs.")]
UseRay = Annotated[
    bool | None,
    typer.Option("--ray/--no-ray", help="Run on Ray, or in this process.", show_default=False),
]


def listed(values: list[str] | None) -> list[str]:
    """An option that may be repeated or hold commas."""
    return [item.strip() for value in values or [] for item in value.split(",") if item.strip()]


def pairs(values: list[str], option: str) -> dict[str, str]:
    for value in values:
        if "=" not in value:
            raise UserError(f"{option} takes NAME=VALUE, not '{value}'")
    return {name.strip(): v.strip() for name, _, v in (value.partition("=") for value in values)}
