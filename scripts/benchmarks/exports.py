"""Words a second of CPU time for each output format: `scripts/benchmark exports [CORPUS...]`.

Workers do the first column side by side. One process does the second, at the end of a job.
"""

import io
import sys
import time
from collections.abc import Callable
from functools import partial

from common import corpus, fresh

import vine_ray
from vine_ray.formats.writing import DOCUMENT_FORMATS, EXTENSIONS, join_files, serialise
from vine_ray.storage.locations import Location
from vine_ray.table.schema import count_words


def cpu_seconds(action: Callable[[], object]) -> float:
    started = time.process_time()
    action()
    return time.process_time() - started


def main() -> None:
    table = vine_ray.read(sys.argv[1:] or corpus("pl", "train"))
    words, part = count_words(table), Location.of(fresh("part"))
    print(f"{words:,} words\n\n| Format | Writing a part | Joining |\n|---|---|---|")
    for name in EXTENSIONS:
        actions = [partial(serialise, table, name, part, header=True)]
        part.write(actions[0]())
        if name in DOCUMENT_FORMATS:
            actions.append(partial(join_files, [part], name, part, io.BytesIO()))
        speeds = [f"{words / min(cpu_seconds(each) for _ in range(3)):,.0f}" for each in actions]
        print(f"| `{name}` | {speeds[0]} | {''.join(speeds[1:])} |")


if __name__ == "__main__":
    main()
