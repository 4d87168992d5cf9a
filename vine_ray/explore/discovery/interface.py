"""`discover`, for Python and for the command line."""

import os
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from vine_ray.errors import UserError
from vine_ray.explore.discovery.finding import Options, candidates
from vine_ray.explore.discovery.known import Known
from vine_ray.explore.discovery.passes import Corpus, Driver, encode, in_this_process
from vine_ray.explore.occurrences import READER
from vine_ray.explore.spreadsheet import check_table_name, write_table
from vine_ray.formats.documents.reader import DocumentReader, open_inputs
from vine_ray.formats.mwe_rows import CHARACTERS
from vine_ray.formats.parquet import adopt
from vine_ray.lexicon.word_lists import read_word_list
from vine_ray.run.annotator import Annotator, Notices
from vine_ray.run.one_file import OneFile
from vine_ray.run.stages import PART_WORDS, Batch, Chain
from vine_ray.storage.listing import Place
from vine_ray.storage.locations import Location
from vine_ray.store.knowledge import known_expressions

_UNUSED = ("xpos", "deps", "misc", "comments", *CHARACTERS)


def discover(
    corpus: Place | Sequence[Place] | pa.Table,
    *,
    model: Place | None = None,
    lexicon: Place | None = None,
    out: Place | None = None,
    pos: str | Sequence[str] = (),
    rank_by: str = "score",
    min_frequency: int = 5,
    limit: int = 1000,
    keep_known: bool = False,
) -> pa.Table:
    """A corpus's unknown combinations, best first. The options are those of `vine-ray discover`.

    The corpus is files, or a table such as `read` and `annotate_table` give.
    """
    tags = [pos] if isinstance(pos, str) else pos
    inputs = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    options = Options(tags, rank_by, min_frequency, limit, keep_known)
    return run(inputs, options, model=model, lexicon=lexicon, out=out)[0]


def run(
    inputs: Sequence[Place] | pa.Table,
    options: Options,
    *,
    model: Place | None,
    lexicon: Place | None,
    out: Place | None,
    names: dict[str, str] | None = None,
    driver: Driver = in_this_process,
) -> tuple[pa.Table, int]:
    """The candidates, and the corpus's size in words."""
    target = Location.of(out) if out else None
    if target:
        check_table_name(target)
        if lexicon and Location.of(lexicon) == target:
            raise UserError(f"{target} is also an input, and inputs are never overwritten")
    annotator = Annotator(model) if model else None
    known = _known(annotator, lexicon)
    if isinstance(inputs, pa.Table):
        file = target and OneFile(target, [], {})
        chain, notices = annotator.chain() if annotator else Chain(), Notices()
        slices = enumerate(Batch(adopt(inputs)).slices(PART_WORDS))
        parts = [encode(batch, number, chain, notices) for number, batch in slices]
        table, words = candidates(lambda action: map(action, parts), known, options)
    else:
        corpus = _corpus(inputs, annotator, names or {}, target)
        file = target and OneFile(target, corpus.sources, {})
        with driver(corpus) as over_parts:
            table, words = candidates(over_parts, known, options)
    if file:
        with file.writing({"words": words, "candidates": len(table)}) as stream:
            write_table(table, file.out, stream)
    return table, words


def _corpus(
    inputs: Sequence[Place],
    annotator: Annotator | None,
    names: dict[str, str],
    out: Location | None,
) -> Corpus:
    if annotator and annotator.takes_text:
        listing, reader, chain = annotator.open(inputs, names, out)
    else:
        wanted, chain = DocumentReader(PART_WORDS, True, names), Chain()
        listing, reader = open_inputs(inputs, wanted, out, parse=False)
    if not isinstance(reader, DocumentReader):
        return Corpus(listing.checked(), replace(READER, names=names, unused=_UNUSED), chain)
    if not chain.stages:
        raise UserError("Plain text needs a --model that can parse it: see `vine-ray models`")
    return Corpus(listing.checked(), replace(reader, labels=True), chain)


def _known(annotator: Annotator | None, lexicon: Place | None) -> Known:
    lemmas, categories, language = [], [], ""
    if annotator:
        lemmas = known_expressions(annotator.folder, annotator.card)["lemmas"].to_pylist()
        categories, language = list(annotator.card.categories), annotator.card.language
    entries = read_word_list(Location.of(lexicon), categories, language) if lexicon else []
    return Known(lemmas, entries, language)
