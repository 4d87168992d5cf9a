"""The language of feature templates, for every system.

A value is a path with dots: it says which word to go to, and last what to read there. A template
joins values with `+`, and gives one feature for each combination that they take. Templates are
written one after another, with white space between them:

    lemma+head.upos  s0.left.relation+b0.tag

In the tree models a path starts at the word being scored, and `attributes.py` has the names. In the
transition systems it starts at a register, and `systems/transition/fields.py` has the names.

A model carries the templates that it was trained with, so those in the source are free to change.
What a name means is part of the model format.
"""

import json
from importlib.resources import files
from typing import Any


def templates_in(text: str) -> tuple[str, ...]:
    """Each distinct template, in order."""
    return tuple(dict.fromkeys(text.split()))


def paths_of(template: str) -> list[list[str]]:
    """`lemma+head.upos` is `[["lemma"], ["head", "upos"]]`."""
    return [value.split(".") for value in template.split("+")]


def format_1_templates(system: str) -> Any:
    """Models of format 1 carry no templates: they were all trained with these."""
    return json.loads((files(__package__) / "format_1_templates.json").read_bytes())[system]
