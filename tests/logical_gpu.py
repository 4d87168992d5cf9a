"""The command line, on a Ray with a GPU that is really a CPU. It records what runs where."""

import functools
import os
import sys
from pathlib import Path

import ray

from vine_ray.cli.main import main
from vine_ray.cluster import machines
from vine_ray.store.loading import SavedModel


class Watched(SavedModel):
    """Each call leaves a file named for the method and for what its process then held."""

    def load(self, *arguments):
        model = super().load(*arguments)

        def watched(method, *inputs):
            result = method(*inputs)
            held = ["gpu"] * len(ray.get_gpu_ids()) + ["encoder"] * ("_encoder" in vars(model))
            Path(os.environ["CALLS"], " ".join([method.__name__, *held])).touch()
            return result

        model.heavy_scores = functools.partial(watched, model.heavy_scores)
        model.predict = functools.partial(watched, model.predict)
        return model


def run():
    ray.init = functools.partial(ray.init, num_gpus=1)
    machines.usable_gpus = lambda: 1
    SavedModel.read = Watched.read
    main(sys.argv[1:])
