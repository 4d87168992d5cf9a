"""Find multiword expressions in text.

Names are imported when they are first used, so that importing the package is instant.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if Path(__file__).parent.parent.name.startswith("_ray_pkg_"):  # sent by `ray job submit`
    from vine_ray.cache import lasting_copy

    __path__ = [str(lasting_copy(Path(__file__).parent))]

if TYPE_CHECKING:
    from vine_ray.api import Identifier, Mwe, evaluate, load, read, train
    from vine_ray.cluster.dataset import annotate_dataset, read_dataset
    from vine_ray.errors import UserError
    from vine_ray.explore.discovery.interface import discover
    from vine_ray.explore.interface import count_types, search
    from vine_ray.explore.report.writing import report
    from vine_ray.explore.review import review
    from vine_ray.exporting import export
    from vine_ray.formats.interchange import from_conllu, to_conllu
else:
    _HOMES = {
        "from_conllu": "formats.interchange",
        "to_conllu": "formats.interchange",
        "UserError": "errors",
        "export": "exporting",
        "count_types": "explore.interface",
        "search": "explore.interface",
        "report": "explore.report.writing",
        "review": "explore.review",
        "discover": "explore.discovery.interface",
        "annotate_dataset": "cluster.dataset",
        "read_dataset": "cluster.dataset",
    }

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'vine_ray' has no attribute '{name}'")
        return getattr(import_module(f"vine_ray.{_HOMES.get(name, 'api')}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]


__all__ = [
    "Identifier",
    "Mwe",
    "UserError",
    "annotate_dataset",
    "count_types",
    "discover",
    "evaluate",
    "export",
    "from_conllu",
    "load",
    "read",
    "read_dataset",
    "report",
    "review",
    "search",
    "to_conllu",
    "train",
]
