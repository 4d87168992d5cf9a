"""A part of a parsed corpus, cut down to what discovery reads on each of its passes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.explore.occurrences import multiword_tokens, places
from vine_ray.features.hashing import SPREAD, hash_strings
from vine_ray.run.stages import Batch
from vine_ray.store.profile import RENAMED_RELATIONS
from vine_ray.table.mwes import Mwes
from vine_ray.table.normal import normal_strings
from vine_ray.table.schema import column_of, mask_of
from vine_ray.table.words import Strings

# Content words come first, and the tags that are never in a combination come after NUM.
TAGS = "VERB NOUN ADJ ADV ADP PRON DET AUX PART SCONJ CCONJ INTJ NUM PROPN X SYM PUNCT".split()
VERB, NOUN, ADJ, ADV, ADP, PRON, DET, AUX = range(8)
PART, NUM, OTHER = map(TAGS.index, ("PART", "NUM", "X"))

# What a word is to its head. Any relation that is not listed, in UD or TIGER, is MODIFIER.
RELATIONS = "modifier subject object compound conj fixed particle reflexive expletive".split()
RELATIONS += ["complement", "preposition", "case", "cc", "function", "clause", "ignored"]
MODIFIER, SUBJECT, OBJECT, COMPOUND, CONJUNCT, FIXED, PARTICLE, REFLEXIVE, EXPLETIVE = range(9)
COMPLEMENT, PREPOSITION, CASE, CC, FUNCTION, CLAUSE, IGNORED = range(9, 16)
_RELATIONS_OF = {
    SUBJECT: "nsubj sb",
    OBJECT: "obj iobj nsubj:pass oa",
    COMPOUND: "compound",
    CONJUNCT: "conj",
    FIXED: "fixed",
    PARTICLE: "compound:prt prt svp",
    REFLEXIVE: "expl:pv",
    EXPLETIVE: "expl",
    COMPLEMENT: "xcomp",
    CASE: "case",
    CC: "cc",
    FUNCTION: "det cop nummod nmod:poss clf",
    CLAUSE: "acl advcl ccomp csubj appos",
    IGNORED: "aux dep discourse dislocated flat goeswith list mark orphan parataxis punct "
    "reparandum vocative",
}
_RELATION = {name: code for code, names in _RELATIONS_OF.items() for name in names.split()}
ANY_REFLEXIVE = 1  # one key for them all, since *me souvenir* and *se souvenir* are one expression


class Tokens(NamedTuple):
    """What kernels read. `lemma` and `form` are positions among the distinct values."""

    offsets: Array
    head: Array
    tag: Array
    relation: Array
    lemma: Array
    lemma_keys: Array
    form: Array
    form_keys: Array


@dataclass(frozen=True)
class Encoded:
    number: int  # greater for a later part
    tokens: Tokens
    lemmas: pa.Array
    forms: pa.Array  # as written
    places: pa.Array  # of sentences
    multiword: tuple[Array, Array, pa.Array]  # such tokens' first words, sizes and text
    marked: Array  # the words of MWEs
    marks: Array  # for each of these, a bit that no nearby MWE has
    bags: Array  # a key for each MWE's lemmas
    verb_last: bool = False  # in the whole corpus: see `passes.with_word_order`

    @classmethod
    def of(cls, batch: Batch, number: int) -> "Encoded":
        words = batch.words
        lemma, form = words["lemma"], words.written("form")
        tags = words["upos"].values.to_pylist()
        tag = np.array([TAGS.index(t) if t in TAGS else OTHER for t in tags], np.uint8)
        tag = tag[words["upos"].codes]
        tag[(tag == VERB) & words["deprel"].among(["amod"])] = ADJ  # *a well-known case*
        no_letter = ~mask_of(pc.match_substring_regex(lemma.values, r"\pL"))
        tag[no_letter[lemma.codes] & (tag < NUM)] = OTHER
        tokens = Tokens(
            words.offsets,
            batch.trees[0].head,
            tag,
            _relations(words["deprel"], tag, words.written("feats")),
            lemma.codes,
            keys_of(lemma.values),
            form.codes,
            keys_of(normal_strings(form.values)),
        )
        mwes = Mwes.from_table(words.table)
        marks = np.left_shift(1, owners(mwes.offsets) % 31).astype(np.int32)
        bags = bag_keys(tokens.lemma_keys[lemma.codes[mwes.words]], mwes.offsets)
        ids = column_of(words.table, "sent_id")
        # A copy, since a slice would be pickled with all that it was cut from.
        named = pa.concat_arrays([places(words.table) if ids.null_count else ids])
        strings = lemma.values, form.values, named, multiword_tokens(words.table)[:3]
        return cls(number, tokens, *strings, mwes.words, marks, bags)

    def __len__(self) -> int:
        return len(self.tokens.head)

    def written(self, sentence: int) -> list[tuple[str, range]]:
        """A sentence's tokens as they were typed, each with the positions of its words."""
        start, stop = self.tokens.offsets[sentence : sentence + 2].tolist()
        forms = self.forms.take(self.tokens.form[start:stop]).to_numpy(zero_copy_only=False)
        tokens = {word: (form, range(word, word + 1)) for word, form in enumerate(forms)}
        first, size, text = self.multiword
        for token in range(*np.searchsorted(first, [start, stop])):
            span = range(first[token] - start, first[token] - start + size[token])
            for word in span:
                tokens.pop(word, None)
            tokens[span[0]] = text[token].as_py(), span
        return [tokens[word] for word in sorted(tokens)]


def keys_of(strings: pa.Array) -> Array:
    return hash_strings(pc.utf8_lower(strings))


def scrambled(keys: Array) -> Array:
    """Keys that can be added up, to give one for a multiset. The low 32 bits are enough."""
    keys = keys.astype(np.int32).astype(np.int64) * SPREAD
    return (keys ^ keys >> 29) * SPREAD


def bag_keys(keys: Array, offsets: Array) -> Array:
    return np.diff(offsets_of(scrambled(keys))[offsets])


def _relations(names: Strings, tag: Array, features: Strings) -> Array:
    renamed = [RENAMED_RELATIONS.get(name, name) for name in names.values.to_pylist()]
    codes = [_RELATION.get(n, _RELATION.get(n.partition(":")[0], MODIFIER)) for n in renamed]
    relation = np.array(codes, np.uint8)[names.codes]
    relation[(tag == DET) & (relation == MODIFIER)] = FUNCTION
    pronouns = np.flatnonzero(tag == PRON)
    reflexive = mask_of(pc.match_substring(features.values, "Reflex=Yes"))[features.codes[pronouns]]
    relation[pronouns[reflexive & (relation[pronouns] != FUNCTION)]] = REFLEXIVE
    return relation
