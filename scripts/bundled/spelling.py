"""PARSEME's Italian and Spanish as people write them.

The Italian release has *spostar- si* for *spostarsi*, and `SpaceAfter=No` on the wrong words
(*ilRe*). The Spanish one has a multiword token as one more word: *del de el*, *irse ir se*.
"""

from itertools import pairwise

from bundled.sentences import read, write

_OPENING, _CLOSING = ("'", "(", "[", "«"), ".,;:!?)]»%"
_CONTRACTIONS = {"deel": "del", "ael": "al"}


def _italian(words):
    for word, after in pairwise(words):
        has_pronoun = word.form.endswith("-") and word.form[:-1].isalpha()
        word.form = word.form.removesuffix("-") if has_pronoun else word.form
        joined = has_pronoun or word.form.endswith(_OPENING) or after.form[0] in _CLOSING
        word.misc = "SpaceAfter=No" if joined else "_"
    words[-1].misc = "_"
    for at, word in enumerate(words):
        if word.token and word.token[0].endswith("'"):
            words[at + word.token[1] - 1].misc = "SpaceAfter=No"
    return words


def _spanish(words):
    for at in reversed(range(len(words) - 2)):
        token, first = words[at : at + 2]
        for size in (2, 3):
            joined = "".join(word.form for word in words[at + 1 : at + 1 + size]).lower()
            if token.form.lower() == _CONTRACTIONS.get(joined, joined) and token.mwes == "*":
                first.token = token.form, size
                _remove(words, token)
                break
    return words


def _remove(words, token):
    """The first word below it that follows it takes its place in the tree."""
    at = words.index(token)
    del words[at]
    below = [word for word in (*words[at:], *words[:at]) if word.head is token]
    for word in below:
        word.head = below[0]
    if below:
        below[0].head, below[0].deprel = token.head, token.deprel


RESPELT = {"it": _italian, "es": _spanish}


def respelt(name, source, target, every=1):
    """`every=2` leaves alternate sentences as they were released."""
    numbered = enumerate(read(source))
    return write((words if n % every else RESPELT[name](words) for n, words in numbered), target)
