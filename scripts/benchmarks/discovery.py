"""How many dictionary entries `discover` finds, and its time and memory.

The ranking was chosen on French, and on the even runs of 2,000 German and English sentences.
`quality` reports on the odd runs.
"""

import gzip
import re
import subprocess
import sys
import time
from collections import Counter
from itertools import product

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from benchmarks.common import (
    CLI,
    DATA,
    MILLION,
    WORK,
    as_parquet,
    fresh,
    grown,
    print_table,
    run_parts,
    vine_ray,
)

from vine_ray import discover
from vine_ray.table.normal import normal
from vine_ray.table.schema import column_of, lists_of, with_columns
from vine_ray.table.words import Words

TOP, RUN = 500, 2000
ONE_CONTENT_WORD = ("particle", "reflexive", "preposition")
# From a small process, since a child's peak memory starts at its parent's.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)"""
# Articles and a dictionary's placeholders do not tell expressions apart.
IGNORED = {
    "de": "der die das den dem des ein eine einen einem einer eines etw etwas jd jdm jdn jds "
    "jemand jemandem jemanden jemandes seine seinen seinem seiner",
    "en": "a an the one's someone's somebody's someone somebody something his her their 's",
}
CONTRACTED = {
    "de": dict(zip("am ans aufs beim im ins ums vom zum zur".split(),
                   "an an auf bei in in um von zu zu".split(), strict=True)),
    "en": dict.fromkeys("myself yourself himself herself itself themselves".split(), "oneself"),
}  # fmt: skip


def parsed(language: str):
    out = WORK / f"{language}.parquet"
    if not out.exists():
        text = sorted((DATA / "text").glob(f"{language}.*"))
        vine_ray("annotate", *text, "--model", language, "--no-ray", "--out", out)
    return out


class Dictionaries:
    """The verbal entries and those with no part of speech, as multisets of lemmas."""

    def __init__(self, language: str) -> None:
        self._ignored, self._contracted = set(IGNORED[language].split()), CONTRACTED[language]
        words = Words(pq.read_table(parsed(language)).combine_chunks())
        form, lemma = words["form"], words["lemma"]
        pairs, counts = np.unique(form.codes.astype(int) << 32 | lemma.codes, return_counts=True)
        pairs = pairs[np.argsort(counts, kind="stable")]  # the commonest lemma of a form wins
        forms, lemmas = form.values.take(pairs >> 32), lemma.values.take(pairs & 0xFFFFFFFF)
        self._lemma = {
            form.lower(): lemma.lower()
            for form, lemma in zip(forms.to_pylist(), lemmas.to_pylist(), strict=True)
        }
        tags = Counter(lemma.values.take(lemma.codes[words["upos"].among(["ADP"])]).to_pylist())
        self._prepositions = {word for word, _ in tags.most_common(25)}
        self._entries = set()
        for file in (DATA / "dictionaries").glob(f"{language}.*"):
            for line in gzip.decompress(file.read_bytes()).decode().splitlines():
                entry, _, tag = line.partition("\t")
                choices = [word.split("/") for word in entry.split()]
                if tag.lower() in ("", "v", "verb") and entry.count("/") < 6:
                    self._entries |= {self._key(" ".join(each)) for each in product(*choices)}

    def _key(self, text: str) -> tuple[str, ...]:
        words = re.findall(r"\w+'s\b|\w+'?", normal(text).lower())
        kept = (word for word in words if word not in self._ignored)
        return tuple(sorted(self._contracted.get(w) or self._lemma.get(w, w) for w in kept))

    def entry(self, expression: str, lemmas: list[str]) -> tuple[str, ...] | None:
        """Dictionaries list *take care* or *take care of*, as they please."""
        spellings = [expression, " ".join(lemmas)]
        if len(lemmas) > 2 and lemmas[-1] in self._prepositions:
            spellings.append(" ".join(lemmas[:-1]))
        return next((key for key in map(self._key, spellings) if key in self._entries), None)

    def count(self, rows: list[dict]) -> int:
        """How many different entries the first `TOP` candidates hold."""
        assert len(rows) >= TOP
        return len({self.entry(row["expression"], row["lemmas"]) for row in rows[:TOP]} - {None})


def quality() -> None:
    """`discover` gets no model and no list. With `keep_known`, it ignores the input's marks."""
    rankings, rows = ["score", "logdice", "log_likelihood", "pmi", "frequency"], []
    for language in ("de", "en"):
        dictionaries, table = Dictionaries(language), pq.read_table(parsed(language))
        table, counts = table.filter(np.arange(len(table)) // RUN % 2 == 1).combine_chunks(), []
        for ranking in rankings:
            options = {"pos": "VERB", "rank_by": ranking, "limit": 6 * TOP}
            found = discover(table, keep_known=True, **options).to_pylist()
            longer = [row for row in found if row["relation"] not in ONE_CONTENT_WORD]
            unknown = [row for row in found if not row["known"]]
            counts.append([dictionaries.count(each) for each in (found, longer, unknown)])
        names = "all", "with two content words", "that the input does not mark"
        for name, own in zip(names, zip(*counts, strict=True), strict=True):
            rows.append([f"`{language}`, {name}", *own, f"{own[0] / own[1]:.1f}"])
    print_table(["Verbal candidates", *rankings, "score / logdice"], rows)


def respelt(files: list, copies: int) -> list:
    """Copies that share no lemma, so that the number of pairs grows as fast as the corpus."""
    (folder := WORK / "respelt").mkdir(exist_ok=True)
    for file, copy in product(files, range(1, copies + 1)):
        if not (out := folder / f"{copy}-{file.name}").exists():
            lemma = column_of(table := pq.read_table(file), "lemma")
            values = pc.binary_join_element_wise(lemma.flatten(), str(copy), "")
            table = with_columns(table, lemma=lists_of(np.asarray(lemma.offsets), values))
            pq.write_table(table, out, compression="zstd")
    return sorted(folder.iterdir())


def cost() -> None:
    """CPU time of the whole process, that of reading the same Parquet, and peak memory."""
    shards, rows = sorted(as_parquet(grown("fr", 20 * MILLION)).glob("*.parquet")), []
    vine_ray("discover", shards[0], "--no-ray")  # compiles the kernels
    for words, files in {"20M": shards, "100M": [*shards, *respelt(shards, 4)]}.items():
        started = time.process_time()
        for file in files:
            pq.ParquetFile(file).read(use_threads=False)
        floor = time.process_time() - started
        line = [*CLI, "discover", *files, "--no-ray", "--out", fresh("out.csv")]
        printed = subprocess.check_output([sys.executable, "-c", MEASURE, *line])
        seconds, kilobytes = map(float, printed.split()[-2:])
        ratio = f"{seconds:.1f} s / {floor:.1f} s = {seconds / floor:.1f}"
        rows.append([words, ratio, f"{kilobytes / 1024:,.0f} MB"])
    print_table(["Words", "CPU time / that of reading", "Peak RSS"], rows)


if __name__ == "__main__":
    run_parts(quality, cost)
