"""`nlp.add_pipe("vine_ray")`: MWEs on a spaCy `Doc`.

spaCy imports this for every pipeline that it loads, so the rest of the package is imported late.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import spacy.tokens.doc
from spacy.language import Language
from spacy.tokens import Doc, Span, Token
from spacy.util import minibatch

from vine_ray.errors import UserError

if TYPE_CHECKING:
    from vine_ray.api import Identifier

# An MWE is stored as plain values, which survive Doc.to_bytes, under the key of an extension of its
# first token, which Span.as_doc and Doc.from_docs move. Its words are given by their characters,
# since retokenising renumbers tokens.
_STORED = ("._.", "vine_ray_mwes")
_POINTERS = ("._.", "vine_ray_starts")  # how far before a token each of its MWEs is stored
_CATEGORY = ("._.", "mwe")  # stored rather than computed, or Doc.to_json would not write it
_MODEL_FILES = (".json", ".safetensors", ".md")


class DocMwe(dict[str, Any]):
    """A dictionary of plain values, since `Doc.to_json` takes nothing else, and its tokens."""

    def __init__(self, tokens: Sequence[Token], **values: Any) -> None:
        super().__init__(token_ids=[token.i for token in tokens], **values)
        self.tokens: tuple[Token, ...] = tuple(tokens)
        self.category: str = values["category"]
        self.probability: float | None = values["probability"]
        self.lemmas: tuple[str, ...] = tuple(values["lemmas"])

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((self.category, *self["token_ids"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # spaCy's tokens cannot be pickled or copied

    @property
    def span(self) -> Span:
        """From its first word to its last, gaps included."""
        first, last = self.tokens[0], self.tokens[-1]
        return Span(first.doc, first.i, last.i + 1, self.category)


def _data(doc: Doc) -> dict[Any, Any]:
    """spaCy's own types allow only strings as keys, although it uses tuples."""
    return doc.user_data


def _keys(doc: Doc, *kinds: tuple[str, str]) -> list[Any]:
    """Of tokens only: a span's attribute of the same name has an end."""
    tuples = (key for key in _data(doc) if isinstance(key, tuple))
    return [key for key in tuples if key[:2] in kinds and key[3] is None]


def _span(doc: Doc, start: int, end: int, **labels: Any) -> Span:
    span = doc.char_span(start, end, alignment_mode="expand", **labels)
    return doc[:0] if span is None else span


def _stored_at(doc: Doc, first: int) -> Iterator[DocMwe]:
    """A word that was split gives all its tokens, and a merged one the token that holds it."""
    length = doc[-1].idx + len(doc[-1]) if len(doc) else 0
    for words, category, probability, lemmas in _data(doc).get((*_STORED, first, None), ()):
        places = [[first + start, first + end] for start, end in words]
        if places[0][0] >= 0 and places[-1][1] <= length:  # not so in a part of a Doc
            tokens = {token.i: token for place in places for token in _span(doc, *place)}
            yield DocMwe(
                list(tokens.values()),
                category=category,
                probability=probability,
                lemmas=list(lemmas),
                characters=places,
            )


def _firsts(doc: Doc) -> list[int]:
    return sorted(key[2] for key in _keys(doc, _STORED))


def mwes_of(doc: Doc) -> list[DocMwe]:
    return [mwe for first in _firsts(doc) for mwe in _stored_at(doc, first)]


def mwes_with(token: Token) -> list[DocMwe]:
    distances = _data(token.doc).get((*_POINTERS, token.idx, None), ())
    near = (mwe for distance in distances for mwe in _stored_at(token.doc, token.idx - distance))
    return [mwe for mwe in near if token.i in mwe["token_ids"]]


def set_mwes(doc: Doc, mwes: Iterable[Mapping[str, Any]]) -> None:
    """`Doc.from_json` calls this too."""
    for key in _keys(doc, _STORED):
        del doc.user_data[key]
    for mwe in mwes:
        first = _span(doc, *mwe["characters"][0]).start_char
        words = [(start - first, end - first) for start, end in mwe["characters"]]
        stored = _data(doc).setdefault((*_STORED, first, None), [])
        stored.append((words, mwe["category"], mwe["probability"], tuple(mwe["lemmas"])))
    _mark_tokens(doc)
    doc.spans["mwes"] = [mwe.span for mwe in mwes_of(doc)]


def _mark_tokens(doc: Doc) -> None:
    data = _data(doc)
    for key in _keys(doc, _POINTERS, _CATEGORY):
        del data[key]
    # Doc.to_json refuses an attribute that has no value anywhere.
    data[*_CATEGORY, 0 if len(doc) else None, None] = ""
    for first in _firsts(doc):
        for mwe in _stored_at(doc, first):
            for token in mwe.tokens:
                pointers = data.setdefault((*_POINTERS, token.idx, None), [])
                pointers += {token.idx - first} - set(pointers)
                before = data.get(key := (*_CATEGORY, token.idx, None))
                data[key] = f"{before};{mwe.category}" if before else mwe.category


