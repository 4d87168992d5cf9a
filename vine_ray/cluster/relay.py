"""Carry a worker's warnings, and the error that stops it, to the driver, where the user is."""

import logging
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler
from types import SimpleNamespace
from typing import Any

from vine_ray.errors import UserError
from vine_ray.storage.failures import explain

Message = logging.LogRecord | Exception


@contextmanager
def relaying(send: Callable[[Message], object]) -> Iterator[None]:
    """On a worker. An error is sent and not raised, since a retry would only fail again."""
    handler = QueueHandler(SimpleNamespace(put_nowait=send))
    logging.getLogger("vine_ray").addHandler(handler)
    try:
        yield
    except Exception as error:
        message = explain(error)
        send(UserError(message) if message else RuntimeError(traceback.format_exc()))
    finally:
        logging.getLogger("vine_ray").removeHandler(handler)


def delivered(items: Iterable[Any]) -> Iterator[Any]:
    """On the driver: log each different warning once, raise any error, and yield the rest."""
    said = set()
    for item in items:
        if isinstance(item, Exception):
            raise item
        if not isinstance(item, logging.LogRecord):
            yield item
        elif item.msg not in said:
            said.add(item.msg)
            logging.getLogger(item.name).handle(item)
