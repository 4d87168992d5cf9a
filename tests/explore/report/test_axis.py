"""`report --by`."""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vine_ray
from tests.explore.report.pages import corpus, noisy_output, texts
from vine_ray.explore.report import contents
from vine_ray.table.schema import repeated, with_columns

USE = "give up", ("VPC", [1, 2], 0.9)


@pytest.fixture
def dated(tmp_path):
    """Three files, in which a sentence's year depends on its MWE."""
    table = noisy_output(tmp_path, 500)[1]
    years = {"VID": 1990, "IRV": 1991, "VPC.full": 2000}
    year = [
        years.get(mwes[0]["category"]) if mwes and row % 4 else 1990 + row % 3
        for row, mwes in enumerate(table["mwes"].to_pylist())
    ]
    table = table.append_column("year", pa.array(year))
    (tmp_path / "out").mkdir()
    for part, folder in enumerate(("a", "b", "c")):
        rows = table[part * 200 :][:200]
        rows = with_columns(rows, source=repeated(f"books/{folder}/first.txt", len(rows)))
        pq.write_table(rows, tmp_path / "out" / f"{folder}.parquet")
    return tmp_path / "out"


@pytest.mark.parametrize("least", [0, 0.5])
def test_rates_and_typical_types_are_those_of_the_lexicon(report, dated, least):
    page = report(dated, "--by", "year", "--sentences", 20)
    page.locator("#probability").fill(str(least))
    rows = vine_ray.count_types(dated, by="year", min_probability=least).to_pylist()
    assert texts(page, ".bar bdi") == ["1990", "1991", "1992", "2000", "(none)"]
    checked = 0
    for year, item in zip(
        [1990, 1991, 1992, 2000, None], page.locator("#groups li").all(), strict=True
    ):
        own = [row for row in rows if row["group"] == year]
        count, words = sum(row["frequency"] for row in own), own[0]["words"]
        assert texts(item, ".bar small") == [f"{count:,} in {words:,} words"]
        assert texts(item, ".bar .count") == [f"{1e6 * count / words:,.1f}"]
        typical = [
            f"{row['category']}, {row['frequency']} times: "
            f"log-likelihood {row['log_likelihood']:.1f}, log ratio {row['log_ratio']:.1f}"
            for row in own
            if row["frequency"] > max(row["expected"], 1) and row["log_likelihood"] >= 10.83
        ]
        titles = item.locator(".typical button").evaluate_all("all => all.map((b) => b.title)")
        assert [t.split(",", 1)[1] for t in titles] == [t.split(",", 1)[1] for t in typical[:6]]
        checked += len(titles)
    assert checked > 3


def test_the_plot_follows_a_type_and_chooses_a_group(report, dated):
    page = report(dated, "--by", "year")
    page.locator(".typical button").first.click()
    [name], [category] = texts(page, "#rate-of"), set(texts(page, ".mwe b"))
    rows = vine_ray.count_types(dated, by="year", categories=category).to_pylist()
    own = [row for row in rows if row["citation"] == name and row["group"]]
    points = page.locator("#plot polyline").get_attribute("points").split()
    x, y = np.array([point.split(",") for point in points], float).T
    assert np.corrcoef(x, [row["group"] for row in own])[0, 1] == pytest.approx(1)
    assert np.corrcoef(y, [row["per_million_words"] for row in own])[0, 1] == pytest.approx(-1)
    page.locator("#plot circle").first.click()
    page.reload()
    assert set(texts(page, ".where .note")) == {"1990"}
    assert texts(page, "#word-count, #mwe-count") == [
        f"{own[0][n]:,}" for n in ("words", "frequency")
    ]
    assert texts(page, ".mwe bdi") == [name] * own[0]["frequency"]


def test_a_small_group_keeps_its_typical_type_when_types_are_left_out(
    report, tmp_path, monkeypatch
):
    monkeypatch.setattr(contents, "MAX_TYPES", 3)
    common = [(f"give {word}", USE[1]) for word in "abcdef" * 20]
    genres = ["news"] * len(common) + ["poems"] * 4
    page = report(
        corpus(tmp_path / "a.parquet", *common, *[USE] * 4, genre=genres), "--by", "genre"
    )
    assert (texts(page, ".typical bdi"), texts(page, "#mwe-count")) == (["give up"], ["124"])
    assert texts(page, "#types .count") == ["20", "20", "4"]


def test_folders_have_no_plot(report, dated):
    page = report(dated, "--by", "folder")
    assert (texts(page, ".bar bdi"), texts(page, "#plot svg")) == (["a", "b", "c"], [])


@pytest.mark.parametrize(
    ("values", "first", "points"),
    [
        ([date(2001, 1, 1) + timedelta(days) for days in range(300)], "2001-01", 10),
        (list(range(-5, 295)), "-5 to -4", 150),
        (["1990s", "1980s", ""], "1980s", 2),
        ([f"author {n:03}" for n in range(300)], "author 000", 0),
        (["2001-13", "2001-01"], "2001-01", 0),
        ([7, 7], "7", 0),
    ],
)
def test_many_values_make_few_groups(report, tmp_path, values, first, points):
    page = report(corpus(tmp_path / "a.parquet", *[USE] * len(values), when=values), "--by", "when")
    assert (texts(page, ".bar bdi")[0], page.locator("#plot circle").count()) == (first, points)
    page.locator("#more-groups").evaluate("more => { while (!more.hidden) more.click(); }")
    assert sum(int(text.split()[0]) for text in texts(page, ".bar small")) == len(values)


def test_an_unknown_field_is_explained(cli, dated, tmp_path):
    error = cli("report", dated, "--by", "genre", "--out", tmp_path / "a.html", code=1).err
    assert "no field 'genre', only year" in error


def test_ray_gives_the_same_page(command, dated, tmp_path):
    command("report", dated, "--by", "year", "--ray", "--out", tmp_path / "a.html")
    assert (tmp_path / "a.html").read_text() == vine_ray.report(dated, by="year").html
