"""What storage errors mean: wait, blame the file, or tell the user."""

import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from vine_ray.errors import UserError
from vine_ray.storage.locations import Location, without_secrets
from vine_ray.storage.outages import http_status, is_transient
from vine_ray.storage.outages import with_retries as with_retries

_STORAGE_LIBRARIES = "botocore aiobotocore aiohttp huggingface_hub httpx httpx2 ftplib".split()
_DAMAGE = ("ZstdError", "ArrowInvalid", "BadZipFile", "ReadError")


def explain(error: BaseException) -> str | None:
    """A message for an error that is the user's or the storage's, or None for one of ours."""
    library = type(error).__module__.partition(".")[0]
    if isinstance(error, OSError) and error.strerror and error.filename:
        return without_secrets(f"{error.filename}: {error.strerror}")
    if isinstance(error, UserError):
        return without_secrets(str(error))
    if isinstance(error, OSError) or library in _STORAGE_LIBRARIES:
        return without_secrets(f"Storage error: {type(error).__name__}: {error}")
    return None


def about(location: Location, error: UserError) -> UserError:
    """The error, starting with the file's name."""
    return error if str(error).startswith(str(location)) else UserError(f"{location}: {error}")


@contextmanager
def reading(location: Location) -> Iterator[None]:
    """Blame the file for whatever its contents make go wrong."""
    try:
        yield
    except UserError as error:
        raise about(location, error) from None
    except FileNotFoundError:
        raise UserError(f"{location}: no such file") from None
    except (IsADirectoryError, PermissionError) as error:
        raise UserError(f"{location}: {error.strerror or error}") from None
    except Exception as error:
        if is_transient(error):
            raise
        if status := http_status(error):
            raise UserError(f"{location}: the server refuses it (HTTP {status})") from None
        damaged = (
            isinstance(error, EOFError | zlib.error | lzma.LZMAError)
            or type(error).__name__ in _DAMAGE
            or (isinstance(error, OSError) and error.errno is None)
        )
        if not damaged or type(error).__module__.partition(".")[0] in _STORAGE_LIBRARIES:
            raise
        cause = str(error).partition("\n")[0].rstrip(":")
        raise UserError(f"{location}: truncated or corrupt ({cause})") from None
