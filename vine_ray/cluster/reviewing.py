"""Shortlist a corpus for review: in this process if it is small, and on Ray Data if large."""

from collections.abc import Iterator

from vine_ray.cluster import runtime
from vine_ray.cluster.counting import on_ray
from vine_ray.explore.review import Review, Shortlist
from vine_ray.threads import local_cpus

_SECONDS_WORTH_RAY = 60
_COUNTED_WORDS_A_SECOND = 500_000  # `on_ray` sizes its tasks by words that are only counted


def shortlists(review: Review, use_ray: bool | None, workers: int | None) -> Iterator[Shortlist]:
    words = sum(map(review.reader.estimated_words, review.sources))
    seconds = words * review.chain.seconds_per_word
    if use_ray is None:
        many_cores = (workers or local_cpus()) > 1
        use_ray = runtime.in_ray_job() or (many_cores and seconds > _SECONDS_WORTH_RAY)
    if use_ray:
        return on_ray(review.shortlists, review.works(), seconds * _COUNTED_WORDS_A_SECOND, workers)
    return review.shortlists(review.works(), review.chain.threads(workers))
