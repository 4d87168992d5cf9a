"""The command that scores predictions."""

import json
from typing import Annotated

import typer


def evaluate(
    gold: Annotated[str, typer.Option(help="The corpus with the right labels.")],
    pred: Annotated[str, typer.Option(help="The same sentences, as a system labelled them.")],
    train: Annotated[
        list[str] | None, typer.Option(help="Training data, for seen and unseen. Repeatable.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Print the official PARSEME scores."""
    from vine_ray.corpus.reading import read_corpus
    from vine_ray.evaluation.parseme import Seen, evaluate_tables

    seen = Seen(read_corpus(train)) if train else None
    result = evaluate_tables(read_corpus([gold]), read_corpus([pred]), seen)
    print(json.dumps(result.to_json(), indent=1) if as_json else result)
