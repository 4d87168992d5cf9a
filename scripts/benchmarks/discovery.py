"""How many dictionary entries `discover` finds, and its time and memory.

Parts: quality, speed, memory.
"""

import gzip
import re
from collections import Counter
from itertools import product

import numpy as np
import pyarrow.parquet as pq
from benchmarks.common import DATA, WORK, vine_ray

from vine_ray.table.normal import normal
from vine_ray.table.words import Words

# Articles and a dictionary's placeholders do not tell expressions apart.
IGNORED = {
    "de": "der die das den dem des ein eine einen einem einer eines etw etwas jd jdm jdn jds "
    "jemand jemandem jemanden jemandes seine seinen seinem seiner",
    "en": "a an the one's someone's somebody's someone somebody something his her their 's",
    "fr": "le la les l' un une son sa ses quelqu'un",
}
CONTRACTED = {
    "de": dict(zip("am ans aufs beim im ins ums vom zum zur".split(),
                   "an an auf bei in in um von zu zu".split(), strict=True)),
    "en": dict.fromkeys("myself yourself himself herself itself themselves".split(), "oneself"),
    "fr": {"au": "à", "aux": "à", "du": "de", "des": "de", "s'": "se", "d'": "de", "soi": "se"},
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
