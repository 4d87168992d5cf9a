"""What the model that annotated a corpus knew, and how much it is likely to have missed."""

import json
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from vine_ray.errors import UserError
from vine_ray.explore.occurrences import lemma_keys
from vine_ray.lexicon.conventions import Conventions
from vine_ray.storage.earlier_output import REPORT, SETTINGS, SUCCESS, report_beside
from vine_ray.storage.listing import Source
from vine_ray.storage.locations import Location
from vine_ray.store.bundled import ALL_CATEGORIES, HeldOutScores, read_about
from vine_ray.store.card import Card, read_card
from vine_ray.store.knowledge import TRAINING, known_expressions
from vine_ray.store.loading import model_folder
from vine_ray.table.mwes import is_verbal
from vine_ray.table.schema import column_of
from vine_ray.threads import in_parallel

_LOG = logging.getLogger(__name__)


_is_verbal = cache(is_verbal)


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
        expressions, known = known_expressions(folder, card), dict[str, list[Known]]()
        entries = map(Known, *(expressions[name].to_pylist() for name in Known._fields))
        keys = lemma_keys(column_of(expressions, "lemmas")).to_pylist()
        for key, entry in zip(keys, entries, strict=True):
            known.setdefault(key, []).append(entry)
        about = read_about(folder)
        return cls(card, known, about.test_scores if about else None)

    @property
    def reflexives(self) -> dict[str, list[str]]:
        """The pronoun's forms, the cited one first, and the subjects that each one needs."""
        return Conventions.fitting(self.card.profile.common_words).reflexives

    @property
    def categories_and_keys(self) -> list[tuple[str, str]]:
        return [(each.category, key) for key, entries in self.known.items() for each in entries]

    def entries(self, category: str, keys: Iterable[str]) -> list[str]:
        """How dictionaries write the first of these spellings that they have, the shortest first.

        Entries of this category are preferred, and a verbal one is never given for a non-verbal.
        """
        for key in keys:
            cited = [each for each in self.known.get(key, ()) if each.citation]
            alike = [each for each in cited if each.category == category] or [
                each for each in cited if _is_verbal(each.category) == _is_verbal(category)
            ]
            if alike:
                return sorted({each.citation or "" for each in alike}, key=lambda e: (len(e), e))
        return []

    def citations(self) -> list[tuple[str, list[str]]]:
        """Each dictionary entry with one of its spellings."""
        return [(e.citation, [key]) for key, own in self.known.items() for e in own if e.citation]

    def sources(self, keys: Iterable[str]) -> list[str]:
        """Where the model has it from, in any category."""
        names = {
            source for key in keys for each in self.known.get(key, ()) for source in each.sources
        }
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
