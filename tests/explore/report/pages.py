"""Corpora to make reports of, and ways to read a page."""

import random

import pyarrow as pa
import pyarrow.parquet as pq

import vine_ray
from tests.sample import synthetic_corpus
from vine_ray.table.schema import SCHEMA, with_columns

MWES = SCHEMA.field("mwes").type


def corpus(path, *sentences, **fields):
    """Each sentence is its text, then MWEs as (category, words, probability)."""
    forms = [text.split(" ") for text, *_ in sentences]
    columns = {
        "form": forms,
        "head": [list(range(len(words))) for words in forms],
        "deprel": [["root", *["dep"] * (len(words) - 1)] for words in forms],
        "mwes": pa.array([mwes for _, *mwes in sentences], MWES),
    }
    pq.write_table(pa.table(columns | fields), path)
    return path


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def with_labels(table, labels):
    return with_columns(
        table,
        mwes=pa.array(labels, MWES),
        mwe_text=pa.nulls(len(table), SCHEMA.field("mwe_text").type),
    )


def noisy_output(folder, size):
    """Gold, and a table with all kinds of mistakes. Many probabilities are slider positions."""
    dice, path = random.Random(1), folder / "gold.cupt"
    path.write_bytes(synthetic_corpus(size, 5))
    gold = vine_ray.read(path)

    def guesses(mwes):
        right = [(mwe["category"], mwe["words"]) for mwe in mwes]
        for category, words in right:
            if dice.random() < 0.7:
                yield category, words
            if dice.random() < 0.25:
                yield "VID" if category == "IRV" else "IRV", words
            if dice.random() < 0.15:
                yield category, [1, *words[1:]]
        if dice.random() < 0.1:
            yield "Mine", [2]

    def probability():
        return dice.choice([dice.random(), dice.randrange(101) / 100] * 10 + [None])

    labels = [
        [(*guess, probability()) for guess in guesses(mwes)] for mwes in gold["mwes"].to_pylist()
    ]
    return path, with_labels(gold, labels)


def readings(page, addresses, *selectors):
    """For each set of filters, the texts that each selector finds. One call is far quicker."""
    script = """([addresses, selectors]) => addresses.map((address) => {
        history.replaceState(null, "", `#${address}`);
        dispatchEvent(new HashChangeEvent("hashchange"));
        return selectors.map((s) => [...document.querySelectorAll(s)].map((n) => n.textContent));
    })"""
    return page.evaluate(script, [list(addresses), selectors])
