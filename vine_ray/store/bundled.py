"""The models that come with the package, and what their makers say of them."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from vine_ray.errors import UserError
from vine_ray.storage.locations import Location
from vine_ray.store.card import CARD_FILE

FOLDER = Path(__file__).parent.parent / "bundled"
ABOUT_FILE = "about.json"
ALL_CATEGORIES = "*"


class Recall(BaseModel):
    gold: int  # how many MWEs it rests on
    recall: float


class HeldOutScores(BaseModel):
    corpus: str
    precision: float
    recall: float
    f1: float
    # Of MWEs that training had and had not: by category, and for all under ALL_CATEGORIES.
    seen: dict[str, Recall] = {}
    unseen: dict[str, Recall] = {}


class About(BaseModel):
    title: str
    training_data: str
    limits: str
    credit: str
    licence: str
    non_commercial: bool
    test_scores: HeldOutScores | None = None  # an adapted model has none


def bundled_models() -> dict[str, Location]:
    cards = sorted(FOLDER.glob(f"*/{CARD_FILE}"))
    return {card.parent.name: Location.of(card.parent) for card in cards}


def read_about(folder: Location) -> About | None:
    try:
        return About.model_validate_json((folder / ABOUT_FILE).read())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        raise UserError(f"{folder / ABOUT_FILE} is damaged: {error}") from None


def licence_notice(folder: Location) -> str | None:
    about = read_about(folder)
    if about is None or not about.non_commercial:
        return None
    return f"The model '{folder.name}' is for non-commercial use only ({about.licence})."
