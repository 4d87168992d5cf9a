import csv
from collections import Counter
from math import log2

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.stats import chi2_contingency

import vine_ray
from vine_ray.lexicon.word_lists import read_word_list
from vine_ray.storage.locations import Location


@pytest.fixture(scope="module")
def table(sample):
    sentences = vine_ray.read(sample / "train.cupt")
    document = np.arange(len(sentences)) // 25
    genres = np.array(["news", "=fiction", None, "news"])[document % 4]
    fields = {"Genre": genres, "year": 998 + document % 5, "tags": [["a"]] * len(document)}
    sentences = sentences.set_column(1, "doc_id", pa.array(document.astype(str)))
    for name, values in fields.items():
        sentences = sentences.append_column(name, pa.array(values))
    return sentences


@pytest.fixture
def file(table, tmp_path):
    pq.write_table(table, tmp_path / "corpus.parquet", row_group_size=70)
    return tmp_path / "corpus.parquet"


def gries_dp(counts, sizes):
    total, words = sum(counts.values()), sizes.total()
    return sum(abs(counts[part] / total - size / words) for part, size in sizes.items()) / 2


def test_figures_agree_with_scipy_and_the_definitions(table):
    sentences, rows = table.to_pylist(), vine_ray.count_types(table, by="genre").to_pylist()
    assert len(rows) == 3 * len(vine_ray.count_types(table))
    words = Counter(s["Genre"] for s in sentences for _ in s["form"])
    checked = [row for row in rows if row["category"] != "IRV"]
    assert any(row["frequency"] == 0 for row in checked)
    for row in checked:
        uses = [
            s
            for s in sentences
            for mwe in s["mwes"]
            if mwe["category"] == row["category"]
            and sorted(s["lemma"][n - 1] for n in mwe["words"]) == sorted(row["lemmas"])
        ]
        group, counts = row["group"], Counter(s["Genre"] for s in uses)
        a, b, c, d = counts[group], len(uses) - counts[group], words[group], words.total()
        test = chi2_contingency([[a, c - a], [b, d - c - b]], False, "log-likelihood")
        own = Counter(s["doc_id"] for s in uses if s["Genre"] == group)
        sizes = Counter(s["doc_id"] for s in sentences if s["Genre"] == group for _ in s["form"])
        expected = {
            "frequency": a,
            "per_million_words": a / c * 1e6,
            "expected": test.expected_freq[0, 0],
            "log_likelihood": test.statistic,
            "log_ratio": log2((a or 0.5) / c / ((b or 0.5) / (d - c))),
            "dispersion": gries_dp(counts, words),
            "documents": len(own),
            "document_dispersion": gries_dp(own, sizes) if a else None,
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    news = [row for row in rows if row["group"] == "news"]
    signed = [row["log_likelihood"] * np.sign(row["frequency"] - row["expected"]) for row in news]
    assert signed == sorted(signed, reverse=True)


def test_a_document_may_span_files(table, tmp_path):
    for start in range(0, len(table), 110):
        pq.write_table(table[start : start + 110], tmp_path / f"{start}.parquet")
    for by in (None, "year"):
        assert vine_ray.count_types(tmp_path, by=by) == vine_ray.count_types(table, by=by)
    years = vine_ray.count_types(table, by="year")["group"].unique()
    assert years.to_pylist() == [998, 999, 1000, 1001, 1002]


def test_folders(sample, tmp_path):
    for folder, name in (("news", "dev"), ("news/old", "test"), ("novels", "test")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.cupt").write_bytes((sample / f"{name}.cupt").read_bytes())
    groups = vine_ray.count_types(tmp_path, by="folder")["group"].unique()
    assert groups.to_pylist() == ["news", "news/old", "novels"]
    alone = vine_ray.count_types(tmp_path / "novels", by="folder")
    assert alone["log_likelihood"].null_count == len(alone) > 0


def test_the_command_writes_a_safe_list(cli, file, tmp_path):
    printed = cli("lexicon", file, "--by", "genre", "--out", tmp_path / "keys.csv").out
    assert "genre news: 12 documents" in printed and "genre (none): 6 documents" in printed
    with open(tmp_path / "keys.csv", encoding="utf-8-sig", newline="") as text:
        rows = list(csv.DictReader(text))
    assert {row["group"] for row in rows} == {"news", "'=fiction", ""}
    categories = sorted({row["category"] for row in rows})
    assert len(read_word_list(Location.of(tmp_path / "keys.csv"), categories)) == len(rows) / 3
    assert "0 types" in cli("lexicon", file, "--by", "genre", "--categories", "absent").out


def test_bad_fields_are_explained(cli, file, tmp_path):
    assert "no field 'genr', only Genre, tags" in cli("lexicon", file, "--by", "genr", code=1).err
    assert "not one value" in cli("lexicon", file, "--by", "tags", code=1).err
    cli("convert", file, "--format", "mwes", "--out", tmp_path / "mwes.parquet", "--no-ray")
    assert (
        "size of each group"
        in cli("lexicon", tmp_path / "mwes.parquet", "--by", "year", code=1).err
    )
