"""Choose between a job's two drivers: this process, and Ray Data."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from vine_ray.cluster import runtime
from vine_ray.run.job import Driver, Job, in_this_process
from vine_ray.run.tasks import FILES_IN_A_TASK
from vine_ray.run.worker import Outcome
from vine_ray.threads import local_cpus

_RAY_START_SECONDS = 7
_LONG_JOB_SECONDS = 60  # a longer job always gets Ray, whose workers survive a crash
_FILE_SECONDS = 0.003  # the cost of a file, however small
_COPYING_SECONDS = 1 / 2_500_000  # to read and write a word


def choose_driver(job: Job, workers: int | None = None, use_ray: bool | None = None) -> Driver:
    if use_ray is None:
        use_ray = runtime.in_ray_job() or _repays_ray(job, workers)
    return partial(on_ray if use_ray else in_this_process, workers=workers)


def _repays_ray(job: Job, workers: int | None) -> bool:
    """Whether the job is likely to save more time on Ray than Ray takes to start."""
    words, count = sum(map(job.reader.estimated_words, job.waiting)), len(job.waiting)
    work = words * (job.chain.seconds_per_word + _COPYING_SECONDS)
    files = _FILE_SECONDS * count  # this is Python, which threads do not speed up
    tasks = math.ceil(max(words / job.reader.part_words, count / FILES_IN_A_TASK, 1))
    here = work / min(job.chain.threads(workers), tasks) + files
    with_ray = (work + files) / min(workers or tasks, tasks, local_cpus()) + _RAY_START_SECONDS
    return here > min(with_ray, _LONG_JOB_SECONDS)


def available_cores(job: Job) -> int:
    """On a cluster, this also checks that its workers can see the job's files."""
    if not runtime.in_ray_job():
        return local_cpus()
    with runtime.ray_session():
        from vine_ray.cluster import machines

        out = job.out.parent if job.one_file else job.out
        machines.check_workers_see([source.location for source in job.waiting], out)
        return machines.cluster_size() or 1


@contextmanager
def on_ray(job: Job, workers: int | None = None) -> Iterator[Iterator[Outcome]]:
    with runtime.ray_session():
        from vine_ray.cluster import actors, machines

        machines.check_workers_see([source.location for source in job.waiting], job.ledger.folder)
        job.ledger.begin(job.waiting)
        with closing(actors.outcomes_of(job, workers)) as outcomes:
            yield outcomes
