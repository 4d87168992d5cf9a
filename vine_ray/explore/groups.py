"""How often each type occurs in each group of documents, and what is typical of a group.

A group is the sentences that share a value of one field, such as `genre`, `year` or the folder.

    counts, _ = named(count_types(sources, Selection(), driver, by=["genre"]), model)
    counts.groups["genre"].sizes()                              # a row for each group
    keyness(counts.groups["genre"], lexicon(counts, model))     # one for each type in each group
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array
from vine_ray.errors import UserError
from vine_ray.explore.occurrences import Occurrences, type_keys, user_fields
from vine_ray.explore.tables import summed
from vine_ray.features.hashing import SPREAD, Index, hash_strings
from vine_ray.table.schema import column_of, lengths_of, mask_of

FOLDER, FILE, DOCUMENT = "folder", "file", "doc_id"
ALL_ROWS_UP_TO = 200  # groups. With more, a type has no row for a group that lacks it
_ABSENT_COUNT = 0.5  # what Log Ratio takes a frequency of 0 for
_INTEGER = r"^(0|-?[1-9]\d{0,17})$"
_NUMBER = r"^-?(0|[1-9]\d{0,8})(\.\d{0,5}[1-9])?$"
_TEXT_OUTPUT = r"(?i)\.(cupt|conllu?)(\.\w+)?$"
_PATH = r"^[^:]+/[^/]+\.\w+(:\d+)?$"


def field_values(sentences: pa.Table, field: str) -> pa.Array | None:
    """Each sentence's value as text, or None if there is no such field."""
    fields = user_fields(sentences)
    names = {name.lower(): name for name in fields.column_names}
    wanted = field.lower()
    name = field if field in names.values() else names.get(wanted, names.get(f"input_{wanted}"))
    if name is not None:
        try:
            return column_of(fields, name).cast(pa.string())
        except pa.ArrowException:
            raise UserError(f"its field '{name}' is {fields[name].type}, not one value") from None
    source, document = (column_of(sentences, name) for name in ("source", "doc_id"))
    if wanted in (DOCUMENT, "document"):
        return pc.coalesce(document, source)
    if wanted not in (FOLDER, FILE, "source"):
        return None
    # CoNLL-U made from raw text does not record its sources, but its document ids are paths.
    from_text = _matching(source, _TEXT_OUTPUT) & _matching(document, _PATH)
    paths = pc.if_else(from_text, document, source).dictionary_encode()
    end = "/?[^/]*$" if wanted == FOLDER else r":\d+$"
    return pc.replace_substring_regex(paths.dictionary, end, "", max_replacements=1).take(
        paths.indices
    )


def _matching(strings: pa.Array, pattern: str) -> Array:
    encoded = strings.dictionary_encode()
    return mask_of(pc.match_substring_regex(encoded.dictionary, pattern).take(encoded.indices))


def _document_keys(table: pa.Table) -> Array:
    source, document = (column_of(table, name).fill_null("") for name in ("source", "doc_id"))
    return hash_strings(source) * SPREAD + hash_strings(document)


