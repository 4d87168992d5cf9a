"""What storage errors mean: wait, blame the file, or tell the user."""

import errno
import lzma
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from vine_ray.errors import UserError
from vine_ray.storage.locations import Location, without_secrets

_STORAGE_LIBRARIES = ("botocore", "aiobotocore", "aiohttp", "huggingface_hub", "httpx")
_REMOTE_IO = 121  # what s3fs makes of a server's internal error
_Result = TypeVar("_Result")


def is_transient(error: BaseException) -> bool:
    """Whether a storage error may go away by itself, as when a server restarts."""
    kinds = {kind.__name__ for kind in type(error).__mro__}
    network = {"ConnectionError", "TimeoutError", "HTTPClientError", "ClientPayloadError"}
    network |= {"ClientConnectionError", "IncompleteReadError"}
    busy = isinstance(error, OSError) and error.errno in (errno.EBUSY, errno.EIO, _REMOTE_IO)
    return busy or bool(kinds & network)


def patiently(action: Callable[[], _Result]) -> _Result:
    """Do something with storage, waiting out an outage of up to two minutes."""
    for pause in (0.5, 1, 2, 4, 8, 15, 30, 30, 30):
        try:
            return action()
        except Exception as error:
            if not is_transient(error):
                raise
            time.sleep(pause)
    return action()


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
        damaged = (
            isinstance(error, EOFError | zlib.error | lzma.LZMAError)
            or type(error).__name__ in ("ZstdError", "ArrowInvalid")
            or (isinstance(error, OSError) and error.errno is None)
        )
        if not damaged or is_transient(error):
            raise
        raise UserError(f"{location}: truncated or corrupt ({error})") from None
