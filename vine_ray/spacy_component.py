"""`nlp.add_pipe("vine_ray")`: MWEs on a spaCy `Doc`.

spaCy imports this for every pipeline that it loads, so the rest of the package is imported late.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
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


@dataclass(frozen=True)
class DocMwe:
    tokens: tuple[Token, ...]
    category: str
    probability: float | None
    lemmas: tuple[str, ...]

    @property
    def span(self) -> Span:
        """From its first word to its last, gaps included."""
        first, last = self.tokens[0], self.tokens[-1]
        return Span(first.doc, first.i, last.i + 1, self.category)


def _keys(doc: Doc) -> list[Any]:
    return [key for key in doc.user_data if isinstance(key, tuple) and key[:2] == _STORED]


def _span(doc: Doc, start: int, end: int, **labels: Any) -> Span:
    span = doc.char_span(start, end, alignment_mode="expand", **labels)
    return doc[:0] if span is None else span


def mwes_of(doc: Doc) -> list[DocMwe]:
    """A word that was split gives all its tokens, and a merged one the token that holds it."""
    found, length = [], doc[-1].idx + len(doc[-1]) if len(doc) else 0
    for key in sorted(_keys(doc)):
        for words, category, probability, lemmas in doc.user_data[key]:
            places = [(key[2] + start, key[2] + end) for start, end in words]
            if places[0][0] >= 0 and places[-1][1] <= length:  # not so in a part of a Doc
                tokens = {token.i: token for place in places for token in _span(doc, *place)}
                found.append(DocMwe(tuple(tokens.values()), category, probability, tuple(lemmas)))
    return found


class _Retokenizer(spacy.tokens.doc.Retokenizer):  # type: ignore[name-defined]
    """spaCy leaves a span group's token numbers stale, and has no hook to mend them."""

    def __init__(self, doc: Doc) -> None:
        super().__init__(doc)
        self._doc = doc

    def __exit__(self, *error: object) -> None:
        doc = self._doc
        spans = doc.spans.get("mwes", ()) if _keys(doc) else ()
        places = [(span.start_char, span.end_char, span.label) for span in spans]
        super().__exit__(*error)
        for number, (start, end, label) in enumerate(places):
            doc.spans["mwes"][number] = _span(doc, start, end, label=label)


spacy.tokens.doc.Retokenizer = _Retokenizer  # type: ignore[attr-defined]
Doc.set_extension("mwes", getter=mwes_of, force=True)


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
    assigns=["doc._.mwes", "doc.spans"],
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
    from vine_ray.api import load
    from vine_ray.systems.spacy.choice import warn_of_other_scheme

    identifier = load(
        model or nlp.lang or "",
        categories=categories,
        min_probability=min_probability,
        lexicon=lexicon,
        vectors=vectors,
        force=force,
    )
    warn_of_other_scheme(identifier.card, "The pipeline", nlp.pipe_labels.get("parser", []))
    return MweComponent(identifier)


class MweComponent:
    def __init__(self, identifier: "Identifier") -> None:
        self.identifier = identifier

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        card = self.identifier.card
        for batch in minibatch(docs, batch_size):
            if not card.analyser_file and not all(doc.has_annotation("DEP") for doc in batch):
                raise UserError("With this model, vine_ray must come after a dependency parser")
            for doc in batch:
                for key in _keys(doc):
                    del doc.user_data[key]
            for mwe in self.identifier.annotate(batch):
                doc, places = batch[int(mwe.doc_id or 0)], mwe.characters or ()
                first = _span(doc, *places[0]).start_char
                words = [(start - first, end - first) for start, end in places]
                stored = doc.user_data.setdefault((*_STORED, first, None), [])
                stored.append((words, mwe.category, mwe.probability, mwe.lemmas))
            for doc in batch:
                doc.spans["mwes"] = [mwe.span for mwe in mwes_of(doc)]
                yield doc
