"""The labelled corpora of each bundled model, mended where a release is dated or corrupt."""

from functools import partial

import conllu

import vine_ray
from bundled.english import english_corpora
from bundled.spelling import RESPELT, respelt
from vine_ray.formats.interchange import to_conllu
from vine_ray.store.profile import RENAMED_RELATIONS

MWE = "parseme:mwe"
ARTICLES = {"m": "dem", "r": "der", "s": "das"}
# The folders that give train, dev and test, where they are not the language's own.
FOLDERS = {"de": ("de-ud",) * 3, "pl": ("pl", "pl-ud", "pl-ud"), "en": ("en", None, "en")}


def todays_german(sentence, relations):
    """Today's treebanks split `zum` into `zu dem`, and have `sich` as its own lemma."""
    words, numbers, old = [], {0: 0}, sentence.filter(id=lambda number: isinstance(number, int))
    for word in old:
        numbers[word["id"]] = len(words) + 1
        words.append(word := word.copy())
        if word["lemma"] == "er|es|sie":
            word["lemma"] = "sich"
        if word["lemma"].endswith("+der") and word["form"][-1] in ARTICLES:
            article = {"form": ARTICLES[word["form"][-1]], "lemma": "der", "upos": "DET"}
            codes = ";".join(code.partition(":")[0] for code in word[MWE].split(";"))
            words.append(conllu.Token({**word, **article, "deprel": "det", MWE: codes}))
            word["form"] = word["lemma"] = word["lemma"].removesuffix("+der")
    for number, word in enumerate(words, 1):
        governor = old[word["head"] - 1]["upos"] if word["head"] else None
        if relations and word["deprel"] == "nmod" and governor in ("VERB", "AUX", "ADJ", "ADV"):
            word["deprel"] = "obl"
        elif relations:
            word["deprel"] = RENAMED_RELATIONS.get(word["deprel"], word["deprel"])
        word["id"], word["head"], word["deps"] = number, numbers[word["head"] or 0], None
    return conllu.TokenList(words)


def modernised(source, target):
    """A third of the sentences keep their old relations, so that older parses work too."""
    sentences = to_conllu(vine_ray.read(source))
    text = "".join(todays_german(each, n % 3).serialize() for n, each in enumerate(sentences))
    target.write_text(text, encoding="utf-8")
    return target


def released(name, data):
    """The train, dev and test files."""
    folders = zip(FOLDERS.get(name, [name] * 3), ("train", "dev", "test"), strict=True)
    return [folder and data / folder / f"{part}.cupt.gz" for folder, part in folders]


def train_and_dev(name, data, work):
    """A list of files for each."""
    if name == "en":
        return english_corpora(data, work)
    train, dev, _ = released(name, data)
    if name in ("de", *RESPELT):
        mend = modernised if name == "de" else partial(respelt, name, every=1 + (name == "es"))
        train, dev = mend(train, work / f"{name}-train.cupt"), mend(dev, work / f"{name}-dev.cupt")
    return [train], [dev]
