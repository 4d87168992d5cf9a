"""What corrections add to a trained model's log odds, in two steps.

The first step generalises to types that were never corrected. It weighs features of each span, and
proposes words and pairs of words in the shapes that the trained model kept missing. The second step
finds the corrected types, and has a weight for each, and for each way in which it stood in a tree.

One path serves fitting and annotation. In fitting, each table is learnt as the path reaches it.
Saved models hold keys made from the templates here, and carry those templates.
"""

from dataclasses import replace

import numpy as np

from vine_ray.arrays import Array, offsets_of
from vine_ray.features.hashing import Lookup
from vine_ray.features.keys import feature_keys
from vine_ray.lexicon.matcher import Matcher
from vine_ray.store.card import Tensors, unpack_json
from vine_ray.systems.adapting.spans import Attributes, Spans, entries_of, group_keys
from vine_ray.systems.fast.match_features import as_matches, describe_matches
from vine_ray.table.mwes import Mwes
from vine_ray.trees.forest import ROOT, Forest

TEMPLATES = {
    # A word with this relative. The first is the word alone.
    "shapes": {
        "": "upos",
        "head": "upos+deprel+head.upos",
        "above": "upos+deprel+above.upos",
        "after": "upos+deprel+after.upos+after.deprel",
    },
    # Of a span, whose `top` and `low` words are the highest and the lowest in the tree.
    "features": """kind kind+pattern kind+pattern+gap kind+low.lemma kind+top.lemma
        kind+low.lemma+gap kind+low.form kind+low.deprel+top.deprel kind+low.xpos+top.xpos
        kind+low.suffix3 kind+top.suffix3 kind+top.prefix3 kind+before.upos kind+after.upos
        kind+before.lemma""".split(),
    "contexts": ["entry+top.deprel", "entry+after.upos"],
}
# Each table of keys, and the table that holds a value for each.
LOOKUPS = {
    **{f"{name}_keys": f"{name}_categories" for name in ("shape", "entry")},
    **{f"{name}_keys": f"{name}_weights" for name in ("feature", "view")},
    "forms": "form_lemmas",
}
# The log odds of a corrected type's match before its own weights, and what each linking node costs.
_MATCHED, _LINK = -2.5, -0.7


