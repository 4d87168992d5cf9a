"""Fuzz the text reader: pip install atheris, then python -m scripts.fuzz -max_total_time=60

Kernels run as Python here, so that their branches guide the fuzzer and a bad index raises.
"""

import os
import sys
import tempfile
from pathlib import Path

import atheris

os.environ["NUMBA_DISABLE_JIT"] = "1"

with atheris.instrument_imports(include=["vine_ray.formats"]):
    from tests.sample import synthetic_corpus
    from vine_ray.errors import UserError
    from vine_ray.formats.conll.reader import parse_text
    from vine_ray.formats.conll.writer import render_text
    from vine_ray.table.schema import count_words


def check(data):
    try:
        table = parse_text(data)
    except UserError:
        return
    written = render_text(table, "cupt")
    for kept in table["unreadable_text"].drop_null().to_pylist():
        assert kept in written or b"global.columns" in kept  # a header is brought up to date
    assert count_words(parse_text(written)) >= count_words(table)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as seeds:
        for seed in range(4):
            Path(seeds, str(seed)).write_bytes(synthetic_corpus(2, seed))
        atheris.Setup([*sys.argv, seeds], check)
        atheris.Fuzz()
