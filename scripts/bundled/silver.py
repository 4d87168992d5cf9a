"""Training sentences that a spaCy pipeline has parsed, cut into words as treebanks cut them."""

import lzma
import random
from collections import Counter, defaultdict

import spacy

from bundled.sentences import Word
from vine_ray.features.vector_files import spacy_folder
from vine_ray.formats.documents.passages import one_line
from vine_ray.table.normal import normal

_SHORTEST, _LONGEST = 4, 45
_ALIKE = ({"VERB", "AUX"}, {"ADJ", "ADV"}, {"DET", "PRON"})
_OPEN_TAGS = {"V": "VERB", "S": "NOUN", "A": "ADJ"}  # and their names in PARSEME's Italian


def load(name):
    return spacy.load(spacy_folder(str(name)), exclude=["ner"])


def analysed_sample(files, analyser, words):
    """About this many words, in equal shares from the files, as our own analyser reads them."""
    dice, lines = random.Random(0), []
    for file in files:
        with lzma.open(file, "rt", encoding="utf-8") as stream:
            paragraphs = [line for line in stream if line.strip()]
        dice.shuffle(paragraphs)
        room = words / len(files)
        while paragraphs and room > 0:
            lines.append(one_line(normal(paragraphs.pop())))
            room -= lines[-1].count(" ") + 1
    return analysed("\n".join(lines), analyser)


def analysed(text, analyser):
    """The sentences of a useful length, from text with a paragraph on each line."""
    tokens = analyser.segment(text)
    written = tokens.forms
    forms, first = analyser.split(written, tokens.offsets)
    columns = analyser.columns(forms, first[tokens.offsets])
    lemma, upos, feats, deprel, head = (
        columns[name].flatten().to_pylist() for name in ("lemma", "upos", "feats", "deprel", "head")
    )
    every = list(map(Word, forms.to_list(), lemma, upos, feats, deprel))
    for token, form in enumerate(written.to_list()):
        if first[token + 1] - first[token] > 1:
            every[first[token]].token = form, int(first[token + 1] - first[token])
    for start, stop in zip(first[tokens.offsets[:-1]], first[tokens.offsets[1:]], strict=True):
        sentence = every[start:stop]
        for word, number in zip(sentence, head[start:stop], strict=True):
            word.head = sentence[number - 1] if number else None
        if _SHORTEST <= len(sentence) <= _LONGEST:
            yield sentence


def _tokens(words):
    at = 0
    while at < len(words):
        form, size = words[at].token or (words[at].form, 1)
        yield form, words[at : at + size]
        at += size


def _with_docs(sentences, nlp):
    """spaCy's pipelines were trained on whole tokens, so they get those."""
    grouped = [list(_tokens(words)) for words in sentences]
    docs = (
        spacy.tokens.Doc(
            nlp.vocab,
            [form for form, _ in tokens],
            sent_starts=[at == 0 for at in range(len(tokens))],
        )
        for tokens in grouped
    )
    for tokens, doc in zip(grouped, nlp.pipe(docs, batch_size=128), strict=True):
        yield [words for _, words in tokens], doc


def parsed(sentences, nlp):
    """spaCy's analysis of each token. Inside a multiword token, ours stays."""
    for tokens, doc in _with_docs(sentences, nlp):
        tops = [next(word for word in words if word.head not in words) for words in tokens]
        for words, token in zip(tokens, doc, strict=True):
            head = None if token.head == token else tops[token.head.i]
            outward = [word for word in words if word.head not in words]
            for word in outward:
                word.head = head or (None if word is outward[0] else outward[0])
            if len(outward) == 1 or not head:
                outward[0].deprel = token.dep_.lower()
            if len(words) == 1:
                words[0].upos, words[0].feats = token.pos_, str(token.morph) or "_"
                words[0].lemma = token.lemma_ if " " not in token.lemma_ else "_"
        # What spaCy cannot label is often what it cannot attach.
        if sum(token.dep_ == "dep" for token in doc) <= 1:
            yield [word for words in tokens for word in words]


def lemmatised(sentences, nlp):
    """spaCy's lemma and features for each word whose tag it agrees with. The tree stays."""
    with nlp.select_pipes(disable=["parser"]):
        for tokens, doc in _with_docs(sentences, nlp):
            for words, token in zip(tokens, doc, strict=True):
                word, tags = words[0], {words[0].upos, token.pos_}
                if len(words) == 1:
                    agreed = len(tags) == 1 or tags in _ALIKE
                    is_word = any(map(str.isalpha, token.lemma_))
                    word.lemma = token.lemma_ if agreed and is_word else "_"
                    word.feats = (str(token.morph) or "_") if agreed else word.feats
                elif words[-1].feats == "_":
                    words[-1].feats = str(token.morph) or "_"
            yield [word for words in tokens for word in words]


def with_checked_lemmas(sentences, released, infinitive):
    """spaCy's lemma gives way to a released corpus's. A verb's must end as an `infinitive` does."""

    def is_possible(lemma, tag):
        return tag != "VERB" or (lemma.islower() and lemma.endswith(infinitive))

    known = defaultdict(Counter)
    for word in (word for words in released for word in words):
        tag = _OPEN_TAGS.get(word.upos, word.upos)
        if tag in _OPEN_TAGS.values() and is_possible(word.lemma, tag):
            known[word.form.lower(), tag][word.lemma] += 1
    for words in sentences:
        for word in words:
            if lemmas := known.get((word.form.lower(), word.upos)):
                word.lemma = lemmas.most_common(1)[0][0]
            elif not is_possible(word.lemma, word.upos):
                word.lemma = "_"
        yield words
