"""Every preset. Its folder has `model.py` and `training.py`, imported when used."""

from pkgutil import resolve_name
from typing import Any, Literal

from vine_ray.errors import UserError

# Each preset's folder, and the prefix of its classes: "Fast" for FastModel and FastRecipe.
PRESETS = {
    "fast": ("fast", "Fast"),
    "accurate": ("accurate", "Accurate"),
    "paper": ("paper", "Global"),
    "paper-local": ("paper", "Local"),
    "joint": ("joint", "Joint"),
    "atilf": ("atilf", "Atilf"),
    "analyser": ("analyser", "Analyser"),
}
_PARTS = {"model": "model:{}Model", "recipe": "training:{}Recipe"}


def preset_part(preset: str, part: Literal["model", "recipe"]) -> Any:
    if preset not in PRESETS:
        raise UserError(f"This vine-ray has no preset '{preset}', only {', '.join(PRESETS)}")
    folder, prefix = PRESETS[preset]
    return resolve_name(f"vine_ray.systems.{folder}.{_PARTS[part].format(prefix)}")
