"""What the model that annotated a corpus knew, and how much it is likely to have missed."""

import json
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.explore.occurrences import lemma_keys
from vine_ray.storage.earlier_output import REPORT, SETTINGS, SUCCESS, report_beside
from vine_ray.storage.listing import Source
from vine_ray.storage.locations import Location
from vine_ray.store.bundled import ALL_CATEGORIES, HeldOutScores, read_about
from vine_ray.store.card import Card, read_card, read_types
from vine_ray.store.loading import model_folder
from vine_ray.table.schema import STRINGS
from vine_ray.threads import in_parallel

_LOG = logging.getLogger(__name__)


TRAINING = "training"


class Known(NamedTuple):
    category: str
    citation: str | None
    sources: list[str]


@dataclass(frozen=True)
class Provenance:
    card: Card
    known: dict[str, list[Known]]  # by `lemma_keys`
    test_scores: HeldOutScores | None  # the card's dev scores will not do: they were tuned on

    @classmethod
    def find(cls, model: str | None, sources: Sequence[Source]) -> "Provenance | None":
        """The named model, or else the one that the jobs used, if it is still as it was."""
        job_reports = _job_reports(sources)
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
            types = read_types(folder, card)
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise UserError(f"{folder / card.types_file} is damaged: {error}") from None
        about = read_about(folder)
        known: dict[str, list[Known]] = {}
        keys = lemma_keys(pa.array([lemmas for _, lemmas, _ in types], STRINGS)).to_pylist()
        for key, (category, _, _) in zip(keys, types, strict=True):
            known.setdefault(key, []).append(Known(category, None, [TRAINING]))
        return cls(card, known, about.test_scores if about else None)

    @property
    def categories_and_keys(self) -> list[tuple[str, str]]:
        return [(each.category, key) for key, entries in self.known.items() for each in entries]

    def _entries(self, keys: Iterable[str]) -> list[Known]:
        return [each for key in keys for each in self.known.get(key, ())]

    def citation(self, category: str, keys: Iterable[str]) -> str | None:
        """How a dictionary writes the expression that has any of these spellings."""
        cited = [each for each in self._entries(keys) if each.citation]
        return min(cited, key=lambda each: each.category != category).citation if cited else None

    def citations(self) -> list[tuple[str, list[str]]]:
        """Each dictionary entry with one of its spellings."""
        return [(e.citation, [key]) for key, own in self.known.items() for e in own if e.citation]

    def sources(self, keys: Iterable[str]) -> list[str]:
        """Where the model has it from, in any category."""
        names = {source for each in self._entries(keys) for source in each.sources}
        return sorted(names, key=lambda name: (name != TRAINING, name))

    def recall(self, seen: bool, category: str = ALL_CATEGORIES) -> tuple[float | None, int]:
        """Test recall of MWEs that training had or had not, and how many MWEs it rests on."""
        if self.test_scores is None:
            return None, 0
        found = (self.test_scores.seen if seen else self.test_scores.unseen).get(category)
        return (found.recall, found.gold) if found else (None, 0)

    def caveat(self) -> str:
        advice = "Expect new types to be undercounted."
        if self.test_scores is None or not (self.test_scores.seen or self.test_scores.unseen):
            return (
                "The model has no test scores, so its recall is not known: `vine-ray evaluate "
                f"--train` measures it on labelled text that it was not tuned on. {advice}"
            )
        shares = []
        for seen, kind in ((True, "training had"), (False, "training did not have")):
            recall, count = self.recall(seen)
            share = "unknown" if recall is None else f"{recall:.0%} (of {count:,})"
            shares.append(f"{share} for MWEs that {kind}")
        return (
            f"The model's recall on {self.test_scores.corpus} is {' and '.join(shares)}. {advice}"
        )


def _job_reports(sources: Sequence[Source]) -> list[dict[str, Any]]:
    """The reports of the jobs that wrote these files. An unfinished job gets a warning."""
    wanted, reports, found = {report_beside(source.location) for source in sources}, [], []
    for folder in {report.parent for report in wanted}:
        with suppress(OSError):  # a web server need not list its folders
            present = folder.files()
            if SETTINGS in present and SUCCESS not in present:
                _LOG.warning("Warning: %s is incomplete. Run its job again to finish it", folder)
            reports += [folder / n for n in present if n == REPORT or folder / n in wanted]
    for data in in_parallel(Location.read, reports):
        with suppress(ValueError, TypeError):
            found.append(dict(json.loads(data)))
    return found