class _Retokenizer(spacy.tokens.doc.Retokenizer):  # type: ignore[name-defined]
    """spaCy leaves a span group's token numbers stale, and has no hook to mend them."""

    def __init__(self, doc: Doc) -> None:
        super().__init__(doc)
        self._doc = doc

    def __exit__(self, *error: object) -> None:
        doc = self._doc
        has_mwes = bool(_keys(doc, _STORED))
        spans = doc.spans.get("mwes", ()) if has_mwes else ()
        places = [(span.start_char, span.end_char, span.label) for span in spans]
        super().__exit__(*error)
        for number, (start, end, label) in enumerate(places):
            doc.spans["mwes"][number] = _span(doc, start, end, label=label)
        if has_mwes:
            _mark_tokens(doc)


spacy.tokens.doc.Retokenizer = _Retokenizer  # type: ignore[attr-defined]
Doc.set_extension("mwes", getter=mwes_of, setter=set_mwes, force=True)
Token.set_extension("mwes", getter=mwes_with, force=True)
Token.set_extension("mwe", default="", force=True)


@Language.factory(
    "vine_ray",
    default_config={
        "model": None,
        "categories": [],
        "min_probability": 0.0,
        "lexicon": None,
        "vectors": None,
        "force": False,
    },
    assigns=["doc._.mwes", "doc.spans", "token._.mwe", "token._.mwes"],
)
def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    categories: list[str],
    min_probability: float,
    lexicon: str | None,
    vectors: str | None,
    force: bool,
) -> "MweComponent":
    """By default the model is the bundled one of the pipeline's language."""
    options = {
        "model": model or nlp.lang or "",
        "categories": categories,
        "min_probability": min_probability,
        "lexicon": lexicon,
        "vectors": vectors,
        "force": force,
    }
    return MweComponent(options, nlp.pipe_labels.get("parser", []))


class MweComponent:
    """A saved pipeline holds copies of the user's own model and list, so it can be moved."""

    def __init__(self, options: dict[str, Any], relations: Sequence[str]) -> None:
        from vine_ray.storage.locations import Location

        self._options, self._relations = options, relations
        self._identifier: Identifier | None = None
        self._own: dict[str, Location] = {}  # the model and the list, unless bundled
        if options["lexicon"]:
            self._own["lexicon"] = Location.of(options["lexicon"])
        if not _is_bundled(options["model"]):
            self._own["model"] = Location.of(options["model"])
        # spaCy makes the component before it says where the saved copies are, so files that are
        # not here are reported on first use.
        if all(place.is_local and place.exists() for place in self._own.values()):
            self._identifier = self._load()

    @property
    def identifier(self) -> "Identifier":
        self._identifier = self._identifier or self._load()
        return self._identifier

    def _load(self) -> "Identifier":
        from vine_ray.api import load
        from vine_ray.systems.spacy.choice import warn_of_other_scheme

        found: dict[str, Any] = {name: at.url for name, at in self._own.items() if at.exists()}
        identifier = load(**self._options | found)
        warn_of_other_scheme(identifier.card, "The pipeline", self._relations)
        return identifier

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        from vine_ray.storage.locations import Location

        self._identifier = self.identifier  # so that nothing is saved that cannot be loaded
        for name in ("model", "lexicon"):
            folder, own = Location.of(Path(path) / name), self._own.get(name)
            files = [own] if own else []
            if own and name == "model":
                files = [own / each for each in own.files() if each.endswith(_MODEL_FILES)]
            for file in files:
                (folder / file.name).write(file.read())
            for earlier in folder.files().keys() - {file.name for file in files}:
                (folder / earlier).remove()

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "MweComponent":
        from vine_ray.storage.locations import Location

        for name in self._own:
            folder = Location.of(Path(path) / name)
            if files := folder.files():
                self._own[name] = folder if name == "model" else folder / min(files)
                self._identifier = None
        self._identifier = self.identifier
        return self

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        card = self.identifier.card
        for batch in minibatch(docs, batch_size):
            if not card.analyser_file and not all(doc.has_annotation("DEP") for doc in batch):
                raise UserError("With this model, vine_ray must come after a dependency parser")
            found: list[list[dict[str, Any]]] = [[] for _ in batch]
            for mwe in self.identifier.annotate(batch):
                fields = ("characters", "category", "probability", "lemmas")
                found[int(mwe.doc_id or 0)].append({name: getattr(mwe, name) for name in fields})
            for doc, mwes in zip(batch, found, strict=True):
                set_mwes(doc, mwes)
                yield doc


def _is_bundled(model: str) -> bool:
    from vine_ray.store.bundled import bundled_models
    from vine_ray.store.loading import model_folder

    bundled = bundled_models()
    return model in bundled and model_folder(model) == bundled[model]