class Layer:
    def __init__(self, tables: Tensors, categories: tuple[str, ...]) -> None:
        self.tables, self.categories = tables, categories
        self._templates = unpack_json(tables["templates"])
        entries = tables["entry_offsets"], tables["entry_lemmas"]
        self._matcher, self.entries = Matcher(*entries), group_keys(*entries, False)
        self._lookups: dict[str, Lookup] = {}

    def lookup(self, keys: str) -> Lookup:
        if keys not in self._lookups:
            self._lookups[keys] = Lookup(self.tables[keys], self.tables[LOOKUPS[keys]])
        return self._lookups[keys]

    def __call__(self, spans: Spans, forest: Forest, attributes: Attributes) -> Spans:
        """The trained model's spans and more, with new odds. `marked` stays that model's."""
        spans = replace(spans, mwes=spans.mwes.in_categories(self.categories))
        spans = self._with_shapes(spans, forest, attributes)
        features = self._keys("features", spans, forest, attributes)
        spans = replace(spans, odds=spans.odds + self._by_features(spans, features))

        spans = self._with_matches(spans, forest, attributes)
        matches = as_matches(spans.mwes, spans.entry, forest)
        label = self.lookup("entry_keys")(spans.entry)
        links = np.diff(matches.arc_offsets) + 1 - np.diff(matches.offsets)
        odds = np.maximum(spans.odds, np.where(label > 0, _MATCHED + _LINK * links, -np.inf))
        spans = replace(spans, odds=odds).in_category(label > 0, label[label > 0] - 1)
        views = describe_matches(matches, forest.head, attributes)[0]
        views = np.vstack([views, self._keys("contexts", spans, forest, attributes)])
        return replace(spans, odds=odds + self._by_views(spans, views))

    def _with_shapes(self, spans: Spans, forest: Forest, attributes: Attributes) -> Spans:
        word, shapes = np.arange(len(forest.head), dtype=np.int32), self._templates["shapes"]
        above = np.where(forest.head == ROOT, ROOT, forest.head[forest.head])
        places = {"": word, "head": forest.head, "above": above}
        places["after"] = _beside(word, 1, forest)
        partners = np.array([places[name] for name in shapes])
        keys = feature_keys(tuple(shapes.values()), attributes, places) * (partners >= 0)
        labels = self._shape_labels(spans, keys, partners)
        shape, words = np.nonzero(labels)
        mwes = self.pairs(words, partners[shape, words], labels[shape, words] - 1)
        spans, at = spans.with_others(Spans.unproposed(mwes, entries_of(mwes, attributes)))
        # What the trained model thought of a span says little about a category that it never had.
        is_new = self.tables["is_new"][mwes.category] & ~spans.marked[at]
        return spans.in_category(at[is_new], mwes.category[is_new])

    def pairs(self, words: Array, partners: Array, category: Array) -> Mwes:
        """A word that is its own partner stands alone."""
        ends = np.sort(np.column_stack([words, partners]).astype(np.int64))
        kept = np.column_stack([np.ones(len(words), bool), words != partners])
        chance, category = np.zeros(len(words), np.float32), category.astype(np.int64)
        return Mwes(offsets_of(kept.sum(1)), ends[kept], category, self.categories, chance)

    def _keys(self, templates: str, spans: Spans, forest: Forest, attributes: Attributes) -> Array:
        mwes, each = spans.mwes, np.arange(len(spans), dtype=np.int32)
        matches = as_matches(mwes, spans.entry, forest)
        _, pattern, gap, _ = describe_matches(matches, forest.head, attributes)[1]
        kind = 1 + 2 * mwes.category + (mwes.probability > 0)
        own = {"kind": (each, kind), "pattern": (each, pattern), "gap": (each, gap)}
        own["entry"] = each, spans.entry
        by_depth = forest.depth[mwes.words].astype(np.int64) << 32 | mwes.words
        places = {"": each}
        for name, extreme in (("top", np.minimum), ("low", np.maximum)):
            word = extreme.reduceat(by_depth, mwes.offsets[:-1]) & 0xFFFFFFFF
            places[name] = word.astype(np.int32)
        places["before"] = _beside(mwes.first_words, -1, forest)
        places["after"] = _beside(mwes.words[mwes.offsets[1:] - 1], 1, forest)
        return feature_keys(self._templates[templates], attributes | own, places)

    def _with_matches(self, spans: Spans, forest: Forest, attributes: Attributes) -> Spans:
        form, form_keys = attributes["form"]
        usual_lemma = form, self.lookup("forms")(form_keys)
        found = self._matcher.find(forest, attributes["lemma"], usual_lemma)
        entry, chance = self.entries[found.entry], np.zeros(len(found.entry), np.float32)
        mwes = Mwes(found.offsets, found.words, np.zeros_like(entry), self.categories, chance)
        spans, at = spans.with_others(Spans.unproposed(mwes, entry))
        # A word with a wrong lemma, which matched by its form, does not make another type.
        by_form = self.lookup("entry_keys")(spans.entry[at]) == 0
        spans.entry[at[by_form]] = entry[by_form]
        return spans

    # The steps that use a table. Fitting overrides them, to learn it first.

    def _shape_labels(self, spans: Spans, keys: Array, partners: Array) -> Array:
        """0, or the category + 1 in which to propose each word with each partner."""
        return self.lookup("shape_keys")(keys)

    def _by_features(self, spans: Spans, features: Array) -> Array:
        return self.lookup("feature_keys")(features).sum(0)

    def _by_views(self, spans: Spans, views: Array) -> Array:
        return self.lookup("view_keys")(views).sum(0)


def _beside(words: Array, step: int, forest: Forest) -> Array:
    """The next or the previous word of the same sentence, or -1."""
    starts = np.zeros(len(forest.head) + 1, bool)
    starts[forest.offsets] = True
    return np.where(starts[words + (step > 0)], -1, words + step).astype(np.int32)
