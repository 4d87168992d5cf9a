"""Read corrected sentences as a model will see them, and join them to those of earlier rounds."""

import logging
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.features.attributes import lemma_keys
from vine_ray.formats.reading import read_corpus
from vine_ray.run.identifying import CheckFit, OpenModel
from vine_ray.run.own_analysis import Analyse
from vine_ray.run.stages import Batch
from vine_ray.storage.locations import without_secrets
from vine_ray.store.profile import NONSENSE
from vine_ray.systems.adapting.fitting import Corrections
from vine_ray.systems.adapting.spans import group_keys
from vine_ray.systems.analyser.analyser import Analyser
from vine_ray.systems.analyser.folds import second_reading
from vine_ray.table.mwes import Mwes, category_matches, is_verbal, with_mwes
from vine_ray.table.schema import NAMES, SCHEMA, STRINGS, column_of, concatenate, mask_of
from vine_ray.table.words import Strings, Words
from vine_ray.training.data import Labelled

_LOG = logging.getLogger(__name__)
JUDGED = "judged"  # a column: the categories in which a sentence's labels are complete
# A file that lacks this many of the types that a model marks, and all others of their kind, is
# taken to be silent on that kind.
_MANY_TYPES = 5


def read_labelled(files: Sequence[str], opened: OpenModel) -> Labelled:
    """A sentence whose parse the model could not read gets the analyser's, as in annotation."""
    table, names = read_corpus(files).select(NAMES), ", ".join(map(without_secrets, files))
    words, saved = Words(table), opened.saved
    labelled = mask_of(table["mwes"].is_valid()) & (np.diff(words.offsets) > 0)
    if not labelled.any():
        raise UserError(
            f"{names}: no sentence is labelled. It needs a PARSEME:MWE column, with * for a word "
            "that is in no MWE"
        )
    if saved.analyser:
        reasons = Analyse(Analyser(saved.analyser), saved.card.profile, force=False).reasons(words)
        if (again := labelled & np.any([*reasons.values()], 0)).any():
            table = concatenate([table.filter(~again), second_reading(table.filter(again), saved)])
            table = table.take(np.argsort(np.argsort(again, kind="stable")))
    corpus = Labelled.usable(table.combine_chunks(), names, needs_mwes=False)
    try:
        CheckFit(opened, force=False)(Batch(corpus.table))
    except UserError as error:
        raise UserError(f"{names}: {str(error).removesuffix(NONSENSE).strip()}") from None
    return corpus


def with_scope(
    corpus: Labelled, marked: Mwes, opened: OpenModel, wanted: Sequence[str] | None
) -> pa.Table:
    """The corrections with the column `JUDGED`. `marked` is what the model finds in them."""
    card, gold = opened.card, corpus.mwes
    every = sorted({*card.categories, *gold.categories})
    for name in wanted or []:
        if not any(category_matches(category, [name]) for category in every):
            raise UserError(
                f"Neither the model nor the corrections have {name}, only {', '.join(every)}"
            )
    files = Strings.of(column_of(corpus.table, "source"))
    if wanted:
        chosen = [name for name in every if category_matches(name, wanted)]
        scopes, gold = [chosen] * len(files.values), gold.in_categories(chosen)
    else:
        file_of_word = files.codes[corpus.words.sentence]
        scopes = []
        for number, file in enumerate(files.values.to_pylist()):
            own, marks = (m.take(file_of_word[m.first_words] == number) for m in (gold, marked))
            silent = _silent_on(file, own, marks, corpus.words, opened)
            scopes.append([name for name in every if name not in silent])
    table = with_mwes(corpus.table, gold.to_column(corpus.words.offsets))
    return table.cast(SCHEMA).append_column(JUDGED, pa.array(scopes, STRINGS).take(files.codes))


def _silent_on(file: str, gold: Mwes, marked: Mwes, words: Words, opened: OpenModel) -> set[str]:
    """The categories that a file's annotator evidently did not look for."""
    card, used = opened.card, {gold.categories[n] for n in np.unique(gold.category)}
    known, silent = set(card.categories), set[str]()
    verbal = set(filter(is_verbal, known))
    for kind in (known, verbal, known - verbal, known - set(card.trained_categories)):
        marks = marked.in_categories(sorted(kind))
        types = np.unique(group_keys(marks.offsets, lemma_keys(words)[marks.words], False))
        if used and not used & kind and len(types) >= _MANY_TYPES:
            silent |= kind
    if silent:
        _LOG.warning(
            "%s labels no %s, so it is taken to say nothing of them. If their marks are all "
            "wrong, name every category that it corrects with --categories",
            *(file, ", ".join(sorted(silent))),
        )
    return silent if used - known else silent | (set(gold.categories) - known)


def latest(table: pa.Table) -> pa.Table:
    """Each sentence once, as it was last corrected in each category."""
    words = Words(table)
    forms = [form.lower() for form in words["form"].to_list()]
    mwes, judged = (table[name].to_pylist() for name in ("mwes", JUDGED))
    rows: dict[tuple[str, ...], int] = {}
    for row, (start, stop) in enumerate(pairwise(words.offsets.tolist())):
        if (earlier := rows.pop(key := tuple(forms[start:stop]), None)) is not None:
            mwes[row] += [mwe for mwe in mwes[earlier] if mwe["category"] not in judged[row]]
            judged[row] = sorted({*judged[row], *judged[earlier]})
        rows[key] = row
    table = with_mwes(table.drop_columns(JUDGED), pa.array(mwes, table["mwes"].type))
    return table.append_column(JUDGED, pa.array(judged, STRINGS)).take([*rows.values()])


def in_all_readings(table: pa.Table, opened: OpenModel, categories: Sequence[str]) -> Corrections:
    """With the analyser's reading too, what is corrected in a treebank is found in plain text."""
    given = table.select(NAMES)
    readings = [second_reading(given, opened.saved), given] if opened.saved.analyser else [given]
    corpus = Labelled(concatenate(readings), len(readings))
    corpus.words, corpus.mwes = opened.fitted(corpus.words), corpus.mwes.in_categories(categories)
    judges = np.array([[n in own for n in categories] for own in table[JUDGED].to_pylist()], bool)
    return Corrections(corpus, judges[corpus.original])
