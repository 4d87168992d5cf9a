"""The demo: the whole product on a synthetic corpus."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from vine_ray.errors import UserError

if TYPE_CHECKING:
    from vine_ray.storage.locations import Location

_SENTENCES = {"train": 600, "dev": 150, "test": 300}
_SEEDS = [1, 2]
_SHOWN_MWES, _CONTEXT_WIDTH = 8, 26


def demo(
    out: Annotated[str, typer.Option(help="The folder for all that it makes.")] = "out/demo",
) -> None:
    """Train, annotate and score a small synthetic corpus on a local Ray."""
    from vine_ray.api import evaluate
    from vine_ray.cli.marking import print_hits
    from vine_ray.cli.progress import grid_progress
    from vine_ray.cluster.drivers import on_ray
    from vine_ray.cluster.runtime import ray_session
    from vine_ray.cluster.training import train_grid
    from vine_ray.explore.concordance import search
    from vine_ray.explore.occurrences import Selection
    from vine_ray.explore.outputs import make_report
    from vine_ray.run.annotator import Annotator
    from vine_ray.run.job import Job
    from vine_ray.storage.listing import find_sources
    from vine_ray.storage.locations import Location
    from vine_ray.training.grid import Language

    folder = Location.of(out)
    train, dev, test = _write_corpus(folder)
    models, annotated, page = (folder / n for n in ("models", "annotated.parquet", "report.html"))
    print("The corpus is synthetic and model-labelled: its scores say nothing about real text.")
    with ray_session():
        print(f"\n1. Training a grid of {len(_SEEDS)} seeds on Ray Train", flush=True)
        with grid_progress() as show:
            language = Language(name="en", train=[train], dev=[dev], seeds=_SEEDS)
            # A second worker would take longer to start than both cells take to train.
            train_grid([language], models, workers=1, report=show)
        print(f"\n2. Annotating {_SENTENCES['test']} new sentences with Ray Data", flush=True)
        listing, reader, chain = Annotator(models / "en").open([test], {})
        job = Job(listing, annotated, chain, reader)
        job.about["model_folder"] = str(models / "en")
        if failures := job.run(on_ray)["failures"]:
            raise UserError("\n".join(failures))
    print()
    hits = search(find_sources([annotated]), "", Selection())
    print_hits(islice(hits, _SHOWN_MWES), _CONTEXT_WIDTH)
    scores = evaluate(test, annotated.url)
    print(f"\n3. PARSEME scores\n* MWE-based: {scores.mwe}\n* Tok-based: {scores.token}")
    make_report(
        [annotated],
        page,
        title="a synthetic sample",
        sentences=1000,
        gold=[test],
        train=[train],
        use_ray=False,
    )
    print(f"\n4. The report, to open in a browser: {page}")


def _write_corpus(folder: "Location") -> list[str]:
    from vine_ray.cli.sample import synthetic_corpus

    files = []
    for seed, (name, size) in enumerate(_SENTENCES.items()):
        file, text = folder / f"synthetic-{name}.cupt", synthetic_corpus(size, seed)
        if not file.exists():
            file.write(text)
        elif file.read() != text:
            raise UserError(f"{file} is not the demo's own. Delete it or choose another --out")
        files.append(file.url)
    return files
