"""Sentences as the report's script draws them, cut down so that the page stays small."""

import unicodedata
from collections import Counter
from typing import Any

import pyarrow as pa

from vine_ray.explore.occurrences import Occurrences, by_mwe, normal_words, places, type_keys
from vine_ray.table.schema import sentence_table

Record = dict[str, Any]
MAX_WORDS, MAX_MWES, MAX_CHARACTERS = 120, 12, 60


def clipped(text: str | None, limit: int = MAX_CHARACTERS) -> str:
    return "_" if not text else text if len(text) <= limit else f"{text[: limit - 1]}…"


def mwes_by_sentence(sentences: pa.Table) -> list[list[Record]]:
    columns = {name: sentences[name] for name in sentences.column_names}
    found = Occurrences.of(sentence_table(columns))
    lemmas = by_mwe(found.rows, normal_words(found.rows)[0])
    assert found.sentence is not None
    grouped: list[list[Record]] = [[] for _ in range(len(sentences))]
    for sentence, row, spelt, key in zip(
        found.sentence.tolist(),
        found.rows.select(["words", "category", "probability"]).to_pylist(),
        lemmas.to_pylist(),
        type_keys(found.rows["category"].combine_chunks(), lemmas).to_pylist(),
        strict=True,
    ):
        grouped[sentence].append({**row, "lemmas": clipped(" ".join(spelt)), "type": clipped(key)})
    return grouped


def sentence_records(sentences: pa.Table, mwes: list[list[Record]]) -> list[Record]:
    rows = sentences.select(["form", "upos", "head", "deprel", "misc"]).to_pylist()
    return list(map(_record, rows, places(sentences).to_pylist(), mwes))


def _record(row: Record, place: str, mwes: list[Record]) -> Record:
    """A long sentence is cut to a window round its first MWE. Positions count from 0 in that."""
    first, last, length = mwes[0]["words"][0] - 1, mwes[0]["words"][-1], len(row["form"])
    margin = max(MAX_WORDS - (last - first), 0) // 2
    start = max(min(first - margin, length - MAX_WORDS), 0)
    stop = min(start + MAX_WORDS, length)
    forms = [clipped(form) for form in row["form"][start:stop]]
    shown = [
        {
            **mwe,
            "category": clipped(mwe["category"]),
            "probability": mwe["probability"] and round(mwe["probability"], 6),
            "words": [word - 1 - start for word in mwe["words"] if start < word <= stop],
        }
        for mwe in mwes
        if start < mwe["words"][0] <= stop
    ]
    return {
        "id": clipped(place, 2 * MAX_CHARACTERS),
        "forms": forms,
        "noSpaceAfter": [
            word
            for word, misc in enumerate(row["misc"][start:stop])
            if "SpaceAfter=No" in (misc or "")
        ],
        "tags": [clipped(tag, 12) for tag in row["upos"][start:stop]],
        "relations": [clipped(relation, 20) for relation in row["deprel"][start:stop]],
        # -1 for a root, and null for a head that is missing or outside the window
        "heads": [
            -1 if head == 0 else head - 1 - start if start < (head or 0) <= stop else None
            for head in row["head"][start:stop]
        ],
        "cut": [start > 0, stop < length],
        "rtl": _is_right_to_left(forms),
        "mwes": shown[:MAX_MWES],
    }


def _is_right_to_left(forms: list[str]) -> bool:
    """By most of its letters, since a sentence may open with a name in another script."""
    kinds = Counter(map(unicodedata.bidirectional, "".join(forms)))
    return kinds["R"] + kinds["AL"] > kinds["L"]
