"""Speed beside a baseline from the same run: scripts/benchmark speed [PART...]

`paper` needs the models of `scripts/benchmark paper`, and `accurate` and `cascade` those of
`scripts/benchmark accuracy accurate`. Run nothing else meanwhile.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import conllu
import numpy as np
import psutil
import torch
from accuracy import train
from common import (
    CLI,
    MILLION,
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
    vine_ray,
)
from torch.nn.functional import leaky_relu

from vine_ray.evaluation.parseme import Score, spans_of
from vine_ray.features.encoder import load_tokenizer, quickest_type
from vine_ray.formats.reading import read_corpus
from vine_ray.run.annotator import Annotator
from vine_ray.storage.listing import find_sources
from vine_ray.storage.locations import Location
from vine_ray.store.loading import SavedModel
from vine_ray.systems.fast.model import FastModel
from vine_ray.systems.paper.model import paper_inputs
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words
from vine_ray.training.data import Labelled
from vine_ray.trees.forest import build_forest
from vine_ray.trees.viterbi import best_mwes

sys.path.insert(0, str(Path(__file__).parents[2]))
from tests.servers import Minio

torch.set_num_threads(1)
PLACES = {"on Ray": "--ray", "in one process": "--no-ray"}


def text():
    return grown("de", 10 * MILLION)


@cache
def parquet():
    return as_parquet(text())


@cache
def fast_model():
    return train("de", WORK / "fast")[0]


def timed_job(*arguments, out=None):
    """The words, the whole process's seconds, and the peak MB of the largest actor or driver."""
    out, peak, started = Location.of(out or fresh("out")), 0, time.perf_counter()
    line = [*CLI, *map(str, arguments), "--out", out.url]
    with psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as driver:
        while True:
            with suppress(psutil.TimeoutExpired):
                assert driver.wait(timeout=1) == 0, line
                break
            with suppress(psutil.Error, OSError, IndexError):
                for actor in [p for p in driver.children(True) if "MapWorker" in p.name()] or [
                    driver
                ]:
                    status = Path(f"/proc/{actor.pid}/status").read_text()
                    peak = max(peak, int(status.split("VmHWM:")[1].split()[0]) // 1024)
    seconds = time.perf_counter() - started
    return json.loads((out / "_report.json").read())["words"], seconds, peak


@cache
def start_up(*options):
    """The same job on a few small parts, so that every actor starts."""
    small = grown("de", 8000, 4), "--part-words", 2000
    return min(timed_job(options[0], *small, *options[1:])[1] for _ in range(2))


def net_speed(command, source, *options, out=None):
    words, seconds, _ = timed_job(command, source, *options, out=out)
    return words / (seconds - start_up(command, *options))


def print_speeds(title, baseline, speeds):
    first = [baseline[0], f"{baseline[1]:,.0f}", ""]
    rows = [[name, f"{speed:,.0f}", f"{speed / baseline[1]:.2f}"] for name, speed in speeds.items()]
    print_table([title, "Words/s a core", "Against the baseline"], [first, *rows])


def convert():
    sample = "".join(next(text().iterdir()).read_text().splitlines(True)[:200_000])
    words = sum(line[:1].isdigit() for line in sample.splitlines())
    baseline = "`conllu.parse`", words / seconds_of(lambda: conllu.parse(sample), 2)
    source = linked(text(), 5)
    speeds = {name: net_speed("convert", source, flag) / 2 for name, flag in PLACES.items()}
    print_speeds("Text to Parquet, 50M words, two cores", baseline, speeds)


def fast():
    model, copy = ("--model", fast_model()), max(copy_speed(parquet()) for _ in range(2))
    speeds = {
        f"{kind} to {kind}, {name}": net_speed("annotate", source, *model, "--format", out, flag)
        / 2
        for kind, source, out in [
            ("Parquet", linked(parquet(), 3), "parquet"),
            ("CoNLL-U", linked(text(), 3), "conllu"),
        ]
        for name, flag in PLACES.items()
    }
    baseline = "Reading the Parquet and writing it again with zstd", copy
    print_speeds("`fast`, 30M words, two cores", baseline, speeds)
    files = "--train", corpus("de", "train"), "--dev", corpus("de", "dev")
    seconds = vine_ray("train", "--lang", "de", *files, "--out", fresh("models"))[1]
    print(f"Training German on Ray, whole process: {seconds:.0f} s")
    for name, flag in PLACES.items():
        print(f"Start-up {name}: {start_up('annotate', *model, '--format', 'parquet', flag):.1f} s")
    print()


def scale():
    model, rows = ("--model", fast_model()), []

    def measure(name, source, *options, out=None, repeats=1):
        runs = [timed_job("annotate", source, *model, *options, out=out) for _ in range(repeats)]
        words, seconds, peak = sorted(runs)[repeats // 2]
        net = seconds - start_up("annotate", *model, *options)
        rows.append([name, f"{seconds:.1f}", f"{net:.1f}", f"{words / net:,.0f}", peak])

    forty = linked(parquet(), 4)
    for name, flag in PLACES.items():
        measure(f"10M words, {name}", parquet(), flag)
        measure("100M words", linked(parquet(), 10), flag)
        repeats = 3 if flag == "--ray" else 1
        measure("40M words", forty, flag, repeats=repeats)
        measure("40M words, one worker", forty, flag, "--workers", 1, repeats=repeats)
    server = Minio(WORK / f"minio-{os.getpid()}")
    try:
        os.environ.update(server.environment)
        for file in forty.iterdir():
            Location.of(f"s3://bucket/in/{file.name}").write(file.read_bytes())
        measure(
            "40M words, on Ray, from and to MinIO", "s3://bucket/in", "--ray", out="s3://bucket/out"
        )
    finally:
        server.stop()
        Location.of(server.folder).remove(recursive=True)
    print_table(["`fast`", "Seconds", "Net of start-up", "Net words/s", "Peak MB a process"], rows)


def resume():
    """100,000 finished parts (stand-ins), with their receipts as a crash leaves them."""
    out, inputs = fresh("out"), WORK / "scratch" / "in"
    inputs.mkdir()
    for number in range(1001):
        (inputs / f"{number}.conllu").write_text("1\ta\ta\tX\t_\t_\t0\troot\t_\t_\n\n")
    vine_ray("convert", inputs / "0.conllu", "--out", out)
    [first] = json.loads(next((out / "_receipts").iterdir()).read_text())
    receipts = []
    for source in find_sources([inputs])[1:-1]:
        for index in range(100):
            (out / (file := f"{source.location.name}-{index}.parquet")).write_bytes(b"PAR1")
            place = {"source": str(source.location), "stamp": source.stamp, "index": index}
            receipts.append({**first, **place, "last": index == 99, "file": file, "file_size": 4})
    for start in range(0, len(receipts), 500):
        (out / f"_receipts/_{start}.json").write_text(json.dumps(receipts[start : start + 500]))
    seconds = vine_ray("convert", inputs, "--out", out)[1]
    print(f"Adding one file to an output of 100,000 parts: {seconds:.1f} s\n")


@torch.inference_mode()
def plain_scores(model, words, forest):
    """Each network as the paper writes it, on batches of words."""
    inputs = {
        k: torch.tensor(v)
        for k, v in paper_inputs(words, model.vectors, model.card.profile).items()
    }
    scores = torch.zeros(len(words), len(model.card.categories), 5)
    for cell, net in zip(model.card.cells, model.networks, strict=True):
        tags = [
            layer.weight * (torch.arange(len(layer.weight)) != 1)[:, None]
            for layer in (net.upos, net.relation)
        ]
        each = torch.cat(
            [
                inputs["vectors"][inputs["vector"]],
                tags[0][inputs["upos"]],
                tags[1][inputs["relation"]],
            ],
            1,
        )
        own, above, node = torch.cat(
            [net.from_vector.weight, net.from_upos.weight, net.from_relation.weight], 1
        ).chunk(3)
        bias, arc = net.from_upos.bias.chunk(3), torch.cat([own, above], 1)
        for batch in torch.arange(len(words)).split(2048):
            pairs = torch.cat([each[batch], each[forest.head[batch.numpy()]]], 1)
            weight, offset = net.arc_output()
            arcs = leaky_relu(pairs @ arc.T + bias[0] + bias[1]) @ weight.T + offset
            nodes = net.node(leaky_relu(each[batch] @ node.T + bias[2]))
            scores[batch, model.card.categories.index(cell.categories[0])] += torch.cat(
                [nodes, arcs], 1
            )
    return (scores * len(model.card.categories) / len(model.networks)).numpy()


def paper():
    folder = WORK / "paper" / "de"
    model, first = SavedModel.read(folder).load(), min(parquet().glob("*.parquet"))
    words = Words(read_corpus([first])[:2500])
    forest, started = build_forest(words.head_ids, words.offsets)[0], time.perf_counter()
    scores = plain_scores(model, words, forest)
    baseline = len(words) / (time.perf_counter() - started)
    expected = set(best_mwes(forest, scores, model.card.categories, 0.0).distinct().spans())
    start_up("annotate", "--model", folder, "--ray")
    ours = (
        net_speed("annotate", parquet(), "--model", folder, "--ray", out=(out := fresh("paper")))
        / 2
    )
    found = set(Mwes.from_table(read_corpus([min(out.glob("*.parquet"))])[:2500]).spans())
    print_speeds(
        f"{len(model.networks)} German `paper` models",
        ("Plain batched PyTorch, scoring only", baseline),
        {"`annotate` on Ray, Parquet to Parquet, 10M words": ours},
    )
    print(f"MWEs in the baseline's sample: {len(expected)}; that differ: {len(expected ^ found)}\n")


def paper_training():
    matrix = torch.randn(1500, 1500)
    gflops = 2 * 1500**3 / seconds_of(lambda: matrix @ matrix, 5) / 1e9
    one = "--preset", "paper", "--categories", "LVC.full", "--seeds", 1
    seconds = train("pl", fresh("models"), *one, "--vectors", "spacy:pl_core_news_md")[1]
    print(f"One Polish `paper` model: {seconds:.0f} core-seconds, at {gflops:.0f} GFLOP/s\n")


@torch.inference_mode()
def accurate():
    from transformers import AutoModel

    annotator = Annotator(WORK / "accurate" / "de")
    table = read_corpus([min(parquet().glob("*.parquet"))])[:1000]
    name, kind = annotator.card.settings["encoder"], quickest_type(torch.device("cpu"))
    tokenizer, whole = load_tokenizer(name), AutoModel.from_pretrained(name, dtype=kind).eval()
    pieces = sorted(
        tokenizer(table["form"].to_pylist(), is_split_into_words=True)["input_ids"], key=len
    )
    batches = [
        tokenizer.pad({"input_ids": pieces[start : start + 32]}, return_tensors="pt")
        for start in range(0, len(pieces), 32)
    ]
    annotator(table[:50])
    words = len(Words(table))
    baseline = words / seconds_of(lambda: [whole(**batch) for batch in batches])
    ours = words / seconds_of(lambda: annotator(table))
    print_speeds(
        f"One core, {kind}",
        ("XLM-R base forward pass, batched by length", baseline),
        {"`accurate`, table to table": ours},
    )


def cascade():
    """On dev: the words that the encoder sees, and F1, at several values of the setting."""
    rows, chances = [], (0, 0.005, 0.03, 0.1)
    for language in ("de", "fr", "pl"):
        model = SavedModel.read(WORK / "accurate" / language).load()
        dev = Labelled.read([str(corpus(language, "dev"))])
        candidates, row = model.featuriser(dev.words, dev.forest), [language]
        plain = FastModel.scores(model, dev.words, candidates)
        for model.settings.cascade in chances:
            f1 = Score.of(
                spans_of(dev.mwes), spans_of(model.predict(dev.words, dev.forest).mwes)
            ).f1
            share = np.isin(
                dev.words.sentence, model.suspected(dev.words, candidates, plain)
            ).mean()
            row.append(f"{100 * f1:.1f} ({share:.0%})")
        rows.append(row)
    print_table(["Dev F1 (words encoded)", *map(str, chances)], rows)


if __name__ == "__main__":
    run_parts(convert, fast, scale, resume, paper, paper_training, accurate, cascade)
