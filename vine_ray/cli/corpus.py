"""The commands that run a corpus job."""

import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from vine_ray.cli.options import (
    Categories,
    Inputs,
    MinProbability,
    OutputFormat,
    UseRay,
    Workers,
    listed,
    pairs,
)
from vine_ray.errors import UserError

if TYPE_CHECKING:
    from vine_ray.formats.parts import Reader
    from vine_ray.formats.writing import Format
    from vine_ray.run.step import Step

_SHOWN_UNREADABLE = 20
_MOST_PART_WORDS = 10_000_000  # a part may be twice this, and its text must stay under 2 GB

Out = Annotated[
    str, typer.Option(help="A .cupt, .conllu or .parquet file, or else a folder of parts.")
]
FormatOption = Annotated[
    OutputFormat | None,
    typer.Option("--format", case_sensitive=False, help="By default the extension's, or Parquet."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="form=NAME,...",
        help="What the input calls a column; for raw text, text=NAME,id=NAME.",
    ),
]
Representation = Literal["column", "tokens", "dummy", "labels"]
PartWords = Annotated[
    int | None, typer.Option(min=1, max=_MOST_PART_WORDS, help="About how many words make a part.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Check inputs, model and output, and estimate the time.")
]


def annotate(
    inputs: Inputs,
    model: Annotated[str, typer.Option(help="A model folder, or a name from `vine-ray models`.")],
    out: Out,
    out_format: FormatOption = None,
    categories: Categories = None,
    min_probability: MinProbability = 0.0,
    lexicon: Annotated[
        str | None, typer.Option(help="Your own MWEs: lemmas, a tab and a category on each line.")
    ] = None,
    vectors: Annotated[
        str | None, typer.Option(help="Where the model's vectors are, if they have moved.")
    ] = None,
    parser: Annotated[
        str | None,
        typer.Option(help="spacy:NAME_OR_FOLDER, to parse raw text, or a corpus's words again."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Go on even if language or labels seem wrong.")
    ] = False,
    columns: Columns = None,
    workers: Workers = None,
    part_words: PartWords = None,
    use_ray: UseRay = None,
    dry_run: DryRun = False,
) -> None:
    """Mark the MWEs in a corpus. Run it again to resume."""
    from vine_ray.features.vector_store import absolute_source
    from vine_ray.run.annotator import Annotator, Options
    from vine_ray.store.bundled import licence_notice
    from vine_ray.store.loading import SavedModel
    from vine_ray.systems.spacy.choice import choose_parser
    from vine_ray.systems.spacy.reader import PART_WORDS, ParsingReader, holds_raw_text

    found_at = absolute_source(vectors) if vectors else None
    options = Options(found_at, listed(categories), min_probability, lexicon, force)
    step = Annotator(SavedModel.read(model), options)
    if notice := licence_notice(step.saved.folder):
        print(notice, file=sys.stderr)
    reader, trained_with = _reader(step, part_words, columns), step.card.parser
    if parser or (trained_with and holds_raw_text(inputs, reader.names)):
        chosen = choose_parser(step.card, parser, force=force)
        chosen.load()  # fail here, rather than once for each file
        reader = ParsingReader(part_words or PART_WORDS, False, reader.names, parser=chosen)
    elif trained_with:
        print(
            f"The model was trained on the parses of {trained_with.name}. If the input has "
            f"another parser's, add --parser {trained_with.source}",
            file=sys.stderr,
        )
    about = {"model_folder": str(step.saved.folder)}
    _run(inputs, out, step, reader, out_format, workers, use_ray, dry_run, about)


def convert(
    inputs: Inputs,
    out: Out,
    out_format: FormatOption = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(help="A labelled corpus of the same words, whose MWEs the output gets."),
    ] = None,
    mwes_from: Annotated[Representation, typer.Option(help="Where the input has MWEs.")] = "column",
    mwes_as: Annotated[Representation, typer.Option(help="Where the output gets them.")] = "column",
    columns: Columns = None,
    workers: Workers = None,
    part_words: PartWords = None,
    use_ray: UseRay = None,
    dry_run: DryRun = False,
) -> None:
    """Convert between CoNLL-U, .cupt and Parquet, and between representations of MWEs."""
    from vine_ray.run.conversion import Conversion
    from vine_ray.run.step import Step
    from vine_ray.run.transfer import LabelTransfer
    from vine_ray.storage.locations import Location

    if Location.of(out) in map(Location.of, labels or []):
        raise UserError(f"{out} is also an input, and inputs are never overwritten")
    names = pairs(listed(columns), "--columns")
    step = LabelTransfer(labels, inputs, names) if labels else Step()
    if mwes_from != mwes_as:
        if labels:
            raise UserError("Use --labels first, and --mwes-from or --mwes-as on its output")
        step = Conversion(mwes_from, mwes_as)
    reader = _reader(step, part_words, columns)
    _run(inputs, out, step, reader, out_format, workers, use_ray, dry_run)


def _reader(step: "Step", part_words: int | None, columns: list[str] | None) -> "Reader":
    from vine_ray.formats.parts import Reader

    names = pairs(listed(columns), "--columns")
    return Reader(part_words or step.part_words, step.reads_labels, names)


def _run(
    inputs: list[str],
    out: str,
    step: "Step",
    reader: "Reader",
    out_format: OutputFormat | None,
    workers: int | None,
    use_ray: bool | None,
    dry_run: bool,
    about: dict[str, str] | None = None,
) -> None:
    from vine_ray.cli.progress import duration, job_progress
    from vine_ray.run import preflight
    from vine_ray.run.job import Job

    job = Job(inputs, out, step, reader, cast("Format | None", out_format and out_format.value))
    job.about |= about or {}
    if dry_run:
        report = preflight.dry_run(job.worker, job.waiting, workers)
        print(
            f"{len(job.waiting):,} of {len(job.sources):,} files to do, about "
            f"{report['estimated_words']:,} words. {job.out} can be written.\n"
            f"Estimated time: {duration(report['estimated_seconds'])} on {report['workers']} "
            f"workers at {report['words_per_core_second']:,} words/s each, plus start-up."
        )
    else:
        with job_progress() as show:
            report = job.run(workers=workers, use_ray=use_ray, report=show)
        _summarise(report, str(job.out))
    if failures := report["failures"] + job.listing.failures * dry_run:
        outcome = (
            "" if dry_run else f"\n{job.out} is {'not written' if job.one_file else 'incomplete'}."
        )
        raise UserError("\n".join(failures) + outcome)


def _summarise(report: dict[str, Any], out: str) -> None:
    for row in report["unreadable"][:_SHOWN_UNREADABLE]:
        print(f"Unreadable: {row['source']}, line {row['line']}: {row['cause']}", file=sys.stderr)
    if not report["complete"]:
        return
    kinds = ", ".join(f"{name} {count:,}" for name, count in report["mwes_by_category"].items())
    print(
        f"{out}: {report['words']:,} words, {report['sentences']:,} sentences, "
        f"{report['mwes']:,} MWEs{f' ({kinds})' if kinds else ''}"
    )
    notes = {
        "unreadable sentences kept as they were": report["unreadable_sentences"],
        "sentences with no parse, marked _": report["unparsed_sentences"],
        "heads in a cycle or out of range, read as roots": report["repairs"]["repaired_heads"],
        "missing heads, read as roots": report["repairs"]["missing_heads"],
        **{name.replace("_", " "): count for name, count in report["other_counts"].items()},
    }
    for note, count in notes.items():
        if count:
            print(f"  {note}: {count:,}")
