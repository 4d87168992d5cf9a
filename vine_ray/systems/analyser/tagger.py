"""Tags in two passes: a guess from spelling and neighbours, then a choice that sees the guesses.

The second pass also chooses a value for each morphological feature. Its scores are the tags' and
then each feature's, side by side.
"""

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array, kernel, offsets_of, owners
from vine_ray.store.card import Tensors, unpack_json, within
from vine_ray.systems.analyser.window import (
    WindowClassifier,
    Windows,
    is_capitalised,
    neighbours,
    numbered,
    spelling,
)
from vine_ray.systems.analyser.word_classes import WordClasses
from vine_ray.table.words import Strings

_OWN = """
form form+shape shape+place+capitals suffix1+shape suffix2 suffix3 suffix4 suffix6 prefix2 prefix4
class group+suffix2 shape+before.shape+after.shape before.form after.form before.suffix2
after.suffix2 before.class after.class before.form+form form+after.form
"""
GUESSING = f"""{_OWN}
before2.form after2.form before.group+after.group form+before.group form+after.group
form+after.shape before.form+suffix2
"""
CHOOSING = f"""{_OWN}
guess guess+before.guess+after.guess guess+before.guess+before2.guess guess+after.guess+after2.guess
form+before.guess form+after.guess form+before.guess+after.guess form+after.guess+after2.guess
suffix2+before.guess+after.guess guess+before.form+suffix2 guess+before.guess+before2.form
guess+suffix2+before.suffix2 guess+suffix2+after.suffix2 guess+after.guess+after2.form
form+verb.form form+next_verb.suffix2+next_verb.guess suffix2+guess+verb.form
guess+marker.form+suffix1 form+noun.class guess+suffix2+noun.suffix3 guess+determiner.form+suffix1
"""
# Words that are often far away, but decide a tag or a case: their tags, and the way to look.
_LANDMARKS = {
    "verb": (("VERB", "AUX"), -1),
    "next_verb": (("VERB", "AUX"), 1),
    "marker": (("ADP", "VERB"), -1),
    "noun": (("NOUN", "PROPN"), 1),
    "determiner": (("DET", "ADP", "NOUN"), -1),
}
_CLAUSE_ENDS = ("PUNCT", "SCONJ")


def word_windows(forms: Strings, offsets: Array, classes: WordClasses) -> Windows:
    attributes = spelling(forms, (2, 4, -1, -2, -3, -4, -6))
    attributes |= classes.attributes(attributes["form"])
    places, sentence = neighbours(np.arange(len(forms.codes)), offsets), owners(offsets)
    # Where someone types without capitals, a word's lack of one says nothing.
    is_capital = is_capitalised(attributes["shape"][1])[forms.codes]
    has_capitals = np.bincount(sentence, is_capital, len(offsets)) > 0
    attributes["place"] = numbered((places["before"] < 0) + 2 * has_capitals[sentence])
    return Windows(attributes, places)


def with_guesses(windows: Windows, guess: Array, tags: list[str]) -> Windows:
    places = dict(windows.places)
    for name, (wanted, step) in _LANDMARKS.items():
        is_wanted, ends = (np.isin(tags, names)[guess] for names in (wanted, _CLAUSE_ENDS))
        places[name] = _nearest(is_wanted, ends, places["before" if step < 0 else "after"], step)
    return Windows(windows.attributes | {"guess": numbered(guess)}, places)


@kernel
def _nearest(is_wanted: Array, ends: Array, neighbour: Array, step: int) -> Array:
    """For each word, the nearest wanted one on one side, within its clause."""
    found = np.full(len(neighbour), -1, np.int32)
    for at in range(len(neighbour)):
        word = at if step < 0 else len(neighbour) - 1 - at
        other = neighbour[word]
        if other >= 0 and not ends[other]:
            found[word] = other if is_wanted[other] else found[other]
    return found


def spelt_out(choices: Array, features: list[list[str]]) -> Strings:
    """FEATS, from each word's choice for each feature. Choice 0 is that it has none."""
    sizes = [1, *map(len, features)]
    bundle = np.ravel_multi_index((np.zeros(len(choices), np.int64), *choices.T), sizes)
    bundles = pa.array(bundle).dictionary_encode()
    names = [
        "|".join(values[n] for values, n in zip(features, row[1:], strict=True) if n) or "_"
        for row in zip(*np.unravel_index(np.asarray(bundles.dictionary), sizes), strict=True)
    ]
    return Strings(pa.array(names, pa.string()), np.asarray(bundles.indices))


@kernel
def best_choices(scores: Array, bounds: Array, allowed: Array) -> Array:
    """[words, 1 + features]: the best tag, then each feature's best value that suits that tag."""
    choices = np.zeros((len(scores), len(bounds) - 1), np.int32)
    for word in range(len(scores)):
        for part in range(len(bounds) - 1):
            best = -1
            for column in range(bounds[part], bounds[part + 1]):
                suits = part == 0 or allowed[choices[word, 0], column]
                if suits and (best < 0 or scores[word, column] > scores[word, best]):
                    best = column
            choices[word, part] = max(best - bounds[part], 0)
    return choices


class Tagger:
    def __init__(self, tensors: Tensors) -> None:
        self.tags, *self._features = unpack_json(tensors["choices"])
        self._bounds = offsets_of([len(self.tags), *map(len, self._features)])
        self._allowed = tensors["allowed"]
        self._guesser = WindowClassifier(within("guess", tensors), len(self.tags))
        self._chooser = WindowClassifier(within("choose", tensors), self._bounds[-1])

    def __call__(self, windows: Windows) -> tuple[Strings, Strings]:
        """UPOS and FEATS."""
        guess = best_choices(self._guesser.scores(windows), self._bounds[:2], self._allowed)[:, 0]
        scores = self._chooser.scores(with_guesses(windows, guess, self.tags))
        choices = best_choices(scores, self._bounds, self._allowed)
        tags = Strings(pa.array(self.tags, pa.string()), choices[:, 0].copy())
        return tags, spelt_out(choices[:, 1:], self._features)
