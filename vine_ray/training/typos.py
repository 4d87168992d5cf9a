"""Question a category that looks like a slip for another: `vid` for VID, `LVC.ful` for LVC.full."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping

from vine_ray.training.data import Labelled

_LOG = logging.getLogger(__name__)
# Those of PARSEME's editions. Some are one letter apart, and none is a slip.
_STANDARD = """VID IRV IAV MVC LVC.full LVC.cause VPC.full VPC.semi IVPC.full IVPC.semi LS.ICV
    ID LVC VPC IReflV OTH NID AdjID AdvID AdpID ConjID DetID PronID IntjID""".split()
_COMMONER = 5  # how many times as frequent a category must be, for another to be a slip for it
_LEAST_LETTERS = 3  # all shorter names are one edit apart


def question_categories(
    train: Labelled, dev: Labelled | None = None, known: Collection[str] = ()
) -> None:
    """Warn of each, with the sentence that first has it. `known` are those of a model."""
    corpora = [corpus for corpus in (train, dev) if corpus is not None]
    counts = Counter(c.mwes.categories[n] for c in corpora for n in c.mwes.category.tolist())
    for name, meant in likely_slips(counts, known).items():
        corpus = next(corpus for corpus in corpora if len(corpus.mwes.in_categories([name])))
        sentence = corpus.words.sentence[corpus.mwes.in_categories([name]).first_words[0]]
        place = [corpus.table[column][sentence].as_py() for column in ("source", "line")]
        _LOG.warning(
            "Warning: is the category '%s' a typo for '%s'? It counts as a category of its own. "
            "MWEs that have it: %d, the first in %s, in the sentence at line %s",
            *(name, meant, counts[name], *place),
        )


def likely_slips(counts: Mapping[str, int], known: Collection[str] = ()) -> dict[str, str]:
    """The categories that look like slips, and what each was probably meant to be."""

    def is_slip(name: str, meant: str) -> bool:
        own, other = _letters(name), _letters(meant)
        is_rarer = counts[name] * _COMMONER <= counts.get(meant, 0)
        if meant.startswith(f"{name}.") or name.endswith(f".{meant}"):  # LVC, or V.VID
            return meant in known or is_rarer
        if name in _STANDARD:
            return False
        is_settled = meant in known or meant in _STANDARD
        if own == other:
            return is_settled or (counts[name], meant) < (counts[meant], name)
        # Another scheme's short name, such as ADV, may be near a standard one by chance.
        is_telling = meant in known or (is_settled and (meant in counts or "." in meant))
        is_long = min(len(own), len(other)) >= _LEAST_LETTERS
        return is_long and (is_telling or is_rarer) and _one_edit_apart(own, other)

    others = [*known, *sorted(counts, key=lambda name: -counts[name]), *_STANDARD]
    slips = {}
    for name in sorted(counts.keys() - set(known)):
        if meant := [other for other in others if other != name and is_slip(name, other)]:
            slips[name] = min(meant, key=lambda other: _letters(other) != _letters(name))
    return slips


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _one_edit_apart(one: str, other: str) -> bool:
    """By a letter that is added, dropped or changed, or by two that changed places."""
    at = next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), None)
    if at is None:
        return abs(len(one) - len(other)) == 1
    one, other = one[at:], other[at:]
    return other in (one[1:], one[1::-1] + one[2:]) or other[1:] in (one, one[1:])
