"""Learn each part of the analyser from a treebank."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, kernel, offsets_of
from vine_ray.features.hashing import hash_strings
from vine_ray.store.card import Tensors, pack_json, under
from vine_ray.systems.analyser import parser, segmenter, splitter, tagger
from vine_ray.systems.analyser.analyser import tagged_columns
from vine_ray.systems.analyser.edits import Edits, learn_edits
from vine_ray.systems.analyser.pieces import Pieces
from vine_ray.systems.analyser.settings import AnalyserSettings
from vine_ray.systems.analyser.treebank import Surface, files_that_have, files_with_spacing
from vine_ray.systems.analyser.weights import pack
from vine_ray.systems.analyser.window import Windows
from vine_ray.systems.analyser.word_classes import WordClasses
from vine_ray.systems.transition import engine, templates, transitions
from vine_ray.systems.transition.classifier import Examples
from vine_ray.systems.transition.oracle import derive, projective
from vine_ray.systems.transition.perceptron import PerceptronSettings, train_perceptron
from vine_ray.table.mwes import Mwes
from vine_ray.table.schema import mask_of, sentence_table
from vine_ray.table.words import Strings, Words
from vine_ray.trees.analysis import Analysis

_TAG_FOLDS = 4
_CUTTING = PerceptronSettings(epochs=12, margin=8, dropout=0.3, min_count=1)
_UNCASED_SHARE = 12  # one sentence in this many is learnt in lower case, as people type
_PARAGRAPH_SENTENCES = 20
# How each part shares in the `weights` that the settings allow.
_SHARES = {"cutting": 0.03, "guess": 0.1, "choose": 0.27, "moves": 0.4, "relations": 0.17}


class Learner:
    """`weight` says how many times each sentence is shown in an epoch."""

    def __init__(
        self, words: Words, weight: Array, classes: Tensors, settings: AnalyserSettings, seed: int
    ) -> None:
        self._words, self._weight, self._classes = words, weight[words.sentence], classes
        self._settings, self._seed, self._is_gold = settings, seed, weight == weight.max()
        self._fold = (
            words.sentence // 8 % _TAG_FOLDS
        )  # neighbours share rare words, so stay together

    def learn(self, epoch_done: Callable[[float], None]) -> Tensors:
        words, classes = self._words, WordClasses(self._classes)
        forms = _partly_in_lower_case(words)
        windows = tagger.word_windows(forms, words.offsets, classes)
        tagging, tags, feats = self._tagger(windows)
        lemmas = self._lemmas()
        tagged = tagged_columns(forms, tags, feats, Edits(lemmas), words.offsets)
        nodes = parser.parser_input(Words(sentence_table(tagged)), windows)
        return {
            **under("classes", self._classes),
            **self._tokens(classes),
            **under("tagger", tagging),
            **under("lemmas", lemmas),
            **under("parser", self._parser(nodes, epoch_done)),
        }

    def _packed(self, examples: Examples, matrix: Array, part: str, features: str) -> Tensors:
        most = int(_SHARES[part] * self._settings.weights)
        return pack(examples, matrix, most) | {"templates": pack_json(features)}

    def _cutter(self, windows: Windows, features: str, answer: Array) -> Tensors:
        examples = windows.examples(features, answer[windows.places[""]], _CUTTING.min_count)
        matrix = train_perceptron(examples, _CUTTING, self._seed)
        return self._packed(examples, matrix, "cutting", features)

    def _tokens(self, classes: WordClasses) -> Tensors:
        words = Words(self._words.table.filter(self._is_gold))
        words = Words(words.table.filter(files_with_spacing(words)))
        surface = Surface.of(words, np.arange(len(words.table)) % _PARAGRAPH_SENTENCES == 0)
        pieces = Pieces.of(surface.text)
        surface = surface.in_whole_pieces(pieces)
        begins = np.isin(pieces.start, surface.start).astype(np.int64)
        begins[np.isin(pieces.start, surface.start[surface.offsets[:-1]])] = segmenter.SENTENCE
        cutter = self._cutter(
            segmenter.open_questions(pieces, classes), segmenter.TEMPLATES, begins
        )

        tokens = Strings.of(pieces.text.between(surface.start, surface.stop))
        is_split = np.diff(surface.first, append=len(words)) > 1
        spelt = surface.spelt_as_words(words["form"]).filter(is_split).to_pylist()
        whole = tokens.values.take(tokens.codes[is_split]).to_pylist()
        edits = splitter.learn_splits(whole, spelt, tokens.values)
        windows = splitter.possible_splits(tokens, surface.offsets, Edits(edits), classes)[0]
        splitting = self._cutter(windows, splitter.TEMPLATES, is_split) | under("edits", edits)
        return under("segmenter", cutter) | under("splitter", splitting)

    def _tagger(self, windows: Windows) -> tuple[Tensors, Strings, Strings]:
        """The tagger, and each word's tags from one that did not see its sentence."""
        upos, settings = self._words["upos"], self._settings
        used, tag = np.unique(upos.codes, return_inverse=True)
        names = upos.values.take(used).to_pylist()
        features, values, is_described = self._morphology()
        bounds = offsets_of([len(names), *map(len, features)])
        allowed = np.zeros((len(names), bounds[-1]), np.int64)
        for first, value in zip(bounds[1:], values, strict=False):
            np.add.at(allowed, (tag[is_described], first + value[is_described]), 1)
        allowed = allowed > 0.002 * np.bincount(tag[is_described], minlength=len(names))[:, None]

        guessing = windows.examples(tagger.GUESSING, tag, settings.min_count)
        everywhere = np.ones(len(tag), bool)
        guesser, scores = self._cross_validated(guessing, tag, everywhere, len(names))
        windows = tagger.with_guesses(windows, scores.argmax(1), names)
        choosing = windows.examples(tagger.CHOOSING, tag, settings.min_count)
        parts = [self._cross_validated(choosing, tag, everywhere, len(names))]
        for first, stop, value in zip(bounds[1:], bounds[2:], values, strict=False):
            in_doubt = is_described & (allowed[:, first:stop].sum(1) > 1)[tag]
            parts.append(self._cross_validated(choosing, value, in_doubt, stop - first))
        chooser, scores = map(np.hstack, zip(*parts, strict=True))
        choices = tagger.best_choices(scores, bounds, allowed)
        tensors = {
            "choices": pack_json([names, *features]),
            "allowed": allowed,
            **under("guess", self._packed(guessing, guesser, "guess", tagger.GUESSING)),
            **under("choose", self._packed(choosing, chooser, "choose", tagger.CHOOSING)),
        }
        tags = Strings(pa.array(names, pa.string()), choices[:, 0].copy())
        return tensors, tags, tagger.spelt_out(choices[:, 1:], features)

    def _cross_validated(
        self, examples: Examples, answer: Array, among: Array, classes: int
    ) -> tuple[Array, Array]:
        """Weights from the words under the mask, and scores for each word from the other folds."""
        examples = examples._replace(answer=answer.astype(np.int64))
        tagging = self._settings.tagging

        def learnt(words: Array, epochs: int) -> Array:
            chosen = np.repeat(np.arange(len(words)), words * self._weight)
            settings = tagging.model_copy(update={"epochs": epochs})
            return train_perceptron(examples, settings, self._seed, chosen=chosen)[:, :classes]

        scores = np.zeros((len(answer), classes), np.float32)
        for fold in range(_TAG_FOLDS):
            matrix = learnt(among & (self._fold != fold), tagging.epochs // 3 + 1)
            _score_rows(examples.rows, np.flatnonzero(self._fold == fold), matrix, scores)
        return learnt(among, tagging.epochs), scores

    def _morphology(self) -> tuple[list[list[str]], list[Array], Array]:
        """Each feature's choices, each word's choice, and the words of files that have FEATS."""
        feats, features, values = self._words["feats"], [], []
        bundles = [bundle.split("|") for bundle in feats.values.to_pylist()]
        for name in self._settings.morphology:
            own = [next((x for x in bundle if x.startswith(f"{name}=")), "") for bundle in bundles]
            if len(choices := sorted({"", *own})) > 1:
                features.append(choices)
                values.append(np.searchsorted(choices, own)[feats.codes])
        has_feats = mask_of(pc.not_equal(feats.values, "_"))[feats.codes]
        return features, values, files_that_have(self._words, has_feats)[self._words.sentence]

    def _lemmas(self) -> Tensors:
        words = self._words
        lemma = words.written("lemma").normal()
        columns = {"form": words["form"], "upos": words["upos"], "lemma": lemma}
        table = pa.table({name: strings.codes for name, strings in columns.items()})
        table = table.append_column("weight", pa.array(self._weight.astype(np.float64) ** 3))
        rows = table.group_by(list(columns), use_threads=False).aggregate([("weight", "sum")])
        form, result = (columns[n].values.take(rows[n]).to_pylist() for n in ("form", "lemma"))
        tag = hash_strings(words["upos"].values)[np.asarray(rows["upos"])].tolist()
        counts = zip(
            zip(form, tag, result, strict=True), rows["weight_sum"].to_pylist(), strict=True
        )
        return learn_edits({key: n for key, n in counts if key[2] != "_"})

    def _parser(self, nodes: Array, epoch_done: Callable[[float], None]) -> Tensors:
        gold = replace(Analysis.of(self._words), mwes=Mwes.from_spans([]))
        gold = projective(gold, Counter())
        steps = derive(parser.SYSTEM, nodes, gold, np.zeros(len(gold.head), bool))[0]
        move, legal = steps[:, engine.MOVE], steps[:, engine.LEGAL]
        weight = self._weight[np.cumsum(move == transitions.SHIFT) - 1]
        is_arc = 1 << move & transitions.ARCS > 0
        used, relation = np.unique(steps[is_arc, engine.LABEL], return_inverse=True)
        steps[is_arc, engine.LABEL] = relation
        tensors = {"names": pack_json(gold.relations.values.take(used).to_pylist())}
        is_open = legal & legal - 1 > 0
        for name, features, wanted, answer, allowed in (
            ("moves", parser.MOVES, is_open, move[is_open], legal[is_open]),
            ("relations", parser.RELATIONS, is_arc, relation, np.full(len(relation), -1)),
        ):
            compiled = templates.compiled(features)
            keys = engine.replay(
                parser.SYSTEM,
                nodes.copy(),
                gold.offsets,
                parser.no_lexicon(),
                compiled,
                steps,
                wanted,
            )
            examples = Examples.of(keys, answer, allowed, self._settings.min_count)
            del keys
            chosen = np.repeat(np.arange(len(answer)), weight[wanted])
            settings = self._settings
            if name == "relations":
                settings = settings.model_copy(update={"epochs": settings.epochs // 2 + 1})
            matrix = train_perceptron(examples, settings, self._seed, epoch_done, chosen)
            if name == "moves":  # only differences count, so one weight of the three can be 0
                moves = [transitions.SHIFT, transitions.LEFT_ARC, transitions.RIGHT_ARC]
                matrix[:, moves] -= np.median(matrix[:, moves], 1, keepdims=True)
            tensors |= under(name, self._packed(examples, matrix, name, features))
        return tensors


def _partly_in_lower_case(words: Words) -> Strings:
    forms = words["form"]
    both = Strings.of(pa.concat_arrays([forms.values, pc.utf8_lower(forms.values)]))
    lowered = words.sentence % _UNCASED_SHARE == _UNCASED_SHARE - 1
    return Strings(both.values, both.codes[forms.codes + lowered * len(forms.values)])


@kernel
def _score_rows(rows: Array, chosen: Array, matrix: Array, scores: Array) -> None:
    for example in chosen:
        for row in rows[example]:
            for column in range(matrix.shape[1] if row >= 0 else 0):
                scores[example, column] += matrix[row, column]
