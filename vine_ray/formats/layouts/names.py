"""Which of a table's columns are ours, under the names that other programs give them."""

from collections import Counter
from collections.abc import Mapping

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.table.schema import NAMES, column_of

# Hugging Face's datasets, R's udpipe and spacyr, and tables made from spaCy's tokens.
_ALIASES = {
    "form": ("tokens", "token", "words", "word"),
    "lemma": ("lemmas",),
    "upos": ("upostag", "upos_tags", "pos"),
    "xpos": ("xpostag", "xpos_tags", "tag"),
    "feats": ("morph",),
    "head": ("heads", "head_token_id", "head_id"),
    "deprel": ("deprels", "dep_rel", "dep"),
    "sent_id": ("idx",),
}
WORD_IDS = ("token_id", "word_id", "id")
SENTENCE_IDS = ("sent_id", "sentence_id")


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_nested(kind)) and hasattr(kind, "value_type")


def _holds_strings(kind: pa.DataType) -> bool:
    if hasattr(kind, "value_type"):
        return _holds_strings(kind.value_type)
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _has_shape_of(ours: str, kind: pa.DataType, form: pa.DataType) -> bool:
    """Whether a column with one of our aliases can be that column, beside this type of `form`."""
    if ours == "form":
        return _holds_strings(kind)
    if ours == "sent_id":  # one value beside a list of words
        return is_list(form) and not is_list(kind)
    return is_list(kind) == is_list(form)


def our_names(schema: pa.Schema, names: Mapping[str, str]) -> list[str]:
    """What we call each column. `names` maps ours to the table's, and wins over any alias."""
    present = schema.names
    for ours, theirs in names.items():
        if ours not in NAMES:
            raise UserError(f"--columns: '{ours}' is not one of {', '.join(NAMES[:14])}")
        if theirs not in present and ours not in present:
            raise UserError(f"it has no column '{theirs}', only {', '.join(present)}")
    chosen = {ours: theirs for ours, theirs in names.items() if theirs in present}
    free = {field.name.lower(): field for field in schema if field.name not in chosen.values()}
    for ours in NAMES:
        if ours not in chosen and ours in free:
            chosen[ours] = ours if ours in present else free[ours].name
    for ours, aliases in _ALIASES.items():
        form = schema.field(present.index(chosen["form"])).type if "form" in chosen else pa.null()
        for field in (free[alias] for alias in aliases if alias in free):
            if _has_shape_of(ours, field.type, form):
                chosen.setdefault(ours, field.name)
    ours_for = {theirs: ours for ours, theirs in chosen.items()}
    return [ours_for.get(name, f"input_{name}" if name in chosen else name) for name in present]


def our_columns(table: pa.Table, names: Mapping[str, str]) -> dict[str, pa.Array]:
    """The table's columns under our names, in the same order."""
    ours = our_names(table.schema, names)
    if repeated := [name for name, uses in Counter(ours).items() if uses > 1]:
        raise UserError(f"two of its columns would be called '{repeated[0]}': rename one")
    return {name: column_of(table, place) for place, name in enumerate(ours)}


def has_words(schema: pa.Schema, names: Mapping[str, str]) -> bool:
    """Whether a table holds words, rather than documents of raw text."""
    if not set(names) <= set(NAMES):
        return False
    lower = {name.lower() for name in schema.names}
    if "form" in names or "form" in lower:
        return True
    # Beside a column of text, `word` or `token` alone is only a field of the documents.
    kind = _form_type(schema, {})
    numbered = lower & {"token_id", "word_id", *SENTENCE_IDS}
    return kind is not None and (is_list(kind) or "text" not in lower or bool(numbered))


def has_token_rows(schema: pa.Schema, names: Mapping[str, str]) -> bool:
    """Whether each row is one word, rather than a sentence."""
    kind = _form_type(schema, names) if has_words(schema, names) else None
    return kind is not None and not is_list(kind) and not pa.types.is_null(kind)


def _form_type(schema: pa.Schema, names: Mapping[str, str]) -> pa.DataType | None:
    return dict(zip(our_names(schema, names), schema.types, strict=True)).get("form")


def first_of(columns: Mapping[str, pa.Array], names: tuple[str, ...]) -> pa.Array | None:
    """The first of these columns that is there, in any letter case."""
    lower = {name.lower(): column for name, column in columns.items()}
    return next((lower[name] for name in names if name in lower), None)
