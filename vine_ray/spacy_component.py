"""`nlp.add_pipe("vine_ray")`: MWEs on a spaCy `Doc`.

spaCy imports this for every pipeline that it loads, so the rest of the package is imported late.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from spacy.language import Language
from spacy.tokens import Doc, Span, Token
from spacy.util import minibatch

from vine_ray.errors import UserError

if TYPE_CHECKING:
    from vine_ray.api import Identifier

_STORED = "vine_ray.mwes"  # plain values, which survive Doc.to_bytes and other processes


@dataclass(frozen=True)
class DocMwe:
    tokens: tuple[Token, ...]
    category: str
    probability: float | None

    @property
    def lemmas(self) -> tuple[str, ...]:
        return tuple(token.lemma_ for token in self.tokens)

    @property
    def span(self) -> Span:
        """From its first word to its last, gaps included."""
        first, last = self.tokens[0], self.tokens[-1]
        return Span(first.doc, first.i, last.i + 1, self.category)


def mwes_of(doc: Doc) -> list[DocMwe]:
    return [
        DocMwe(tuple(doc[position] for position in positions), category, probability)
        for positions, category, probability in doc.user_data.get(_STORED, ())
    ]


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
    requires=["token.dep", "token.head"],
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
        from vine_ray.formats.interchange import as_arrays
        from vine_ray.systems.spacy.tokens import analyses, sentences_of
        from vine_ray.table.schema import sentence_table

        for batch in minibatch(docs, batch_size):
            if not all(doc.has_annotation("DEP") for doc in batch):
                raise UserError("The vine_ray component must come after a dependency parser")
            sentences = [sentence for doc in batch for sentence in sentences_of(doc)]
            forms = [[token.text for token in sentence] for sentence in sentences]
            table = sentence_table(as_arrays({"form": forms, **analyses(sentences)}))
            for doc in batch:
                doc.user_data[_STORED] = []
            for mwe in self.identifier.annotate(table):
                tokens = [sentences[mwe.sentence][word - 1] for word in mwe.words]
                stored = [token.i for token in tokens], mwe.category, mwe.probability
                tokens[0].doc.user_data[_STORED].append(stored)
            for doc in batch:
                doc.spans["mwes"] = [mwe.span for mwe in mwes_of(doc)]
                yield doc
