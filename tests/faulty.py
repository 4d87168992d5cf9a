"""A conversion that hangs or dies at the sentence `fault`: faulty.py hang|die INPUT OUT FOLDER"""

import os
import sys
import time
from pathlib import Path

from vine_ray.corpus.parts import Reader
from vine_ray.pipelines.job import Job
from vine_ray.pipelines.worker import Copy

PART_WORDS = 300


class Faulty(Copy):
    def __init__(self, kind, folder):
        self.kind, self.folder = kind, Path(folder)

    def __call__(self, table, counts=None):
        if "fault" in table["sent_id"].to_pylist():
            (self.folder / f"try-{os.getpid()}").touch()
            if self.kind == "die":
                os._exit(1)
            while not (self.folder / "go").exists():
                time.sleep(0.05)
        return table


if __name__ == "__main__":
    from tests import faulty  # so that workers can import the step

    kind, source, out, folder = sys.argv[1:]
    job = Job([source], out, faulty.Faulty(kind, folder), Reader(PART_WORDS, True), "cupt")
    job.run(use_ray=True)
