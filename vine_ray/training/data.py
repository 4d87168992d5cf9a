"""Labelled sentences to learn from and to tune on."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.features.hashing import hash_strings
from vine_ray.formats.conll.codes import UNLABELLED
from vine_ray.formats.reading import read_corpus
from vine_ray.storage.locations import without_secrets
from vine_ray.systems.spacy.pipeline import Parser
from vine_ray.table.mwes import Mwes, is_verbal
from vine_ray.table.schema import NAMES, column_of, concatenate, mask_of
from vine_ray.table.words import Strings, Words
from vine_ray.trees.analysis import with_new_parse
from vine_ray.trees.forest import build_forest

_LOG = logging.getLogger(__name__)
# Each batch takes a teacher's MWEs from one of these probabilities up. On average the
# network then learns each MWE about as strongly as the teacher believed in it.
TAUGHT_THRESHOLDS = (1 / 6, 3 / 6, 5 / 6)


class Labelled:
    """With several `readings`, the table holds all sentences once for each parse of them."""

    def __init__(self, table: pa.Table, readings: int = 1) -> None:
        self.table, self.readings = table.combine_chunks(), readings
        self.words, self.is_taught = Words(self.table), np.zeros(len(table), bool)
        self.forest = build_forest(self.words.head_ids, self.words.offsets)[0]
        mwes = Mwes.from_table(self.table)
        self.mwes = mwes.in_categories(sorted(mwes.categories))

    @classmethod
    def read(
        cls,
        files: Sequence[str],
        parser: Parser | None = None,
        *,
        needs_mwes: bool = True,
        labels: bool = True,
    ) -> "Labelled":
        """Sentences that are unreadable, unparsed or unlabelled are skipped and reported."""
        table, names = read_corpus(files, labels=labels), ", ".join(map(without_secrets, files))
        if parser:
            table = with_new_parse(Words(table), parser.parse_words(Words(table)))
        return cls.usable(table, names, needs_mwes=needs_mwes)

    @classmethod
    def usable(cls, table: pa.Table, names: str, *, needs_mwes: bool = True) -> "Labelled":
        words = Words(table)
        empty = np.diff(words.offsets) == 0
        unlabelled = mask_of(table["mwes"].is_null()) & ~empty
        if not needs_mwes and (unlabelled | empty).all():
            unlabelled[:] = False
        if (words.unparsed | empty).all():
            raise UserError(
                f"{names}: no sentence has a parse. Run a dependency parser on it first"
            )
        for skipped, reason in ((words.unparsed, "parse"), (unlabelled, "MWE labels (only _)")):
            if skipped.any() and not (skipped | empty).all():
                row = table.slice(int(skipped.argmax()), 1).to_pylist()[0]
                first = f"{row['source']}, line {row['line']}"
                _LOG.warning(
                    "Skipped %d sentences with no %s, from %s", skipped.sum(), reason, first
                )
        labelled = cls(table.filter(pa.array(~(empty | unlabelled | words.unparsed))))
        if needs_mwes and not len(labelled.mwes):
            raise UserError(f"{names}: no MWE is labelled. It needs a PARSEME:MWE column")
        if UNLABELLED in labelled.mwes.categories:
            _LOG.warning("%s: MWEs with no category are learnt as category _", names)
        return labelled

    def __reduce__(self) -> tuple[type["Labelled"], tuple[pa.Table, int]]:
        return Labelled, (self.table, self.readings)

    @cached_property
    def original(self) -> np.ndarray:
        """For each sentence, the position of its first reading."""
        return np.tile(np.arange(len(self.table) // self.readings), self.readings)

    @cached_property
    def verbal_only(self) -> np.ndarray:
        """The sentences that say nothing of non-verbal MWEs, since their file labels none."""
        other = np.array([not is_verbal(name) for name in self.mwes.categories], bool)
        if not other.any():
            return np.zeros(len(self.table), bool)
        source = Strings.of(column_of(self.table, "source")).codes
        of_mwes = source[self.words.sentence[self.mwes.first_words]]
        return np.isin(source, np.setdiff1d(of_mwes, of_mwes[other[self.mwes.category]]))

    def is_judged(self, mwes: Mwes) -> np.ndarray:
        """Whether the labels tell if each of these is right."""
        verbal = np.array([*map(is_verbal, mwes.categories)], bool)
        return verbal[mwes.category] | ~self.verbal_only[self.words.sentence[mwes.first_words]]

    def last_reading(self) -> "Labelled":
        return Labelled(self.table[-(len(self.table) // self.readings) :])

    def select(self, sentences: np.ndarray) -> "Labelled":
        """The sentences under a mask."""
        return Labelled(self.table.filter(pa.array(sentences)))

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same words, parses and labels, whatever files they came from."""
        columns = [self.words[n] for n in ("form", "lemma", "upos", "xpos", "feats", "deprel")]
        arrays = [hash_strings(column.values)[column.codes] for column in columns]
        arrays += [self.words.offsets, self.words.head_ids, np.flatnonzero(self.verbal_only)]
        contents = hashlib.sha256(repr(sorted(self.mwes.spans())).encode())
        for array in arrays:
            contents.update(array.data)
        return contents.hexdigest()[:16]

    def types(self) -> list[tuple[str, tuple[str, ...], int]]:
        """Each MWE type: its category, its lemmas in their commonest order, and its count."""
        lemmas = self.words["lemma"].to_list()
        orders: defaultdict[tuple[str, ...], Counter[tuple[str, ...]]] = defaultdict(Counter)
        for category, span in self.mwes.spans():
            spelt = tuple(lemmas[word] for word in span)
            orders[category, *sorted(spelt)][spelt] += 1
        return [
            (key[0], seen.most_common(1)[0][0], -(-seen.total() // self.readings))
            for key, seen in sorted(orders.items())
        ]


class WithLessons(Labelled):
    """Labelled sentences, and then a teacher's, whose MWEs keep their probabilities."""

    def __init__(self, gold: Labelled, taught: Labelled) -> None:
        tables = [corpus.table.select(NAMES) for corpus in (gold, taught)]
        super().__init__(concatenate(tables), gold.readings)
        self.is_taught = np.arange(len(self.table)) >= len(gold.table)
        self.original = np.append(gold.original, np.flatnonzero(self.is_taught))
        self.verbal_only = np.append(gold.verbal_only, np.zeros(len(taught.table), bool))
        mwes = self.mwes.in_categories(gold.mwes.categories)
        chance = np.where(mwes.first_words < len(gold.words), 1, mwes.probability)
        self.mwes = replace(mwes, probability=chance).take(chance >= TAUGHT_THRESHOLDS[0])
