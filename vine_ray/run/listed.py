"""The stage that marks the entries of a user's own list, and the record of which have matched."""

import base64
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.lexicon.conventions import Conventions, likeliest_language
from vine_ray.lexicon.own_list import OwnList
from vine_ray.lexicon.word_lists import Entry, read_word_list
from vine_ray.run.job import Job
from vine_ray.run.job_report import MATCHED
from vine_ray.run.stages import ANALYSIS, Batch, Stage
from vine_ray.storage.locations import Location, digest
from vine_ray.store.card import PATTERNS, within
from vine_ray.store.knowledge import Knowledge
from vine_ray.store.loading import SavedModel
from vine_ray.systems.analyser.analyser import Analyser
from vine_ray.table.mwes import Mwes, category_matches, span_keys, with_mwes
from vine_ray.table.schema import mask_of
from vine_ray.trees.heads import check_heads

DEFAULT_CATEGORY = "MWE"
# These tell a list's columns apart when it has no header, whatever the model.
_USUAL_CATEGORIES = "VID LVC.full LVC.cause IRV VPC.full VPC.semi IAV MVC".split()
_UNSAFE = re.compile(r"[\s\x00-\x1f\x7f-\x9f;:,]+")  # in a .cupt column, or in --categories


class CheckParse(Stage):
    """With no model, all that is asked of a corpus is that it has trees."""

    reads, may_refuse = ANALYSIS, True

    def __init__(self, *, force: bool) -> None:
        self._force = force

    def __call__(self, batch: Batch) -> pa.Table:
        words, repairs = batch.words, batch.trees[1]
        if batch.opens_file and len(words) and (words.head_ids < 0).all():
            raise UserError(
                "it has no dependency parse (HEAD is empty). Parse it first, or give a --model"
            )
        if not self._force:
            check_heads(words, repairs)
        batch.counts.update(
            repaired_heads=repairs,
            missing_heads=words.missing_heads,
            unparsed_sentences=int(words.unparsed.sum()),
        )
        return batch.table


class MarkListed(Stage):
    """Adds the list's matches to the model's MWEs. It also applies the user's filters to both,
    since a listed MWE takes its probability from one that they might leave out."""

    writes = ("mwes", "mwe_text")
    words_per_second = 2_000_000

    def __init__(
        self,
        file: Location,
        saved: SavedModel | None,
        wanted: Sequence[str] = (),
        min_probability: float = 0.0,
        language: str | None = None,
    ) -> None:
        card = saved.card if saved else None
        known = card.categories if card else []
        spoken = language or (card.language if card else "")
        entries = read_word_list(file, [*_USUAL_CATEGORIES, *known], spoken, with_uses=False)
        self.texts = [entry.text for entry in entries]
        self._categories, self._category = _numbered_categories(entries, known)
        self._check_wanted(wanted, known)
        self._wanted, self._min_probability = wanted, min_probability
        self._profile = card.profile if card else None
        self.reads = (*ANALYSIS, "mwes") if card else ANALYSIS
        # The corpus has no say in this, so that a sentence gets the same marks in any company.
        self.language = spoken or likeliest_language(self.texts)
        common = card.profile.common_words if card and not language else []
        conventions = Conventions.fitting(common, self.language.lower())
        self._digest = digest(entries, conventions.model_dump())
        analyse = Analyser(saved.analyser).columns if saved and saved.analyser else None
        patterns = within(PATTERNS, saved.tables) if saved else {}
        inflections = Knowledge.of(patterns).inflections if patterns else None
        self._list = OwnList(entries, conventions, analyse, inflections)

    def _check_wanted(self, wanted: Sequence[str], known: Sequence[str]) -> None:
        listed = [self._categories[at] for at in np.unique(self._category.clip(0)).tolist()]
        present = sorted({*known, *listed})
        for name in wanted:
            if not any(category_matches(category, [name]) for category in present):
                owner = "The model and the list have" if known else "The list has"
                raise UserError(f"{owner} no {name}, only {', '.join(present)}")

    def identity(self) -> dict[str, Any]:
        return {
            "categories": sorted(self._wanted),
            "min_probability": self._min_probability,
            "lexicon": self._digest,
        }

    def __call__(self, batch: Batch) -> pa.Table:
        words, forest = batch.words, batch.trees[0]
        if self._profile:
            words, skipped = self._profile.fitted(words), mask_of(batch.table["mwes"].is_null())
            found = Mwes.from_table(words.table)
        else:
            found, skipped = Mwes.from_spans([]), words.unreadable | words.unparsed
        found = found.in_categories(list(dict.fromkeys([*self._categories, *found.categories])))
        listed, known = self._list.find(words, forest, found)
        readable = ~skipped[listed.sentences(words.offsets)]
        listed, known = listed.take(readable), known[readable]
        batch.counts[_packed(listed.category, len(self.texts))] = 1

        stated = self._category[listed.category]
        listed = replace(
            listed,
            category=np.where(stated >= 0, stated, np.append(found.category, 0)[known]),
            categories=found.categories,
            probability=np.append(found.probability, np.float32("nan"))[known],
        )
        likely = found.take(~(found.probability < np.float32(self._min_probability)))
        # Of those with the same words, `distinct` keeps the first.
        mwes = listed.take(np.argsort(stated < 0, kind="stable")).joined(likely)
        if self._wanted:
            chosen = [category_matches(name, self._wanted) for name in mwes.categories]
            mwes = mwes.take(np.array(chosen)[mwes.category])
        mwes = _in_reading_order(mwes.distinct(), words.offsets)
        return with_mwes(batch.table, mwes.to_column(words.offsets, skipped))

    def matched(self, counts: Mapping[str, int]) -> Array:
        """The entries that matched in a batch, from its counts."""
        flags = np.zeros(len(self.texts), bool)
        for name in counts:
            if name.startswith(MATCHED):
                bits = zlib.decompress(base64.b64decode(name.removeprefix(MATCHED)))
                flags |= np.unpackbits(np.frombuffer(bits, np.uint8), count=len(flags)) > 0
        return np.flatnonzero(flags)

    def unmatched(self, matched: Iterable[int]) -> list[str]:
        found = {self.texts[entry] for entry in matched}
        return [text for text in dict.fromkeys(self.texts) if text not in found]


