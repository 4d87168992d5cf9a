"""From a corpus to its table of candidates."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.explore.discovery import ranking
from vine_ray.explore.discovery.association import association
from vine_ray.explore.discovery.citation import citation
from vine_ray.explore.discovery.counting import count_pairs
from vine_ray.explore.discovery.encoding import ADV, CASE, RELATIONS, TAGS, VERB
from vine_ray.explore.discovery.growth import Combinations
from vine_ray.explore.discovery.known import Known
from vine_ray.explore.discovery.pairs import PAIR, PATTERN, head_tags, relations
from vine_ray.explore.discovery.passes import Pass, with_word_order
from vine_ray.explore.discovery.surroundings import sample
from vine_ray.explore.discovery.wording import put_in_words
from vine_ray.table.schema import STRINGS

RANKINGS = ("score", "logdice", "log_likelihood", "pmi", "fixedness", "frequency")
MOST_CANDIDATES = 50_000
_SHORTLIST = 20_000  # pairs that are sampled; more, if many candidates are asked for
_FROZEN_SHARE, _FROZEN_SENTENCES = 0.9, 10
_MARGINS = ("pair_frequency", "head_frequency", "dependent_frequency", "relation_frequency")
_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    pos: Sequence[str] = ()
    rank_by: str = "score"
    min_frequency: int = 5
    limit: int = 1000
    keep_known: bool = False

    def __post_init__(self) -> None:
        if unknown := {tag.upper() for tag in self.pos} - set(TAGS[: ADV + 1]):
            raise UserError(f"A head is {', '.join(TAGS[:ADV])} or ADV, not '{min(unknown)}'")
        if self.rank_by not in RANKINGS:
            raise UserError(f"Rank by one of {', '.join(RANKINGS)}, not '{self.rank_by}'")
        if self.min_frequency < 1 or not 1 <= self.limit <= MOST_CANDIDATES:
            raise UserError(
                f"The minimum frequency must be 1 or more, and the limit 1 to {MOST_CANDIDATES:,}"
            )


def candidates(over_parts: Pass, knowledge: Known, options: Options) -> tuple[pa.Table, int]:
    """The candidates, best first, and the corpus's size in words."""
    over_parts, verb_last = with_word_order(over_parts)
    counts = count_pairs(over_parts, options.min_frequency)
    if counts.min_frequency > options.min_frequency:
        _LOG.warning(
            "To bound memory, pairs that occur under %d times were left out", counts.min_frequency
        )
    wanted = (counts.marked == 0) | options.keep_known
    if options.pos:
        tags = [TAGS.index(tag.upper()) for tag in options.pos]
        wanted &= np.isin(head_tags(counts.keys[:, PATTERN]), tags)
    counts = counts.take(np.flatnonzero(wanted))
    measures = association(counts.counts) | {"frequency": counts.counts[:, PAIR]}
    promise = measures.get(options.rank_by, ranking.attraction(counts))
    counts = counts.take(np.argsort(-promise, kind="stable")[: max(_SHORTLIST, 3 * options.limit)])

    grown, patterns = Combinations(sample(over_parts, counts)), counts.keys[:, PATTERN]
    variation = grown.variation(relations(patterns) == CASE)
    known = (counts.marked > 0) | grown.among(
        np.append(knowledge.bags(over_parts), counts.marked_bags)
    )
    measures = {
        "frequency": counts.counts[:, PAIR] * variation.whole,  # an estimate, until the last pass
        "score": ranking.score(counts, variation),
        **association(counts.counts),
        "fixedness": variation.fixedness,
    }
    rows = np.lexsort((-measures["score"], -measures[options.rank_by]))
    if not options.keep_known:  # several pairs may grow into one combination
        rows = rows[~np.isin(grown.bags, grown.bags[known])[rows]]
    rows = rows[np.sort(np.unique(grown.bags[rows], return_index=True)[1])]
    rows = rows[: options.limit * 3 // 2 + 20]  # some will prove too rare, or be cited alike

    frozen = (variation.same_head >= _FROZEN_SHARE) & (variation.sentences >= _FROZEN_SENTENCES)
    frozen &= head_tags(patterns) == VERB
    frequency, uses = put_in_words(over_parts, counts.keys, grown, rows)
    cited = [
        citation(each[0].words, frozen[row], verb_last)
        for row, each in zip(rows, uses, strict=True)
    ]
    columns = {
        "expression": pa.array([expression for expression, _ in cited], pa.string()),
        "lemmas": pa.array([[word.lemma for word in words] for _, words in cited], STRINGS),
        "category": pa.array([""] * len(rows), pa.string()),
        "pattern": pa.array([" ".join(TAGS[w.tag] for w in ws) for _, ws in cited], pa.string()),
        **{name: pa.array(values[rows], from_pandas=True) for name, values in measures.items()},
        "frequency": frequency,
        "share_discontinuous": variation.discontinuous[rows],
        "examples": pa.array([[use.example for use in each] for each in uses], STRINGS),
        "places": pa.array([[use.place for use in each] for each in uses], STRINGS),
        "relation": pa.array(RELATIONS).take(relations(patterns[rows])),
        **dict(zip(_MARGINS, np.ascontiguousarray(counts.counts[rows].T), strict=True)),
        **({"known": known[rows]} if options.keep_known else {}),
    }
    table = pa.table(columns).filter(frequency >= options.min_frequency)
    table = table.sort_by([(options.rank_by, "descending")])
    expressions = np.array([name.lower() for name in table["expression"].to_pylist()], object)
    first = np.sort(np.unique(expressions, return_index=True)[1])
    return table.take(first[: options.limit]), counts.words
