"""English MWEs of all types: STREUSLE in PARSEME's categories, and a dev set for both corpora."""

import numpy as np

import vine_ray
from bundled.sentences import read, write
from vine_ray.systems.analyser.folds import sentence_keys
from vine_ray.table.words import Words

# PARSEME 2.0 has no category for semi-modals (*have to*), so AuxID is ours, named on its pattern.
_STREUSLE_CATEGORIES = {
    "NID": "N",
    "AdjID": "ADJ",
    "AdvID": "ADV PP",
    "AdpID": "P",
    "ConjID": "SCONJ CCONJ INF.P",
    "DetID": "DET",
    "PronID": "PRON",
    "IntjID": "DISC INTJ",
    "AuxID": "AUX",
}
_RENAMED = {old: new for new, names in _STREUSLE_CATEGORIES.items() for old in names.split()}
_DEV_EVERY = {"en": 4, "streusle": 8}  # PARSEME has no English dev set, and STREUSLE's is small


def relabelled(words):
    """One STREUSLE sentence, less its proper names."""
    codes = [[code.partition(":") for code in w.mwes.split(";") if code != "*"] for w in words]
    given = {number: name for own in codes for number, _, name in own if name}
    names = {
        number
        for word, own in zip(words, codes, strict=True)
        for number, _, _ in own
        if word.upos == "PROPN" and given[number] == "N"
    }
    kept = [n for n in given if n not in names and given[n] not in ("SYM", "NUM")]
    for word, own in zip(words, codes, strict=True):
        renamed = [
            f"{kept.index(number) + 1}{colon}{_RENAMED.get(name, name.removeprefix('V.'))}"
            for number, colon, name in own
            if number in kept
        ]
        word.mwes = ";".join(renamed) or "*"
    return words


def streusle(data, part, work):
    sentences = map(relabelled, read(data / f"streusle/{part}.cupt.gz"))
    return write(sentences, work / f"streusle-{part}.cupt")


def english_corpora(data, work):
    """The train files and the dev files. Neither has a sentence of the two test sets."""
    tests = [data / f"{name}/test.cupt.gz" for name in _DEV_EVERY]
    taken = sentence_keys(Words(vine_ray.read(tests)))

    def unused(path):
        nonlocal taken
        keys = sentence_keys(Words(vine_ray.read(path)))
        is_new = ~np.isin(keys, taken[taken != 0])  # 0 is the key of all very short sentences
        taken = np.append(taken, keys)
        return [words for words, new in zip(read(path), is_new, strict=True) if new]

    dev = {"streusle": unused(streusle(data, "dev", work)), "en": []}
    train = {"streusle": unused(streusle(data, "train", work))}
    train["en"] = unused(data / "en/train.cupt.gz")
    for name, every in _DEV_EVERY.items():
        dev[name] += train[name][::every]
        del train[name][::every]
    return [
        [write(sentences, work / f"en-{name}-{part}.cupt") for name, sentences in files.items()]
        for part, files in (("train", train), ("dev", dev))
    ]
