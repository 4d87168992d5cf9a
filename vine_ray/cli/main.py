"""The `vine-ray` command. Commands import their libraries when they run, so that help is quick."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence

import typer

from vine_ray.cli import corpus, demo, discover, evaluate, explore, models, report, review, train

app = typer.Typer(
    help="Find multiword expressions in text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
app.command()(train.train)
app.command()(corpus.annotate)
app.command()(corpus.convert)
app.command()(evaluate.evaluate)
app.command()(explore.lexicon)
app.command()(explore.search)
app.command()(discover.discover)
app.command()(report.report)
app.command()(review.review)
app.command()(models.models)
app.add_typer(train.vectors_app, name="vectors")


def main(arguments: Sequence[str] | None = None) -> None:
    # Sweeping the libraries' objects, on import and at exit, is a third of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # any word can be printed in any locale
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    logging.getLogger("vine_ray").addHandler(handler)
    try:
        app(arguments, prog_name="vine-ray")
    except Exception as error:
        from vine_ray.storage.failures import explain

        if (message := explain(error)) is None or os.environ.get("VINE_RAY_TRACEBACK"):
            raise
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(1)
    finally:
        logging.getLogger("vine_ray").removeHandler(handler)
