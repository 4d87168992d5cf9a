"""Rules that rewrite a word's ending: *studies* to *study*, or *quedarse* to *quedar se*.

A word takes the rule of its longest ending that training saw with the same tag. The longest ending
is the whole word, so irregular words need no table of their own.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, kernel
from vine_ray.features.hashing import ABSENT, Index, find, mix
from vine_ray.store.card import Tensors, pack_json, unpack_json
from vine_ray.table.schema import string_buffers

_LOWER, _CAPITALISED, _AS_WRITTEN = range(3)
_LONGEST_ENDING = 24  # in bytes
_WORD_START = 256  # stands before a word's first byte


class Edits:
    def __init__(self, tensors: Tensors) -> None:
        self._slots, self._rules = Index.of(tensors["keys"]).slots, tensors["rules"]
        # Rule 0 changes nothing.
        drop, add, case = zip((0, "", _AS_WRITTEN), *unpack_json(tensors["edits"]), strict=True)
        self._drop, self._add, self._case = np.array(drop), pa.array(add), np.array(case)

    def rules(self, words: pa.Array, tags: Array) -> Array:
        """The number of each word's rule."""
        keys = _ending_keys(*string_buffers(pc.utf8_lower(words)), tags.astype(np.int64))
        return np.append(self._rules, 0)[_longest_known(keys, self._slots)].astype(np.int64)

    def apply(self, words: pa.Array, rules: Array) -> pa.Array:
        case, drop = self._case[rules], self._drop[rules]
        edited = pc.if_else(case == _AS_WRITTEN, words, pc.utf8_lower(words))
        for count in np.unique(drop[drop > 0]).tolist():
            cut = pc.utf8_slice_codeunits(edited.filter(drop == count), 0, -count)
            edited = pc.replace_with_mask(edited, drop == count, cut)
        edited = pc.binary_join_element_wise(edited, self._add.take(rules), "")
        edited = pc.if_else(case == _CAPITALISED, pc.utf8_capitalize(edited), edited)
        return pc.if_else(pc.equal(edited, ""), words, edited)


def learn_edits(
    counts: Mapping[tuple[str, int, str], float],
    *,
    keep_case: bool = False,
    is_productive: Callable[[str, int], bool] = lambda ending, words: True,
) -> Tensors:
    """From how often each word, with each tag, was rewritten as each result.

    An ending is kept only if it calls for another rule than the ending that is a letter shorter.
    Unless it is productive, given the ending that it drops and how many words have it, a rule
    applies to those words alone.
    """
    choices: defaultdict[tuple[str, int], dict[tuple[int, str, int], float]] = defaultdict(dict)
    for (word, tag, result), count in counts.items():
        own, edit = choices[word.lower(), tag], _edit(word, result, keep_case)
        own[edit] = own.get(edit, 0) + count
    words = pa.array([word for word, _ in choices], pa.string())
    keys = _ending_keys(*string_buffers(words), np.array([tag for _, tag in choices], np.int64))
    edits = [max(own, key=own.__getitem__) for own in choices.values()]
    numbers = {edit: n for n, (edit, _) in enumerate(Counter(edits).most_common(), 1)}
    rule = np.array([numbers[edit] for edit in edits], np.int64)
    spelt = [word for word, _ in choices]
    dropped = [word[len(word) - edit[0] :] for word, edit in zip(spelt, edits, strict=True)]
    shortest = np.where(  # the ending, in bytes, that a word must share to take this one's rule
        list(map(is_productive, dropped, np.bincount(rule)[rule])),
        [len(ending.encode()) for ending in dropped],
        [len(word.encode()) + 1 for word in spelt],
    )
    current, kept_keys, kept_rules = np.zeros(len(rule), np.int64), [], []
    for length, ending in enumerate(keys.T):
        voters = np.flatnonzero((ending != 0) & (shortest <= length))
        # A word whose rule needs a longer ending has no vote. A tie goes to the rule in force.
        pairs, pair = np.unique(ending[voters] << 32 | rule[voters], return_inverse=True)
        votes = np.bincount(pair, 1 + 0.01 * (current == rule)[voters])
        pairs = pairs[np.argsort(-votes, kind="stable")]
        winner = np.append(pairs & 0xFFFFFFFF, 0)[Index.of(pairs >> 32).rows(ending)]
        changed = (winner > 0) & (winner != current)
        new, first = np.unique(ending[changed], return_index=True)
        kept_keys.append(new)
        kept_rules.append(winner[changed][first])
        current[changed] = winner[changed]
    return {
        "keys": np.concatenate(kept_keys).astype(np.int32),
        "rules": np.concatenate(kept_rules).astype(np.min_scalar_type(len(numbers))),
        "edits": pack_json(list(numbers)),
    }


def _edit(word: str, result: str, keep_case: bool) -> tuple[int, str, int]:
    """How many letters to drop, what to add, and which case to give the result."""
    lower = result.lower()
    shared = len(os.path.commonprefix([word.lower(), lower]))  # noqa: RUF071 (not paths)
    case = _AS_WRITTEN
    if result == lower and not keep_case:
        case = _LOWER
    elif result == result.capitalize() and not keep_case:
        case = _CAPITALISED
    return len(word.lower()) - shared, lower[shared:], case


@kernel
def _ending_keys(offsets: Array, data: Array, tags: Array) -> Array:
    """[words, lengths]: a 32-bit key for each ending of whole characters with its tag, or 0."""
    keys = np.zeros((len(tags), _LONGEST_ENDING + 1), np.int64)
    for word in range(len(tags)):
        key, start, stop = mix(tags[word], 1), offsets[word], offsets[word + 1]
        keys[word, 0] = key >> 32
        for length in range(1, min(stop - start + 1, _LONGEST_ENDING) + 1):
            byte = int(data[stop - length]) if length <= stop - start else _WORD_START
            key = mix(key, byte)
            keys[word, length] = key >> 32 if byte & 0xC0 != 0x80 else 0
    return keys


@kernel
def _longest_known(keys: Array, slots: Array) -> Array:
    rows = np.full(len(keys), ABSENT, np.int64)
    for word in range(len(keys)):
        for length in range(keys.shape[1] - 1, -1, -1):
            if keys[word, length] and rows[word] == ABSENT:
                rows[word] = find(slots, keys[word, length])
    return rows
