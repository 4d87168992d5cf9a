"""How varied the correctly found MWEs are. A type is a multiset of lemmas."""

import math
from collections import Counter
from dataclasses import dataclass

import pyarrow as pa

from vine_ray.evaluation.parseme import Spelling, spans_of
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words


@dataclass(frozen=True)
class Diversity:
    richness: float  # the number of types
    entropy: float  # Shannon's, in nats
    evenness: float  # entropy / ln(richness); 0 with fewer than two types


def diversity(gold: pa.Table, predicted: pa.Table) -> Diversity:
    words = Words(gold)
    expected, found = (spans_of(Mwes.from_table(w.table)) for w in (words, Words(predicted)))
    types = Counter(map(Spelling(words).lemmas, expected & found))
    total = types.total()
    entropy = math.fsum(count / total * math.log(total / count) for count in types.values())
    return Diversity(len(types), entropy, entropy / math.log(len(types)) if len(types) > 1 else 0.0)
