"""Sentences as lists of words that point to their heads, so that trees are easy to edit."""

from dataclasses import dataclass, field

import conllu
import fsspec
from conllu.serializer import serialize_field

from vine_ray.table.schema import CUPT_COLUMNS, HEADER


@dataclass(eq=False)
class Word:
    form: str
    lemma: str = "_"
    upos: str = "X"
    feats: str = "_"
    deprel: str = "dep"
    head: "Word | None" = field(default=None, repr=False)
    xpos: str = "_"
    misc: str = "_"
    mwes: str = "_"
    token: tuple[str, int] | None = None  # the multiword token that starts here, and its size


def read(path):
    with fsspec.open(path, "rt", encoding="utf-8", compression="infer") as file:
        raw = dict.fromkeys(("feats", "misc", "deps", "xpos"), lambda line, at: line[at])
        for sentence in conllu.parse_incr(file, field_parsers=raw):
            rows = [row for row in sentence if isinstance(row["id"], int)]
            names = "form", "lemma", "upos", "feats", "deprel", "xpos", "misc"
            words = [
                Word(
                    **{n: serialize_field(row[n]) for n in names}, mwes=row.get("parseme:mwe", "_")
                )
                for row in rows
            ]
            for row, word in zip(rows, words, strict=True):
                word.head = words[row["head"] - 1] if row["head"] else None
            for row in sentence:
                if not isinstance(row["id"], int) and row["id"][1] == "-":
                    first, _, last = row["id"]
                    words[first - 1].token = row["form"], last - first + 1
                    words[last - 1].misc = row["misc"]
            yield words


def write(sentences, path):
    lines = [HEADER + " ".join(CUPT_COLUMNS)]
    for words in sentences:
        number = {word: n for n, word in enumerate(words, 1)}
        for word, n in number.items():
            if word.token:
                form, size = word.token
                misc = words[n + size - 2].misc
                lines.append("\t".join([f"{n}-{n + size - 1}", form, *"_" * 7, misc, "*"]))
            fields = n, word.form, word.lemma, word.upos, word.xpos, word.feats
            arc = number.get(word.head, 0), word.deprel, "_", word.misc, word.mwes
            lines.append("\t".join(map(str, (*fields, *arc))))
        lines.append("")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def split_contractions(words, contractions):
    """`contractions` gives a preposition, an article and the article's lemma for each form."""
    result = []
    for word in words:
        result.append(word)
        if word.upos == "ADP" and not word.token and word.form.lower() in contractions:
            preposition, article, lemma = contractions[word.form.lower()].split()
            codes = ";".join(code.partition(":")[0] for code in word.mwes.split(";"))
            relation = "fixed" if word.deprel in ("fixed", "mwe") else "det"
            head = word.head if word.deprel in ("case", "mark", "fixed", "mwe") else word
            relation = "fixed" if head is word else relation
            result.append(
                Word(article, lemma, "DET", "_", relation, head, misc=word.misc, mwes=codes)
            )
            word.token, word.misc, word.lemma = (word.form, 2), "_", preposition
            word.form = preposition.capitalize() if word.form[0].isupper() else preposition
    return result
