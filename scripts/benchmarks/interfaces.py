"""Every command, preset and interface, beside its floor: scripts/benchmark interfaces [PART...]

A floor is what the job cannot avoid: importing its libraries, and copying its input as Parquet.
`presets` needs the models of the benchmarks `paper`, `joint` and `accuracy accurate de`.
"""

import gzip
import random
import re
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import conllu
import spacy
import torch
from common import (
    WORK,
    as_parquet,
    copy_speed,
    corpus,
    fresh,
    grown,
    linked,
    print_table,
    run_parts,
    seconds_of,
)
from common import vine_ray as cli

import vine_ray as api
from vine_ray import spacy_component  # noqa: F401 (registers the component)
from vine_ray.corpus.text_writer import render_text

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))
from tests.servers import RAY, Cluster  # noqa: E402

torch.set_num_threads(1)
MILLION = 1_000_000
SIZES = {"one sentence": 20, "20,000 words": 20_000, "20M words": 20 * MILLION}


@cache
def text(language, words):
    return grown(language, words, 1 if words < MILLION else 4)


@cache
def parquet(language, words):
    if words > 4 * MILLION:
        return linked(parquet(language, 2 * MILLION), words // (2 * MILLION))
    return as_parquet(text(language, words))


@cache
def importing(modules):
    return seconds_of(lambda: subprocess.run([sys.executable, "-c", f"import {modules}"]), 3)


@cache
def copying():
    return copy_speed(parquet("pl", 2 * MILLION))


def shown(seconds):
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def row(name, seconds, floor):
    print(name, shown(seconds), file=sys.stderr)
    return [name, shown(seconds), shown(floor), f"{seconds / floor:.1f}"]


def table(title, rows):
    print_table([title, "Time", "Floor", "Ratio"], rows)


def run(*arguments, out="out", repeats=1):
    return min(cli(*arguments, *(["--out", fresh(out)] if out else []))[1] for _ in range(repeats))


def commands():
    light, heavy = importing("pyarrow.parquet, numba"), importing("torch")
    rows = [row("`--help`", run("--help", out=None, repeats=3), importing("typer"))]
    for size, words in SIZES.items():
        source, repeats = parquet("pl", words), 2 if words < MILLION else 1
        copy = words / copying() / (2 if words > MILLION else 1)
        seconds = run("annotate", source, "--model", "pl", repeats=repeats)
        rows.append(row(f"`annotate`, {size}", seconds, heavy + copy))
        done = WORK / "scratch" / "out"
        done = done.rename(done.parent.parent / f"annotated-{words}-{random.random()}")
        for name, arguments, out in [
            ("convert", [source], "out"),
            ("lexicon", [done], "lexicon.csv"),
            ("search", ["mieć miejsce", done], None),
            ("report", [done], "report.html"),
        ]:
            seconds = run(name, *arguments, out=out, repeats=repeats)
            rows.append(row(f"`{name}`, {size}", seconds, light + copy))
        done.rename(fresh("done"))
    test = "--gold", corpus("pl", "test"), "--pred", corpus("pl", "test")
    rows.append(row("`evaluate`, a test file", run("evaluate", *test, out=None, repeats=3), light))
    seconds = run("evaluate", *test, "--train", corpus("pl", "train"), out=None, repeats=3)
    rows.append(row("`evaluate`, with `--train`", seconds, light))
    table("Whole process", rows)


def presets():
    rows = []
    for name, language, model, large in [
        ("paper", "de", WORK / "paper/de", 2 * MILLION),
        ("paper-local", "de", WORK / "paper-local/de", 2 * MILLION),
        ("joint", "sequoia", WORK / "joint/joint/sequoia", MILLION),
        ("atilf", "pl", WORK / "joint/atilf/pl", 2 * MILLION),
        ("accurate", "de", WORK / "accurate/de", None),
    ]:
        annotate = partial(run, "annotate", "--model", model, "--no-ray")
        annotate(parquet(language, 20))
        times = [shown(annotate(parquet(language, words))) for words in (20, 20_000)]
        speed = f"{large / annotate(parquet(language, large)):,.0f}" if large else ""
        loaded, one = api.load(model), api.read(parquet(language, 20))[:1]
        rows.append(
            [f"`{name}`", *times, speed, shown(seconds_of(partial(loaded.annotate, one), 5))]
        )
    header = ["Command: one sentence", "20,000 words", "Words/s on millions", "API: one sentence"]
    print_table(["Preset", *header], rows)


def python():
    model, rows = api.load("pl"), []
    pipeline = spacy.blank("pl")
    component = pipeline.add_pipe("vine_ray", config={"model": "pl"})
    for size, words in SIZES.items():
        floor, repeats = words / copying(), {20: 200, 20_000: 5}.get(words, 1)
        if words > MILLION:
            seconds = seconds_of(partial(model.annotate, parquet("pl", words)))
            rows.append(row(f"A path, {size}", seconds, floor))
            continue
        given = api.read(text("pl", words))[: 1 if words == 20 else None]
        sentences = conllu.parse(render_text(given, "conllu").decode())
        doc = spacy.tokens.Doc.from_docs([as_doc(pipeline, each) for each in given.to_pylist()])
        for name, action in [
            ("An Arrow table", partial(model.annotate, given)),
            ("`conllu` sentences", partial(model.annotate, sentences)),
            ("The spaCy component", partial(component, doc)),
        ]:
            rows.append(row(f"{name}, {size}", seconds_of(action, repeats), floor))
            rows[-1][2:] = rows[-1][2:] if words > 20 else ["", ""]
    table("A loaded model, one core", rows)


def as_doc(pipeline, sentence):
    heads = [(head or number) - 1 for number, head in enumerate(sentence["head"], 1)]
    columns = {"lemmas": sentence["lemma"], "pos": sentence["upos"], "deps": sentence["deprel"]}
    return spacy.tokens.Doc(pipeline.vocab, sentence["form"], heads=heads, **columns)


def submitted():
    cluster, rows = Cluster(), []

    def submit(*line):
        line = [RAY, "job", "submit", "--working-dir", ".", "--", "python", *map(str, line)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return seconds_of(
            lambda: subprocess.run(line, cwd=ROOT, env=cluster.for_submitting, check=True, **quiet)
        )

    try:
        cluster.add_node()
        cluster.add_node()
        job = partial(submit, "jobs/annotate.py", "--model", "pl")
        first = job(parquet("pl", 20), "--out", fresh("out"))
        empty = submit(
            "-c",
            "import ray, torch; ray.init(); ray.get(ray.remote(lambda: torch.ones(1)).remote())",
        )
        rows.append(row("The first job, one sentence", first, empty))
        for size, words in SIZES.items():
            seconds = job(parquet("pl", words), "--out", fresh("out"))
            rows.append(row(size.capitalize(), seconds, empty + words / copying() / 2))
    finally:
        cluster.stop()
    table("`ray job submit`, two one-CPU nodes", rows)


def awkward():
    """Each against plain Polish Parquet of the same size, on one core."""
    words, inputs, dice = 2 * MILLION, WORK / "awkward", random.Random(0)
    blocks = "".join(file.read_text() for file in text("pl", words).iterdir()).split("\n\n")[:-1]
    labelled = gzip.decompress(corpus("pl", "train").read_bytes()).decode()
    (inputs / "small").mkdir(parents=True, exist_ok=True)
    for number in range(10_000):
        (inputs / f"small/{number}.conllu").write_text("\n\n".join(blocks[number::10_000]) + "\n\n")
    (inputs / "all.conllu.gz").write_bytes(gzip.compress("\n\n".join(blocks).encode() + b"\n\n", 1))
    (inputs / "long.conllu").write_text(
        "".join(run_together(blocks[n : n + 180]) for n in range(0, len(blocks), 180))
    )
    lemmas = sorted({line.split("\t")[2] for line in labelled.split("\n") if line[:1].isdigit()})
    lemmas = [lemma for lemma in lemmas if lemma.isalpha()]
    entries = (
        f"{' '.join(dice.sample(lemmas, dice.choice([2, 2, 3])))}\tVID\n" for _ in range(100_000)
    )
    (inputs / "list.tsv").write_text("".join(entries))
    many = re.sub(
        r"(?m)^(\d+\t(\S+)\t.*\t\d+:[\w.]+)$", lambda m: f"{m[1]}{len(m[2]) % 5}", labelled
    )
    (inputs / "many.cupt").write_text(many)
    cli(
        "train",
        "--lang",
        "many",
        "--train",
        inputs / "many.cupt",
        "--out",
        inputs,
        "--no-ray",
        "--set",
        "epochs=4",
    )

    floor = importing("torch") + words / copying()
    cases = {
        "Polish Parquet": [parquet("pl", words), "--model", "pl"],
        "French Parquet": [parquet("fr", words), "--model", "fr"],
        "Text": [text("pl", words), "--model", "pl"],
        "gzip": [inputs / "all.conllu.gz", "--model", "pl"],
        "Text in sentences of 3,000 words": [inputs / "long.conllu", "--model", "pl"],
        "10,000 text files": [inputs / "small", "--model", "pl"],
        "25 categories": [parquet("pl", words), "--model", inputs / "many"],
        "A list of 100,000 MWEs": [
            parquet("pl", words),
            "--model",
            "pl",
            "--lexicon",
            inputs / "list.tsv",
        ],
    }
    table(
        "2M words, whole process",
        [row(n, run("annotate", *a, "--no-ray"), floor) for n, a in cases.items()],
    )


def run_together(blocks):
    """One sentence, in which the later roots hang from the first word."""
    lines = []
    for block in blocks:
        shift = len(lines)
        for fields in (line.split("\t") for line in block.split("\n")):
            if fields[0].isdigit():
                head = int(fields[6]) + shift if fields[6] != "0" else min(shift, 1)
                lines.append("\t".join([str(len(lines) + 1), *fields[1:6], str(head), *fields[7:]]))
    return "\n".join(lines) + "\n\n"


def training():
    """Each copy has its own nouns and verbs, so that the lexicon grows too."""
    source, times = gzip.decompress(corpus("hr", "train").read_bytes()).decode(), []
    content = re.compile(r"(?m)^(\d+\t[^\t]*)(\t[^\t]*)(\t(?:NOUN|VERB)\t)")
    for copies in (1, 1, 10):
        file = fresh("train.cupt")
        file.write_text("".join(content.sub(rf"\1q{n}\2q{n}\3", source) for n in range(copies)))
        times.append(seconds_of(partial(api.train, "hr", file, out=file.parent)))
    print(f"Training on 53,000 words: {times[1]:.1f} s; on ten times that: {times[2]:.1f} s\n")


if __name__ == "__main__":
    run_parts(commands, presets, python, submitted, awkward, training)
