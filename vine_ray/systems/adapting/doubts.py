"""Where a model may be wrong, and which sentences would settle most of that."""

import heapq
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vine_ray.arrays import Array, group_offsets, offsets_of, select_groups
from vine_ray.features.hashing import ABSENT, Lookup
from vine_ray.store.model import Model
from vine_ray.systems.adapting.model import AdaptedModel
from vine_ray.systems.adapting.spans import Spans, proposed_by, sentence_keys
from vine_ray.systems.fast.model import FastModel
from vine_ray.table.words import Words
from vine_ray.trees.forest import Forest

_LEAST_DOUBT = 0.02
_AGAIN = 0.3  # what is left of a type's worth each time that it is chosen
_UNSUSPECTED = 0.01  # the doubt of any word: it may be in an MWE that the model did not weigh
_OPENING_WORDS = 20  # the effort of turning to a sentence, in words read
_LONGEST = 100  # a longer "sentence" is usually a list or a table


@dataclass(frozen=True)
class TypeDoubts:
    """For each type, how many of the model's verdicts on it are expected to be wrong."""

    entry: Array
    doubt: Array

    @classmethod
    def total(cls, parts: "list[TypeDoubts] | list[Doubts]", most: int) -> "TypeDoubts":
        """Of the `most` types with the highest totals."""
        entries, place = np.unique(np.concatenate([p.entry for p in parts]), return_inverse=True)
        totals = np.bincount(place, np.concatenate([p.doubt for p in parts]), len(entries))
        kept = np.argsort(-totals, kind="stable")[:most]
        return cls(entries[kept], totals[kept])


@dataclass(frozen=True)
class Doubts:
    """Sentence `s` has the doubtful spans `offsets[s]:offsets[s + 1]`."""

    key: Array  # the same for repeats of a sentence
    size: Array  # in words; 0 for one that is not to be chosen
    offsets: Array
    entry: Array  # each span's type
    doubt: Array  # the chance that the model's verdict on it is wrong

    @classmethod
    def of(cls, model: Model, words: Words, forest: Forest) -> tuple["Doubts", Spans]:
        """And the doubtful spans themselves."""
        size = np.diff(words.offsets) * ~words.unparsed
        if isinstance(model, AdaptedModel):
            spans, attributes = model.weigh(words, forest)
            size *= model.corrected_rows(words, attributes) == ABSENT
        else:
            assert isinstance(model, FastModel)
            spans, attributes = proposed_by(model, words, forest)
        doubt = np.abs(spans.marked - spans.mwes.probability.astype(np.float64))
        sentence = spans.mwes.sentences(words.offsets)
        kept = np.flatnonzero((doubt >= _LEAST_DOUBT) & (size[sentence] > 0))
        kept = kept[np.argsort(sentence[kept], kind="stable")]
        key = sentence_keys(words.offsets, attributes)
        offsets = group_offsets(sentence[kept], len(size))
        return cls(key, size, offsets, spans.entry[kept], doubt[kept]), spans.take(kept)

    @classmethod
    def joined(cls, parts: list["Doubts"]) -> "Doubts":
        key, size, _, entry, doubt = map(
            np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)
        )
        offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
        return cls(key, size, offsets, entry, doubt)

    def take(self, sentences: Array) -> "Doubts":
        spans, offsets = select_groups(self.offsets, sentences)
        own = self.key[sentences], self.size[sentences]
        return Doubts(*own, offsets, self.entry[spans], self.doubt[spans])

    def choose(self, count: int, types: TypeDoubts) -> Array:
        """The sentences that settle most for the effort of reading them, the best first.

        A span is worth all the doubt about its type, and less once that type has been chosen.
        A sentence's worth can only fall, so it is worked out again only when it leads.
        """
        worth = np.maximum(Lookup(types.entry, types.doubt)(self.entry), self.doubt)
        effort = (self.size + _OPENING_WORDS) * np.maximum(self.size / _LONGEST, 1) ** 2
        unsuspected = _UNSUSPECTED * self.size
        sums = np.diff(np.append(0, np.cumsum(worth))[self.offsets])
        rows = np.unique(self.key * (self.size > 0), return_index=True)[1]
        rows = rows[self.size[rows] > 0]
        waiting = [
            *zip((-(sums + unsuspected) / effort)[rows].tolist(), rows.tolist(), strict=True)
        ]
        heapq.heapify(waiting)
        spans = [*zip(self.entry.tolist(), worth.tolist(), strict=True)]
        bounds, left, chosen = [*pairwise(self.offsets.tolist())], dict[int, float](), list[int]()
        while waiting and len(chosen) < count:
            row = heapq.heappop(waiting)[1]
            own = spans[slice(*bounds[row])]
            now = sum(left.get(entry, 1) * value for entry, value in own) + unsuspected[row]
            if waiting and (ranked := (-now / effort[row], row)) > waiting[0]:
                heapq.heappush(waiting, ranked)
                continue
            chosen.append(row)
            left |= {entry: left.get(entry, 1) * _AGAIN for entry, _ in own}
        return np.array(chosen, np.int64)
