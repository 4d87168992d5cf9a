"""A synthetic English corpus for the demo and the tests.

Sentences come from templates, and are model-labelled. Scores on it say nothing about real text.
"""

import random
from dataclasses import dataclass, field

from vine_ray.table.schema import CUPT_COLUMNS, HEADER

_PAST = {
    "break": "broke", "buy": "bought", "carry": "carried", "clean": "cleaned", "drop": "dropped",
    "find": "found", "give": "gave", "go": "went", "have": "had", "help": "helped", "hit": "hit",
    "keep": "kept", "kick": "kicked", "look": "looked", "lose": "lost", "make": "made",
    "paint": "painted", "pay": "paid", "pick": "picked", "pull": "pulled", "put": "put",
    "run": "ran", "see": "saw", "sell": "sold", "set": "set", "spill": "spilled", "take": "took",
    "turn": "turned", "walk": "walked", "wash": "washed", "behave": "behaved", "enjoy": "enjoyed",
}  # fmt: skip
_PEOPLE = "teacher pilot doctor farmer mayor student judge nurse baker coach".split()
_PRONOUNS = {"she": "herself", "he": "himself", "they": "themselves", "we": "ourselves"}
_THINGS = "cup book lamp coat radio ladder basket letter bicycle table parcel kettle".split()
_PLACES = "hill street river stairs road valley".split()
_ADJECTIVES = "quick long small strange final early quiet careful".split()
_ADVERBS = "finally quietly soon never often".split()
_PLAIN_VERBS = "buy carry clean drop find give keep kick make paint see sell take wash".split()
_LIGHT = {
    "take": "walk shower decision photo break risk nap look".split(),
    "make": "decision promise mistake suggestion choice speech complaint".split(),
    "give": "talk presentation answer warning explanation".split(),
    "have": "conversation rest argument discussion".split(),
    "pay": "visit compliment".split(),
}
_PARTICLES = {
    "give": ["up", "away"], "pick": ["up", "out"], "turn": ["off", "down", "on"],
    "put": ["off", "away"], "set": ["up"], "take": ["off", "apart"], "look": ["up"],
}  # fmt: skip
_IDIOMS = [("kick", "bucket"), ("spill", "beans"), ("break", "ice"), ("hit", "roof")]
_IDIOMS += [("pull", "plug"), ("lose", "plot")]


@dataclass(eq=False)
class _Word:
    lemma: str
    upos: str
    relation: str
    head: "_Word | None"


@dataclass
class _Sentence:
    dice: random.Random
    words: list[_Word] = field(default_factory=list)
    mwes: list[tuple[str, list[_Word]]] = field(default_factory=list)

    def add(self, lemma: str, upos: str, relation: str, head: _Word) -> _Word:
        self.words.append(_Word(lemma, upos, relation, head))
        return self.words[-1]

    def phrase(
        self, article: str, lemma: str, relation: str, head: _Word, before: str = ""
    ) -> _Word:
        noun = _Word(lemma, "NOUN", relation, head)
        adjective = self.dice.choice(_ADJECTIVES) if self.dice.random() < 0.35 else None
        if before:
            self.add(before, *(("CCONJ", "cc") if before == "and" else ("ADP", "case")), noun)
        self.add(article, "DET", "det", noun)
        if adjective:
            self.add(adjective, "ADJ", "amod", noun)
        self.words.append(noun)
        return noun

    def predicate(self, verb: _Word, subject: str) -> None:
        pick, kind = self.dice.choice, self.dice.random()
        if kind < 0.22:
            verb.lemma = pick(list(_LIGHT))
            first, second = self.dice.sample(_LIGHT[verb.lemma], 2)
            noun = self.phrase("a", first, "obj", verb)
            self.mwes.append(("LVC.full", [verb, noun]))
            if self.dice.random() < 0.15:
                self.mwes.append(
                    ("LVC.full", [verb, self.phrase("a", second, "conj", noun, "and")])
                )
        elif kind < 0.38:
            verb.lemma = pick(list(_PARTICLES))
            self.phrase("the", pick(_THINGS), "obj", verb)
            particle = self.add(pick(_PARTICLES[verb.lemma]), "ADP", "compound:prt", verb)
            self.mwes.append(("VPC.full", [verb, particle]))
        elif kind < 0.46:
            verb.lemma, lemma = pick(_IDIOMS)
            noun = _Word(lemma, "NOUN", "obj", verb)
            self.mwes.append(("VID", [verb, self.add("the", "DET", "det", noun), noun]))
            self.words.append(noun)
        elif kind < 0.56:
            verb.lemma = pick(["behave", "enjoy", "help", "wash", "see"])
            pronoun = self.add(_PRONOUNS.get(subject, "herself"), "PRON", "obj", verb)
            if verb.lemma not in ("wash", "see"):
                self.mwes.append(("IRV", [verb, pronoun]))
        elif kind < 0.66:
            verb.lemma = pick(["go", "run", "walk", "look"])
            self.phrase("the", pick(_PLACES), "obl", verb, pick(["up", "down"]))
        else:
            verb.lemma = pick(_PLAIN_VERBS)
            self.phrase(pick(["a", "the"]), pick(_THINGS), "obj", verb)

    def compose(self) -> None:
        verb = _Word("", "VERB", "root", None)
        subject = self.dice.choice([*_PRONOUNS, *_PEOPLE])
        if subject in _PRONOUNS:
            self.add(subject, "PRON", "nsubj", verb)
        else:
            self.phrase("the", subject, "nsubj", verb)
        if self.dice.random() < 0.25:
            self.add(self.dice.choice(_ADVERBS), "ADV", "advmod", verb)
        self.words.append(verb)
        self.predicate(verb, subject)
        if self.dice.random() < 0.3:
            self.phrase("the", self.dice.choice(_PLACES), "obl", verb, "near")
        self.add(".", "PUNCT", "punct", verb)

    def text(self, name: str) -> str:
        forms = [_PAST[w.lemma] if w.upos == "VERB" else w.lemma for w in self.words]
        for position, following in enumerate(forms[1:]):
            forms[position] += "n" * (forms[position] == "a" and following[0] in "aeiou")
        forms[0] = forms[0].capitalize()
        lines = [f"# source_sent_id = . . {name}", f"# text = {' '.join(forms)}"]
        for number, (word, form) in enumerate(zip(self.words, forms, strict=True), 1):
            codes = ";".join(
                f"{index}:{category}" if word is members[0] else str(index)
                for index, (category, members) in enumerate(self.mwes, 1)
                if word in members
            )
            head = self.words.index(word.head) + 1 if word.head else 0
            fields = number, form, word.lemma, word.upos, "_", "_", head, word.relation, "_", "_"
            lines.append("\t".join([*map(str, fields), codes or "*"]))
        return "\n".join(lines) + "\n\n"


def synthetic_corpus(sentences: int, seed: int) -> bytes:
    """A .cupt file."""
    dice = random.Random(seed)
    blocks = [f"{HEADER}{' '.join(CUPT_COLUMNS)}\n# note = synthetic text, model-labelled\n"]
    for number in range(sentences):
        if number % 50 == 0:
            blocks.append(f"# newdoc id = synthetic-{seed}-d{number // 50 + 1}\n")
        sentence = _Sentence(dice)
        sentence.compose()
        blocks.append(sentence.text(f"synthetic-{seed}-{number + 1}"))
    return "".join(blocks).encode()
