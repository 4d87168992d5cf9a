"""Grow pairs with the words that are fixed in them, and measure how little they vary."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array, group_offsets
from vine_ray.explore.discovery.encoding import ADV, DET, NOUN, VERB, scrambled
from vine_ray.explore.discovery.pairs import DEPENDENT, HEAD, SATELLITE
from vine_ray.explore.discovery.surroundings import NEIGHBOUR, Surroundings
from vine_ray.features.hashing import ABSENT, SPREAD, Index

FIXED_SHARE = 0.7
_LEAST_EVIDENCE = 4  # different sentences
_KNOWN_SHARE = 0.25


def path_keys(found: Surroundings) -> Array:
    """For each word, a key of its pair and its path."""
    rows = found.row.astype(np.int64).repeat(np.diff(found.offsets))
    return rows << 32 | found.words["path"].astype(np.int64) & 0xFFFFFFFF


@dataclass(frozen=True)
class Fixed:
    """The words that pairs have grown by."""

    paths: Index
    count: Array  # for each pair

    @classmethod
    def of(cls, sample: Surroundings) -> "Fixed":
        sizes = np.bincount(sample.row)
        keys = path_keys(sample)[sample.words["kind"] >= NEIGHBOUR]
        keys, counts = np.unique(keys, return_counts=True)
        keys = keys[counts >= np.maximum(FIXED_SHARE * sizes, _LEAST_EVIDENCE)[keys >> 32]]
        while True:
            fixed = cls(Index.of(keys), np.bincount(keys >> 32, minlength=len(sizes)))
            whole = np.bincount(sample.row, fixed.within(sample)[1])
            # Each of a pair's words may be usual, and yet all of them seldom come together.
            if not (seldom := (2 * whole < sizes)[keys >> 32]).any():
                return fixed
            keys = keys[~seldom]

    def within(self, found: Surroundings) -> tuple[Array, Array]:
        """Whether each word is part of the combination, and each occurrence has all of these."""
        added = self.paths.rows(path_keys(found)) != ABSENT
        count = np.diff(np.append(0, np.cumsum(added))[found.offsets])
        return added | (found.words["kind"] <= DEPENDENT), count == self.count[found.row]


class Variation(NamedTuple):
    """For each pair, from its sample."""

    fixedness: Array  # NaN if it has no word that could vary
    of_noun: Array  # whether that word is a noun
    same_head: Array  # the share that have the head's commonest form
    discontinuous: Array
    added: Array  # how many content words it has grown by
    whole: Array  # the share that have all that it has grown by
    sentences: Array  # the sample's size


class Combinations:
    """What a sample says of each pair in it, once the pair has grown."""

    def __init__(self, sample: Surroundings) -> None:
        self.sample, self.fixed = sample, Fixed.of(sample)
        self.inside, self._whole = self.fixed.within(sample)
        self.sizes = np.bincount(sample.row)
        self._starts = group_offsets(sample.row, len(self.sizes))[:-1]

    def _sum(self, values: Array, chosen: Array) -> Array:
        """For each occurrence, over its chosen words."""
        return np.add.reduceat(values * chosen, self.sample.offsets[:-1], dtype=np.int64)

    def _count(self, chosen: Array) -> Array:
        return np.add.reduceat(chosen, self.sample.offsets[:-1], dtype=np.int64)

    def _alike(self, values: Array) -> Array:
        """For each occurrence, how many of its pair's have the same value."""
        keys = values.astype(np.int64) * SPREAD + self.sample.row
        _, place, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return counts[place]

    def _commonest(self, values: Array) -> Array:
        return np.maximum.reduceat(self._alike(values), self._starts) / self.sizes

    @cached_property
    def _span(self) -> Array:
        position, starts = self.sample.words["position"], self.sample.offsets[:-1]
        last = np.maximum.reduceat(position * self.inside, starts)
        return (
            last
            - np.minimum.reduceat(np.where(self.inside, position, last.max(initial=0)), starts)
            + 1
        )

    def share(self, flags: Array) -> Array:
        """For each pair, the mean over its occurrences."""
        return np.bincount(self.sample.row, flags) / self.sizes

    def variation(self, head_varies: Array) -> Variation:
        """A pair's varying word is its dependent, unless `head_varies`."""
        sample, words = self.sample, self.sample.words
        kind = np.where(head_varies, HEAD, DEPENDENT).astype(np.uint8)[sample.row]
        varying = words["kind"] == kind.repeat(np.diff(sample.offsets))
        shares = [
            self._commonest(self._sum(words["form"], varying)),
            self._commonest(sample.frame),
            self.share(sample.frame == 0),
            self.share(sample.modifiers == 0),
        ]
        inflects = self.share(self._count(varying & (words["tag"] <= ADV))) > 0.5
        content = self.inside & (words["kind"] == NEIGHBOUR) & (words["tag"] <= ADV)
        return Variation(
            np.where(inflects, np.mean(shares, axis=0), np.nan),
            self.share(self._count(varying & (words["tag"] == NOUN))) > 0.5,
            self._commonest(words["form"][sample.offsets[:-1]]),
            self.share(self._span > self._count(self.inside)),
            self.share(self._count(content)),
            self.share(self._whole),
            self.sizes,
        )

    @cached_property
    def cited(self) -> Array:
        """Each pair's best occurrence: with the usual forms, a verb as its lemma, and few gaps."""
        words, row = self.sample.words, self.sample.row
        as_lemma = self.inside & ((words["tag"] == VERB) | (words["kind"] == SATELLITE))
        usual = self._alike(self._sum(scrambled(words["form"]), self.inside & ~as_lemma))
        inflected = self._sum(1 + (words["tag"] != VERB), as_lemma & ~words["is_lemma"])
        return np.lexsort((self._span, inflected, -usual, ~self._whole, row))[self._starts]

    @cached_property
    def bags(self) -> Array:
        """A key for each combination's lemmas, but for its determiners."""
        words = self.sample.words
        return self._sum(scrambled(words["lemma"]), self.inside & (words["tag"] != DET))[self.cited]

    def among(self, bags: Array) -> Array:
        """Whether each combination is one of these, by its lemmas or as a dictionary spells it."""
        if not len(bags):
            return np.zeros(len(self.sizes), bool)
        index, words = Index.of(bags), self.sample.words
        cited = np.where(words["tag"] == VERB, words["lemma"], words["form"])
        spellings = words["lemma"], cited, words["form"]
        return np.any([self._among(index, scrambled(keys)) for keys in spellings], axis=0)

    def _among(self, index: Index, keys: Array) -> Array:
        """It is enough that the pair, bare or grown, often differs from one by a single word."""
        added, sizes = self.sample.words["kind"] >= NEIGHBOUR, np.diff(self.sample.offsets)
        bare, grown = self._sum(keys, ~added), self._sum(keys, self.inside)
        near = index.rows(grown.repeat(sizes) + np.where(self.inside, -keys, keys)) != ABSENT
        near |= index.rows(bare.repeat(sizes) + keys) != ABSENT
        near = (self._count(near & added) > 0) | (index.rows(bare) != ABSENT)
        same = (index.rows(grown) != ABSENT) & self._whole
        return (self.share(near) >= _KNOWN_SHARE) | (self.share(same) > 0)

    def shown(self, rows: Array, count: int) -> list[Array]:
        """For each of these combinations, the occurrence to cite, and then others at random."""
        chosen = []
        for row in rows:
            start, cited = self._starts[row], self.cited[row]
            others = start + np.flatnonzero(self._whole[start : start + self.sizes[row]])
            chosen.append(np.append(cited, others[others != cited][: count - 1]))
        return chosen
