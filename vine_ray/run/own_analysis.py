"""Let a model analyse, for its own use, the sentences whose parse it could not read.

`Analyse` puts the analyser's columns in the place of the user's, and `Restore` puts the user's back
once the MWEs are found. Only a sentence that had no parse keeps the analyser's.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.arrays import Array, group_offsets, offsets_of, owners
from vine_ray.run.stages import ANALYSIS, Batch, Stage
from vine_ray.store.profile import RENAMED_RELATIONS, UD_RELATIONS, Profile
from vine_ray.systems.analyser.analyser import Analyser
from vine_ray.table.mwes import Mwes
from vine_ray.table.schema import SCHEMA, column_of, lengths_of, lists_of, mask_of, with_columns
from vine_ray.table.words import BLANK, Words

_GIVEN = "_given_"  # before the name of each of the user's columns, while it is set aside
_TOKEN = "_token"  # for each word of an analysed sentence, its position among the user's words


class Analyse(Stage):
    reads = writes = ANALYSIS

    def __init__(self, analyser: Analyser, profile: Profile, *, force: bool) -> None:
        self._analyser, self._force, self._tags = analyser, force, set(profile.upos)
        self._relations = {name.partition(":")[0] for name in profile.relations}
        self._relations |= {*UD_RELATIONS, *RENAMED_RELATIONS}

    def __call__(self, batch: Batch) -> pa.Table:
        words, rows = batch.words, np.zeros(len(batch.table), bool)
        for reason, sentences in self.reasons(words).items():
            batch.counts[f"sentences_{reason}"] += int(np.count_nonzero(sentences & ~rows))
            rows |= sentences
        if not rows.any():
            return batch.table
        table, chosen = batch.table, Batch(batch.table.filter(rows))
        # Words that the user gets a tree for must stay as they are.
        found = [
            self._analysed(piece.words, may_split=~piece.words.unparsed)
            for piece in chosen.slices(self._analyser.part_words)
        ]
        given = {_GIVEN + name: column_of(table, name) for name in ANALYSIS}
        place = pa.array(np.cumsum(rows) - 1, mask=~rows)
        own = pa.concat_tables(found).combine_chunks().take(place)
        columns = {name: _either(rows, own, table, name) for name in ANALYSIS}
        return with_columns(table, **columns, **given, **{_TOKEN: column_of(own, _TOKEN)})

    def _analysed(self, tokens: Words, may_split: Array) -> pa.Table:
        columns, first = self._analyser.parse_tokens(tokens, may_split)
        token = owners(first)
        within_sentence = token - tokens.offsets[tokens.sentence[token]]
        positions = lists_of(first[tokens.offsets], pa.array(within_sentence))
        plain = {name: column.cast(SCHEMA.field(name).type) for name, column in columns.items()}
        return pa.table({**plain, _TOKEN: positions})

    def reasons(self, words: Words) -> dict[str, Array]:
        """The sentences to analyse, by the words that tell the user why."""
        reasons = {"with_no_parse,_which_the_model_parsed": words.unparsed}
        if self._force:
            return reasons

        def share(flags: Array) -> Array:
            if not flags.any():
                return np.zeros(len(words.table))
            return np.diff(offsets_of(flags)[words.offsets]) / np.diff(words.offsets).clip(1)

        tags, relations = words["upos"], words["deprel"]
        foreign = [
            name
            for name in relations.values.to_pylist()
            if name.partition(":")[0] not in self._relations and name not in (*BLANK, "-")
        ]
        unknown_tags = set(tags.values.to_pylist()) - self._tags - set(BLANK)
        lacking = words.lemmaless, tags.among(BLANK), relations.among(BLANK)
        other = (share(relations.among(foreign)) > 0) | (share(tags.among(unknown_tags)) > 0.5)
        own_use = "which_the_model_analysed_for_its_own_use"
        return reasons | {
            f"with_no_lemmas,_tags_or_relations,_{own_use}": np.max([*map(share, lacking)], 0) == 1,
            f"in_another_label_scheme,_{own_use}": other,
        }


class Restore(Stage):
    reads = writes = (*ANALYSIS, "mwes")

    def __call__(self, batch: Batch) -> pa.Table:
        own = batch.table
        if _TOKEN not in own.column_names:
            return own
        aside = [_GIVEN + name for name in ANALYSIS]
        given = {name: column_of(own, _GIVEN + name) for name in ANALYSIS}
        table = with_columns(own.drop_columns([*aside, _TOKEN]), **given)
        words = Words(table)
        columns = {"mwes": _on_given_words(batch, words)}
        if words.unparsed.any():
            columns["head"] = _either(words.unparsed, own, table, "head")
            columns["head_text"] = pc.if_else(words.unparsed, None, column_of(table, "head_text"))
            for name in ("lemma", "upos", "feats", "deprel"):
                filled = offsets_of(~words.written(name).among((*BLANK, "-")))[words.offsets]
                columns[name] = _either(words.unparsed & (np.diff(filled) == 0), own, table, name)
        return with_columns(table, **columns)


def _either(rows: Array, chosen: pa.Table, other: pa.Table, name: str) -> pa.Array:
    plain = SCHEMA.field(name).type
    return pc.if_else(rows, *(column_of(table, name).cast(plain) for table in (chosen, other)))


def _on_given_words(batch: Batch, given: Words) -> pa.Array:
    """The MWEs, with each word that was split out of a token replaced by that token."""
    own, tokens = batch.words, column_of(batch.table, _TOKEN)
    position = np.arange(len(own)) - own.offsets[own.sentence]
    position[(lengths_of(tokens) > 0)[own.sentence]] = np.asarray(tokens.flatten())
    mwes = Mwes.from_table(own.table)
    members = (position + given.offsets[own.sentence])[mwes.words]
    mwe, members = np.divmod(np.unique(owners(mwes.offsets) << 32 | members), 1 << 32)
    bounds = group_offsets(mwe, len(mwes))
    moved = Mwes(bounds, members, mwes.category, mwes.categories, mwes.probability)
    return moved.distinct().to_column(given.offsets, mask_of(batch.table["mwes"].is_null()))
