"""What unlabelled text tells of a word that no treebank has.

Words that stand beside the same words get the same `class`. `capitals` says how often a word is
capitalised inside a sentence, and `dotted` how often a full stop follows, as after an abbreviation.
"""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.features.attributes import Attribute
from vine_ray.features.hashing import Index, hash_strings
from vine_ray.store.card import Tensors
from vine_ray.systems.analyser.pieces import JOINED, PARAGRAPH, Pieces
from vine_ray.systems.analyser.window import is_capitalised, spelling

FACTS = ("class", "group", "capitals", "dotted")  # a group is a coarser class
_WORDS, _CONTEXTS, _DIMENSIONS, _CLASSES, _GROUPS = 80_000, 500, 60, 250, 40
_LEAST_COUNT, _FUNCTION_WORDS = 3, 60
_HYPHENATED = re.compile(r"(?<![\w-])\w+-\w+")
_SHARES = (0.03, 0.25, 0.6, 0.9)
# As an attribute, a share is 1 for an unknown word, 2 for no evidence, and then a band of _SHARES.
USUALLY_NOT, NEARLY_ALWAYS = (3, 4, 5), 7


class WordClasses:
    def __init__(self, tensors: Tensors) -> None:
        self._index = Index.of(tensors["keys"])  # words, the commonest first; then hyphenated ones
        self._counts = np.append(tensors["counts"], 0)
        known = tensors["facts"].astype(np.int64) + 2
        unknown = len(self._counts) - known.shape[1]
        self._facts = np.pad(known, ((0, 0), (0, unknown)), constant_values=1)

    def frequency(self, word: str) -> int:
        """On a logarithmic scale, and 0 for a word that the text did not have."""
        return int(self._counts[self._row(word)])

    def is_function_word(self, word: str) -> bool:
        return 0 <= self._row(word) < _FUNCTION_WORDS

    def _row(self, word: str) -> int:
        return int(self._index.rows(_short(hash_strings(pa.array([word]))))[0])

    def attributes(self, form: Attribute) -> dict[str, Attribute]:
        rows = self._index.rows(_short(form[1]))
        return {name: (form[0], fact[rows]) for name, fact in zip(FACTS, self._facts, strict=True)}


def _short(keys: Array) -> Array:
    return (keys ^ keys >> 32).astype(np.int32).astype(np.int64)


def learn_word_classes(texts: Iterable[str]) -> Tensors:
    """From text in the normal form, with a paragraph on each line."""
    found, hyphenated = [], Counter[str]()
    for text in texts:
        found.append(_occurrences(text))
        hyphenated.update(_HYPHENATED.findall(text.lower()))
    key, is_capital, is_inside, is_dotted = map(np.concatenate, zip(*found, strict=True))
    keys, word, counts = np.unique(key, return_inverse=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    known = order[:_WORDS][counts[order[:_WORDS]] >= _LEAST_COUNT]

    def share(flags: Array, among: Array, doubt: int) -> Array:
        hits, total = (np.bincount(word, each)[known] for each in (flags & among, among))
        return np.where(total > 0, 1 + np.searchsorted(_SHARES, hits / (total + doubt).clip(1)), 0)

    classes = _clusters(np.argsort(order)[word], len(known))
    facts = [
        *classes,
        share(is_capital, is_inside, 0),
        share(is_dotted, np.ones(len(key), bool), 2),
    ]
    pairs = dict(hyphenated.most_common(_WORDS // 10))
    pair_keys = _short(hash_strings(pa.array(pairs, pa.string())))
    return {
        "keys": np.append(keys[known], pair_keys).astype(np.int32),
        "counts": (1 + 4 * np.log2([*counts[known], *pairs.values()])).astype(np.uint8),
        "facts": np.array(facts, np.uint8),
    }


def _occurrences(text: str) -> tuple[Array, Array, Array, Array]:
    pieces = Pieces.of(text)
    strings = pieces.strings()
    attributes, codes = spelling(strings, []), strings.codes
    is_inside = ~np.roll(pieces.is_sign, 1) & (pieces.gap != PARAGRAPH)
    is_dot = (codes == strings.values.index(".").as_py()) & (pieces.gap == JOINED)
    is_capital = is_capitalised(attributes["shape"][1])[codes]
    return _short(attributes["form"][1])[codes], is_capital, is_inside, np.roll(is_dot, -1)


def _clusters(rank: Array, words: int) -> list[Array]:
    """`rank` is the text, with each word as its rank by frequency."""
    from scipy.sparse import coo_matrix
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    if words < 4 * _CLASSES:  # too little text to tell anything
        return [np.zeros(words, np.int64)] * 2
    word = np.concatenate([rank[1:], rank[:-1]])
    beside = np.concatenate([2 * rank[:-1], 2 * rank[1:] + 1])  # on the left, and on the right
    wanted = (word < words) & (beside < 2 * _CONTEXTS)
    entries = np.ones(wanted.sum(), np.float32), (word[wanted], beside[wanted])
    counts = coo_matrix(entries, (words, 2 * _CONTEXTS)).tocsr()
    # Roots of relative frequencies, so that no one neighbour outweighs the rest.
    weighted = normalize(counts.multiply(np.asarray(counts.sum(0)).clip(1) ** -0.5).sqrt())
    vectors = normalize(weighted @ randomized_svd(weighted, _DIMENSIONS, random_state=0)[2].T)
    common = vectors[: max(words // 4, 4 * _CLASSES)]
    return [
        KMeans(count, n_init=1, max_iter=25, random_state=0).fit(common).predict(vectors)
        for count in (_CLASSES, _GROUPS)
    ]
