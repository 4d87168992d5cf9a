"""The bundled models on plain text. VINE_RAY_MODELS names another folder of models."""

import lzma
import os
import re
import subprocess
import time
from collections import Counter
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import psutil
import pyarrow.compute as pc
import pyarrow.parquet as pq
from bundled.spelling import RESPELT, respelt
from common import CLI, DATA, corpus, fresh, percent, print_table, run_parts

import vine_ray
from vine_ray.evaluation.parseme import Score
from vine_ray.features.vector_files import spacy_folder
from vine_ray.formats.documents.table import document_table
from vine_ray.formats.records import Document
from vine_ray.run.annotator import Annotator
from vine_ray.store.bundled import FOLDER
from vine_ray.systems.analyser.treebank import Surface
from vine_ray.table.mwes import VERBAL, Mwes
from vine_ray.table.normal import normal
from vine_ray.table.words import Words

MODELS = Path(os.environ.get("VINE_RAY_MODELS", FOLDER))
PIPELINES = os.environ.get("VINE_RAY_PIPELINES", "")  # a folder of spaCy's, if not installed
RELEASED = {
    "en": "en",
    "de": "de-ud",
    "fr": "fr",
    "pl": "pl-ud",
    "es": "es",
    "pt": "pt",
    "it": "it",
}
# UDPipe 1.2 on UD 2.5: words, sentences, UPOS, lemmas and LAS from text, and LAS from gold words.
UDPIPE = {
    "en": (98.9, 77.4, 93.3, 95.5, 77.0, 81.1),
    "de": (99.6, 80.9, 91.7, 95.4, 72.7, 75.0),
    "fr": (98.8, 93.6, 95.8, 96.6, 84.3, 86.3),
    "pl": (99.8, 97.3, 97.1, 96.0, 82.7, 83.2),
    "es": (100.0, 98.3, 98.3, 98.5, 85.1, 85.3),
    "pt": (99.5, 87.8, 95.9, 96.7, 81.9, 83.1),
    "it": (99.8, 98.8, 97.2, 97.4, 86.2, 86.6),
}


def as_text(table):
    """A corpus as running text with its own paragraphs, and each word's characters in that."""
    words, comments = Words(table), table["comments"].fill_null("").to_pylist()
    surface = Surface.of(words, np.ones(len(table), bool))
    tokens = [surface.text[a:b] for a, b in zip(surface.start, surface.stop, strict=True)]
    forms, bounds = words["form"].to_list(), [*surface.first.tolist(), len(words)]
    text, places = "", []
    for line, comment, (first, last) in zip(
        surface.text.split("\n"), comments, pairwise(surface.offsets), strict=False
    ):
        # `# text` is the better record of spaces, where it has the same tokens.
        given = normal("".join(re.findall("# text = (.*)", comment))).strip()
        if re.fullmatch(r"\s*".join(map(re.escape, tokens[first:last])), given):
            line = given
        # A form feed ends a paragraph, as a blank line does.
        at, text = len(text), text + ("\f" if re.search("# ?new(doc|par)", comment) else " ") + line
        for token in range(first, last):
            start = text.index(tokens[token], at)
            at = start + len(tokens[token])
            places += word_places(tokens[token], forms[bounds[token] : bounds[token + 1]], start)
    return text, places


def word_places(token, words, start):
    for gap in ("", "-"):
        if gap.join(words).lower() == token.lower():
            starts = accumulate((len(word + gap) for word in words), initial=start)
            return [(at, at + len(word)) for at, word in zip(starts, words, strict=False)]
    return [(start, start + len(token))] * len(words)


def from_text(name, gold):
    """The model's table for the corpus's text, and the characters of both tables' words."""
    text, expected = as_text(gold)
    found = Annotator(MODELS / name, VERBAL)(
        document_table([Document("text", text)])
    ).combine_chunks()
    places = (pc.list_flatten(found[column]).to_pylist() for column in ("start_char", "end_char"))
    return found, expected, list(zip(*places, strict=True))


def f1(expected, found):
    return percent(Score(len(expected & found), len(found), len(expected)).f1)


def by_characters(table, places):
    spans = [span for _, span in Mwes.from_table(table).spans()]
    return {frozenset(at for word in span for at in range(*places[word])) for span in spans}


def mwe_row(name, title, gold):
    found, expected, places = from_text(name, gold)
    row = [title, f1(by_characters(gold, expected), by_characters(found, places))]
    for parser in ("builtin", None):
        annotated = vine_ray.load(MODELS / name, categories=VERBAL, parser=parser).annotate_table(
            gold
        )
        row.append(percent(vine_ray.evaluate(gold, annotated).mwe.f1))
    return row


def mwe_rows(name, part):
    yield mwe_row(name, name, vine_ray.read(source := corpus(RELEASED[name], part)))
    if name in RESPELT:
        gold = vine_ray.read(respelt(name, source, fresh("respelt.cupt")))
        yield [*mwe_row(name, f"{name}, respelt", gold)[:-1], ""]


