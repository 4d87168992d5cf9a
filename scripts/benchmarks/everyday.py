"""How many expressions are found in everyday sentences, and how many literal uses are marked.

The sentences in `everyday/` are model-written and model-labelled: [ ] enclose an expression's
words, and { } those of a literal use.
"""

import re
from pathlib import Path

FOLDER = Path(__file__).parent / "everyday"
_BRACKETED = re.compile(r"([\[{])(.*?)[\]}]")


def sentences(name):
    """Each as its text, whether it has the expression, and the spans of the bracketed words."""
    for line in (FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        found = list(_BRACKETED.finditer(line))
        spans = [(m.start() - 2 * n, m.end() - 2 * n - 2) for n, m in enumerate(found)]
        yield _BRACKETED.sub(r"\2", line), found[0][1] == "[", spans


def is_marked(spans, mwes):
    """Two thirds of the words will do, since annotators differ over articles."""

    def shared(mwe):
        return sum(any(a < stop and start < b for a, b in mwe.characters) for start, stop in spans)

    return any(shared(mwe) >= max(2 * len(spans) / 3, min(2, len(spans))) for mwe in mwes)


def outcomes(name, model):
    cases = list(sentences(name))
    found = model.annotate_text([text for text, _, _ in cases])
    for number, (text, is_expression, spans) in enumerate(cases):
        own = [mwe for mwe in found if mwe.doc_id == str(number)]
        yield text, is_expression, is_marked(spans, own), own


def shares(name, model):
    """Of the expressions that are found, and of the literal uses that are marked."""
    results = list(outcomes(name, model))
    groups = ([hit for _, kind, hit, _ in results if kind == wanted] for wanted in (True, False))
    return [sum(hits) / len(hits) for hits in groups]
