"""Where a typed phrase occurs in one part of a corpus, marked as an MWE or not."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, owners, ranges
from vine_ray.explore.naming.merging import is_reflexive, key_of
from vine_ray.explore.naming.names import Namer
from vine_ray.explore.occurrences import (
    Occurrences,
    by_mwe,
    lemma_keys,
    multiword_tokens,
    normal_words,
)
from vine_ray.explore.provenance import Provenance
from vine_ray.explore.query import OPTIONAL, Query, fold, fold_words, typed_terms
from vine_ray.explore.type_counts import TypeCounts
from vine_ray.table.schema import column_of, lengths_of, lists_of, mask_of
from vine_ray.table.words import Strings, Words

_BRACKETS = re.compile(r"[()]")
_MOST_LEMMA_QUERIES, _TAGGED_SENTENCES = 5, 2000


@dataclass(frozen=True)
class Phrase:
    """A query, with what the start of the corpus and the model's dictionaries say that it means."""

    query: Query
    keys: Sequence[str] = ()  # the folded lemmas of the types that it cites
    lemma_queries: Sequence[Query] = ()  # these types again, for words that are not marked
    pronouns: Sequence[str] = ()  # the reflexive's forms in all persons, folded
    reflexive: Sequence[str] = ()  # how it is cited, whole and elided

    @classmethod
    def learnt(
        cls, typed: str, sample: Sequence[Occurrences], model: Provenance | None
    ) -> "Phrase":
        query = Query.of(typed)
        if not query.terms or not sample:
            return cls(query)
        namer = Namer(TypeCounts.total(map(TypeCounts.of, sample)), model)
        reflexive, [text] = namer.citer.reflexive.form, fold_words([" ".join(typed_terms(typed))])
        ways, terms = _ways(text), _BRACKETS.sub("", text).split()
        if len(bare := [term for term in terms if not _is_article(term, sample[0])]) > 1:
            ways.add(key_of(bare))
        entries = [(name.citation, name.spellings) for name in namer.names()]
        entries += model.citations() if model else []
        citations = fold(pa.array([citation for citation, _ in entries], pa.string()))
        alike = pc.match_substring(citations, max(terms, key=len, default=text))
        cited = [
            entries[at][1]
            for at in np.flatnonzero(mask_of(alike))
            if not ways.isdisjoint(_ways(citations[at].as_py()))
        ]
        keys = {key_of(fold_words(key.split("\t"))) for keys in cited for key in keys}
        lemmas = {
            " ".join(reflexive if word == namer.merger.reflexive else word for word in key.split())
            for key, *_ in cited
        }
        return cls(
            query,
            sorted(keys | {way for way in ways if "\t" in way}),
            [Query.of(words) for words in sorted(lemmas)[:_MOST_LEMMA_QUERIES]],
            fold_words(namer.citer.reflexive.forms),
            fold_words([reflexive, reflexive[:-1] or reflexive]) if reflexive else (),
        )


def _folded(strings: Strings) -> Strings:
    return Strings(fold(strings.values), strings.codes)


def _ways(folded: str) -> set[str]:
    """A phrase's terms in any order, with and without those in brackets."""
    return {key_of(pattern.sub("", folded).split()) for pattern in (_BRACKETS, OPTIONAL)}


def _is_article(term: str, found: Occurrences) -> bool:
    """Whether the word is mostly a determiner, which an MWE's own words often leave out."""
    assert found.sentences is not None
    words = Words(found.sentences[:_TAGGED_SENTENCES])
    tags = words.written("upos").among(["DET"])[words.written("form").among([term])]
    return bool(2 * tags.sum() > len(tags))


