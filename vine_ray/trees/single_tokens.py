"""Contiguous MWEs as single tokens (`in_spite_of`), and back.

A token keeps its words in MISC, as URL-encoded JSON, and its category in the MWE column.
"""

import json
import re
from collections import Counter, defaultdict
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field, ValidationError

from vine_ray.arrays import Array, offsets_of, owners
from vine_ray.errors import UserError
from vine_ray.table.mwes import Mwes
from vine_ray.table.schema import (
    SCHEMA,
    STRING_FIELDS,
    column_of,
    lengths_of,
    mask_of,
    with_columns,
)
from vine_ray.table.words import Words
from vine_ray.trees.analysis import (
    Analysis,
    Span,
    runs,
    sentence_mask,
    stale_columns,
    with_labels,
    word_column,
)
from vine_ray.trees.forest import ROOT, head_ids_of
from vine_ray.trees.representations import contiguous, contracted

JOINER = "_"
_KEY = "MWEWords="
_KEPT = re.compile(rf"(?:^|\|){_KEY}([^|]*)")
_RANGE = re.compile(r"(\d+)-(\d+)(\t.*)")
_NO_SPACE = "SpaceAfter=No"
_FIELDS = tuple(name for name in STRING_FIELDS if name != "deps")

Range = tuple[int, int, str]  # a multiword token's first and last word, and the rest of its line
Row = dict[str, Any]


class _Contents(BaseModel):
    """What a token was. Positions count from its first word."""

    words: list[list[str]] = Field(min_length=2)  # _FIELDS, then the file's other columns if any
    heads: list[int]  # -1 for the word that takes the token's own arc
    ranges: list[Range]


def to_tokens(table: pa.Table, left_out: Counter[str]) -> pa.Table:
    """Merge the contiguous MWEs of the MWE column, and runs of `fixed` arcs."""
    words = Words(table)
    analysis = Analysis.of(words)
    spans = _mergeable(analysis, left_out)
    if not spans:
        return table
    head, tops = contracted(analysis, spans)
    starts = np.ones(len(words), bool)
    starts[[word for span in spans for word in span[1:]]] = False
    position = np.append(np.cumsum(starts) - 1, ROOT)
    edit = _Edit(table, words, np.flatnonzero(starts), [span[0] for span in spans])

    token_of = {word: span[0] for span in spans for word in span}
    cut: defaultdict[int, list[Range]] = defaultdict(list)
    for first, last, rest in edit.old_ranges():
        touched = [token_of[word] for word in range(first, last + 1) if word in token_of]
        if touched:
            cut[touched[0]].append((first - touched[0], last - touched[0], rest))
        else:
            edit.ranges.append((position[first], position[last], rest))
    rows = iter(edit.old_rows(list(token_of)))
    for span, top in zip(spans, tops, strict=True):
        members = [next(rows) for _ in span]
        inner = [analysis.head[word] if analysis.head[word] in span else top for word in span]
        heads = [-1 if w == top else int(h) - span[0] for w, h in zip(span, inner, strict=True)]
        fields = [list(member.values()) for member in members]
        contents = _Contents(words=fields, heads=heads, ranges=cut[span[0]])
        edit.rows[position[span[0]]] = _token(members, members[top - span[0]], contents)
    mwes = [(name, np.unique(position[list(span)])) for name, span in analysis.mwes.spans()]
    return edit.finished(position[head[starts]], mwes)


def _mergeable(analysis: Analysis, left_out: Counter[str]) -> list[Span]:
    """A token must lie wholly inside or outside every labelled MWE, or that one would be lost."""
    labelled = dict.fromkeys(span for _, span in analysis.mwes.spans())
    holders: defaultdict[int, set[Span]] = defaultdict(set)
    for span in labelled:
        for word in span:
            holders[word].add(span)
    spans = []
    for span in labelled | dict.fromkeys(runs(analysis.continues_fixed())):
        if all(holders[word] == holders[span[0]] for word in span):
            spans.append(span)
        else:
            left_out["overlapping"] += 1
    return [spans[position] for position in contiguous(spans, left_out)]


def _token(members: list[Row], top: Row, contents: _Contents) -> Row:
    kept = quote(contents.model_dump_json(), safe='[]{},:"')
    spacing = [_NO_SPACE] * (_NO_SPACE in members[-1]["misc"].split("|"))
    lemmas = [member["form" if member["lemma"] == "_" else "lemma"] for member in members]
    return top | {
        "form": JOINER.join(member["form"] for member in members),
        "lemma": JOINER.join(lemmas) if any(m["lemma"] != "_" for m in members) else "_",
        "misc": "|".join([_KEY + kept, *spacing]),
    }


