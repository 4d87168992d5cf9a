"""Rebuild the bundled models: .venv/bin/python scripts/build_models.py [--scores] DATA [NAME...]

DATA holds PARSEME 1.1 as de-ud/, fr/, pl/, pl-ud/ and en/, each with train, dev, test.cupt.gz.
With --scores, the models stay as they are, and only about.json is written again.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import conllu

import vine_ray
from vine_ray.evaluation.parseme import Seen, Spelling, spans_by_category, spans_of
from vine_ray.formats.interchange import to_conllu
from vine_ray.store.bundled import ABOUT_FILE, ALL_CATEGORIES, FOLDER, About
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words

MWE = "parseme:mwe"
RENAMED = {
    "dobj": "obj",
    "nsubjpass": "nsubj:pass",
    "csubjpass": "csubj:pass",
    "auxpass": "aux:pass",
    "neg": "advmod",
    "name": "flat",
    "mwe": "fixed",
}
ARTICLES = {"m": "dem", "r": "der", "s": "das"}
VERBAL_ONLY = "Verbal MWEs only, as PARSEME 1.1 defines them."
ABOUT = {
    "de": {
        "title": "German",
        "training_data": "PARSEME 1.1 German: every training MWE in 67,000 words, brought from UD "
        "version 1 to version 2 by rule. Tuned on its dev set.",
        "limits": f"{VERBAL_ONLY} Mostly news, largely parsed by machine, with no XPOS or FEATS "
        "and few sentences that have no MWE. It expects UD labels, which spaCy's German "
        "pipelines do not give.",
        "credit": "MWEs by Timm Lichte and Rafael Ehren, building on Fabienne Cap and Glorianna "
        "Jagfeld. Parses from German Universal Dependencies and UDPipe.",
        "licence": "MWE labels CC BY 4.0; parses CC BY-NC-SA 3.0 US",
        "non_commercial": True,
    },
    "fr": {
        "title": "French",
        "training_data": "PARSEME French: 113,000 words, a quarter of the 1.1 training text with "
        "69% as many MWEs, some from a later edition. Tuned on the 1.1 dev set.",
        "limits": f"{VERBAL_ONLY} The text is lower-cased, has no XPOS or FEATS, and is twice as "
        "dense in MWEs as ordinary text.",
        "credit": "MWEs by Marie Candito, Mathieu Constant, Caroline Pasquer, Yannick Parmentier, "
        "Carlos Ramisch and Jean-Yves Antoine. Parses from French Universal Dependencies and "
        "Sequoia.",
        "licence": "MWE labels CC BY 4.0; UD part CC BY-NC-SA 4.0; Sequoia part LGPL-LR",
        "non_commercial": True,
    },
    "pl": {
        "title": "Polish",
        "training_data": "PARSEME 1.1 Polish: 220,000 words, parsed by spaCy's pl_core_news_md "
        "3.8. Tuned on the dev set with its released parses.",
        "limits": f"{VERBAL_ONLY} The training parses and lemmas are a machine's.",
        "credit": "MWEs by Agata Savary, on the corpora that PARSEME 1.1 Polish draws from. "
        "Training parses by Explosion's spaCy.",
        "licence": "MWE labels CC BY 4.0; text and released parses CC BY-SA 4.0 or GPL 3, "
        "by sentence",
        "non_commercial": False,
    },
    "en": {
        "title": "English",
        "training_data": "PARSEME 1.1 English: 53,000 words with only 331 MWEs. Tuned on held-out "
        "parts of them.",
        "limits": f"{VERBAL_ONLY} With so few examples it misses most idioms. It expects UD "
        "labels, which spaCy's English pipelines do not give.",
        "credit": "MWEs by Claire Bonial, Kristina Geeraert, John McCrae, Nathan Schneider, "
        "Clarissa Somers and Abigail Walsh. Parses from English Universal Dependencies.",
        "licence": "MWE labels CC BY 4.0; UD text and parses CC BY-SA 4.0, and 3.0 for PUD",
        "non_commercial": False,
    },
}
# The folders that give train, dev and test.
FOLDERS = {
    "de": ("de-ud", "de-ud", "de-ud"),
    "fr": ("fr", "fr", "fr"),
    "pl": ("pl", "pl-ud", "pl-ud"),
    "en": ("en", None, "en"),
}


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
            word["deprel"] = RENAMED.get(word["deprel"], word["deprel"])
        word["id"], word["head"], word["deps"] = number, numbers[word["head"] or 0], None
    return conllu.TokenList(words)


def modernised(source, target):
    """A third of the sentences keep their old relations, so that older parses work too."""
    sentences = to_conllu(vine_ray.read(source))
    text = "".join(todays_german(each, n % 3).serialize() for n, each in enumerate(sentences))
    target.write_text(text, encoding="utf-8")
    return target


def recalls(train, gold, predicted):
    """The recall of seen and of unseen MWEs, by category and in all."""
    seen, spelling = Seen(train).lemmas, Spelling(Words(gold))
    expected, found = Mwes.from_table(gold), spans_of(Mwes.from_table(predicted))
    groups = {ALL_CATEGORIES: spans_of(expected), **spans_by_category(expected)}
    figures = {"seen": {}, "unseen": {}}
    for category, spans in sorted(groups.items()):
        known = {span for span in spans if spelling.lemmas(span) in seen}
        for kind, subset in (("seen", known), ("unseen", spans - known)):
            if subset:
                recall = round(len(subset & found) / len(subset), 4)
                figures[kind][category] = {"gold": len(subset), "recall": recall}
    return figures


def trained(name, train, dev, scratch):
    if name == "de":
        train, dev = (
            modernised(train, scratch / "train.cupt"),
            modernised(dev, scratch / "dev.cupt"),
        )
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    return vine_ray.train(name, train, dev=dev or (), out=FOLDER)


def build(name, data, scratch, only_scores):
    train, dev, test = (
        folder and data / folder / f"{part}.cupt.gz"
        for folder, part in zip(FOLDERS[name], ("train", "dev", "test"), strict=True)
    )
    model = vine_ray.load(FOLDER / name) if only_scores else trained(name, train, dev, scratch)
    predicted = model.annotate_table(test)
    score = vine_ray.evaluate(test, predicted).mwe
    figures = {key: round(getattr(score, key), 4) for key in ("precision", "recall", "f1")}
    figures |= recalls(vine_ray.read(train), vine_ray.read(test), predicted)
    about = About(**ABOUT[name], test_scores={"corpus": f"PARSEME 1.1 {name} test", **figures})
    (FOLDER / name / ABOUT_FILE).write_text(
        about.model_dump_json(indent=1) + "\n", encoding="utf-8"
    )
    print(f"{name}: dev F={model.card.dev_scores['mwe']['f1']:.4f}, test {score}", flush=True)
    if name == "de":
        today = modernised(test, scratch / "test.cupt")
        score = vine_ray.evaluate(today, model.annotate_table(today)).mwe
        print(f"de, test brought to today's UD: {score}")


if __name__ == "__main__":
    data, *names = (argument for argument in sys.argv[1:] if argument != "--scores")
    with tempfile.TemporaryDirectory() as folder:
        for language in names or FOLDERS:
            build(language, Path(data), Path(folder), "--scores" in sys.argv)
