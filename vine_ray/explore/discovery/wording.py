"""The last pass: how often each combination occurs whole, and its examples."""

from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array
from vine_ray.explore.discovery.citation import Word
from vine_ray.explore.discovery.encoding import Encoded
from vine_ray.explore.discovery.growth import Combinations
from vine_ray.explore.discovery.pairs import HEAD, PAIR, Pairs
from vine_ray.explore.discovery.passes import Pass
from vine_ray.explore.discovery.surroundings import Surroundings
from vine_ray.explore.occurrences import GAP
from vine_ray.features.hashing import ABSENT, Index

EXAMPLES = 3
_CONTEXT = 8  # tokens on either side of an example's words


class Use(NamedTuple):
    place: str
    example: str
    words: list[Word]


class Wording(NamedTuple):
    frequency: Array
    uses: list[list[Use]]


def put_in_words(over_parts: Pass, keys: Array, grown: Combinations, rows: Array) -> Wording:
    """For the combinations in these `rows` of `keys`."""
    index, fixed, shown = Index.of(keys[rows, PAIR]), grown.fixed, grown.shown(rows, EXAMPLES)
    draws = [grown.sample.draw[each].tolist() for each in shown]
    every = np.concatenate([np.empty(0, np.int64), *shown])
    wanted, in_part = grown.sample.draw[every], grown.sample.part[every]

    def read(part: Encoded) -> tuple[Array, dict[int, Use]]:
        pairs = Pairs.of(part)
        row = np.append(rows, ABSENT)[index.rows(pairs.keys[:, PAIR])]
        chosen = np.flatnonzero(row != ABSENT)
        found = Surroundings.of(part, pairs, chosen, row)
        inside, whole = fixed.within(found)
        here = Index.of(wanted[in_part == part.number])
        uses, to_show = {}, np.flatnonzero(here.rows(found.draw) != ABSENT)
        for at in to_show[np.unique(found.draw[to_show], return_index=True)[1]].tolist():
            own = slice(*found.offsets[at : at + 2])
            positions = sorted(set(found.words["position"][own][inside[own]].tolist()))
            uses[int(found.draw[at])] = _use(part, pairs.words[chosen[at], HEAD], positions)
        return found.row[whole], uses

    frequency = np.zeros(len(keys), np.int64)
    by_draw: dict[int, Use] = {}
    for whole, uses in over_parts(read):
        np.add.at(frequency, whole, 1)
        by_draw |= uses
    return Wording(frequency[rows], [[by_draw[draw] for draw in each] for each in draws])


def _use(part: Encoded, head: int, positions: list[int]) -> Use:
    tokens = part.tokens
    sentence = int(np.searchsorted(tokens.offsets, head, "right")) - 1
    start, written = int(tokens.offsets[sentence]), part.written(sentence)
    own = set(positions)
    whole = {span[0]: (form, len(span)) for form, span in written if own.issuperset(span)}
    words = []
    for position in positions:
        word, above = start + position, int(tokens.head[start + position]) - start
        form, lemma = part.forms[tokens.form[word]].as_py(), part.lemmas[tokens.lemma[word]].as_py()
        grammar = int(tokens.tag[word]), int(tokens.relation[word])
        governor = positions.index(above) if above in positions else -1
        words.append(Word(form, lemma, *grammar, governor, *whole.get(position, (form, 1))))
    return Use(part.places[sentence].as_py(), _example(written, own), words)


def _example(tokens: list[tuple[str, range]], positions: set[int]) -> str:
    marked = [at for at, (_, span) in enumerate(tokens) if not positions.isdisjoint(span)]
    near = {at for mark in marked for at in range(mark - _CONTEXT, mark + _CONTEXT + 1)}
    shown: list[str] = []
    for at, (form, _) in enumerate(tokens):
        if at in near:
            shown.append(f"[{form}]" if at in marked else form)
        elif shown[-1:] != [GAP]:
            shown.append(GAP)
    return " ".join(shown)
