"""Bring trees from before Universal Dependencies 2 to today's labels, by rule."""

_RELATIONS = {
    "ROOT": "root",
    "p": "punct",
    "adp": "case",
    "dobj": "obj",
    "nsubjpass": "nsubj:pass",
    "csubjpass": "csubj:pass",
    "auxpass": "aux:pass",
    "num": "nummod",
    "rcmod": "acl:relcl",
    "prt": "compound:prt",
    "neg": "advmod",
    "mwe": "fixed",
    "name": "flat",
    "compmod": "compound",
    "acomp": "xcomp",
    "attr": "xcomp",
    "adpobj": "nmod",
    "adpcomp": "advcl",
    "rel": "obl",
    "partmod": "acl",
    "infmod": "acl",
    "vmod": "acl",
    "adpmod": "nmod",
}
_TAGS = {".": "PUNCT", "PRT": "PART", "CONJ": "CCONJ"}
_PREDICATES = ("VERB", "AUX", "ADJ", "ADV")
_SET_OFF = ("acl", "acl:relcl", "advcl", "ccomp", "csubj", "appos", "xcomp", "parataxis")


def rename_relations(words):
    for word in words:
        word.deprel = _RELATIONS.get(word.deprel, word.deprel)
        if word.deprel == "nmod" and word.head and word.head.upos in _PREDICATES:
            word.deprel = "obl"
    return words


def modernise(words, relations):
    """`relations` are the language's own exceptions to the general renaming."""
    for word in words:
        word.deprel = relations.get(word.deprel, word.deprel)
        word.upos = "PROPN" if word.xpos == "PNOUN" else _TAGS.get(word.upos, word.upos)
        word.xpos = "_"
    for word in rename_relations(words):
        _mend(word)
    _head_names_by_first_word(words)
    _attach_conjunctions(words)
    _attach_commas(words)
    return words


def _mend(word):
    governor = word.head.upos if word.head else None
    if word.deprel in ("aux", "aux:pass", "cop") and word.upos == "VERB":
        word.upos = "AUX"
    elif word.deprel == "aux" and word.upos in ("PART", "ADP"):
        word.deprel = "mark"
    elif word.deprel == "poss" and word.upos in ("PRON", "DET"):
        word.upos, word.deprel = "DET", "det"
    elif word.deprel == "poss":
        word.deprel = "nmod"
    elif word.deprel == "compound:prt" and word.upos == "PART":
        word.upos = "ADP"
    elif word.deprel == "mark" and word.upos == "CCONJ":
        word.upos = "SCONJ"
    elif word.deprel == "case" and governor == "VERB":
        word.deprel = "mark"
    elif word.deprel == "det" and word.upos == "PRON":
        word.upos = "DET"
    elif word.deprel in ("nmod", "obl") and word.upos == "VERB":
        word.deprel = "advcl" if governor in _PREDICATES else "acl"
    elif word.deprel == "acl" and governor == "VERB":
        word.deprel = "advcl"


def _head_names_by_first_word(words):
    for at, last in enumerate(words):
        parts = [w for w in words[:at] if w.head is last and w.deprel == "compound"]
        hyphenated = at and words[at - 1].form == "-"
        if last.upos == "PROPN" and parts and not hyphenated:
            first = parts[0]
            first.head, first.deprel = last.head, last.deprel
            for word in words:
                if word.head is last or word is last:
                    word.head = first
            for word in [*parts[1:], last]:
                word.deprel = "flat"


def _attach_conjunctions(words):
    for at, word in enumerate(words):
        later = (w for w in words[at:] if w.head is word.head and w.deprel == "conj")
        if word.deprel == "cc" and word.head in words[:at]:
            word.head = next(later, word.head)


def _attach_commas(words):
    """A comma belongs to the conjunct that it opens, or to the clause that it sets off."""
    place = {word: at for at, word in enumerate(words)}
    inner = [word for word in words if word.deprel != "punct"]
    first, last = {}, {}
    for word in inner:
        above = word
        while above:
            first.setdefault(above, word)
            last[above], above = word, above.head

    def phrase(word, edge):
        top = word if edge[word] is word else None
        while top and top.head and edge[top.head] is word:
            top = top.head
        return top if top and top.head else None

    for at, comma in enumerate(words):
        before = [word for word in inner if place[word] < at]
        if comma.form not in ",;:" or not 0 < len(before) < len(inner) or comma in first:
            continue
        left, right = phrase(before[-1], last), phrase(inner[len(before)], first)
        opens = right and place[right.head] < at
        closes = left and (place[left.head] > at or left.deprel in _SET_OFF)
        if closes and not (opens and right.deprel in ("conj", "parataxis")):
            comma.head = left
        elif opens:
            comma.head = right
