"""Every command, preset and interface, beside its floor: scripts/benchmark interfaces [PART...]

It needs the models of the benchmarks `paper`, `joint` and `accuracy accurate de`.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median

import conllu
import floors
import spacy
from common import (
    MILLION,
    WORK,
    corpus,
    fresh,
    grown_parquet,
    run_parts,
    seconds_of,
    whole_process,
)
from floors import importing, print_beside
from huggingface_hub.constants import HF_HOME

import vine_ray
from vine_ray import spacy_component  # noqa: F401 (registers the component)
from vine_ray.formats.conll.writer import render_text

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))
from tests.servers import RAY, Cluster  # noqa: E402

SIZES = {"One sentence": 20, "20,000 words": 20_000, "20M words": 20 * MILLION}
PRESETS = {
    "fast": ("pl", "pl"),
    "atilf": (WORK / "joint/atilf/pl", "pl"),
    "joint": (WORK / "joint/joint/sequoia", "sequoia"),
    "paper-local": (WORK / "paper-local/pl", "pl"),
    "paper": (WORK / "paper/pl", "pl"),
    "accurate": (WORK / "accurate/de", "de"),
}


def cores(words):
    return 2 if words > MILLION else 1


def sizes(preset):
    return [20, 20_000, None if preset == "accurate" else 20 * MILLION]


def commands():
    rows = {name: [] for name in ("convert", "lexicon", "search", "report", "evaluate")}
    for words in SIZES.values():
        source, done = grown_parquet("pl", words), WORK / f"annotated-{words}"
        whole_process("annotate", source, "--model", "pl", "--out", done, out=None)
        read, copy = (words * io("pl") / cores(words) for io in (floors.reading, floors.copying))
        for name, arguments, out, work in [
            ("convert", [source], "out", copy),
            ("lexicon", [done], "lexicon.csv", read),
            ("search", ["mieć miejsce", done, "--limit", 0], None, read),
            ("report", [done], "report.html", read),
            ("evaluate", ["--gold", done, "--pred", done], None, 2 * read),
        ]:
            seconds = whole_process(name, *arguments, out=out, repeats=3 if words < MILLION else 1)
            rows[name].append((seconds, importing() + work))
    print_beside("Command", SIZES, {f"`{name}`": row for name, row in rows.items()})

    run, test = partial(whole_process, out=None, repeats=3), corpus("pl", "test")
    whole_process("annotate", test, "--model", "pl", out="found.cupt")
    files = "--gold", test, "--pred", WORK / "scratch/found.cupt"
    train = "--train", corpus("pl", "train")
    rows = {
        "`--help`": [(run("--help"), importing("typer"))],
        "`models`": [(run("models"), importing())],
        "`evaluate`, a PARSEME test file": [(run("evaluate", *files), importing())],
        "The same with `--train`": [(run("evaluate", *files, *train), importing())],
    }
    print_beside("Command", ["Whole process"], rows)
    print(f"import torch: {importing('torch'):.2f} s\n")


def presets():
    def annotate(model, language, words):
        arguments = "annotate", grown_parquet(language, words), "--model", model
        seconds = whole_process(*arguments, repeats=2 if words <= 20_000 else 1)
        work = floors.annotating(model, language, words) / cores(words)
        return seconds, floors.starting(model) + work

    rows = {
        f"`{preset}`": [words and annotate(*PRESETS[preset], words) for words in sizes(preset)]
        for preset in PRESETS
    }
    print_beside("`annotate`", SIZES, rows)


def as_doc(pipeline, sentence):
    heads = [(head or number) - 1 for number, head in enumerate(sentence["head"], 1)]
    columns = {"lemmas": sentence["lemma"], "pos": sentence["upos"], "deps": sentence["deprel"]}
    return spacy.tokens.Doc(pipeline.vocab, sentence["form"], heads=heads, **columns)


def python():
    """One sentence is the median of a hundred different ones."""
    rows = {}
    for preset, (folder, language) in PRESETS.items():
        model, pipeline = vine_ray.load(folder), spacy.blank("xx")
        component = pipeline.add_pipe("vine_ray", config={"model": str(folder)})
        table = vine_ray.read(grown_parquet(language, 20_000))
        sentences = conllu.parse(render_text(table, "conllu").decode())
        docs = [as_doc(pipeline, row) for row in table.to_pylist()]
        floor = floors.annotating(folder, language, 20_000, floors.reading)
        for name, action, each, whole in [
            ("Arrow", model.annotate, [table[n : n + 1] for n in range(100)], table),
            ("`conllu`", model.annotate, sentences[:100], sentences),
            ("spaCy", lambda d, c=component: list(c.pipe(d)), [[d] for d in docs[:100]], docs),
        ]:
            one = median(seconds_of(partial(action, given)) for given in each)
            many = seconds_of(partial(action, whole), 1 if preset == "accurate" else 3)
            rows[f"`{preset}`, {name}"] = [(one, floor / len(table)), (many, floor), None]
        if preset == "fast":
            seconds = seconds_of(partial(model.annotate, grown_parquet(language, 20 * MILLION)))
            floor = floors.annotating(folder, language, 20 * MILLION, floors.reading) / 2
            rows["`fast`, a path"] = [None, None, (seconds, floor)]
    print_beside("A loaded model", SIZES, rows)


def submitted():
    """The floor starts with a job that runs one empty actor on Ray Data."""
    cluster = Cluster({"HF_HOME": HF_HOME})

    def submit(*line):
        line = [RAY, "job", "submit", "--working-dir", ".", "--", "python", *map(str, line)]
        options = {"cwd": ROOT, "env": cluster.for_submitting, "stdout": sys.stderr, "check": True}
        return seconds_of(lambda: subprocess.run(line, **options))

    def annotate(model, language, words):
        job = "jobs/annotate.py", grown_parquet(language, words), "--model", model
        seconds = submit(*job, "--out", fresh("out"))
        return seconds, empty + floors.annotating(model, language, words) / cores(words)

    try:
        cluster.add_node()
        cluster.add_node()
        idle = "type('Idle', (), {'__call__': lambda _, batch: batch})"
        program = f"import ray.data; ray.data.range(1).map_batches({idle}, concurrency=1).take()"
        empty = min(submit("-c", program) for _ in range(2))
        rows = {"`fast`, a node's first job": [annotate("pl", "pl", 20), None, None]}
        annotate("pl", "pl", 2 * MILLION)  # so that the other node compiles too
        rows["`fast`"] = [annotate("pl", "pl", words) for words in SIZES.values()]
        for preset in list(PRESETS)[1:]:
            annotate(*PRESETS[preset], 20)
            rows[f"`{preset}`"] = [None, annotate(*PRESETS[preset], 20_000), None]
    finally:
        cluster.stop()
    print_beside("`ray job submit`", SIZES, rows)


if __name__ == "__main__":
    run_parts(commands, presets, python, submitted)
