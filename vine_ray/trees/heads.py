"""Tell a parse with a few bad heads from a HEAD column that means something else."""

import numpy as np

from vine_ray.errors import UserError
from vine_ray.table.words import Words
from vine_ray.trees.forest import build_forest

_ALWAYS_REPAIRED = 4  # so few prove nothing, however short the file
_MOST_REPAIRED, _MOST_MISSING = 0.1, 0.5  # shares of the parsed words


def check_heads(words: Words, repairs: int) -> None:
    """`repairs` is the number of heads that are out of range or close a cycle."""
    parsed = len(words) - int(np.diff(words.offsets)[words.unparsed].sum())
    if repairs > max(_ALWAYS_REPAIRED, _MOST_REPAIRED * parsed):
        problem = f"{repairs / parsed:.0%} of its heads are in a cycle or outside their sentence"
        problem += f". {_cause(words, repairs)}"
    elif words.missing_heads > max(_ALWAYS_REPAIRED, _MOST_MISSING * parsed):
        problem = f"{words.missing_heads / parsed:.0%} of the words in its trees have no HEAD"
    else:
        return
    raise UserError(f"{problem}. The result would be nonsense; --force annotates anyway")


def _cause(words: Words, repairs: int) -> str:
    heads, first = words.head_ids, words.offsets[words.sentence]
    own = np.arange(len(words)) - first
    from_zero = np.where((heads < 0) | (heads == own), 0, heads + 1)
    # A root written as 0 cannot be told from a dependent of the first word.
    readings = from_zero, np.where(heads == 0, 0, from_zero)
    rule = "HEAD counts a sentence's words from 1, with 0 for the root"
    if min(build_forest(each, words.offsets)[1] for each in readings) < repairs / 4:
        return f"They seem to count from 0, but {rule}"
    if np.count_nonzero(heads > np.diff(words.offsets)[words.sentence]) > repairs / 2:
        return f"They seem to count through a whole document, or words were taken out, but {rule}"
    return f"The column may hold something else, or words were added or taken out: {rule}"
