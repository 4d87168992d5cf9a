"""Whether a corpus is in the language and the label scheme that a model was trained on."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from vine_ray.errors import UserError
from vine_ray.table.schema import mask_of
from vine_ray.table.words import Strings, Words

_COMMON_WORDS = 100
_ENOUGH_FORMS = 300
_LEAST_KNOWN_RELATIONS = 0.6
_LEAST_COMMON_WORDS = 0.3  # of their share in training


class Profile(BaseModel):
    upos: list[str]
    relations: list[str]
    common_words: list[str]
    common_share: float

    @classmethod
    def of(cls, words: Words) -> "Profile":
        forms, counts = _alphabetic(words["form"])
        totals: Counter[str] = Counter()
        for form, count in zip(forms.to_pylist(), counts.tolist(), strict=True):
            totals[form] += count
        common = sorted(totals, key=lambda form: (-totals[form], form))[:_COMMON_WORDS]
        return cls(
            upos=_inventory(words["upos"]),
            relations=_inventory(words["deprel"]),
            common_words=common,
            common_share=_common_share(forms, counts, common),
        )

    def check(self, words: Words, *, relations: bool = True) -> None:
        """Refuse a corpus that does not fit, if it is large enough to tell."""
        if np.count_nonzero(words["form"].counts()) < _ENOUGH_FORMS:
            return
        problem = (self._relation_problem(words) if relations else None) or self._word_problem(
            words
        )
        if problem:
            raise UserError(f"{problem}. The result would be nonsense; --force annotates anyway")

    def _relation_problem(self, words: Words) -> str | None:
        known = {_universal(name) for name in self.relations}
        counts: Counter[str] = Counter()
        relations = words["deprel"]
        for name, count in zip(relations.values.to_pylist(), relations.counts(), strict=True):
            counts[_universal(name)] += int(count)
        for shared_by_all_schemes in ("root", "punct", "_", "-", ""):
            del counts[shared_by_all_schemes]
        unknown = [name for name, _ in counts.most_common() if name not in known]
        share = 1 - sum(counts[name] for name in unknown) / max(counts.total(), 1)
        if share >= _LEAST_KNOWN_RELATIONS:
            return None
        return (
            f"it has another label scheme than the model: {1 - share:.0%} of its relations "
            f"({', '.join(unknown[:5])}, ...) were not in training"
        )

    def _word_problem(self, words: Words) -> str | None:
        forms, counts = _alphabetic(words["form"])
        share = _common_share(forms, counts, self.common_words)
        if np.count_nonzero(counts) < _ENOUGH_FORMS // 2:
            return None
        if share >= _LEAST_COMMON_WORDS * self.common_share:
            return None
        return (
            "it seems to be in another language than the model: the commonest words of training "
            f"({', '.join(self.common_words[:5])}, ...) cover {share:.0%} of it, "
            f"against {self.common_share:.0%} there"
        )


def _inventory(tags: Strings) -> list[str]:
    return sorted(tags.values.filter(tags.counts() > 0).to_pylist())


def _universal(relation: str) -> str:
    return relation.partition(":")[0].lower()


def _alphabetic(forms: Strings) -> tuple[pa.Array, np.ndarray]:
    """Lower-case words and their counts. Punctuation and numbers look alike in every language."""
    wanted = np.flatnonzero(mask_of(pc.match_substring_regex(forms.values, r"^\pL")))
    return pc.utf8_lower(forms.values.take(wanted)), forms.counts()[wanted]


def _common_share(forms: pa.Array, counts: np.ndarray, common: list[str]) -> float:
    """Each word counts for at most 2%, so that one shared word (`de`, `a`) proves nothing."""
    position = np.asarray(pc.index_in(forms, pa.array(common, pa.string())).fill_null(len(common)))
    shares = np.bincount(position, counts, len(common) + 1)[:-1] / max(counts.sum(), 1)
    return float(shares.clip(max=0.02).sum())