@dataclass(frozen=True)
class GroupCounts:
    """Counts by piece, which is what one document has of one group. Types and pieces are hashes.

    Types are merged only at the end, so it keeps a number for each type in each piece.
    """

    field: str | None  # with none, a piece is a document, and there are no `pieces`
    uses: pa.Table  # type, piece, frequency. A pair may be repeated
    pieces: pa.Table  # piece, group, words. Likewise
    present: bool  # whether any input has the field
    other_fields: frozenset[str]

    @classmethod
    def of(cls, found: Occurrences, types: Array, field: str | None = None) -> "GroupCounts":
        pieces = pa.schema({"piece": pa.int64(), "group": pa.string(), "words": pa.int64()})
        pieces, values, others = pieces.empty_table(), None, frozenset[str]()
        if field is None:
            piece = _document_keys(found.rows)
        elif (sentences := found.sentences) is None:
            raise UserError(
                "it has a row for each MWE, so the size of each group is not known. "
                "Annotate with no `--format mwes`"
            )
        else:
            values = field_values(sentences, field)
            others = frozenset(user_fields(sentences).column_names)
            groups = pa.nulls(len(sentences), pa.string()) if values is None else values
            keys = _document_keys(sentences) * SPREAD + hash_strings(groups.fill_null("\0"))
            sizes = {"piece": keys, "group": groups, "words": lengths_of(sentences["form"])}
            pieces = summed(pa.table(sizes), ["piece", "group"], ["words"])
            piece = keys[found.sentence]
        uses = pa.table({"type": types, "piece": piece, "frequency": np.ones(len(types), np.int64)})
        uses = summed(uses, ["type", "piece"], ["frequency"])
        uses = uses.set_column(2, "frequency", uses["frequency"].cast(pa.int32()))
        return cls(field, uses, pieces, values is not None, others)

    @classmethod
    def merged(cls, parts: Sequence["GroupCounts"]) -> "GroupCounts":
        return cls(
            parts[0].field,
            pa.concat_tables([part.uses for part in parts]).combine_chunks(),
            pa.concat_tables([part.pieces for part in parts]).combine_chunks(),
            any(part.present for part in parts),
            frozenset().union(*(part.other_fields for part in parts)),
        )

    def retyped(self, old: Array, new: Array) -> "GroupCounts":
        types = np.asarray(self.uses["type"])
        row = Index.of(old).rows(types)
        types = np.where(row >= 0, new[row], types)
        return replace(self, uses=self.uses.set_column(0, "type", pa.array(types)))

    def check(self) -> None:
        if not self.present:
            names = [*sorted(self.other_fields), FOLDER, FILE, DOCUMENT]
            hint = "" if self.other_fields else ". Only Parquet output keeps a document's fields"
            raise UserError(
                f"The input has no field '{self.field}', only {', '.join(names[-40:])}{hint}"
            )

    def labels(self, values: pa.Array) -> pa.Array:
        """The groups' names for what `field_values` gave: numbers as numbers, and paths short."""
        known = pc.unique(self.pieces["group"]).drop_null()
        field = (self.field or "").lower()
        own = {name.lower().removeprefix("input_") for name in self.other_fields}
        if field in (FOLDER, FILE, "source") and field not in own:
            paths = [f"{path}/" if field == FOLDER else path for path in known.to_pylist()]
            shared = os.path.commonprefix(paths)  # noqa: RUF071 (URLs too)
            root = shared[: shared.rfind("/") + 1]
            below = pc.utf8_slice_codeunits(values, len(root))
            return pc.if_else(pc.equal(below, ""), ".", below)
        for pattern, kind in ((_INTEGER, pa.int64()), (_NUMBER, pa.float64())):
            if pc.all(pc.match_substring_regex(known, pattern)).as_py():
                return values.cast(kind)
        return values

    @cached_property
    def _sorted_pieces(self) -> tuple[pa.Table, Array]:
        """Each piece once, in the order of the groups; and the number of each one's group."""
        pieces = summed(self.pieces, ["piece", "group"], ["words"])
        pieces = pieces.filter(pc.greater(pieces["words"], 0))
        pieces = pieces.set_column(1, "group", self.labels(column_of(pieces, "group")))
        pieces = pieces.sort_by([("group", "ascending"), ("piece", "ascending")])
        groups = column_of(pieces, "group").dictionary_encode(null_encoding="encode")
        return pieces, np.asarray(groups.indices, np.int64)

    def sizes(self) -> pa.Table:
        """`group`, `words`, `documents` and `mwes`, in order. Null is for those with no value."""
        pieces, group = self._sorted_pieces
        first = np.flatnonzero(np.diff(group, prepend=-1))
        of_use = group[Index.of(np.asarray(pieces["piece"])).rows(np.asarray(self.uses["piece"]))]
        return pa.table(
            {
                "group": pieces["group"].take(first),
                "words": _totals(group, np.asarray(pieces["words"]), len(first)),
                "documents": np.bincount(group),
                "mwes": _totals(of_use, np.asarray(self.uses["frequency"]), len(first)),
            }
        )

    def uses_of(self, types: pa.Array) -> tuple[Array, Array, Array]:
        """For each of these types in each piece that has it: its position, the piece, the count."""
        row = Index.of(hash_strings(types)).rows(np.asarray(self.uses["type"]))
        piece, count = (np.asarray(self.uses[name]) for name in ("piece", "frequency"))
        order = np.argsort(row * np.int64(SPREAD) + piece)
        order = order[row[order] >= 0]
        row, piece = row[order], piece[order]
        first = np.flatnonzero((np.diff(row, prepend=-1) != 0) | (piece != np.roll(piece, 1)))
        return row[first], piece[first], np.add.reduceat(count[order], first, dtype=np.int64)


