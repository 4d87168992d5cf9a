"""The errors that a user can put right."""

import importlib
from types import ModuleType


class UserError(Exception):
    """Bad input or settings. The message is shown without a traceback."""


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError(
            f"This needs the package '{module}'. "
            f"Install vine-ray with its '{extra}' extra: pip install '.[{extra}]'"
        ) from error
