"""Train jobs/talk.toml and print the talk's comparisons as one Markdown table.

python jobs/talk.py --data DATA --out MODELS [--part dev] [--no-ray]
"""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

import pyarrow as pa
import typer

from vine_ray.cluster.training import train_grid
from vine_ray.errors import UserError
from vine_ray.evaluation.attachment import evaluate_attachment
from vine_ray.evaluation.parseme import Score, Span, spans_of
from vine_ray.formats.reading import read_corpus
from vine_ray.run.annotator import Annotator
from vine_ray.run.conversion import Conversion
from vine_ray.run.stages import Batch
from vine_ray.storage.locations import Location
from vine_ray.store.loading import SavedModel
from vine_ray.systems.joint.model import JointModel, prediction_of
from vine_ray.table.mwes import Mwes, category_matches, with_mwes
from vine_ray.table.schema import with_columns
from vine_ray.table.words import Words
from vine_ray.training.grid import read_grid
from vine_ray.training.plan import train_here
from vine_ray.trees.analysis import Analysis

COLUMNS = FIXED, OTHERS, LVC, UAS, LAS, REST = (
    "Fixed F1",
    "Non-fixed F1",
    "LVC F1",
    "UAS",
    "LAS",
    "LAS, not `fixed`",
)
SYNTAX = UAS, LAS, REST


class Row(NamedTuple):
    name: str
    model: str
    columns: tuple[str, ...] = COLUMNS
    gold_fixed: bool = False
    then: str | None = None


STUDIES = {
    "Nivre and Nilsson 2004": [
        Row("Dummy dependencies", "plain", (FIXED, *SYNTAX)),
        Row("Gold MWEs merged beforehand", "premerged", SYNTAX, gold_fixed=True),
    ],
    "Candito and Constant 2014": [
        Row(f"{name}, {structure}", f"{structure}-{name.lower()}")
        for structure in ("dummy", "real")
        for name in ("Joint", "Joint-Reg", "Joint-Irreg", "Pipeline")
    ],
    "Vincze et al. 2013": [
        Row("Plain parser", "plain", SYNTAX),
        Row("Parser with LVC labels", "lvc-labels", (LVC, *SYNTAX)),
        Row("Dictionary afterwards", "lvc-dictionary", (LVC,)),
        Row("Decision tree afterwards", "lvc-tree", (LVC,)),
    ],
    "Constant and Nivre 2016": [
        Row("Joint, explicit Complete", "explicit"),
        Row("Joint, implicit Complete", "implicit"),
        Row("Extended labels", "real-joint"),
        Row("Lexical only", "lexical", (FIXED, OTHERS, LVC)),
        Row("Syntactic only", "syntactic", (FIXED, *SYNTAX)),
        Row("Pipeline", "pipeline"),
    ],
    "vine-ray": [Row("Joint, then `fast`", "implicit", then="fast")],
}


def each_seed(saved: SavedModel) -> Iterator[JointModel]:
    for weights in saved.members:
        model = replace(saved, members=[weights]).load()
        assert isinstance(model, JointModel)
        yield model


def light_verbs(mwes: Mwes) -> set[Span]:
    return {span for category, span in mwes.spans() if category_matches(category, ["LVC"])}


def scores(row: Row, models: Location, gold: pa.Table) -> Iterator[dict[str, float]]:
    """Each seed's scores. A dummy structure is scored against gold in the same form."""
    words, expected = Words(gold), Mwes.from_table(gold)
    given = Analysis.of(words).continues_fixed() if row.gold_fixed else None
    follower = row.then and Annotator(models / row.then, force=True)
    for model in each_seed(SavedModel.read(models / row.model)):
        prediction = prediction_of(words, model.analyse(words, given))
        labels = prediction.mwes.to_column(words.offsets)
        parsed = with_mwes(with_columns(gold, **prediction.columns), labels)
        found = Mwes.from_table(follower(parsed) if follower else parsed)
        trees = (
            Conversion(target="dummy")(Batch(gold)) if model.settings.structure == "dummy" else gold
        )
        arcs = evaluate_attachment(trees, parsed)
        yield {
            FIXED: arcs.fixed.f1,
            OTHERS: Score.of(spans_of(expected), spans_of(found)).f1,
            LVC: Score.of(light_verbs(expected), light_verbs(found)).f1,
            UAS: arcs.uas,
            LAS: arcs.las,
            REST: arcs.las_outside_fixed,
        }


def summary(values: list[float]) -> str:
    spread = f" ± {100 * statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{100 * statistics.mean(values):.1f}{spread}"


def table(models: Location, gold: pa.Table) -> Iterator[list[str]]:
    yield ["Study", "System", *COLUMNS]
    yield ["---"] * (2 + len(COLUMNS))
    for study, rows in STUDIES.items():
        for row in rows:
            runs = list(scores(row, models, gold))
            cells = [summary([r[c] for r in runs]) if c in row.columns else "" for c in COLUMNS]
            yield [study * (row is rows[0]), row.name, *cells]


def main(
    data: Annotated[str, typer.Option(help="The folder that holds sequoia/.")],
    out: Annotated[str, typer.Option(help="The folder that gets the models.")],
    part: Annotated[str, typer.Option(help="The part of Sequoia to score.")] = "test",
    ray: Annotated[bool, typer.Option(help="Train on Ray, or in this process.")] = True,
    seed: Annotated[list[int] | None, typer.Option(help="Instead of the grid's seeds.")] = None,
) -> None:
    gold, models = read_corpus([Location.of(data) / f"sequoia/{part}.cupt.gz"]), Location.of(out)
    grid = Location.of(Path(__file__).with_suffix(".toml"))
    languages = read_grid(grid, data, {"seeds": seed} if seed else None)
    if ray:
        train_grid(languages, models)
    else:
        for language in languages:
            train_here(language, models)
    for cells in table(models, gold):
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    try:
        typer.run(main)
    except UserError as error:
        raise SystemExit(str(error)) from None