def mwes(part="test"):
    names = [n for n in RELEASED if (MODELS / n).exists() and corpus(RELEASED[n], part).exists()]
    header = ["MWE F1", "From plain text", "From gold words", "On the released parse"]
    print_table(header, [row for name in names for row in mwe_rows(name, part)])


def dev():
    mwes("dev")


def facts(table, places):
    """Sets to compare, as the CoNLL 2018 scorer does: a word is known by its characters."""
    words, sharing = Words(table), Counter(places)
    forms, lemmas, tags, relations = (
        words[name].to_list() for name in ("form", "lemma", "upos", "deprel")
    )
    keys = [(*at, form.lower() * (sharing[at] > 1)) for at, form in zip(places, forms, strict=True)]
    arcs = zip(words.offsets[words.sentence], words.head_ids, strict=True)
    heads = [keys[at + head - 1] if head else None for at, head in arcs]
    bounds = zip(words.offsets[:-1], words.offsets[1:], strict=True)
    return [
        set(keys),
        {(places[start][0], places[stop - 1][1]) for start, stop in bounds},
        set(zip(keys, tags, strict=True)),
        set(zip(keys, lemmas, strict=True)),
        set(zip(keys, heads, [name.partition(":")[0] for name in relations], strict=True)),
    ]


def parses():
    rows = []
    for name, published in UDPIPE.items():
        gold = vine_ray.read(DATA / f"treebanks/{name}/test.conllu.gz")
        found, expected, places = from_text(name, gold)
        parsed = (
            vine_ray.load(MODELS / name, parser="builtin").annotate_table(gold).combine_chunks()
        )
        wanted = facts(gold, expected)
        ours = [*map(f1, wanted, facts(found, places)), f1(wanted[-1], facts(parsed, expected)[-1])]
        rows.append([name, *(f"{a} ({b})" for a, b in zip(ours, published, strict=True))])
    header = ["Ours (UDPipe)", "Words", "Sentences", "UPOS", "Lemmas", "LAS", "LAS from gold words"]
    print_table(header, rows)


def on_one_core(source, name):
    """The words, the whole process's seconds, and its peak MB."""
    out = source.with_name(f"out-{time.monotonic_ns()}.parquet")
    line = ["taskset", "-c", "0", *CLI, "annotate", source, "--model", MODELS / name, "--out", out]
    started = time.perf_counter()
    peak = 0
    with psutil.Popen([*line, "--no-ray", "--force"], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss >> 20)
            time.sleep(0.02)
    assert process.returncode == 0
    seconds = time.perf_counter() - started
    return int(pq.read_metadata(out).metadata[b"vine_ray.words"]), seconds, peak


def spacy_speed(nlp, text):
    started = time.perf_counter()
    return sum(map(len, nlp.pipe(filter(None, text.split("\n"))))) / (time.perf_counter() - started)


def speed():
    import spacy

    os.sched_setaffinity(0, {0})
    rows = []
    for name, package in (("en", "en_core_web_sm"), ("de", "de_core_news_sm")):
        text = lzma.decompress((DATA / f"text/{name}.wikipedia.txt.xz").read_bytes()).decode()
        nlp = spacy.load(spacy_folder(os.path.join(PIPELINES, package)), exclude=["ner"])
        list(nlp.pipe(text[-20_000:].split("\n")))
        theirs = max(spacy_speed(nlp, text[:600_000]) for _ in range(2))
        (page := fresh("page.txt")).write_text(text[:3000], encoding="utf-8")
        seconds = min(on_one_core(page, name)[1] for _ in range(3))
        (source := fresh("text.txt")).write_text(text, encoding="utf-8")
        words, whole, _ = min(on_one_core(source, name) for _ in range(2))
        ours = words / whole
        rows.append(
            [name, f"{theirs:,.0f}", f"{ours:,.0f}", f"{ours / theirs:.1f}", f"{seconds:.2f}"]
        )
    print_table(["Words/s", "spaCy `sm`", "Ours", "Times", "A page, s"], rows)


def awkward():
    prose = lzma.decompress((DATA / "text/en.wikinews.txt.xz").read_bytes()).decode()
    kinds = {
        "One line of prose": " ".join(prose.split()),
        "No punctuation": " ".join(word for word in prose.split() if word.isalpha()),
        "URLs": "".join(f"https://example.org/page/{n}?id={n * n}\n" for n in range(30_000)),
        "One letter": "a" * 1_000_000,
    }
    sizes, rows = (int(size) for size in os.environ.get("MEGABYTES", "5 20").split()), []
    for size in sizes:
        for kind, text in kinds.items():
            with (source := fresh("text.txt")).open("w", encoding="utf-8") as file:
                file.writelines([text] * round(size * 1_000_000 / len(text)))
            rows.append([kind, size, *(round(x, 1) for x in on_one_core(source, "en")[1:])])
    print_table(["Input", "MB", "Seconds", "Peak MB"], sorted(rows))


if __name__ == "__main__":
    run_parts(mwes, parses, speed, awkward, dev)
