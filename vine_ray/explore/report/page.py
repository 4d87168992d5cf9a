"""The report: one HTML page that needs no other file and no network."""

import base64
import hashlib
from pathlib import Path

import jinja2
import pyarrow as pa

from vine_ray.explore.lexicon import lexicon
from vine_ray.explore.occurrences import type_keys
from vine_ray.explore.provenance import Provenance
from vine_ray.explore.report.sentences import Record, clipped, mwes_by_sentence, sentence_records
from vine_ray.explore.type_counts import TypeCounts, first_of_each, summed
from vine_ray.table.schema import column_of

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = ("drawing.js", "report.js")
_CATEGORIES, _TYPES_OF_A_CATEGORY, _VARIANTS = 40, 25, 4
_MOST_FREQUENT = [("frequency", "descending")]


def render_page(
    title: str, counts: TypeCounts, model: Provenance | None, comparison: Record | None
) -> bytes:
    counts, moved = counts.with_usual_lemmas(model.card.profile) if model else (counts, {})
    types = lexicon(counts, model)
    categories = summed(types, ["category"], ["frequency"]).sort_by(_MOST_FREQUENT)
    sample = counts.sample.sort_by([("source", "ascending"), ("line", "ascending")])
    data: Record = {
        "categories": [
            {"name": clipped(row["category"]), "count": row["frequency"]}
            for row in categories[:_CATEGORIES].to_pylist()
        ],
        "types": _type_records(types),
        **(comparison or {"sentences": sentence_records(sample, mwes_by_sentence(sample))}),
    }
    for sentence in data["sentences"]:
        for mwe in sentence["mwes"]:
            mwe["type"] = moved.get(mwe["type"], mwe["type"])
    script = "\n".join((_ASSETS / name).read_text("utf-8") for name in _SCRIPTS)
    style = (_ASSETS / "report.css").read_text("utf-8")
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_ASSETS), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = environment.get_template("report.html.jinja").render(
        title=title,
        words=counts.words,
        mwes=sum(categories["frequency"].to_pylist()),
        type_count=len(types),
        model=model,
        scores=comparison and comparison["scores"],
        limit=counts.sample_size,
        data=data,
        script=script,
        style=style,
        allowed=_content_hash,
    )
    return page.encode(errors="replace")


def _content_hash(text: str) -> str:
    """What a content security policy calls this script or style. Nothing else may run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _type_records(types: pa.Table) -> list[Record]:
    top = first_of_each(types, "category", _MOST_FREQUENT, _TYPES_OF_A_CATEGORY)
    top = top.sort_by(_MOST_FREQUENT)[: _CATEGORIES * _TYPES_OF_A_CATEGORY]
    keys = type_keys(column_of(top, "category"), column_of(top, "lemmas"))
    return [
        {
            "type": clipped(key),
            "lemmas": clipped(" ".join(row["lemmas"])),
            "category": clipped(row["category"]),
            "frequency": row["frequency"],
            "variants": list(map(clipped, row["variants"][:_VARIANTS])),
            "isNew": row["in_training"] is False,
        }
        for key, row in zip(keys.to_pylist(), top.to_pylist(), strict=True)
    ]
