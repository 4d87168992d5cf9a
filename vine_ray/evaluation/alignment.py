"""Check that gold and predicted files hold the same sentences."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.errors import UserError
from vine_ray.table.schema import column_of, mask_of
from vine_ray.table.words import Words


def first_other_form(one: Words, other: Words, count: int) -> int | None:
    """The first of the opening `count` words that is written differently in the two corpora."""
    forms = (column_of(w.table, "form").flatten()[:count].cast(pa.string()) for w in (one, other))
    different = np.flatnonzero(mask_of(pc.not_equal(*forms)))
    return int(different[0]) if len(different) else None


def check_aligned(gold: Words, predicted: Words) -> None:
    """Raise an error that names the first sentence whose words differ."""
    shared = min(len(gold.table), len(predicted.table))
    uneven = np.flatnonzero(gold.offsets[1 : shared + 1] != predicted.offsets[1 : shared + 1])
    even = int(uneven[0]) if len(uneven) else shared
    if (word := first_other_form(gold, predicted, gold.offsets[even])) is not None:
        row = int(gold.sentence[word])
        place = word - gold.offsets[row]
        ours, theirs = (words.table["form"][row][place] for words in (gold, predicted))
        problem = f"word {place + 1} is '{ours}' in gold and '{theirs}' in the prediction"
    elif len(uneven):
        row = even
        sizes = [_size(words, row) for words in (gold, predicted)]
        problem = f"it {sizes[0]} in gold and {sizes[1]} in the prediction"
    elif len(gold.table) != len(predicted.table):
        row = shared
        problem = f"gold has {len(gold.table)} sentences and the prediction {len(predicted.table)}"
    else:
        return
    about = (gold if row < len(gold.table) else predicted).table[row : row + 1].to_pylist()[0]
    name = f" '{about['sent_id']}'" if about["sent_id"] else ""
    raise UserError(
        f"The files do not line up at sentence {row + 1}{name} "
        f"({about['source']}, line {about['line']}): {problem}"
    )


def _size(words: Words, row: int) -> str:
    if words.unreadable[row]:
        return f"is unreadable ({words.table['unreadable_cause'][row]})"
    return f"has {words.offsets[row + 1] - words.offsets[row]} words"
