"""The commands that run a corpus job."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from vine_ray.cli.options import Categories, Inputs, MinProbability, UseRay, Workers, listed, pairs
from vine_ray.errors import UserError
from vine_ray.formats.output_names import Format

if TYPE_CHECKING:
    from vine_ray.run.job import Job

_SHOWN_UNREADABLE, _SHOWN_UNMATCHED = 20, 10
_MOST_PART_WORDS = 10_000_000  # a part may be twice this, and its text must stay under 2 GB

Out = Annotated[
    str,
    typer.Option(
        help="A .cupt, .conllu, .parquet, .jsonl, .vrt, .vert, .tsv or .txt file, or else a folder."
    ),
]
FormatOption = Annotated[
    Format | None,
    typer.Option(
        "--format",
        case_sensitive=False,
        metavar="FORMAT",
        help="parquet, cupt, conllu or jsonl; mwes (a row for each MWE); cwb or sketchengine "
        "(vertical text); webanno (for INCEpTION); lemmas, forms or mallet (a document a line, "
        "with MWEs as single tokens). By default the extension's, or Parquet.",
    ),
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
    out: Out,
    model: Annotated[
        str | None,
        typer.Option(
            help="A model folder, or a name from `vine-ray models`. With none, --lexicon alone "
            "annotates a parsed corpus."
        ),
    ] = None,
    out_format: FormatOption = None,
    categories: Categories = None,
    min_probability: MinProbability = 0.0,
    lexicon: Annotated[
        str | None,
        typer.Option(
            help="Your own MWEs: one on each line, as a dictionary writes it, and if you like a "
            "tab and a category."
        ),
    ] = None,
    lang: Annotated[
        str | None,
        typer.Option(help="The language of --lexicon. By default the model's, or else a guess."),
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
    from vine_ray.run.annotator import Annotator
    from vine_ray.run.job import Job
    from vine_ray.run.listed import ListJob
    from vine_ray.storage.locations import Location

    annotator = Annotator(
        model, listed(categories), min_probability, lexicon, vectors, parser, force, lang
    )
    names = pairs(listed(columns), "--columns")
    listing, reader, chain = annotator.open(inputs, names, Location.of(out))
    reader = replace(reader, part_words=part_words or reader.part_words)
    job = (ListJob if annotator.listed else Job)(listing, out, chain, reader, out_format)
    if annotator.saved:
        job.about["model_folder"] = str(annotator.folder)
    _run(job, workers, use_ray, dry_run)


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
    """Convert a corpus to another format, or its MWEs to another representation."""
    from vine_ray.formats.parts import Reader
    from vine_ray.run.conversion import Conversion
    from vine_ray.run.job import Job
    from vine_ray.run.stages import Chain
    from vine_ray.run.transfer import LabelTransfer
    from vine_ray.storage.listing import list_inputs
    from vine_ray.storage.locations import Location

    if Location.of(out) in map(Location.of, labels or []):
        raise UserError(f"{out} is also an input, and inputs are never overwritten")
    names = pairs(listed(columns), "--columns")
    if labels and mwes_from != mwes_as:
        raise UserError("Use --labels first, and --mwes-from or --mwes-as on its output")
    chain = Chain(
        *[LabelTransfer(labels, inputs, names)] if labels else [],
        *[Conversion(mwes_from, mwes_as)] if mwes_from != mwes_as else [],
    )
    reader = Reader(part_words or chain.part_words, chain.reads_labels, names)
    listing = list_inputs(inputs, outside=Location.of(out))
    _run(Job(listing, out, chain, reader, out_format), workers, use_ray, dry_run)


def _run(job: "Job", workers: int | None, use_ray: bool | None, dry_run: bool) -> None:
    from vine_ray.cli.progress import duration, job_progress
    from vine_ray.cluster.drivers import available_cores, choose_driver
    from vine_ray.run import preflight

    if dry_run:
        cores = available_cores(job)
        report = preflight.dry_run(job.worker, job.waiting, workers or cores)
        print(
            f"{len(job.waiting):,} of {len(job.sources):,} files to do, about "
            f"{report['estimated_words']:,} words. {job.out} can be written.\n"
            f"Estimated time: {duration(report['estimated_seconds'])} on {report['workers']} "
            f"workers at {report['words_per_core_second']:,} words/s each, plus start-up."
        )
        failures = report["failures"] + job.listing.failures
    else:
        with job_progress() as show:
            report = job.run(choose_driver(job, workers, use_ray), show)
        _summarise(report, str(job.out))
        _name_unmatched(report, job)
        outcome = f"{job.out} is {'not written' if job.one_file else 'incomplete'}."
        failures = report["failures"] and [*report["failures"], outcome]
    if failures:
        raise UserError("\n".join(failures))


def _name_unmatched(report: dict[str, Any], job: "Job") -> None:
    from vine_ray.cli.text import printable
    from vine_ray.storage.earlier_output import REPORT

    if not report["complete"] or not (unmatched := report.get("unmatched_entries")):
        return
    lines = [
        f"{len(unmatched):,} of the list's {report['list_entries']:,} entries matched nothing:"
    ]
    lines += [f"  {printable(entry)}" for entry in unmatched[:_SHOWN_UNMATCHED]]
    if len(unmatched) > _SHOWN_UNMATCHED:
        file = job.one_file.report_file if job.one_file else job.out / REPORT
        lines.append(f"  ... All are under unmatched_entries in {file}")
    if not report["model_fingerprint"]:
        language = report["list_language"] or "unknown"
        lines.append(f"The list's language was taken to be {language}; --lang sets it.")
    print("\n".join(lines), file=sys.stderr)


def _summarise(report: dict[str, Any], out: str) -> None:
    from vine_ray.formats.writing import DOCUMENT_FORMATS

    for row in report["unreadable"][:_SHOWN_UNREADABLE]:
        print(f"Unreadable: {row['source']}, line {row['line']}: {row['cause']}", file=sys.stderr)
    if not report["complete"]:
        return
    kinds = ", ".join(f"{name} {count:,}" for name, count in report["mwes_by_category"].items())
    print(
        f"{out}: {report['words']:,} words, {report['sentences']:,} sentences, "
        f"{report['mwes']:,} MWEs{f' ({kinds})' if kinds else ''}"
    )
    fate = "left out" if report["settings"]["format"] in DOCUMENT_FORMATS else "kept as they were"
    notes = {
        f"unreadable sentences {fate}": report["unreadable_sentences"],
        "sentences with no parse, marked _": report["unparsed_sentences"],
        "heads in a cycle or out of range, read as roots": report["repairs"]["repaired_heads"],
        "missing heads, read as roots": report["repairs"]["missing_heads"],
        **{name.replace("_", " "): count for name, count in report["other_counts"].items()},
    }
    for note, count in notes.items():
        if count:
            print(f"  {note}: {count:,}")
