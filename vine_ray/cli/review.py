"""The command that chooses sentences to correct."""

import shlex
from typing import Annotated

import typer

from vine_ray.cli.corpus import Columns
from vine_ray.cli.options import Inputs, UseRay, Workers, listed, pairs


def review(
    inputs: Inputs,
    model: Annotated[str, typer.Option(help="The model to improve: a folder, or a bundled one.")],
    out: Annotated[str, typer.Option(help="A new .cupt file.")],
    count: Annotated[int, typer.Option(min=1, help="How many sentences.")] = 100,
    vectors: Annotated[str | None, typer.Option(help="As for annotate.")] = None,
    parser: Annotated[str | None, typer.Option(help="As for annotate.")] = None,
    force: Annotated[bool, typer.Option("--force", help="As for annotate.")] = False,
    columns: Columns = None,
    workers: Workers = None,
    use_ray: UseRay = None,
) -> None:
    """Write the sentences most worth correcting, for train --from."""
    from vine_ray.cluster.reviewing import shortlists
    from vine_ray.explore.review import Review, new_file, write_review
    from vine_ray.run.annotator import Annotator
    from vine_ray.table.mwes import Mwes

    target, annotator = new_file(out), Annotator(model, vectors=vectors, parser=parser, force=force)
    job = Review.of(annotator, inputs, pairs(listed(columns), "--columns"), count)
    best = job.best(shortlists(job, use_ray, workers))
    write_review(best.table, target)
    print(
        f"{target}: {len(best.table):,} of {best.sentences:,} sentences, the most useful first, "
        f"with {len(Mwes.from_table(best.table)):,} MWEs marked."
    )
    if annotator.card.preset == "fast":
        command = shlex.join(["vine-ray", "train", "--from", model, "--train", str(target)])
        print("Correct the MWE column, delete any sentences left unread, and run:")
        print(f"  {command} --out FOLDER")
