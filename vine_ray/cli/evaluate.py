"""The command that scores predictions."""

import json
from typing import Annotated

import typer

from vine_ray.cli.options import AsJson, Train
from vine_ray.errors import UserError


def evaluate(
    gold: Annotated[
        list[str], typer.Option(help="The corpus with the right labels. Repeat for each language.")
    ],
    pred: Annotated[
        list[str], typer.Option(help="The same sentences, as a system labelled them. One per gold.")
    ],
    train: Train = None,
    compare: Annotated[
        list[str] | None, typer.Option(help="Another system's labels, for a paired test.")
    ] = None,
    bootstrap: Annotated[
        bool, typer.Option("--bootstrap", help="Add 95% confidence intervals.")
    ] = False,
    diversity: Annotated[
        bool, typer.Option("--diversity", help="Add the diversity of the correct MWE types.")
    ] = False,
    attachment: Annotated[
        bool,
        typer.Option("--attachment", help="Add UAS, LAS and fixed-MWE F1, even for equal parses."),
    ] = False,
    samples: Annotated[int, typer.Option(min=100, max=200_000, help="Resamples to draw.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the resampling.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Print the official PARSEME scores, and a macro-average if there are several languages."""
    from vine_ray.evaluation.attachment import evaluate_attachment
    from vine_ray.evaluation.parseme import Seen
    from vine_ray.evaluation.study import Study, Trial, describe_average, macro_average
    from vine_ray.formats.reading import read_corpus

    several = len(gold) > 1
    one_for_each = {"--pred": pred, "--compare": compare, "--train": several and train}
    for option, files in one_for_each.items():
        if files and len(files) != len(gold):
            raise UserError(f"Give one {option} for each --gold, in the same order")
    trials = [
        Trial(
            read_corpus([gold[n]]),
            read_corpus([pred[n]]),
            Seen(read_corpus([train[n]] if several else train)) if train else None,
            read_corpus([compare[n]]) if compare else None,
        )
        for n in range(len(gold))
    ]
    study = Study(bootstrap, diversity, samples, seed)
    records, texts = [], []
    for trial in trials:
        record, text = {}, ""
        if trial.has_mwes or not (attachment or trial.parses_differ):
            figures = study.figures([trial])
            record = {**trial.official.to_json(), **figures}
            text = f"{trial.official}\n{study.describe(figures)}"
        if attachment or trial.parses_differ:
            arcs = evaluate_attachment(trial.gold, trial.predicted)
            record["attachment"], text = arcs.to_json(), f"{text}{arcs}\n"
        records.append(record)
        texts.append(text)
    record, text = records[0], texts[0]
    if several:
        averages, figures = macro_average(trials), study.figures(trials)
        record = {
            "languages": [{"gold": name, **one} for name, one in zip(gold, records, strict=True)],
            "macro_average": {**averages, **figures},
        }
        text = "".join(f"# {name}\n{one}" for name, one in zip(gold, texts, strict=True))
        text += f"# Macro-average\n{describe_average(averages)}\n{study.describe(figures)}"
    print(f"{json.dumps(record, indent=1)}\n" if as_json else text, end="")
