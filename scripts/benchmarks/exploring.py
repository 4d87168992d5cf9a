"""CPU time of `lexicon` and `search`, as multiples of reading the same Parquet with Arrow.

scripts/benchmark exploring [ANNOTATED.parquet FIELD QUERY]. By default it annotates German text.
"""

import json
import lzma
import sys
import time
from pathlib import Path

import common
import pyarrow as pa
import pyarrow.parquet as pq

import vine_ray


def annotated() -> Path:
    texts, out = common.WORK / "exploring-texts", common.WORK / "exploring.parquet"
    if not out.exists():
        texts.mkdir(parents=True, exist_ok=True)
        for file in (common.DATA / "text").glob("de.*"):
            genre, documents = file.name.split(".")[1], lzma.decompress(file.read_bytes()).decode()
            rows = ({"text": text, "genre": genre} for text in documents.split("\n\n"))
            (texts / f"{genre}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        common.vine_ray("annotate", texts, "--model", "de", "--out", out, "--no-ray")
    return out


def cpu_seconds(action) -> float:
    def once() -> float:
        started = time.process_time()
        action()
        return time.process_time() - started

    return min(once() for _ in range(3))


def main() -> None:
    file, field, query = sys.argv[1:] or (annotated(), "genre", "es geht um")
    pa.set_cpu_count(1)
    floor = cpu_seconds(lambda: pq.read_table(file, use_threads=False))
    words = int(pq.read_metadata(file).metadata[b"vine_ray.words"])
    print(f"Reading {words:,} words: {floor:.2f} s")
    for name, action in {
        "lexicon": lambda: vine_ray.count_types(file),
        "lexicon --by": lambda: vine_ray.count_types(file, by=field),
        "search": lambda: vine_ray.search(query, file),
        "search --unmarked": lambda: vine_ray.search(query, file, unmarked=True),
    }.items():
        seconds = cpu_seconds(action)
        print(f"{name}: {seconds:.2f} s, {seconds / floor:.1f} times")


if __name__ == "__main__":
    main()
