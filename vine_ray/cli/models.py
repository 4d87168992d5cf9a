"""The command that lists and describes models."""

import json
import textwrap
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vine_ray.cli.options import AsJson
from vine_ray.cli.text import print_table, printable

if TYPE_CHECKING:
    from vine_ray.store.bundled import About
    from vine_ray.store.card import Card

_LABEL_WIDTH = 15


def models(
    model: Annotated[
        str | None, typer.Argument(metavar="[MODEL]", help="A bundled model's name, or a folder.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the bundled models, or describe any model."""
    from vine_ray.store.bundled import bundled_models, read_about
    from vine_ray.store.card import read_card
    from vine_ray.store.loading import model_folder

    folders = {model: model_folder(model)} if model else bundled_models()
    found = {name: (read_card(folder), read_about(folder)) for name, folder in folders.items()}
    if as_json:
        records = {
            name: {
                "folder": str(folders[name]),
                **card.model_dump(),
                "about": about and about.model_dump(),
            }
            for name, (card, about) in found.items()
        }
        print(json.dumps(records[model] if model else records, indent=1))
    elif model:
        for label, value in {"Folder": folders[model], **_facts(*found[model])}.items():
            lines = textwrap.wrap(printable(value), 84, break_long_words=False)
            print(f"{label:{_LABEL_WIDTH}}" + f"\n{'':{_LABEL_WIDTH}}".join(lines))
    else:
        rows = [
            (name, about.title, _f1(about.test_scores.model_dump()), _licence(about))
            for name, (_, about) in found.items()
            if about and about.test_scores
        ]
        print_table(["model", "what it is", "test F1", "licence"], rows)
        print("\nThe code's licence does not cover the models. For more: vine-ray models NAME")


def _f1(scores: dict[str, Any]) -> str:
    return f"{100 * scores['f1']:.1f}"


def _scores(scores: dict[str, Any]) -> str:
    return f"P {100 * scores['precision']:.1f}, R {100 * scores['recall']:.1f}, F1 {_f1(scores)}"


def _licence(about: "About") -> str:
    return about.licence + " (non-commercial use only)" * about.non_commercial


def _facts(card: "Card", about: "About | None") -> dict[str, str]:
    facts = {"Title": about.title} if about else {}
    facts |= {
        "Language": card.language,
        "Preset": f"{card.preset} (cells: {len(card.cells)})",
        "Categories": ", ".join(card.categories),
        "Trained on": ", ".join(f"{count:,} {name}" for name, count in card.train_size.items()),
        "Parser": f"{card.parser.name} ({card.parser.source})"
        if card.parser
        else "any that labels trees as the training data does",
        "Vectors": ", ".join(card.vectors.sources) if card.vectors else "none",
    }
    if card.adaptation:
        facts["Adapted to"] = ", ".join(f"{n:,} {name}" for name, n in card.adaptation.size.items())
    if card.sources:
        sources = (filter(None, [own.name, own.credit, own.licence]) for own in card.sources)
        facts["Patterns from"] = "; ".join(map(", ".join, sources))
    if scores := card.dev_scores.get("mwe"):
        facts["Dev scores"] = f"{_scores(scores)} on {card.dev_scores['on']}"
    if about and (test := about.test_scores):
        facts["Test scores"] = f"{_scores(test.model_dump())} on {test.corpus}"
    if about:
        facts |= {
            "Training data": about.training_data,
            "Limits": about.limits,
            "Credit": about.credit,
            "Licence": _licence(about),
        }
    return {**facts, "Fingerprint": card.fingerprint}
