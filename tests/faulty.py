"""A conversion that hangs or dies at the sentence `fault`: faulty.py hang|die INPUT OUT FOLDER"""

import os
import sys
import time
from pathlib import Path

import pyarrow as pa

from vine_ray.formats.parts import Reader
from vine_ray.run.job import Job
from vine_ray.run.step import Step

PART_WORDS = 300


class Faulty(Step):
    def __init__(self, kind, folder):
        self.kind, self.folder = kind, Path(folder)

    def apply(self, words, counts):
        if "fault" in words.table["sent_id"].to_pylist():
            (self.folder / f"try-{os.getpid()}").touch()
            if self.kind == "die":
                os._exit(1)
            while not (self.folder / "go").exists():
                time.sleep(0.05)
        return words.table


class OnGpu(Step):
    """Counts the sentences that came through the GPU's stage."""

    uses_gpu = True

    def score(self, table):
        return table.append_column("scored", pa.repeat(True, len(table)))

    def apply(self, words, counts):
        if "scored" in words.given.column_names:
            counts["scored"] += len(words.given)
            return words.given.drop_columns("scored")
        time.sleep(0.2)  # or all would be done before the GPU is noticed
        return words.given


if __name__ == "__main__":
    from tests import faulty  # so that workers can import the step

    kind, source, out, folder = sys.argv[1:]
    job = Job([source], out, faulty.Faulty(kind, folder), Reader(PART_WORDS, True), "cupt")
    job.run(use_ray=True)
