"""Inputs that nothing was tuned on: scripts/benchmark awkward [inputs] [training]"""

import gzip
import random
import re
from functools import partial

import floors
from common import (
    MILLION,
    WORK,
    as_parquet,
    copy_speed,
    corpus,
    fresh,
    grown,
    grown_parquet,
    run_parts,
    seconds_of,
    vine_ray,
    whole_process,
)

from vine_ray import train

FOLDER, WORDS = WORK / "awkward", 2 * MILLION


def labelled(language):
    return gzip.decompress(corpus(language, "train").read_bytes()).decode()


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


def write_inputs():
    text, dice = (
        "".join(f.read_text() for f in sorted(grown("pl", WORDS, 4).iterdir())),
        random.Random(0),
    )
    blocks = text.split("\n\n")[:-1]
    (FOLDER / "small").mkdir(parents=True)
    for number in range(10_000):
        (FOLDER / f"small/{number}.conllu").write_text("\n\n".join(blocks[number::10_000]) + "\n\n")
    (FOLDER / "all.conllu.gz").write_bytes(gzip.compress(text.encode(), 4))
    long = (run_together(blocks[start : start + 180]) for start in range(0, len(blocks), 180))
    (FOLDER / "long.conllu").write_text("".join(long))
    lemmas = sorted(set(re.findall(r"(?m)^\d+\t[^\t]+\t(\w+)\t", labelled("pl"))))
    entries = (" ".join(dice.sample(lemmas, dice.choice([2, 2, 3]))) for _ in range(100_000))
    (FOLDER / "list.tsv").write_text("".join(f"{entry}\tVID\n" for entry in entries))
    # Each of the five categories is split in five, by the length of an MWE's first word.
    opening = r"(?m)^(\d+\t(\S+)\t.*\t\d+:[\w.]+)$"
    (FOLDER / "25.cupt").write_text(
        re.sub(opening, lambda m: f"{m[1]}{len(m[2]) % 5}", labelled("pl"))
    )
    for name, file in {"25": FOLDER / "25.cupt", "hr": corpus("hr", "train")}.items():
        vine_ray("train", "--lang", name, "--train", file, "--out", FOLDER, "--no-ray")


def inputs():
    if not FOLDER.exists():
        write_inputs()

    def annotate(language, source=None, *options, model=None, more=0.0):
        model, source = model or language, source or grown_parquet(language, WORDS)
        seconds = whole_process("annotate", source, "--model", model, *options, "--workers", 1)
        return [(seconds, floors.importing() + floors.annotating(model, language, WORDS) + more)]

    packed, small = FOLDER / "all.conllu.gz", as_parquet(FOLDER / "small")
    unpacking = seconds_of(lambda: gzip.decompress(packed.read_bytes()))
    more_files = WORDS / copy_speed(small, 500) - WORDS * floors.copying("pl")
    rows = {
        "Polish": annotate("pl"),
        "French": annotate("fr"),
        "Croatian": annotate("hr", model=FOLDER / "hr"),
        "Text": annotate("pl", grown("pl", WORDS, 4)),
        "gzip": annotate("pl", packed, more=unpacking),
        "Text in sentences of 3,000 words": annotate("pl", FOLDER / "long.conllu"),
        "10,000 text files": annotate("pl", FOLDER / "small", more=more_files),
        "10,000 Parquet files": annotate("pl", small, more=more_files),
        "25 categories": annotate("pl", model=FOLDER / "25"),
        "A list of 100,000 MWEs": annotate("pl", None, "--lexicon", FOLDER / "list.tsv"),
    }
    floors.print_beside("`annotate --workers 1`", ["2M words"], rows)


def training():
    """Each copy has its own nouns and verbs, so that the lexicon grows too."""
    content, times = re.compile(r"(?m)^(\d+\t[^\t]*)(\t[^\t]*)(\t(?:NOUN|VERB)\t)"), []
    source, dev = labelled("de"), corpus("de", "dev")
    for copies in (1, 1, 10):  # the first warms up
        file = fresh("train.cupt")
        others = (content.sub(rf"\1q{n}\2q{n}\3", source) for n in range(1, copies))
        file.write_text(source + "".join(others))
        times.append(seconds_of(partial(train, "de", file, dev=dev, out=file.parent)))
    print(
        f"Training German in one process: {times[1]:.1f} s; ten times the data: {times[2]:.1f} s\n"
    )


if __name__ == "__main__":
    run_parts(inputs, training)