def _packed(entries: Array, size: int) -> str:
    """A bit for each entry, so that a part's receipt stays small however long the list is."""
    bits = np.packbits(np.bincount(entries, minlength=size) > 0)
    return MATCHED + base64.b64encode(zlib.compress(bits.tobytes())).decode()


def _numbered_categories(entries: Sequence[Entry], known: Sequence[str]) -> tuple[list[str], Array]:
    """The categories, and each entry's among them or -1. The first is the default."""
    spellings = {name.lower(): name for name in known}
    names, numbers = {DEFAULT_CATEGORY: 0}, {}
    for label in dict.fromkeys(entry.label for entry in entries):
        safe = _UNSAFE.sub("_", label).strip("_*")
        name = spellings.setdefault(safe.lower(), safe)
        numbers[label] = names.setdefault(name, len(names)) if name else -1
    return list(names), np.array([numbers[entry.label] for entry in entries], np.int64)


def _in_reading_order(mwes: Mwes, sentence_offsets: Array) -> Mwes:
    """MWEs with the same ends are ordered by their words' ids, which are the same in any batch."""
    keys = span_keys(mwes.offsets, mwes.places(sentence_offsets)[1])
    last, size = mwes.words[mwes.offsets[1:] - 1], np.diff(mwes.offsets)
    return mwes.take(np.lexsort((keys, last, size, mwes.first_words)))


class ListJob(Job):
    """A job whose report names the entries that matched in no part, of this run or an earlier."""

    def _left_out(self) -> dict[str, Any]:
        [stage] = (stage for stage in self.chain.stages if isinstance(stage, MarkListed))
        stamps = dict.fromkeys(self._not_named()) | {s.key: s.stamp for s in self.sources}
        matched = np.zeros(len(stage.texts), bool)
        for name, stamp in stamps.items():
            for receipt in self.ledger.finished(name, stamp).values():
                matched[stage.matched(receipt.counts)] = True
        return super()._left_out() | {
            "list_entries": len(set(stage.texts)),
            "list_language": stage.language,
            "unmatched_entries": stage.unmatched(np.flatnonzero(matched).tolist()),
        }
