"""Rebuild the bundled models: see docs/analyser.md."""

import shutil
from functools import partial
from pathlib import Path
from typing import Annotated

import conllu
import typer
from bundled.analysers import build_analyser
from bundled.credits import ABOUT
from bundled.spelling import RESPELT, respelt

import vine_ray
from vine_ray.evaluation.parseme import Seen, Spelling, spans_by_category, spans_of
from vine_ray.formats.interchange import to_conllu
from vine_ray.store.bundled import ABOUT_FILE, ALL_CATEGORIES, FOLDER, About
from vine_ray.store.profile import RENAMED_RELATIONS
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words

MWE = "parseme:mwe"
ARTICLES = {"m": "dem", "r": "der", "s": "das"}
# The folders that give train, dev and test, where they are not the language's own.
FOLDERS = {"de": ("de-ud",) * 3, "pl": ("pl", "pl-ud", "pl-ud"), "en": ("en", None, "en")}
SETTINGS = {"epochs": 10}  # each sentence comes twice in an epoch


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


def corpora(name, data):
    folders = zip(FOLDERS.get(name, [name] * 3), ("train", "dev", "test"), strict=True)
    return [folder and data / folder / f"{part}.cupt.gz" for folder, part in folders]


def build_identifier(name, data, work, analyser):
    train, dev, _ = corpora(name, data)
    if name in ("de", *RESPELT):
        mend = modernised if name == "de" else partial(respelt, name, every=1 + (name == "es"))
        train, dev = mend(train, work / f"{name}-train.cupt"), mend(dev, work / f"{name}-dev.cupt")
    options = {"dev": dev or (), "analyser": str(analyser), "settings": SETTINGS}
    vine_ray.train(name, train, out=work / "models", **options)
    return work / "models" / name


def describe(name, data):
    train, _, test = corpora(name, data)
    predicted = vine_ray.load(FOLDER / name).annotate_table(test)
    score = vine_ray.evaluate(test, predicted).mwe
    figures = {key: round(getattr(score, key), 4) for key in ("precision", "recall", "f1")}
    figures |= recalls(vine_ray.read(train), vine_ray.read(test), predicted)
    about = About(**ABOUT[name], test_scores={"corpus": f"PARSEME 1.1 {name} test", **figures})
    text = about.model_dump_json(indent=1) + "\n"
    (FOLDER / name / ABOUT_FILE).write_text(text, encoding="utf-8")
    print(f"{name}: test {score}", flush=True)


def main(
    data: Path,
    names: Annotated[list[str] | None, typer.Argument(help="By default all.")] = None,
    pipelines: Annotated[Path | None, typer.Option(help="spaCy's, if not installed.")] = None,
    work: Annotated[Path, typer.Option(help="Keeps what is done, to resume.")] = Path("out/build"),
):
    work.mkdir(parents=True, exist_ok=True)
    for name in names or ABOUT:
        built = build_identifier(name, data, work, build_analyser(name, data, work, pipelines))
        shutil.rmtree(FOLDER / name, ignore_errors=True)
        shutil.copytree(built, FOLDER / name)
        describe(name, data)


if __name__ == "__main__":
    typer.run(main)
