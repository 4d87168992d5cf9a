"""Wait for storage that is briefly out of reach."""

import errno
import logging
import socket
from collections.abc import Callable
from typing import Any, TypeVar

PATIENCE_SECONDS = 120
_REMOTE_IO = 121  # what s3fs makes of a server's internal error
_BUSY_STATUSES = (408, 429, 500, 502, 503, 504)
# By name, so that no library is imported merely to recognise its errors.
_NETWORK_ERRORS = {
    *("ConnectionError", "TimeoutError", "HTTPClientError", "IncompleteReadError"),  # botocore
    *("ClientConnectionError", "ClientPayloadError"),  # aiohttp
    *("NetworkError", "TimeoutException", "RemoteProtocolError"),  # httpx and httpx2
    "error_temp",  # ftplib
}
_LOG = logging.getLogger(__name__)
_Result = TypeVar("_Result")


def http_status(error: BaseException | None) -> int | None:
    """The server's answer, in an error of aiohttp or httpx."""
    response = getattr(error, "response", None)
    return getattr(error, "status", None) or getattr(response, "status_code", None)


def is_transient(error: BaseException) -> bool:
    """Whether a storage error may go away by itself, as when a server restarts."""
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if "ClientSSLError" in kinds or getattr(error, "errno", None) == socket.EAI_NONAME:
        return False  # a bad certificate, or a mistyped host
    busy = isinstance(error, OSError) and error.errno in (errno.EBUSY, errno.EIO, _REMOTE_IO)
    return busy or http_status(error) in _BUSY_STATUSES or bool(kinds & _NETWORK_ERRORS)


def with_retries(action: Callable[[], _Result]) -> _Result:
    """Do something with storage, waiting out an outage. Nested calls share one wait."""
    try:
        return action()
    except Exception as error:
        if not _worth_retrying(error):
            raise
        _LOG.warning(
            "Storage is out of reach (%s). Trying again for up to %s s",
            http_status(error) or type(error).__name__,
            PATIENCE_SECONDS,
        )
    import tenacity

    def give_up(state: Any) -> _Result:
        state.outcome.exception().waited_for = True
        return state.outcome.result()

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(_worth_retrying),
        wait=tenacity.wait_exponential(multiplier=0.25, max=15),
        stop=tenacity.stop_after_delay(PATIENCE_SECONDS),
        retry_error_callback=give_up,
    )(action)


def _worth_retrying(error: BaseException) -> bool:
    return is_transient(error) and not hasattr(error, "waited_for")