def _totals(keys: Array, counts: Array, size: int) -> Array:
    return np.bincount(keys, counts, size).astype(np.int64)


def keyness(groups: GroupCounts, types: pa.Table) -> pa.Table:
    """A row for each of the lexicon's types in each group: by group, the most typical first.

    Each group is compared with all the others together. The rate is over words.
    """
    sizes, (pieces, group_of) = groups.sizes(), groups._sorted_pieces
    words, width = np.asarray(sizes["words"]), max(len(sizes), 1)
    keys = type_keys(column_of(types, "category"), column_of(types, "lemmas"))
    row, piece, count = groups.uses_of(keys)
    piece = Index.of(np.asarray(pieces["piece"])).rows(piece)
    cell = row * np.int64(width) + group_of[piece]
    cells = np.arange(len(types) * width) if width <= ALL_ROWS_UP_TO else np.unique(cell)
    cell = np.searchsorted(cells, cell)
    row, group = np.divmod(cells, width)
    here, size = _totals(cell, count, len(cells)), words[group]
    total = _totals(row, here, len(types))[row]
    expected = total * (size / max(words.sum(), 1))
    rest = here, size, total - here, words.sum() - size
    score, alone = log_likelihood(*rest), rest[3] == 0
    in_piece = np.asarray(pieces["words"])[piece] / size[cell]
    table = types.select(["citation", "lemmas", "category"]).take(row)
    columns = {
        "group": sizes["group"].take(group),
        "frequency": here,
        "words": size,
        "per_million_words": here * 1e6 / size,
        "expected": expected,
        "log_likelihood": pa.array(score, mask=alone),
        "log_ratio": pa.array(log_ratio(*rest), mask=alone),
        "dispersion": deviation_of_proportions(row, here, size / words.sum(), len(types))[row],
        "documents": np.bincount(cell, minlength=len(cells)),
        "document_dispersion": pa.array(
            deviation_of_proportions(cell, count, in_piece, len(cells)), mask=here == 0
        ),
        "total_frequency": total,
    }
    for name, column in columns.items():
        table = table.append_column(name, [column] if isinstance(column, np.ndarray) else column)
    return table.take(np.lexsort((row, -score * np.sign(here - expected), group)))


def log_likelihood(here: Array, size: Array, elsewhere: Array, other_size: Array) -> Array:
    """Dunning's G² = 2 Σ O ln(O / E), over the four cells of {type, other words} by {here, not}."""
    observed = np.array([[here, size - here], [elsewhere, other_size - elsewhere]], float).clip(0)
    expected = (
        observed.sum(0, keepdims=True) * observed.sum(1, keepdims=True) / observed.sum((0, 1))
    )
    ratio = np.divide(observed, expected, out=np.ones_like(observed), where=observed > 0)
    return np.asarray(2 * (observed * np.log(ratio)).sum((0, 1))).clip(0)


def log_ratio(here: Array, size: Array, elsewhere: Array, other_size: Array) -> Array:
    """Hardie's Log Ratio: the binary logarithm of the ratio of the two rates."""
    rate, other_rate = (
        np.maximum(count, _ABSENT_COUNT) / np.maximum(words, 1)
        for count, words in ((here, size), (elsewhere, other_size))
    )
    return np.asarray(np.log2(rate / other_rate))


def deviation_of_proportions(item: Array, count: Array, share: Array, items: int) -> Array:
    """Gries's DP = ½ Σ |count / total - share| for each item, over the parts of a corpus.

    `share` is a part's share of the words. The equal 1 - Σ min(count / total, share) needs only
    the parts that have the item.
    """
    total = np.maximum(np.bincount(item, count, items), 1)
    return (1.0 - np.bincount(item, np.minimum(count / total[item], share), items)).clip(0)
