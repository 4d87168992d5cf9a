"""What the model that annotated a corpus knew, and how much it is likely to have missed."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.explore.occurrences import lemma_keys
from vine_ray.storage.locations import Location
from vine_ray.store.card import Card, read_card, read_types
from vine_ray.store.loading import model_folder
from vine_ray.table.schema import STRINGS

_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Provenance:
    card: Card
    trained_keys: pa.Array

    @classmethod
    def find(cls, model: str | None, job_reports: Sequence[dict[str, Any]]) -> "Provenance | None":
        """The named model, or else the one that the jobs used, if it is still as it was."""
        used = {report.get("model_fingerprint") for report in job_reports} - {None}
        if model:
            named = cls._read(model_folder(model))
            if used - {named.card.fingerprint}:
                _LOG.warning("Warning: %s is not the model that annotated all of the input", model)
            return named
        for folder in {report.get("model_folder") for report in job_reports} - {None}:
            with suppress(UserError, OSError):
                recorded = cls._read(Location.of(str(folder)))
                if used == {recorded.card.fingerprint}:
                    return recorded
        return None

    @classmethod
    def _read(cls, folder: Location) -> "Provenance":
        card = read_card(folder)
        try:
            lemmas = [lemmas for _, lemmas, _ in read_types(folder, card)]
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise UserError(f"{folder / card.types_file} is damaged: {error}") from None
        return cls(card, lemma_keys(pa.array(lemmas, STRINGS)))

    def recall(self, seen: bool, category: str | None = None) -> tuple[float | None, int]:
        """Dev recall of MWEs that training had or had not, and how many MWEs it rests on."""
        scores = self.card.dev_scores
        if category is None:
            found = scores.get("subsets", {}).get("Seen-in-train" if seen else "Unseen-in-train")
        else:
            found = scores.get("categories", {}).get(category, {}).get("seen" if seen else "unseen")
        return (found["recall"], found["gold"]) if found and found["gold"] else (None, 0)

    def caveat(self) -> str:
        if not self.card.dev_scores:
            return "The model has no dev scores, so its recall is not known."
        shares = []
        for seen, kind in ((True, "training had"), (False, "training did not have")):
            recall, count = self.recall(seen)
            share = "unknown" if recall is None else f"{recall:.0%} (of {count:,})"
            shares.append(f"{share} for MWEs that {kind}")
        return (
            f"The model's recall on {self.card.dev_scores['on']} is {' and '.join(shares)}. "
            "Expect new types to be undercounted."
        )
