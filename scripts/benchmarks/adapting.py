"""What 200 corrected sentences do for a model, when chosen at random and by `review`.

Gold labels stand in for the corrector. The layer's settings were chosen on dev sets; this scores
test sets.
"""

import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from benchmarks.common import DATA, WORK, corpus, fresh, percent, print_table
from bundled.english import english_corpora, streusle

import vine_ray
from vine_ray.evaluation.parseme import Score, Spelling, spans_of
from vine_ray.systems.analyser.folds import sentence_keys
from vine_ray.table.mwes import Mwes, is_verbal, with_mwes
from vine_ray.table.schema import lengths_of
from vine_ray.table.words import Words

FOLDER = WORK / "adapting"
SENTENCES, DRAWS, MISTAKES = 200, 3, 50
BUNDLED = {"de": "de-ud", "fr": "fr", "pl": "pl-ud", "es": "es", "pt": "pt"}
read = vine_ray.read


def only(table, wanted):
    """With the MWEs of the categories that `wanted` accepts."""
    mwes = Mwes.from_table(table)
    mwes = mwes.in_categories(list(filter(wanted, mwes.categories)))
    return with_mwes(table, mwes.to_column(Words(table).offsets))


def spans(table):
    return spans_of(Mwes.from_table(table))


def without(table, others):
    return table.filter(~np.isin(sentence_keys(Words(table)), sentence_keys(Words(others))))


@dataclass
class Test:
    gold: pa.Table
    wanted: object = bool  # the categories that it labels

    def found(self, model):
        return spans(only(model.annotate_table(self.gold), self.wanted))

    def f1(self, found):
        return Score.of(spans(only(self.gold, self.wanted)), found).f1


def small_model(name, table, **options):
    """One seed, on data that lacks what the corrections bring."""
    vine_ray.export(table, train := fresh("train.cupt"))
    vine_ray.train(name, train, out=FOLDER, seeds=[1], settings={"epochs": 8}, **options)
    return FOLDER / name


def cases():
    """A name, the model, the sentences to choose from, the new test and the old one."""
    sequoia = {part: read(corpus("sequoia", part)) for part in ("train", "test")}
    model = small_model("fr", without(read(corpus("fr", "train")), sequoia["train"]))
    old = Test(without(read(corpus("fr", "test")), sequoia["test"]))
    yield "French, to Sequoia", model, sequoia["train"], Test(sequoia["test"]), old

    model = small_model("hr", read(corpus("hr", "train")), categories=["IRV", "LVC", "VID"])
    test = read(corpus("hr", "test"))
    old = Test(test, lambda name: name != "IAV")
    yield "Croatian, to the category IAV", model, read(corpus("hr", "dev")), Test(test), old

    (reviews, train), (_, dev) = english_corpora(DATA, FOLDER)
    model, pool = small_model("en", read(train), dev=dev), read(reviews)
    test, old = read(streusle(DATA, "test", FOLDER)), Test(read(corpus("en", "test")), is_verbal)
    yield (
        "English, to STREUSLE's verbal MWEs",
        model,
        only(pool, is_verbal),
        Test(test, is_verbal),
        old,
    )
    yield "English, to all its MWEs", model, pool, Test(test), old

    yield "Bundled `en`, to its dev set", "en", read(dev), old, old
    for name, folder in BUNDLED.items():
        test = Test(read(corpus(folder, "test")))
        yield f"Bundled `{name}`, to its dev set", name, read(corpus(folder, "dev")), test, test


def adapted(model, corrections):
    vine_ray.export(corrections, file := fresh("corrections.cupt"))
    return vine_ray.train("adapted", file, out=file.parent, from_model=model)


def as_much_at_random(pool, chosen, seed):
    """At least as many sentences, and at least as many words."""
    order = np.random.default_rng(seed).permutation(len(pool))
    words = np.cumsum(lengths_of(pool["form"])[order])
    enough = np.searchsorted(words, lengths_of(chosen["form"]).sum()) + 1
    return pool.take(order[: max(len(chosen), enough)])


def with_mistakes(pool, marked):
    """What a user collects who saves a sentence only when the model is wrong in it."""
    rows = np.unique(Words(pool).sentence[[span[0] for span in spans(pool) ^ marked]])
    return pool.take(np.random.default_rng(0).permutation(rows)[:MISTAKES])


def corrected_types(corrections, marked):
    """The types that the corrections add, those that they only remove, and all that they judge."""
    lemmas, gold = Spelling(Words(corrections)).lemmas, spans(corrections)
    added, kept, judged = ({*map(lemmas, each)} for each in (gold - marked, gold, gold | marked))
    return added, judged - kept, judged


def of_types(test, found, types):
    lemmas = Spelling(Words(test.gold)).lemmas
    return {span for span in found if lemmas(span) in types}


def points(change):
    return f"{100 * change:+.1f}".replace("-0.0", "+0.0")


def row(name, model, pool, new, old, totals):
    base = vine_ray.load(model)
    before = [test.found(base) for test in (new, old)]

    def changes(after):
        return [t.f1(a) - t.f1(b) for t, a, b in zip((new, old), after, before, strict=True)]

    def found_after(corrections):
        better = adapted(model, corrections)
        return [found := new.found(better), found if old is new else old.found(better)]

    lines = vine_ray.review(pool, model, count=SENTENCES)["line"]
    chosen = pool.filter(np.isin(pool["line"], lines))
    after = found_after(chosen)
    draws = [changes(found_after(as_much_at_random(pool, chosen, seed))) for seed in range(DRAWS)]
    mistakes = changes(found_after(with_mistakes(pool, Test(pool, new.wanted).found(base))))

    added, removed, judged = corrected_types(chosen, Test(chosen, new.wanted).found(base))
    wanted = of_types(new, spans(only(new.gold, new.wanted)), added)
    totals.update(
        added=len(wanted), found_before=len(wanted & before[0]), found=len(wanted & after[0])
    )
    wrong = [of_types(new, found[0] - spans(new.gold), removed) for found in (before, after)]
    totals.update(wrong_before=len(wrong[0]), wrong=len(wrong[1]))
    figures = [np.mean(draws, 0), changes(after), mistakes]
    cells = [name, percent(new.f1(before[0])), *(points(each[0]) for each in figures)]
    if old is new:
        return [*cells, "the same", "", ""]
    undone = after[1] ^ of_types(old, after[1] ^ before[1], judged)
    old_changes = " / ".join(points(each[1]) for each in figures)
    return [*cells, percent(f1 := old.f1(before[1])), old_changes, points(old.f1(undone) - f1)]


def main():
    logging.getLogger("vine_ray").setLevel(logging.ERROR)
    FOLDER.mkdir(parents=True, exist_ok=True)
    totals = Counter()
    header = ["Model, adapted", "Test F1", "Random", "`review`", "Mistakes", "Old test F1"]
    rows = [row(*case, totals) for case in cases()]
    print_table([*header, "Its three changes", "Without the corrected types"], rows)
    print(
        "After `review`, of the {added:,} test MWEs whose type a correction added, {found:,} are "
        "found, up from {found_before:,}. Wrong marks\nof the types that the corrections only "
        "removed fall from {wrong_before:,} to {wrong:,}.".format_map(totals)
    )


if __name__ == "__main__":
    main()
