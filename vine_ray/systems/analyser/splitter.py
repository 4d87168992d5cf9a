"""Split multiword tokens (*zum*, *au*, *dámelo*) into their words.

A token's ending says how it would be split, and a classifier decides whether it is.
"""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, select_groups
from vine_ray.formats.documents.tokens import Splits
from vine_ray.store.card import Tensors, within
from vine_ray.systems.analyser.edits import Edits, learn_edits
from vine_ray.systems.analyser.window import WindowClassifier, Windows, neighbours, spelling
from vine_ray.systems.analyser.word_classes import WordClasses
from vine_ray.table.schema import lengths_of, mask_of
from vine_ray.table.words import Strings

# The stem is the first of the words that the token would be split into.
TEMPLATES = """
rule form form+shape suffix3 suffix4 suffix5 suffix6 rule+shape+capitals rule+length class
stem_class rule+stem_length rule+stem_capitals+capitals stem_capitals+capitals
rule+stem_shape+stem_capitals rule+group
stem_group+group stem_group+rule stem_suffix2 stem_suffix3 stem_suffix2+stem_group
before.form form+before.form form+before.class form+before.group form+before.suffix2
form+before.suffix3 form+before.shape form+before.group+before2.form form+before.group+before2.group
form+after.form form+after.class form+after.suffix3
"""
# A rule reaches new tokens if many tokens have it, or if a few do and its ending is a rare one.
# Otherwise German *im* and *am* would teach that *km* is *kn dem*.
_MANY_TOKENS, _FEW_TOKENS, _LEAST_SHARE = 8, 3, 0.05


def learn_splits(tokens: list[str], words: list[str], every_token: pa.Array) -> Tensors:
    """From multiword tokens, and their words with spaces between."""
    distinct = pc.utf8_lower(every_token).unique()

    def is_productive(ending: str, count: int) -> bool:
        if not _FEW_TOKENS <= count < _MANY_TOKENS:
            return count >= _MANY_TOKENS
        return bool(count >= _LEAST_SHARE * pc.ends_with(distinct, ending).true_count)

    counts = Counter(zip(tokens, [0] * len(tokens), words, strict=True))
    return learn_edits(counts, keep_case=True, is_productive=is_productive)


def possible_splits(
    tokens: Strings, offsets: Array, edits: Edits, classes: WordClasses
) -> tuple[Windows, pa.Array]:
    """The tokens that a rule could split, and the words that it makes of each distinct token."""
    rules = edits.rules(tokens.values, np.zeros(len(tokens.values)))
    words = pc.split_pattern(rewritten := edits.apply(tokens.values, rules), " ")
    stems = pc.list_element(words, 0)
    possible = (
        (rules > 0)
        & (lengths_of(words) > 1)
        & ~mask_of(pc.match_substring_regex(rewritten, "^ |  | $"))
    )
    attributes = {"rule": (tokens.codes, rules)}
    for prefix, strings, affixes in (
        ("", tokens, range(-6, -1)),
        ("stem_", Strings(stems, tokens.codes), (-2, -3)),
    ):
        own = spelling(strings, affixes)
        own |= classes.attributes(own["form"])
        attributes |= {prefix + name: attribute for name, attribute in own.items()}
    return Windows(attributes, neighbours(np.flatnonzero(possible[tokens.codes]), offsets)), words


class Splitter:
    def __init__(self, tensors: Tensors, classes: WordClasses) -> None:
        self._edits, self._classes = Edits(within("edits", tensors)), classes
        self._classifier = WindowClassifier(tensors, 2)

    def __call__(self, tokens: Strings, offsets: Array, allowed: Array | None = None) -> Splits:
        windows, words = possible_splits(tokens, offsets, self._edits, self._classes)
        scores = self._classifier.scores(windows)
        # The scores tie if training split every token that it could.
        split = windows.places[""][scores[:, 1] >= scores[:, 0]]
        split = split if allowed is None else split[allowed[split]]
        used, position = np.unique(tokens.codes[split], return_inverse=True)
        parts = words.take(used)
        flat, first = parts.flatten(), offsets_of(lengths_of(parts))[:-1]
        initial = pc.utf8_slice_codeunits(tokens.values.take(used), 0, 1)
        opens_with_capital = np.zeros(len(flat), bool)
        opens_with_capital[first] = np.asarray(pc.utf8_is_upper(initial))
        opens_with_capital &= np.asarray(pc.utf8_is_lower(flat))
        flat = pc.if_else(opens_with_capital, pc.utf8_capitalize(flat), flat)
        whole = len(tokens.values)
        choice = tokens.codes.astype(np.int64)
        choice[split] = whole + position
        bounds = np.concatenate([np.arange(whole), whole + first, [whole + len(flat)]])
        items, token_offsets = select_groups(bounds, choice)
        distinct = Strings.of(pa.concat_arrays([tokens.values, flat]))
        return Splits(Strings(distinct.values, distinct.codes[items]), token_offsets)
