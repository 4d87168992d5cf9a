"""Strict readers, written from the formats' specifications."""

import re
from xml.etree import ElementTree

ATTRIBUTES = "word lemma upos xpos feats id head deprel mwe mwe_category mwe_id mwe_start".split()


def read_cwb(text):
    """The documents as (attributes, sentences), and each sentence as (attributes, words)."""
    assert all(re.fullmatch(r"<[^<>]+>|[^<>]+", line) for line in text.splitlines())
    documents = []
    for document in ElementTree.fromstring(f"<corpus>{text}</corpus>"):
        assert all(re.fullmatch("[a-z][a-z0-9_]*", name) for name in document.attrib)
        sentences = [
            (s.attrib, [_word(line) for line in s.text.strip("\n").split("\n")]) for s in document
        ]
        documents.append((document.attrib, sentences))
    return documents


def _word(line):
    word = dict(zip(ATTRIBUTES, line.split("\t"), strict=True))
    assert all(word.values())
    for name in ("feats", *ATTRIBUTES[-4:]):
        assert re.fullmatch(r"\|([^|]+\|)*", word[name])
        word[name] = word[name].split("|")[1:-1]
    return word


def cwb_mwes(words):
    found = {}
    for word in words:
        for number, category in zip(word["mwe_id"], word["mwe_category"], strict=True):
            found.setdefault(int(number), (category, []))[1].append(int(word["id"]))
    return [found[number] for number in sorted(found)]


def _unescaped(value):
    return re.sub(r"\\(.)", r"\1", value)


def _stack(cell):
    return [] if cell == "_" else re.findall(r"((?:\\.|[^\\[\]|;*_])+)\[([\d_]+)\](?:\||$)", cell)


def read_webanno(text):
    """Each sentence as (id, text, tokens, MWEs). An MWE is its category, name and runs of text."""
    header, body = text.split("\n\n\n")
    assert header.startswith("#FORMAT=WebAnno TSV 3.3\n") and not body.endswith("\n\n")
    document, sentences, used = b"", [], set()
    for number, block in enumerate(body.removesuffix("\n").split("\n\n"), 1):
        name, line, *rows = block.split("\n")
        line = _unescaped(line.removeprefix("#Text="))
        opening, document = len(document) // 2, document + f"{line}\n".encode("utf-16-le")

        def covered(start, stop, document=document):
            return document[2 * start : 2 * stop].decode("utf-16-le")

        tokens, spans, following = [], {}, {}
        for position, row in enumerate(rows, 1):
            place, offsets, form, tag, lemma, categories, names, labels, origins = row.split("\t")
            start, stop = map(int, offsets.split("-"))
            assert place == f"{number}-{position}" and (position > 1 or start == opening)
            assert covered(start, stop) == _unescaped(form) != ""
            tokens.append([None if v == "_" else _unescaped(v) for v in (form, tag, lemma)])
            for (category, key), (value, same) in zip(
                *map(_stack, (categories, names)), strict=True
            ):
                span = spans.setdefault(key, {"start": start, "last": position - 1, "at": place})
                assert key == same and key not in used and span["last"] == position - 1
                span.update(stop=stop, last=position, about=(category, _unescaped(value)))
            assert len(_stack(origins)) == labels.count("continues")
            for origin, keys in _stack(origins):
                source, target = keys.split("_")
                assert (spans[source]["at"], spans[target]["at"]) == (origin, place)
                following[source] = target
        assert stop == len(document) // 2 - 1
        used |= set(spans)
        mwes = []
        for key in sorted(set(spans) - set(following.values()), key=int):
            about, runs = spans[key]["about"], []
            while key:
                runs.append(covered(spans[key]["start"], spans[key]["stop"]))
                key = following.get(key)
            mwes.append((*about, runs))
        sentences.append((name.removeprefix("#Sentence.id="), line, tokens, mwes))
    return sentences
