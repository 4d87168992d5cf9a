"""Sentences as the report's script draws them, cut down so that the page stays small."""

import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from vine_ray.arrays import offsets_of
from vine_ray.explore.occurrences import NO_SPACE, multiword_tokens, places
from vine_ray.table.schema import lengths_of
from vine_ray.table.words import BLANK

Record = dict[str, Any]
USUAL_WORDS, MAX_WORDS, MAX_MWES, MAX_CHARACTERS, _MAX_ID = 120, 400, 60, 80, 400


def clipped(text: str | None, limit: int = MAX_CHARACTERS) -> str:
    return "_" if not text else text if len(text) <= limit else f"{text[: limit - 1]}…"


def clipped_start(text: str, limit: int = MAX_CHARACTERS) -> str:
    """For ids and paths, which differ at their end."""
    return clipped(text[::-1], limit)[::-1]


def sentence_records(sentences: pa.Table, mwes: list[list[Record]]) -> list[Record]:
    rows = sentences.select(["form", "lemma", "upos", "head", "deprel", "misc"]).to_pylist()
    rows = [{**row, "tokens": []} for row in rows]
    offsets = offsets_of(lengths_of(sentences["form"]))
    first, size, text, tight = multiword_tokens(sentences)
    sentence = np.searchsorted(offsets, first, "right") - 1
    first = first - offsets[sentence]
    tokens = zip(first.tolist(), (first + size - 1).tolist(), text.to_pylist(), tight, strict=True)
    for row, token in zip(sentence.tolist(), tokens, strict=True):
        rows[row]["tokens"].append(token)
    return list(map(_record, rows, places(sentences).to_pylist(), mwes))


def _window(length: int, mwes: list[Record]) -> tuple[int, int]:
    """A long sentence is cut to the part that has its MWEs, or as many of them as fit."""
    first = min(mwe["words"][0] for mwe in mwes) - 1
    last = min(max(mwe["words"][-1] for mwe in mwes), first + MAX_WORDS)
    size = max(last - first, USUAL_WORDS)
    start = max(min(first - (size - last + first) // 2, length - size), 0)
    return start, min(start + size, length)


def _joined_words(row: Record) -> set[int]:
    """The words with no space after them. For a multiword token, its own line says that."""
    joined = {word for word, misc in enumerate(row["misc"]) if NO_SPACE in (misc or "")}
    for first, last, _, tight in row["tokens"]:
        joined.update(range(first, last + tight))
    return joined


def _record(row: Record, place: str, mwes: list[Record]) -> Record:
    """Positions count from 0 in the window."""
    start, stop = _window(length := len(row["form"]), mwes)
    forms = [clipped(form) for form in row["form"][start:stop]]
    shown = [
        {**mwe, "words": [word - 1 - start for word in mwe["words"] if word <= stop]}
        for mwe in sorted(mwes, key=lambda mwe: mwe["words"])
        if mwe["words"][0] <= stop
    ]
    return {
        "id": clipped_start(place, _MAX_ID),
        "forms": forms,
        "lemmas": [
            "" if lemma in (form, None, *BLANK) else clipped(lemma)
            for form, lemma in zip(forms, row["lemma"][start:stop], strict=True)
        ],
        "contractions": [
            (first - start, last - start, clipped(text))
            for first, last, text, _ in row["tokens"]
            if start <= first and last < stop
        ],
        "noSpaceAfter": sorted(word - start for word in _joined_words(row) if start <= word < stop),
        "tags": _spaced(row["upos"][start:stop], 12),
        "relations": _spaced(row["deprel"][start:stop], 20),
        # -1 for a root, and null for a head that is missing or outside the window
        "heads": [
            -1 if head == 0 else head - 1 - start if start < (head or 0) <= stop else None
            for head in row["head"][start:stop]
        ],
        "cut": [start > 0, stop < length],
        "rtl": _is_right_to_left(forms),
        "mwes": shown[:MAX_MWES],
    }


def _spaced(tags: list[str | None], limit: int) -> str:
    return " ".join(clipped(tag, limit).replace(" ", "_") for tag in tags)


def _is_right_to_left(forms: list[str]) -> bool:
    """By most of its letters, since a sentence may open with a name in another script."""
    kinds = Counter(map(unicodedata.bidirectional, "".join(forms)))
    return kinds["R"] + kinds["AL"] > kinds["L"]
