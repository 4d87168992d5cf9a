"""The parser whose output a model understands."""

import logging
from collections.abc import Sequence

from vine_ray.errors import UserError
from vine_ray.store.card import Card
from vine_ray.systems.spacy.pipeline import Parser, follows_ud

_LOG = logging.getLogger(__name__)


def choose_parser(card: Card, source: str | None, *, force: bool = False) -> Parser:
    """The pipeline named by `source`, or else the one that the model was trained with."""
    trained = card.parser
    if source:
        parser = Parser.find(source)
    elif trained is None:
        raise UserError(
            "Raw text needs a parser, and this model has no analyser. Give --parser spacy:NAME, "
            "or train it with --analyser"
        )
    else:
        try:
            parser = Parser.find(trained.source)
        except UserError as error:
            raise UserError(
                f"The model was trained with the parser {trained.name}, but {error}. "
                "Install it, or say where it is with --parser"
            ) from None
    if trained and trained.fingerprint != parser.fingerprint and not force:
        raise UserError(
            f"The model was trained on the parses of {trained.name}, and {parser.source} is "
            f"another pipeline ({parser.name}). Train it again with this one, or use --force"
        )
    parser.load()  # fail here, rather than once for each file
    warn_of_other_scheme(card, parser.name, parser.relations)
    return parser


def warn_of_other_scheme(card: Card, pipeline: str, relations: Sequence[str]) -> None:
    if (
        not card.analyser_file
        and relations
        and follows_ud(relations) != follows_ud(card.profile.relations)
    ):
        _LOG.warning(
            "Warning: %s labels its trees in another scheme than the model's training data, so "
            "MWEs will be missed. Train a model for it with `vine-ray train --parser`.",
            pipeline,
        )
