"""Table in, table out: the one annotator behind the API, the command line and the actors."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from vine_ray.arrays import offsets_of
from vine_ray.errors import UserError
from vine_ray.lexicon.user_list import Entry, read_user_list
from vine_ray.run.step import Pending, Step
from vine_ray.storage.locations import Location, digest
from vine_ray.store.card import read_types
from vine_ray.store.loading import SavedModel
from vine_ray.store.model import SCORES_COLUMN
from vine_ray.table.mwes import category_matches, with_mwes
from vine_ray.table.normal import normal
from vine_ray.table.schema import NAMES, column_of, concatenate, with_columns
from vine_ray.table.words import Words
from vine_ray.trees.forest import Forest, build_forest
from vine_ray.trees.heads import check_heads

_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    vectors: str | None = None  # where the model's vectors are, if it cannot find them
    categories: Sequence[str] = ()
    min_probability: float = 0.0
    lexicon: str | None = None  # a file of the user's own MWEs
    force: bool = False  # annotate a corpus that does not seem to fit the model


class Annotator(Step):
    """Pickling sends the model's files, so a worker builds its own networks from them."""

    reads_labels = False

    def __init__(
        self,
        saved: SavedModel,
        options: Options | None = None,
        entries: list[Entry] | None = None,
        as_written: bool | None = None,
    ) -> None:
        self.saved, self.options = saved, options or Options()
        self.card, options = saved.card, self.options
        for name in options.categories:
            if not any(category_matches(category, [name]) for category in self.card.categories):
                raise UserError(f"The model has no {name}, only {', '.join(self.card.categories)}")
        self.model = saved.load(options.vectors)
        if not 0 <= options.min_probability <= 1:
            raise UserError("The minimum probability must be between 0 and 1")
        if options.min_probability and not self.model.gives_probabilities:
            raise UserError(f"A '{self.card.preset}' model gives no probabilities to filter by")
        if entries is None and options.lexicon:
            entries = read_user_list(Location.of(options.lexicon), self.card.categories)
        self.entries = entries or []
        if self.entries:
            self.model.add_mwes(self.entries)
        self._listed_lemmas = {lemma.lower() for _, lemmas in self.entries for lemma in lemmas}
        self._as_written = _learnt_other_spelling(saved) if as_written is None else as_written
        self._forests: WeakKeyDictionary[Words, tuple[Forest, int]] = WeakKeyDictionary()
        self._said: set[tuple[str | None, str]] = set()
        self.part_words = self.model.batch_words
        self.words_per_second = self.model.words_per_second
        self.uses_gpu, self.thread_safe = self.model.uses_gpu, not self.model.uses_torch

    def __reduce__(self) -> tuple[Any, ...]:
        return Annotator, (self.saved, self.options, self.entries, self._as_written)

    def identity(self) -> dict[str, Any]:
        return {
            "model": self.card.fingerprint,
            "categories": sorted(self.options.categories),
            "min_probability": self.options.min_probability,
            "lexicon": digest(sorted(self.entries)) if self.entries else None,
        }

    def check(self, words: Words, *, opening: bool = True) -> None:
        parsed = (np.diff(words.offsets) > 0) & ~words.unparsed
        if self.model.needs_parse and opening and len(words) and not parsed.any():
            raise UserError(
                "it has no dependency parse (HEAD is empty). Parse it first, with UDPipe or Stanza "
                "for example, or give the raw text and --parser spacy:NAME"
            )
        if not self.options.force:
            if self.model.needs_parse:
                check_heads(words, self._forest(words)[1])
            self.card.profile.check(words, relations=self.model.needs_parse)

    def score(self, table: pa.Table) -> pa.Table:
        words = Words(table)
        if not len(words):
            return table
        scores = self.model.heavy_scores(self._fitted(words), self._forest(words)[0])
        return table.append_column(SCORES_COLUMN, scores)

    def apply(self, words: Words, counts: Counter[str]) -> pa.Table:
        """For a caller that writes no report, so what the words lack is logged, once a file."""
        for gap, count in self._count_faults(words, counts).items():
            source = words.given["source"][0].as_py()
            if (source, gap) not in self._said:
                self._said.add((source, gap))
                _LOG.warning(
                    "%s has %s (%d of %d words read so far): expect fewer MWEs to be found",
                    *(source or "The input", gap.replace("_", " "), count, len(words)),
                )
        return self._in_batches(words)

    def _in_batches(self, words: Words) -> pa.Table:
        table, batches = words.given, round(len(words) / self.model.batch_words)
        if SCORES_COLUMN in table.column_names:
            return self._annotate(words).drop_columns(SCORES_COLUMN)
        if batches <= 1:
            return self._annotate(words)
        cuts = np.searchsorted(words.offsets, np.arange(batches) * len(words) // batches).tolist()
        slices = [table[start:stop] for start, stop in pairwise([*cuts, len(table)])]
        return pa.concat_tables([self._annotate(Words(rows)) for rows in slices])

    def begin(self, parts: Sequence[Words]) -> list[Pending]:
        """Small parts are labelled in one batch, if the model gives the same as for each alone."""

        def finish(words: Words, mwes: pa.Array | None, counts: Counter[str]) -> pa.Table:
            self._count_faults(words, counts)
            return self._in_batches(words) if mwes is None else with_mwes(words.given, mwes)

        if len(parts) < 2 or self.model.uses_torch or not self.model.needs_parse:
            return [partial(finish, words, None) for words in parts]
        joined = concatenate([words.given.select(NAMES) for words in parts])
        labels = column_of(self._in_batches(Words(joined.combine_chunks())), "mwes")
        bounds = pairwise(offsets_of([len(words.given) for words in parts]))
        return [
            partial(finish, words, labels[start:stop])
            for words, (start, stop) in zip(parts, bounds, strict=True)
        ]

    def _forest(self, words: Words) -> tuple[Forest, int]:
        """The trees and the number of repairs, built once for checking, counting and labelling."""
        if words not in self._forests:
            self._forests[words] = build_forest(words.head_ids, words.offsets)
        return self._forests[words]

    def _fitted(self, words: Words) -> Words:
        return self.card.profile.fitted(words, self._listed_lemmas, as_written=self._as_written)

    def _count_faults(self, words: Words, counts: Counter[str]) -> Counter[str]:
        """`counts` gains what is wrong with the trees, and the gaps. Returns the gaps alone."""
        if self.model.needs_parse:
            counts["repaired_heads"] += self._forest(words)[1]
            counts["missing_heads"] += words.missing_heads
            counts["unparsed_sentences"] += int(words.unparsed.sum())
        gaps = self.card.profile.gaps(words, relations=self.model.needs_parse)
        counts.update(gaps)
        return gaps

    def _annotate(self, words: Words) -> pa.Table:
        prediction = self.model.predict(self._fitted(words), self._forest(words)[0])
        mwes, skipped = prediction.mwes.distinct(), words.unreadable
        wanted = ~(mwes.probability < np.float32(self.options.min_probability))
        if self.options.categories:
            chosen = [category_matches(name, self.options.categories) for name in mwes.categories]
            wanted &= np.array(chosen, bool)[mwes.category]
        if self.model.needs_parse:
            skipped = skipped | words.unparsed
            wanted &= ~skipped[mwes.sentences(words.offsets)]
        table = with_mwes(words.given, mwes.take(wanted).to_column(words.offsets, skipped))
        return with_columns(table, **prediction.columns)


def _learnt_other_spelling(saved: SavedModel) -> bool:
    """Whether the model dates from before the normal form, and relies on words that it changes."""
    if saved.card.format_version > 1:
        return False
    words = list(saved.card.profile.common_words)
    with suppress(UserError):  # annotation has never needed this file
        words += [
            lemma for _, lemmas, _ in read_types(saved.folder, saved.card) for lemma in lemmas
        ]
    return normal(text := " ".join(words)) != text
