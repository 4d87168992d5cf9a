"""Rebuild the bundled models: see docs/models.md."""

import shutil
from pathlib import Path
from typing import Annotated

import typer
from bundled.analysers import build_analyser
from bundled.corpora import released, train_and_dev
from bundled.credits import ABOUT
from bundled.dictionaries import model_written, published
from bundled.teacher import SHARED, build_teacher, teacher_of

import vine_ray
from vine_ray.evaluation.parseme import Seen, Spelling, spans_by_category, spans_of
from vine_ray.store.bundled import ABOUT_FILE, ALL_CATEGORIES, FOLDER, About
from vine_ray.table.mwes import VERBAL, Mwes
from vine_ray.table.words import Words

# A narrower gate gives back the time that matching the patterns takes.
SETTINGS = {"epochs": 10, "gate": 0.05, "least_belief": 0.04}
PUPIL_SETTINGS = {"epochs": 6, "features": 10_000}
ALL_TYPES_SETTINGS = {"gate": 0.15, "vouched_share": 0.55}  # most words could be in some MWE
TEACHER_WORDS = 300_000


def recalls(train, gold, predicted):
    """The recall of seen and of unseen MWEs, by category and in all."""
    seen, spelling = Seen(train).lemmas, Spelling(Words(gold))
    expected, found = Mwes.from_table(gold), spans_of(Mwes.from_table(predicted))
    groups = {ALL_CATEGORIES: spans_of(expected), **spans_by_category(expected)}
    figures = {"seen": {}, "unseen": {}}
    for category, spans in sorted(groups.items()):
        known = {span for span in spans if spelling.lemmas(span) in seen}
        for kind, subset in (("seen", known), ("unseen", spans - known)):
            if subset:
                recall = round(len(subset & found) / len(subset), 4)
                figures[kind][category] = {"gold": len(subset), "recall": recall}
    return figures


def options_for(name, data, analyser, dictionaries, teacher=None):
    """What `vine_ray.train` takes beside the labelled files."""
    settings = SETTINGS | (PUPIL_SETTINGS if teacher else {})
    settings |= ALL_TYPES_SETTINGS if name == "en" else {}
    options = {"analyser": analyser, "settings": settings, "dictionaries": dictionaries}
    if dictionaries or teacher:
        options["unlabelled"] = sorted(data.glob(f"text/{name}.*"))
    if teacher:
        options |= {"teacher": teacher, "teacher_words": TEACHER_WORDS}
    return options


def describe(name, data, train):
    test = released(name, data)[2]
    predicted = vine_ray.load(FOLDER / name, categories=VERBAL).annotate_table(test)
    score = vine_ray.evaluate(test, predicted).mwe
    figures = {key: round(getattr(score, key), 4) for key in ("precision", "recall", "f1")}
    figures |= recalls(vine_ray.read(train), vine_ray.read(test), predicted)
    about = About(**ABOUT[name], test_scores={"corpus": f"PARSEME 1.1 {name} test", **figures})
    text = about.model_dump_json(indent=1) + "\n"
    (FOLDER / name / ABOUT_FILE).write_text(text, encoding="utf-8")
    print(f"{name}: test {score}", flush=True)


def main(
    data: Path,
    names: Annotated[list[str] | None, typer.Argument(help="By default all.")] = None,
    pipelines: Annotated[Path | None, typer.Option(help="spaCy's, if not installed.")] = None,
    work: Annotated[Path, typer.Option(help="Keeps what is done, to resume.")] = Path("out/build"),
    keep: Annotated[str, typer.Option(help="Languages that keep their analyser: de,pl")] = "",
):
    work.mkdir(parents=True, exist_ok=True)
    names = names or list(ABOUT)
    needed = ABOUT if SHARED in map(teacher_of, names) else names
    corpora = {name: train_and_dev(name, data, work) for name in needed}
    analysers = {
        name: FOLDER / name
        if name in keep.split(",")
        else build_analyser(name, data, work, pipelines)
        for name in needed
    }
    for name in names:
        teacher = build_teacher(teacher_of(name), corpora, analysers, work)
        dictionaries, (train, dev) = model_written(name) + published(name, data), corpora[name]
        options = options_for(name, data, analysers[name], dictionaries, teacher)
        vine_ray.train(name, train, dev=dev, out=work / "models", **options)
        shutil.rmtree(FOLDER / name, ignore_errors=True)
        shutil.copytree(work / "models" / name, FOLDER / name)
        describe(name, data, train)


if __name__ == "__main__":
    typer.run(main)
