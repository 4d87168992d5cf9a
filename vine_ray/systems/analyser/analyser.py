"""From text to tokens, from tokens to words, and from words to tags, lemmas and a tree."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from vine_ray.arrays import Array
from vine_ray.features.hashing import hash_strings
from vine_ray.formats.documents.passages import Vocabulary
from vine_ray.formats.documents.prose import Parsed
from vine_ray.store.card import Tensors, within
from vine_ray.systems.analyser.edits import Edits
from vine_ray.systems.analyser.parser import TreeParser
from vine_ray.systems.analyser.segmenter import Segmenter
from vine_ray.systems.analyser.splitter import Splitter
from vine_ray.systems.analyser.tagger import Tagger, word_windows
from vine_ray.systems.analyser.word_classes import WordClasses
from vine_ray.table.schema import lists_of, sentence_table
from vine_ray.table.words import Strings, Words

BUILTIN = "builtin"


class Analyser:
    """Its parts are built when first used, so a model that is given parsed text pays nothing."""

    name = BUILTIN
    thread_safe: ClassVar[bool] = True
    part_words: ClassVar[int] = 100_000
    words_per_second: ClassVar[float] = 100_000

    def __init__(self, tensors: Tensors, fingerprint: str = "") -> None:
        self.tensors, self.fingerprint = tensors, fingerprint

    def __reduce__(self) -> tuple[Any, ...]:
        return Analyser, (self.tensors, self.fingerprint)

    @cached_property
    def _classes(self) -> WordClasses:
        return WordClasses(within("classes", self.tensors))

    @cached_property
    def segment(self) -> Segmenter:
        return Segmenter(within("segmenter", self.tensors), self._classes)

    @cached_property
    def split(self) -> Splitter:
        return Splitter(within("splitter", self.tensors), self._classes)

    @cached_property
    def _word_models(self) -> tuple[Tagger, Edits, TreeParser]:
        tagger, lemmas, parser = (within(n, self.tensors) for n in ("tagger", "lemmas", "parser"))
        return Tagger(tagger), Edits(lemmas), TreeParser(parser)

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self._classes.frequency, self._classes.is_function_word)

    def parse_text(self, text: str) -> Parsed:
        tokens = self.segment(text)
        splits = self.split(tokens.forms, tokens.offsets)
        columns = self.columns(splits.words, splits.offsets[tokens.offsets])
        return Parsed(tokens.offsets, tokens.start, tokens.stop, columns, splits)

    def parse_words(self, words: Words) -> dict[str, pa.Array]:
        return self.columns(words["form"], words.offsets)

    def parse_tokens(self, tokens: Words, may_split: Array) -> tuple[dict[str, pa.Array], Array]:
        """The columns from FORM on, and each token's words. `may_split` masks sentences."""
        splits = self.split(tokens["form"], tokens.offsets, may_split[tokens.sentence])
        offsets = splits.offsets[tokens.offsets]
        forms = {"form": word_lists(splits.words, offsets)}
        return forms | self.columns(splits.words, offsets), splits.offsets

    def columns(self, forms: Strings, offsets: Array) -> dict[str, pa.Array]:
        """The columns from LEMMA to DEPREL, for words in their normal form."""
        tag, lemmas, parse = self._word_models
        windows = word_windows(forms, offsets, self._classes)
        tags, feats = tag(windows)
        tagged = tagged_columns(forms, tags, feats, lemmas, offsets)
        tree = parse(Words(sentence_table(tagged)), windows)
        del tagged["form"]
        head = lists_of(offsets, pa.array(tree.head_ids()))
        return tagged | {"head": head, "deprel": word_lists(tree.relations, offsets)}


def tagged_columns(
    forms: Strings, tags: Strings, feats: Strings, lemmas: Edits, offsets: Array
) -> dict[str, pa.Array]:
    """A lemma is worked out once for each distinct form and tag."""
    pairs = pa.array(forms.codes.astype(np.int64) << 32 | tags.codes).dictionary_encode()
    form, tag = np.divmod(np.asarray(pairs.dictionary), 1 << 32)
    spelt = forms.values.take(form)
    rules = lemmas.rules(spelt, hash_strings(tags.values)[tag])
    distinct = Strings.of(lemmas.apply(spelt, rules))
    lemma = Strings(distinct.values, distinct.codes[np.asarray(pairs.indices)])
    columns = {"form": forms, "lemma": lemma, "upos": tags, "feats": feats, "xpos": blank(offsets)}
    return {name: word_lists(strings, offsets) for name, strings in columns.items()}


def blank(offsets: Array) -> Strings:
    return Strings(pa.array(["_"]), np.zeros(offsets[-1], np.int32))


def word_lists(strings: Strings, offsets: Array) -> pa.Array:
    encoded = pa.DictionaryArray.from_arrays(strings.codes, strings.values, safe=False)
    return lists_of(offsets, encoded)
