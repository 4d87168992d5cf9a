"""Which runs a grid starts. test_cluster.py trains one on a real cluster."""

from types import SimpleNamespace

import ray

from vine_ray.cluster import machines, training_runs
from vine_ray.cluster.dispatcher import Assignment, Dispatcher


def test_only_heavy_cells_take_cores_or_a_gpu_that_joins_later(monkeypatch):
    dispatcher, started, gpus = Dispatcher(), [], 0
    methods = {n: SimpleNamespace(remote=getattr(dispatcher, n)) for n in ("poll", "assign")}
    actor = SimpleNamespace(remote=lambda: SimpleNamespace(**methods))
    monkeypatch.setattr(ray, "remote", lambda _: SimpleNamespace(options=lambda: actor))
    monkeypatch.setattr(ray, "get", lambda value: value)
    monkeypatch.setattr(machines, "nodes_with", lambda _: {"node": 4})
    monkeypatch.setattr(machines, "on_driver_node", dict)
    monkeypatch.setattr(machines, "has_dedicated_head", bool)
    monkeypatch.setattr(machines, "usable_gpus", lambda: gpus)

    class Runs(training_runs.Runs):
        def _start(self, resources):
            started.append((dispatcher.current(len(started)).language, resources))
            self._started.append((SimpleNamespace(is_alive=lambda: True), resources))

    runs = Runs(None, None)
    dispatcher.add([Assignment("de", "encoder", 1, True), Assignment("pl", "encoder", 2, True)])
    runs.poll()
    assert started == [("pl", {"CPU": 4})]
    gpus = 2
    dispatcher.add([Assignment("fr", "seed 1", 1, False)])
    runs.poll()
    assert started[1:] == [("de", {"CPU": 1, "GPU": 1}), ("fr", {"CPU": 1})]