class Matcher:
    def __init__(self, phrase: Phrase, found: Occurrences) -> None:
        assert found.sentences is not None
        self._phrase, self._found, self._words = phrase, found, Words(found.sentences)
        self._mwe = owners(offsets_of(lengths_of(found.rows["words"])))
        queries = phrase.query, *phrase.lemma_queries
        pieces = pa.array(sorted({p for query in queries for p in query.pieces}), pa.string())

        def piece_of(strings: Strings) -> Array:
            """Each word's place among the pieces, from 1, or 0."""
            places = pc.index_in(strings.values, pieces).fill_null(-1)
            return (np.asarray(places, np.int32) + 1)[strings.codes]

        forms = _folded(self._words.written("form"))
        form, lemma = piece_of(forms), piece_of(_folded(self._words.written("lemma")))
        first, size, text, _ = multiword_tokens(found.sentences)
        token = np.zeros_like(form)
        token[ranges(first, size)] = piece_of(_folded(Strings.of(text))).repeat(size)
        reflexive = [piece for piece in phrase.reflexive if piece in pieces.to_pylist()]
        stands_in = self._reflexives(forms) if reflexive else np.zeros(len(form), bool)
        # Few words spell any piece, and those that do fall into a few kinds.
        self._at = np.flatnonzero(form | lemma | token | stands_in)
        shape = *[len(pieces) + 1] * 3, 2
        codes = np.ravel_multi_index([x[self._at] for x in (form, lemma, token, stands_in)], shape)
        codes, kind = np.unique(codes, return_inverse=True)
        names = ["", *pieces.to_pylist()]
        self._kinds = [frozenset[str]()] + [
            frozenset([names[place] for place in places if place] + reflexive * int(pronoun))
            for *places, pronoun in zip(*np.unravel_index(codes, shape), strict=True)
        ]
        self._kind_of = np.zeros(len(form), np.int32)
        self._kind_of[self._at] = kind + 1

    def _reflexives(self, forms: Strings) -> Array:
        """The pronouns that may stand for the reflexive: all but subjects and those of idioms."""
        mask = forms.among(self._phrase.pronouns)
        mask &= ~self._words.written("deprel").among(["nsubj", "nsubj:pass"])
        category = Strings.of(column_of(self._found.rows, "category"))
        own = category.among(list(filter(is_reflexive, category.values.to_pylist())))[self._mwe]
        positions = self._found.positions
        mask[np.setdiff1d(positions[~own], positions[own])] = False
        return mask

    def _having(self, kind: Array, owner: Array, count: int) -> Callable[[str], Array | None]:
        """For `Query.possible`, from some words' kinds and the set that each is in."""

        @cache
        def has(piece: str) -> Array | None:
            spells = np.array([piece in spellings for spellings in self._kinds])
            return np.bincount(owner[spells[kind]], minlength=count) > 0 if spells.any() else None

        return has

    def _possible_sentences(self, query: Query) -> Array:
        offsets = self._words.offsets
        sentence = np.searchsorted(offsets, self._at, "right") - 1
        count = len(offsets) - 1
        return query.possible(self._having(self._kind_of[self._at], sentence, count), count)

    def _spellings(self, sentence: int) -> list[frozenset[str]]:
        start, stop = self._words.offsets[sentence : sentence + 2]
        return [self._kinds[kind] for kind in self._kind_of[start:stop].tolist()]

    def marked(self) -> Array:
        """Which MWEs match."""
        query, found, mwe = self._phrase.query, self._found, self._mwe
        kind, count, ids = self._kind_of[found.positions], len(found.rows), found.rows["words"]
        assert found.sentence is not None
        within = query.possible(self._having(kind, mwe, count), count)
        whole = np.bincount(mwe[kind == 0], minlength=count) == 0
        doubtful = within | (whole & self._possible_sentences(query)[found.sentence])
        wanted = self._cited() if query.terms else np.ones(count, bool)
        rows = np.flatnonzero(doubtful & ~wanted)
        kinds = lists_of(offsets_of(lengths_of(ids)), pa.array(kind)).take(rows).to_pylist()

        @cache
        def by_itself(own: tuple[int, ...]) -> bool:
            return query.matches_mwe([self._kinds[kind] for kind in own], range(len(own)))

        for row, own in zip(rows.tolist(), kinds, strict=True):
            wanted[row] = by_itself(tuple(own)) or (
                whole[row]
                and query.matches_mwe(
                    self._spellings(found.sentence[row]), [n - 1 for n in ids[row].as_py()]
                )
            )
        return wanted

    def _cited(self) -> Array:
        if not self._phrase.keys:
            return np.zeros(len(self._found.rows), bool)
        rows = self._found.rows
        keys = lemma_keys(by_mwe(rows, _folded(normal_words(rows)[0])))
        return mask_of(pc.is_in(keys, pa.array(self._phrase.keys, pa.string())))

    def unmarked(self, marked: Array) -> list[list[int]]:
        """The positions of each match that shares no word with the masked MWEs."""
        taken, matches = set(self._found.positions[marked[self._mwe]].tolist()), []
        offsets = self._words.offsets.tolist()
        for query in dict.fromkeys([self._phrase.query, *self._phrase.lemma_queries]):
            for sentence in np.flatnonzero(self._possible_sentences(query)).tolist():
                start, stop = offsets[sentence : sentence + 2]
                spellings = self._spellings(sentence)
                for word in taken.intersection(range(start, stop)):
                    spellings[word - start] = frozenset()
                heads = (self._words.head_ids[start:stop] - 1).tolist()
                for words in query.linked_matches(spellings, heads):
                    matches.append([start + word for word in words])
                    taken.update(matches[-1])
        return matches