def from_tokens(table: pa.Table) -> pa.Table:
    """Split the tokens again. A token's arc and dependents go to the word that headed it."""
    words = Words(table)
    misc = words.written("misc")
    marked = np.flatnonzero(mask_of(pc.match_substring(misc.values, _KEY))[misc.codes])
    tokens = {
        word: _contents(found[1], words, word)
        for word in marked.tolist()
        if (found := _KEPT.search(misc.values[misc.codes[word]].as_py()))
    }
    if not tokens:
        return table
    analysis, sizes = Analysis.of(words), np.ones(len(words), np.int64)
    sizes[list(tokens)] = [len(contents.words) for contents in tokens.values()]
    first = offsets_of(sizes)
    top = np.append(first[:-1], ROOT)
    top[list(tokens)] += [contents.heads.index(-1) for contents in tokens.values()]
    edit = _Edit(table, words, owners(first), list(tokens))
    edit.ranges = [(first[a], first[b + 1] - 1, rest) for a, b, rest in edit.old_ranges()]
    head = top[analysis.head][edit.source]
    for (token, contents), own in zip(tokens.items(), edit.old_rows(list(tokens)), strict=True):
        start = first[token]
        edit.ranges += [(start + a, start + b, rest) for a, b, rest in contents.ranges]
        for word, (fields, above) in enumerate(zip(contents.words, contents.heads, strict=True)):
            edit.rows[start + word] = own | dict(zip(own, fields, strict=False))
            if above >= 0:
                head[start + word] = start + above
        edit.rows[top[token]]["deprel"] = own["deprel"]
    mwes = [
        (name, np.concatenate([np.arange(first[token], first[token + 1]) for token in span]))
        for name, span in analysis.mwes.spans()
    ]
    return edit.finished(head, mwes)


def _contents(kept: str, words: Words, word: int) -> _Contents:
    try:
        contents = _Contents.model_validate(json.loads(unquote(kept)))
        heads, size = contents.heads, len(contents.words)
        if len(heads) == size and heads.count(-1) == 1 and -1 <= min(heads) <= max(heads) < size:
            return contents
    except (ValueError, ValidationError):
        pass
    line = words.table["line"][words.sentence[word]]
    raise UserError(f"the sentence at line {line} has a damaged {_KEY} in MISC")


class _Edit:
    """A table whose words are about to be replaced. New word `i` starts as old `source[i]`."""

    def __init__(self, table: pa.Table, words: Words, source: Array, changed: list[int]) -> None:
        self.changed = sentence_mask(words.offsets, np.array(changed))
        self.table = with_columns(table, **stale_columns(table, words, self.changed))
        self.words, self.source = words, source
        self.offsets = np.searchsorted(source, words.offsets)
        self.rows: dict[int, Row] = {}
        self.ranges: list[Range] = []
        self._old = {name: words.written(name).to_array() for name in _FIELDS}
        others = column_of(words.table, "other_fields")
        self._has_others = self.changed & (lengths_of(others) > 0)
        if self._has_others.any():
            held = np.repeat(lengths_of(others) > 0, np.diff(words.offsets))
            spread = others.flatten().take(pa.array(np.cumsum(held) - 1, mask=~held))
            self._old["other_fields"] = spread.fill_null("_")

    def old_rows(self, words: list[int]) -> list[Row]:
        rows: list[Row] = pa.table(self._old).take(words).to_pylist()
        return rows

    def old_ranges(self) -> list[Range]:
        """The multiword tokens of the changed sentences, by positions in the batch."""
        extras = column_of(self.table, "extra_lines").filter(self.changed).to_pylist()
        return [
            (start + int(found[1]) - 1, min(start + int(found[2]) - 1, stop - 1), found[3])
            for lines, start, stop in zip(
                extras,
                self.words.offsets[:-1][self.changed].tolist(),
                self.words.offsets[1:][self.changed].tolist(),
                strict=True,
            )
            for extra in lines or []
            if (found := _RANGE.fullmatch(extra["line"])) and 0 < int(found[1]) <= stop - start
        ]

    def finished(self, head: Array, mwes: list[tuple[str, Array]]) -> pa.Table:
        """`head` has positions among the new words; `mwes` are the old ones, in their order."""
        table, offsets, changed = self.table, self.offsets, self.changed
        ids = head_ids_of(head, offsets)
        values = {
            "head": pa.array(ids, mask=self.words.head_ids[self.source] < 0),
            "deps": pa.repeat(pa.scalar("_"), len(ids)),
        }
        chosen = self.source.copy()
        chosen[list(self.rows)] = len(self.words) + np.arange(len(self.rows))
        for name, old in self._old.items():
            new = pa.array([row[name] for row in self.rows.values()], pa.string())
            values[name] = pa.concat_arrays([old.cast(pa.string()), new]).take(chosen)
        columns = {
            name: word_column(
                table, name, offsets, new, self._has_others if name == "other_fields" else changed
            )
            for name, new in values.items()
        }
        moved = Mwes.from_spans((name, span.tolist()) for name, span in mwes)
        moved.probability[:] = Mwes.from_table(self.words.table).probability
        columns["extra_lines"] = self._extra_lines()
        return with_labels(with_columns(table, **columns), moved, offsets, changed)

    def _extra_lines(self) -> pa.Array:
        lines: list[list[Row]] = [[] for _ in self.changed]
        sentence = owners(self.offsets)
        for first, last, rest in sorted(self.ranges):
            row = sentence[min(max(first, 0), len(sentence) - 1)]
            start, stop = first - self.offsets[row], last - self.offsets[row]
            lines[row].append({"after": start, "line": f"{start + 1}-{stop + 1}{rest}"})
        new = pa.array(lines, SCHEMA.field("extra_lines").type)
        return pc.if_else(self.changed, new, column_of(self.table, "extra_lines"))
