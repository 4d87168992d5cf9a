"""Whether a text is in a model's language, judged by the commonest words of each language."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.store.bundled import bundled_models
from vine_ray.store.card import read_card
from vine_ray.store.profile import (
    ENOUGH_FORMS,
    LEAST_COMMON_WORDS,
    NONSENSE,
    Profile,
    alphabetic,
    share_covered,
)
from vine_ray.table.schema import mask_of
from vine_ray.table.words import Words

_ENOUGH_WORDS = 40
_DOUBTFUL = 0.75  # of the common words' share in training. Below it, other languages are tried
_SAME_LANGUAGE = 0.45  # two models that share this much of their common words
_LEAST_TELLING_WORDS, _LEAST_ODDS = 8, 3


def check_language(words: Words, profile: Profile) -> None:
    if len(words) < _ENOUGH_WORDS:
        return
    forms, counts = alphabetic(words["form"])
    share = share_covered(forms, counts, profile.common_words)
    if share >= _DOUBTFUL * profile.common_share:
        return
    own = set(profile.common_words)
    odds = {
        name: _odds(forms, counts, common - own, own - common)
        for name, common in _bundled_words().items()
        if len(common & own) < _SAME_LANGUAGE * len(own)
    }
    likelier = [name for name in odds if odds[name] >= _LEAST_ODDS]
    large = np.count_nonzero(counts) >= ENOUGH_FORMS
    if not likelier and not (large and share < LEAST_COMMON_WORDS * profile.common_share):
        return
    shares = {name: share_covered(forms, counts, [*_bundled_words()[name]]) for name in likelier}
    fits = [name for name in likelier if shares[name] >= _DOUBTFUL * profile.common_share / 1.5]
    advice = f" The model '{max(fits, key=shares.__getitem__)}' fits it." if fits else ""
    raise UserError(
        "it seems to be in another language than the model: the commonest words of training "
        f"({', '.join(profile.common_words[:5])}, ...) cover {share:.0%} of it, against "
        f"{profile.common_share:.0%} there.{advice} {NONSENSE}"
    )


def _odds(forms: pa.Array, counts: Array, theirs: set[str], ours: set[str]) -> float:
    """How much commoner the words that only another language has are than those that only ours has.

    Close languages share many common words, so those say nothing.
    """
    for_them, for_us = (
        counts[mask_of(pc.is_in(forms, pa.array(telling, pa.string())))]
        for telling in (theirs, ours)
    )
    enough = np.count_nonzero(for_them) >= _LEAST_TELLING_WORDS
    return float(enough * for_them.sum() / (for_us.sum() + 1))


@cache
def _bundled_words() -> dict[str, set[str]]:
    models = bundled_models().items()
    return {name: set(read_card(folder).profile.common_words) for name, folder in models}
