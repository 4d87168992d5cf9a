"""The commands that train models and word vectors."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from vine_ray.cli.options import Categories, Inputs, UseRay, Workers, listed, pairs
from vine_ray.errors import UserError

if TYPE_CHECKING:
    from vine_ray.run.job import Job
    from vine_ray.store.card import Card

vectors_app = typer.Typer(help="Word vectors.", no_args_is_help=True, rich_markup_mode=None)


def train(
    out: Annotated[str, typer.Option(help="The folder that gets a model for each language.")],
    grid: Annotated[str | None, typer.Argument(metavar="[GRID.toml]")] = None,
    lang: Annotated[
        str | None, typer.Option(help="The model's name; with a grid, its only language to train.")
    ] = None,
    train: Annotated[list[str] | None, typer.Option(help="A labelled corpus. Repeatable.")] = None,
    dev: Annotated[list[str] | None, typer.Option(help="A labelled corpus to tune on.")] = None,
    from_model: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Adapt it to the corrections in --train."),
    ] = None,
    preset: Annotated[str | None, typer.Option(help="The kind of model. Default: fast.")] = None,
    vectors: Annotated[
        str | None, typer.Option(help="fastText .bin or .vec, or spacy:NAME_OR_FOLDER.")
    ] = None,
    parser: Annotated[
        str | None, typer.Option(help="spacy:NAME_OR_FOLDER, to parse the training words again.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(help="For the preset accurate: a Hugging Face name or folder.")
    ] = None,
    analyser: Annotated[
        str | None, typer.Option(help="A model whose analyser this one gets, to read plain text.")
    ] = None,
    machine_parsed: Annotated[
        list[str] | None, typer.Option(help="For the preset analyser: more trees, less trusted.")
    ] = None,
    unlabelled: Annotated[
        list[str] | None,
        typer.Option(help="Text for a teacher, dictionaries or an analyser. Repeatable."),
    ] = None,
    dictionary: Annotated[
        list[str] | None, typer.Option(help="Expressions as a dictionary writes them. Repeatable.")
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(help="A slower model that labels --unlabelled text for this one.")
    ] = None,
    teacher_words: Annotated[
        int | None, typer.Option(min=1, help="How much the teacher labels. Default: 400,000.")
    ] = None,
    categories: Categories = None,
    seeds: Annotated[list[str] | None, typer.Option(metavar="1,2,3")] = None,
    per_category: Annotated[
        bool, typer.Option("--per-category", help="One model for each category.")
    ] = False,
    setting: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A preset's setting.")
    ] = None,
    data: Annotated[str | None, typer.Option(help="Where a grid's relative paths start.")] = None,
    workers: Workers = None,
    use_ray: UseRay = None,
) -> None:
    """Train a grid, or one language. Only what is missing or changed is trained."""
    from vine_ray.cli.progress import grid_progress, job_progress
    from vine_ray.cluster.drivers import choose_driver
    from vine_ray.cluster.training import train_grid
    from vine_ray.run.adapting.adapt import adapt_all, name_of
    from vine_ray.run.teaching import in_order, with_lessons
    from vine_ray.storage.locations import Location
    from vine_ray.training.grid import Language, checked, read_grid
    from vine_ray.training.plan import train_here

    flags: dict[str, Any] = {
        "from": from_model,
        "preset": preset,
        "vectors": vectors,
        "parser": parser,
        "analyser": analyser,
        "machine_parsed": machine_parsed,
        "unlabelled": unlabelled,
        "dictionaries": dictionary,
        "teacher": teacher,
        "teacher_words": teacher_words,
        "categories": listed(categories),
        "seeds": listed(seeds),
        "per_category": per_category,
        "settings": pairs(setting or [], "--set") | ({"encoder": encoder} if encoder else {}),
    }
    flags = {name: value for name, value in flags.items() if value}
    if grid and not (train or dev):
        languages = read_grid(Location.of(grid), data, flags)
        wanted = {lang, *(each.from_model for each in languages if each.name == lang)}
        wanted |= {each.teacher for each in languages if each.name in wanted}
        languages = [language for language in languages if not lang or language.name in wanted]
        if not languages:
            raise UserError(f"{grid} has no language '{lang}'")
    elif (lang or from_model) and train and not grid:
        values = {**flags, "name": lang or name_of(from_model), "train": train, "dev": dev or []}
        languages = [checked(Language, values, "Options")]
    else:
        raise UserError("Give either a grid file, or --train with --lang or --from")
    models = Location.of(out)

    def run(job: "Job") -> dict[str, Any]:
        with job_progress() as show:
            return job.run(choose_driver(job, workers, use_ray), show)

    for ready in in_order([each for each in languages if not each.from_model], models):
        ready = [with_lessons(language, models, run) for language in ready]
        if use_ray is False:
            cards = [train_here(language, models) for language in ready]
        else:
            with grid_progress() as show:
                cards = train_grid(ready, models, workers=workers, report=show)
        for card in cards:
            print(f"{models / card.language}: {summary(card)}")
    for outcome in adapt_all(languages, models):
        print(outcome)


def summary(card: "Card") -> str:
    line = ", ".join([card.preset, f"{len(card.cells)} cells", *card.categories])
    if score := card.dev_scores.get("mwe"):
        line += (
            f". On {card.dev_scores['on']}: P={score['precision']:.4f} "
            f"R={score['recall']:.4f} F={score['f1']:.4f}"
        )
    if arcs := card.dev_scores.get("attachment"):
        line += f". UAS={arcs['uas']:.4f} LAS={arcs['las']:.4f}"
    return line


@vectors_app.command("train")
def train_word_vectors(
    inputs: Inputs,
    out: Annotated[str, typer.Option(help="The .bin file to write.")],
    size: Annotated[int, typer.Option("--size", "--dim", min=1)] = 300,
    epochs: Annotated[int, typer.Option(min=1)] = 5,
    min_count: Annotated[int, typer.Option(min=1, help="Rarer words get only n-grams.")] = 2,
) -> None:
    """Make fastText vectors from the forms of a corpus."""
    from vine_ray.formats.reading import read_tables
    from vine_ray.storage.locations import Location
    from vine_ray.training.word_vectors import train_vectors

    target, tables = Location.of(out), read_tables(inputs, labels=False)
    words = train_vectors(tables, target, size=size, epochs=epochs, min_count=min_count)
    print(f"{target}: {words:,} words, {size} dimensions")
