"""A model's language and label scheme: whether a corpus fits, and how it is made to."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.table.normal import normal, normal_strings
from vine_ray.table.schema import mask_of
from vine_ray.table.words import BLANK, TAG_CASE, Strings, Words, lemmas_or_forms

_COMMON_WORDS = 100
ENOUGH_FORMS = 300
NONSENSE = "The result would be nonsense; --force annotates anyway"
UD_RELATIONS = frozenset(
    "acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse "
    "dislocated expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis "
    "punct reparandum root vocative xcomp".split()
)
# Relations of UD's first version, and their names today.
RENAMED_RELATIONS = {
    "dobj": "obj",
    "nsubjpass": "nsubj:pass",
    "csubjpass": "csubj:pass",
    "auxpass": "aux:pass",
    "neg": "advmod",
    "name": "flat",
    "mwe": "fixed",
}
_LEAST_KNOWN_RELATIONS = 0.6
LEAST_COMMON_WORDS = 0.3  # of their share in training
_FUNCTION_TAGS = ("PRON", "DET", "ADP", "PART", "AUX", "CCONJ", "SCONJ")
_LEAST_FUNCTION_USES = 3
_RARE = 0.05  # a form's rarer lemmas are taken for mistakes in the training data
_SAMPLE_WORDS = 2000
_MANY_ABSENT, _MOSTLY_UNKNOWN = 0.1, 0.5


class Profile(BaseModel):
    upos: list[str]
    relations: list[str]
    common_words: list[str]
    common_share: float
    # The lemmas that each function word had in training, in lower case, the commonest first.
    function_lemmas: dict[str, list[str]] = {}

    @classmethod
    def of(cls, words: Words) -> "Profile":
        forms, counts = alphabetic(words["form"])
        totals: Counter[str] = Counter()
        for form, count in zip(forms.to_pylist(), counts.tolist(), strict=True):
            totals[form] += count
        common = sorted(totals, key=lambda form: (-totals[form], form))[:_COMMON_WORDS]
        return cls(
            upos=_inventory(words["upos"]),
            relations=_inventory(words["deprel"]),
            common_words=common,
            common_share=share_covered(forms, counts, common),
            function_lemmas=_function_lemmas(words),
        )

    def fitted(self, words: Words, *, as_written: bool = False) -> Words:
        """The words as training spelt them. `as_written` leaves their text unnormalised."""
        if as_written:
            columns = {name: words.written(name) for name in ("form", "xpos", "feats")}
            lemma = lemmas_or_forms(words.written("lemma"), columns["form"])
            words = words.respelt(lemma=lemma, **columns)
        lemma = words["lemma"]
        if self.function_lemmas:
            doubtful = words["upos"].among(_FUNCTION_TAGS) & ~words.lemmaless
            lemma = self.usual_lemmas(words["form"], lemma, doubtful)
        return words.respelt(
            lemma=lemma,
            upos=_spelt_as(self.upos, words, "upos"),
            deprel=_spelt_as(self.relations, words, "deprel"),
        )

    def usual_lemmas(self, form: Strings, lemma: Strings, doubtful: Array) -> Strings:
        """Under the mask, a function word whose lemma it never had in training gets its usual one.

        Treebanks differ most over these: French `se` has the lemma `se` in some, `soi` in others.
        """
        at = np.flatnonzero(doubtful)
        form_codes, lemma_codes = form.codes[at], lemma.codes[at]
        pairs = pa.array(form_codes.astype(np.int64) << 32 | lemma_codes).dictionary_encode()
        distinct = np.asarray(pairs.dictionary)
        usual = []
        for spelt, given in zip(
            _lower(form, distinct >> 32), _lower(lemma, distinct & 0xFFFFFFFF), strict=True
        ):
            known = self.function_lemmas.get(spelt, [given])
            usual.append(None if given in known else known[0])
        if not any(usual):
            return lemma
        changed = np.array([name is not None for name in usual])
        pair, codes = np.asarray(pairs.indices), lemma.codes.copy()
        codes[at] = np.where(changed[pair], len(lemma.values) + pair, lemma_codes)
        added = pa.array([name or "_" for name in usual], lemma.values.type)
        return Strings(pa.concat_arrays([lemma.values, added]), codes)

    def gaps(self, words: Words, *, relations: bool = True) -> Counter[str]:
        """How many words lack what the model reads, for each lack that is common among them."""
        found: Counter[str] = Counter()
        step = len(words) // _SAMPLE_WORDS + 1
        # A sample comes first, so that a corpus with no gaps costs next to nothing.
        if len(words) and self._gaps(words, slice(None, None, step), relations):
            found.update(self._gaps(words, slice(None), relations))
        return found

    def _gaps(self, words: Words, at: slice, relations: bool) -> dict[str, int]:
        def column(name: str) -> Strings:
            values, codes = words.written(name).values, words.written(name).codes[at]
            if len(codes) < len(values):
                values, codes = values.take(codes), np.arange(len(codes))
            return Strings(pc.utf8_lower(normal_strings(values)), codes)

        form, lemma = column("form"), column("lemma")
        lemmaless = lemma.among(BLANK) & ~form.among(BLANK)
        masks = {"words_with_no_lemma": (lemmaless, _MANY_ABSENT * len(lemmaless))}
        common = form.among(self.common_words) & ~lemmaless
        strange = common & ~lemma.among(self.common_words)
        limit = max((1 - LEAST_COMMON_WORDS) * common.sum(), _COMMON_WORDS // 5)
        masks["common_words_with_an_unknown_lemma"] = strange, limit
        schemes = [("upos", "UPOS_tag", self.upos), ("deprel", "relation", self.relations)]
        for name, called, inventory in schemes[: 1 + relations]:
            tags, known = column(name).renamed(_universal), set(map(_universal, inventory))
            absent, size = tags.among(set(BLANK) - known), len(tags.codes)
            unknown = ~tags.among(known) & ~absent
            masks[f"words_with_no_{called}"] = absent, _MANY_ABSENT * size
            masks[f"words_with_an_unknown_{called}"] = unknown, _MOSTLY_UNKNOWN * size
        return {gap: int(mask.sum()) for gap, (mask, most) in masks.items() if mask.sum() > most}

    def check_relations(self, words: Words) -> None:
        """Refuse a corpus in another label scheme, if it is large enough to tell."""
        if np.count_nonzero(words["form"].counts()) < ENOUGH_FORMS:
            return
        known = {_universal(name) for name in self.relations}
        counts: Counter[str] = Counter()
        relations = words["deprel"]
        for name, count in zip(relations.values.to_pylist(), relations.counts(), strict=True):
            counts[_universal(name)] += int(count)
        for shared_by_all_schemes in ("root", "punct", "_", "-", ""):
            del counts[shared_by_all_schemes]
        unknown = [name for name, _ in counts.most_common() if name not in known]
        share = 1 - sum(counts[name] for name in unknown) / max(counts.total(), 1)
        if share < _LEAST_KNOWN_RELATIONS:
            raise UserError(
                f"it has another label scheme than the model: {1 - share:.0%} of its relations "
                f"({', '.join(unknown[:5])}, ...) were not in training. {NONSENSE}"
            )


def _inventory(tags: Strings) -> list[str]:
    return sorted(tags.values.filter(tags.counts() > 0).to_pylist())


def _spelt_as(inventory: list[str], words: Words, column: str) -> Strings:
    """The tags as training spelt them, which for a model of format 1 may be in any case."""
    known = [*(tag.partition(":")[0] for tag in inventory), *inventory]
    spelling = {normal(tag).lower(): tag for tag in known}

    def respell(tag: str) -> str:
        main, colon, subtype = TAG_CASE[column](normal(tag)).partition(":")
        unseen = spelling.get(main.lower(), main) + colon + subtype
        return tag if tag in known else spelling.get(normal(tag).lower(), unseen)

    return words.written(column).renamed(respell)


def _lower(strings: Strings, codes: Array) -> list[str]:
    return list(pc.utf8_lower(strings.values.take(codes)).to_pylist())


def _function_lemmas(words: Words) -> dict[str, list[str]]:
    at = np.flatnonzero(words["upos"].among(_FUNCTION_TAGS) & ~words.lemmaless)
    seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
    columns = [_lower(words[name], words[name].codes[at]) for name in ("form", "lemma")]
    for form, lemma in zip(*columns, strict=True):
        seen[form][lemma] += 1
    return {
        form: [lemma for lemma, count in lemmas.most_common() if count >= _RARE * lemmas.total()]
        or [lemmas.most_common(1)[0][0]]
        for form, lemmas in sorted(seen.items())
        if lemmas.total() >= _LEAST_FUNCTION_USES
    }


def _universal(relation: str) -> str:
    return relation.partition(":")[0].lower()


def alphabetic(forms: Strings) -> tuple[pa.Array, np.ndarray]:
    """Lower-case words and their counts. Punctuation and numbers look alike in every language."""
    wanted = np.flatnonzero(mask_of(pc.utf8_is_alpha(pc.utf8_slice_codeunits(forms.values, 0, 1))))
    return pc.utf8_lower(forms.values.take(wanted)), forms.counts()[wanted]


def share_covered(forms: pa.Array, counts: np.ndarray, common: list[str]) -> float:
    """Each word counts for at most 2%, so that one shared word (`de`, `a`) proves nothing."""
    position = np.asarray(pc.index_in(forms, pa.array(common, pa.string())).fill_null(len(common)))
    shares = np.bincount(position, counts, len(common) + 1)[:-1] / max(counts.sum(), 1)
    return float(shares.clip(max=0.02).sum())
