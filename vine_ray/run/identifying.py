"""The stages that run a model: check that a corpus fits it, encode, and identify."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.run.stages import ANALYSIS, Batch, Stage
from vine_ray.store.card import read_types
from vine_ray.store.language import check_language
from vine_ray.store.loading import SavedModel
from vine_ray.store.model import SCORES_COLUMN
from vine_ray.store.profile import RENAMED_RELATIONS
from vine_ray.table.mwes import category_matches, with_mwes
from vine_ray.table.normal import normal
from vine_ray.table.schema import with_columns
from vine_ray.table.words import Words
from vine_ray.trees.heads import check_heads


class OpenModel:
    """Pickling sends the model's files, so a worker builds its own networks from them."""

    def __init__(
        self,
        saved: SavedModel,
        vectors: str | None = None,
        as_written: bool | None = None,
    ) -> None:
        self.saved, self.card, self._vectors = saved, saved.card, vectors
        self.model = saved.load(vectors)
        self._as_written = _learnt_other_spelling(saved) if as_written is None else as_written
        known = self.card.profile.relations if self.card.format_version > 1 else []
        self._renamed = {
            old: new for old, new in RENAMED_RELATIONS.items() if new in known and old not in known
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenModel, (self.saved, self._vectors, self._as_written)

    def fitted(self, words: Words) -> Words:
        words = self.card.profile.fitted(words, as_written=self._as_written)
        deprel = words["deprel"].renamed(lambda name: self._renamed.get(name, name))
        return words.respelt(deprel=deprel)


class CheckFit(Stage):
    """Refuses a corpus on which the model would give nonsense, and counts its lesser faults."""

    reads, may_refuse = ANALYSIS, True

    def __init__(self, opened: OpenModel, *, force: bool) -> None:
        self._profile, self._needs_parse = opened.card.profile, opened.model.needs_parse
        self._force = force

    def __call__(self, batch: Batch) -> pa.Table:
        words, needs_parse = batch.words, self._needs_parse
        parsed = (np.diff(words.offsets) > 0) & ~words.unparsed
        if needs_parse and batch.opens_file and len(words) and not parsed.any():
            raise UserError(
                "it has no dependency parse (HEAD is empty). The model has no analyser, so parse "
                "it first, or give --parser spacy:NAME"
            )
        if needs_parse and not self._force:
            check_heads(words, batch.trees[1])
        if not self._force:
            check_language(words, self._profile)
            if needs_parse:
                self._profile.check_relations(words)
        if needs_parse:
            batch.counts["repaired_heads"] += batch.trees[1]
            batch.counts["missing_heads"] += words.missing_heads
            batch.counts["unparsed_sentences"] += int(words.unparsed.sum())
        batch.counts.update(self._profile.gaps(words, relations=needs_parse))
        return batch.table


class _ModelStage(Stage):
    reads = ANALYSIS

    def __init__(self, opened: OpenModel) -> None:
        self._opened, model = opened, opened.model
        self.part_words, self.thread_safe = model.batch_words, not model.uses_torch

    @property
    def opened(self) -> OpenModel:
        return self._opened


class Encode(_ModelStage):
    """A model's encoder, apart from the rest so that a GPU does nothing else."""

    writes, needs_gpu = (SCORES_COLUMN,), True

    def __call__(self, batch: Batch) -> pa.Table:
        if not len(batch.words):
            return batch.table
        opened, slices = self._opened, batch.slices(self.part_words)
        scores = [opened.model.heavy_scores(opened.fitted(s.words), s.trees[0]) for s in slices]
        return batch.table.append_column(SCORES_COLUMN, pa.chunked_array(scores))


class Identify(_ModelStage):
    writes = ("mwes", "mwe_text")

    def __init__(
        self, opened: OpenModel, categories: Sequence[str] = (), min_probability: float = 0.0
    ) -> None:
        super().__init__(opened)
        card, model = opened.card, opened.model
        for name in categories:
            if not any(category_matches(category, [name]) for category in card.categories):
                raise UserError(f"The model has no {name}, only {', '.join(card.categories)}")
        if not 0 <= min_probability <= 1:
            raise UserError("The minimum probability must be between 0 and 1")
        if min_probability and not model.gives_probabilities:
            raise UserError(f"A '{card.preset}' model gives no probabilities to filter by")
        self._categories, self._min_probability = categories, min_probability
        self.words_per_second = model.words_per_second
        self.row_by_row = model.needs_parse and not model.uses_torch

    def identity(self) -> dict[str, Any]:
        return {
            "model": self._opened.card.fingerprint,
            "categories": sorted(self._categories),
            "min_probability": self._min_probability,
            "lexicon": None,  # a later stage may name one
        }

    def __call__(self, batch: Batch) -> pa.Table:
        table = pa.concat_tables(map(self._labelled, batch.slices(self.part_words)))
        return table.drop_columns({SCORES_COLUMN}.intersection(table.column_names))

    def _labelled(self, batch: Batch) -> pa.Table:
        words, model = batch.words, self._opened.model
        prediction = model.predict(self._opened.fitted(words), batch.trees[0])
        mwes, skipped = prediction.mwes.distinct(), words.unreadable
        wanted = ~(mwes.probability < np.float32(self._min_probability))
        if self._categories:
            chosen = [category_matches(name, self._categories) for name in mwes.categories]
            wanted &= np.array(chosen, bool)[mwes.category]
        if model.needs_parse:
            skipped = skipped | words.unparsed
            wanted &= ~skipped[mwes.sentences(words.offsets)]
        table = with_mwes(batch.table, mwes.take(wanted).to_column(words.offsets, skipped))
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
