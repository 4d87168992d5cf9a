"""A conversion that hangs or dies at the sentence `fault`: faulty.py hang|die INPUT OUT FOLDER"""

import logging
import os
import sys
import time
from pathlib import Path

from vine_ray.cluster.drivers import on_ray
from vine_ray.formats.parts import Reader
from vine_ray.run.job import Job
from vine_ray.run.stages import Chain, Stage
from vine_ray.storage.listing import list_inputs

PART_WORDS = 300
WARNING = "A warning from an actor"


class Faulty(Stage):
    def __init__(self, kind, folder):
        self.kind, self.folder = kind, Path(folder)

    def __call__(self, batch):
        logging.getLogger("vine_ray.faulty").warning(WARNING)
        if "fault" in batch.table["sent_id"].to_pylist():
            (self.folder / f"try-{os.getpid()}").touch()
            if self.kind == "die":
                os._exit(1)
            while not (self.folder / "go").exists():
                time.sleep(0.05)
        return batch.table


class OnGpu(Stage):
    """Counts the sentences that it got in an actor with a GPU."""

    needs_gpu = True

    def __call__(self, batch):
        if os.environ.get("CUDA_VISIBLE_DEVICES"):
            batch.counts["scored"] += len(batch.table)
        else:
            time.sleep(0.2)  # or all would be done before the GPU is noticed
        return batch.table


if __name__ == "__main__":
    from tests import faulty  # so that workers can import the stage

    kind, source, out, folder = sys.argv[1:]
    chain = Chain(faulty.Faulty(kind, folder))
    Job(list_inputs([source]), out, chain, Reader(PART_WORDS, True), "cupt").run(on_ray)
