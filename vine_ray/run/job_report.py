"""What a corpus job says of itself, while it runs and when it ends."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from vine_ray.run.ledger import Receipt

_LISTED_UNREADABLE = 10_000
# Starts the name of a count that says which entries of a user's list matched in a part.
MATCHED = "matched_entries:"


@dataclass
class Progress:
    size: int  # input bytes to do in this run
    size_done: int = 0
    words: int = 0
    seconds: float = 0.0

    @property
    def words_per_second(self) -> float:
        return self.words / self.seconds if self.seconds else 0.0

    @property
    def seconds_left(self) -> float | None:
        left = max(self.size - self.size_done, 0)
        return self.seconds * left / self.size_done if self.size_done else None


def job_report(
    receipts: Sequence[Receipt], failures: list[str], progress: Progress, settings: dict[str, Any]
) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    mwes: Counter[str] = Counter()
    for receipt in receipts:
        counts.update({k: n for k, n in receipt.counts.items() if not k.startswith(MATCHED)})
        mwes.update(receipt.mwes)
    unreadable = ({"source": r.source, **row} for r in receipts for row in r.unreadable)
    return {
        "complete": not failures,
        "files": len({receipt.source for receipt in receipts}),
        "parts": len(receipts),
        **{name: counts.pop(name, 0) for name in ("words", "sentences")},
        "mwes": mwes.total(),
        "mwes_by_category": dict(sorted(mwes.items())),
        "repairs": {name: counts.pop(name, 0) for name in ("repaired_heads", "missing_heads")},
        **{name: counts.pop(name, 0) for name in ("unparsed_sentences", "unreadable_sentences")},
        "other_counts": dict(counts),
        "unreadable": list(islice(unreadable, _LISTED_UNREADABLE)),
        "failures": failures,
        "words_this_run": progress.words,
        "seconds": round(progress.seconds, 3),
        "words_per_second": round(progress.words_per_second),
        "model_fingerprint": settings.get("model"),
        "settings": settings,
    }
