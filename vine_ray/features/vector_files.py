"""Read word vectors from fastText's and spaCy's files."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vine_ray.arrays import Array
from vine_ray.errors import UserError, import_extra
from vine_ray.storage.failures import reading
from vine_ray.storage.locations import Location

SPACY = "spacy:"


class VectorTable(NamedTuple):
    words: list[str]
    rows: Array  # of each word in the matrix
    matrix: Array
    subwords: tuple[int, int, int] = (0, 0, 0)  # fastText's minn, maxn and bucket
    owner: object = None  # of the matrix's memory, which fastText frees with its model


def read_vectors(source: str, scratch: Path) -> VectorTable:
    """The matrix may be mapped from a file in `scratch`."""
    if source.startswith(SPACY):
        return _read_spacy(source.removeprefix(SPACY))
    location = Location.of(source)
    with reading(location):
        if location.extension == "bin":
            return _read_bin(location, scratch)
        if location.extension in ("vec", "txt"):
            return _read_vec(location, scratch)
        raise UserError("vectors are a fastText .bin or .vec file, or spacy:NAME_OR_FOLDER")


def _read_bin(location: Location, scratch: Path) -> VectorTable:
    fasttext = import_extra("fasttext", "fasttext")
    path = location.url
    if not location.is_local or location.compression:
        path = str(scratch / "download.bin")
        with location.open() as stream, open(path, "wb") as copy:
            shutil.copyfileobj(stream, copy, 16 << 20)
    try:
        model = fasttext.load_model(path)
    except (ValueError, RuntimeError, MemoryError) as error:
        raise UserError(f"not a fastText model ({error})") from None
    if model.is_quantized():
        raise UserError("a quantised fastText model has no word vectors to share")
    words, settings = model.get_words(on_unicode_error="replace"), model.f.getArgs()
    matrix = np.asarray(model.f.getInputMatrix())
    if Path(path).stat().st_size < matrix.nbytes:  # fastText reads past the end in silence
        raise UserError("truncated")
    subwords = (settings.minn, settings.maxn, len(matrix) - len(words))
    return VectorTable(words, np.arange(len(words)), matrix, subwords, model)


def _read_vec(location: Location, scratch: Path) -> VectorTable:
    words: list[str] = []
    promised, size = None, 0
    with location.open() as stream, (scratch / "rows").open("wb") as rows:
        for number, line in enumerate(stream, 1):
            # Only an ASCII space separates fields: words may hold other kinds.
            fields = line.removeprefix(b"\xef\xbb\xbf").rstrip(b" \r\n").split(b" ")
            if fields == [b""]:
                continue
            if not size and len(fields) == 2 and all(map(bytes.isdigit, fields)):
                promised, size = map(int, fields)
                continue
            size = size or len(fields) - 1
            try:
                vector = np.array(fields[1:], np.float32)
            except ValueError:
                vector = np.zeros(0, np.float32)
            if not size or len(vector) != size or not np.isfinite(vector).all():
                raise UserError(
                    f"line {number} is not a word and {size} numbers, with spaces between"
                )
            words.append(fields[0].decode(errors="replace"))
            rows.write(vector.tobytes())
    if not words or len(words) < (promised or 0):
        raise UserError(f"truncated: it holds {len(words)} vectors of {promised or 'any'}")
    matrix = np.memmap(scratch / "rows", np.float32, "r", shape=(len(words), size))
    return VectorTable(words, np.arange(len(words)), matrix)


def spacy_folder(name: str) -> Path:
    """The folder with a pipeline's vocabulary, given a package name or a path."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        spacy = import_extra("spacy", "spacy")
        if not spacy.util.is_package(name):
            raise UserError(f"{SPACY}{name} is neither a folder nor an installed spaCy pipeline")
        folder = spacy.util.get_package_path(name)
    for vocabulary in (*folder.glob("vocab"), *folder.glob("*/vocab")):
        return vocabulary.parent.resolve()
    raise UserError(f"{SPACY}{name} is not a spaCy pipeline: it has no vocab folder")


def _read_spacy(name: str) -> VectorTable:
    vocab = import_extra("spacy.vocab", "spacy").Vocab().from_disk(spacy_folder(name) / "vocab")
    vectors = vocab.vectors
    if not vectors.key2row:
        raise UserError(f"{SPACY}{name} has no table of word vectors: use an _md or _lg pipeline")
    known = {
        vocab.strings[key]: row for key, row in vectors.key2row.items() if key in vocab.strings
    }
    return VectorTable(list(known), np.fromiter(known.values(), np.int64), vectors.data)
