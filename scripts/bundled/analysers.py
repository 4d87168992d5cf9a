"""Gather each language's trees, and train its analyser."""

from html import unescape
from itertools import pairwise

import numpy as np

import vine_ray
from bundled import clitics, older, silver, spelling
from bundled.sentences import read, split_contractions, write
from vine_ray.store.loading import SavedModel
from vine_ray.systems.analyser.analyser import Analyser
from vine_ray.systems.analyser.treebank import Surface
from vine_ray.table.words import Words

# Polish leaves out PDB, so that its model stays free for commercial use.
_TREEBANKS = {
    "en": ["treebanks/en/ewt.conllu"],
    "de": ["treebanks/de/gsd.conllu", "treebanks/de/pud.conllu", "treebanks/de/lit.conllu"],
    "fr": ["sequoia/train.cupt", "fr/train.cupt"],
    "pl": ["treebanks/pl/lfg.conllu", "treebanks/pl/pud.conllu"],
    "es": ["treebanks/es/gsd.conllu"],
    "pt": ["treebanks/pt/bosque.conllu"],
    "it": ["treebanks/it/isdt.conllu", "treebanks/it/partut.conllu"],
}
_DEV = {
    "en": "treebanks/en/ewt-dev.conllu",
    "fr": "sequoia/dev.cupt",
    "pt": "treebanks/pt/bosque-dev.conllu",
}
_SPACY_WORDS = {"de": 250, "fr": 150, "pl": 450, "es": 400, "pt": 250, "it": 400}  # thousands
_INFINITIVES = {"es": "r", "pt": "r", "it": "re", "pl": ("ć", "c")}  # how they end
_OLDER_RELATIONS = {"de": {"iobj": "obl:arg"}, "fr": {}}
# For treebanks that leave them whole: the preposition, the article, and the article's lemma.
CONTRACTIONS = {
    "de": {
        f"{stem}m": f"{word} dem der" for stem, word in (("i", "in"), ("a", "an"), ("vo", "von"))
    }
    | {f"{word}m": f"{word} dem der" for word in ("zu", "bei")}
    | {f"{word}s": f"{word} das der" for word in "in an auf für um über durch".split()}
    | {"zur": "zu der der"},
    "fr": {"au": "à le le", "aux": "à les le", "du": "de le le", "des": "de les le"},
    "es": {"al": "a el el", "del": "de el el"},
}


def _once(path, sentences):
    """`sentences` is called only if an earlier build has not left the file."""
    if not path.exists():
        write(sentences(), path.with_suffix(".part")).rename(path)
    return str(path)


def _without_a_typo(sentences):
    """In web text *Its* is mostly a typo for *It's*. In edited text it never is."""
    return (s for s in sentences if not any(w.token and w.token[0] == "Its" for w in s))


def _with_spaces_between_words(sentences):
    """Sequoia lacks a few, as in *plusde*."""
    for words in sentences:
        for word, after in pairwise(words):
            if (word.form[-1] + after.form[0]).isalpha():
                word.misc = "_"
        yield words


_MENDED = {"en": _without_a_typo, "fr": _with_spaces_between_words}


def _gold(name, data, work):
    files = [f"{data / file}.gz" for file in _TREEBANKS[name]]
    if name in _MENDED:
        files[0] = _once(work / f"{name}-mended.cupt", lambda: _MENDED[name](read(files[0])))
    if name == "es":
        ancora = read(data / "treebanks/es/ancora.conllu.gz")
        split = (split_contractions(words, CONTRACTIONS[name]) for words in ancora)
        files.append(_once(work / "es-ancora.cupt", lambda: split))
    if name in ("es", "it"):
        files.append(_once(work / f"{name}-commands.cupt", lambda: clitics.commands(name)))
    return files


def _machine_parsed(name, data, work, pipelines, gold, text):
    if name == "en":  # spaCy's English trees are not UD. These are, but of an older version
        trees = list(read(data / "en/train.cupt.gz"))
        for word in (word for words in trees for word in words):
            word.lemma = unescape(word.lemma)
        return [_once(work / "en-older.cupt", lambda: trees)]

    def pipeline():
        package = f"{name}_core_news_{'lg' if name == 'de' else 'md'}"
        return silver.load(pipelines / package if pipelines else package)

    def converted():
        trees = read(data / f"treebanks/{name}/older.conllu.gz")
        modern = (older.modernise(words, _OLDER_RELATIONS[name]) for words in trees)
        return silver.lemmatised(
            [split_contractions(w, CONTRACTIONS[name]) for w in modern], pipeline()
        )

    files = [_once(work / f"{name}-older.cupt", converted)] if name in _OLDER_RELATIONS else []

    def sampled():
        # spaCy's German trees are not UD either, so a first analyser of our own makes them.
        more = files if name == "de" else []
        _train(name, gold, work / "first", unlabelled=text, machine_parsed=more, folds=0, epochs=6)
        analyser = Analyser(SavedModel.read(work / "first" / name).analyser)
        sample = list(silver.analysed_sample(text, analyser, 1000 * _SPACY_WORDS[name]))
        return (silver.lemmatised if name == "de" else silver.parsed)(sample, pipeline())

    def parseme():
        source = spelling.respelt(name, data / "it/train.cupt.gz", work / "it-train.cupt")
        words = Words(vine_ray.read(source))
        text = Surface.of(words, np.ones(len(words.table), bool)).text
        analyser = Analyser(SavedModel.read(work / "first" / name).analyser)
        trees = silver.parsed(silver.analysed(text, analyser), pipeline())
        return silver.with_checked_lemmas(trees, read(source), _INFINITIVES[name])

    def checked():
        # The lemmas of our Polish copy are spaCy's too.
        released = [] if name == "pl" else read(data / name / "train.cupt.gz")
        return silver.with_checked_lemmas(read(parsed), released, _INFINITIVES[name])

    parsed = _once(work / f"{name}-spacy.cupt", sampled)
    if name == "it":  # its gold trees are fewest, so the text that has its MWEs is parsed too
        files.append(_once(work / "it-parseme.cupt", parseme))
    return [
        *files,
        _once(work / f"{name}-checked.cupt", checked) if name in _INFINITIVES else parsed,
    ]


def _train(name, gold, out, unlabelled, machine_parsed, dev=(), **settings):
    inputs = {"unlabelled": unlabelled, "machine_parsed": machine_parsed, "dev": dev}
    return vine_ray.train(name, gold, out=out, preset="analyser", settings=settings, **inputs)


def build_analyser(name, data, work, pipelines):
    gold, text = _gold(name, data, work), sorted(map(str, data.glob(f"text/{name}.*")))
    more = _machine_parsed(name, data, work, pipelines, gold, text)
    dev = [f"{data / _DEV[name]}.gz"] if name in _DEV else []
    _train(name, gold, work / "analysers", text, more, dev, epochs=10)
    return work / "analysers" / name
