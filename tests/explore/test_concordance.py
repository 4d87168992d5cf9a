import csv

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vine_ray
from tests.explore.test_naming import GEHT_UM, PARTICLE_VERBS, SOUVENIR
from tests.helpers import sentence
from vine_ray.explore import concordance

AGIT = sentence(
    "Il il PRON 3 nsubj 1:VID",
    "s’ se PRON 3 expl 1",
    "agit agir VERB 0 root 1",
    "de de ADP 6 case",
    "le le DET 6 det",
    "décret décret NOUN 3 obl",
).replace("expl\t_\t_", "expl\t_\tSpaceAfter=No")
AGIT = AGIT.replace("4\tde", "4-5\tdu" + "\t_" * 8 + "\t*\n4\tde")
DECISIONS = [
    sentence(
        "prend prendre VERB 0 root 1:LVC.full",
        f"{article} un DET 3 det",
        "décision décision NOUN 1 obj 1",
    )
    for article in ("une", "la")
]


def matches(query, path, **options):
    return vine_ray.search(query, path, **options)["match"].to_pylist()


def test_a_phrase_is_found_as_people_type_it(corpus):
    path = corpus(AGIT, *DECISIONS)
    for query in ("s'agit", "S’AGIR", "il s'agit du", "agit … il"):
        [line] = vine_ray.search(query, path).to_pylist()
        assert (line["left"], line["match"], line["right"]) == ("", "Il s’agit", "du décret")
    for query in ("decision", "prendre une decision", "prendre (une) décision"):
        assert matches(query, path) == ["prend une décision", "prend la décision"]
    assert matches("git", path) == matches("decret", path) == []


def test_a_citation_finds_every_use_of_its_type(corpus):
    for sentences in (GEHT_UM + PARTICLE_VERBS, SOUVENIR):
        path = corpus(*sentences)
        for row in vine_ray.count_types(path).to_pylist():
            assert len(matches(row["citation"], path)) == row["frequency"], row


def test_unmarked_matches(cli, corpus):
    missed = GEHT_UM[1].replace("1:VID", "*").replace("\t1\n", "\t*\n")
    path = corpus(GEHT_UM[0], missed, GEHT_UM[2])
    lines = vine_ray.search("es geht um", path, unmarked=True).to_pydict()
    assert lines["forms"] == ["es um … geht", "Ging es um", "Es geht um"]
    assert lines["marked"] == [True, False, True]
    result = cli("search", "es geht um", path, "--unmarked")
    assert "2 marked and 1 unmarked" in result.err and "unmarked" in result.out.splitlines()[1]
    # An MWE that a filter hides is still a marked one.
    assert matches("es geht um", path, unmarked=True, categories="IRV") == ["Ging es um"]


def test_a_givenwith_no_labels_can_be_searched(corpus):
    table = vine_ray.read(corpus(AGIT)).drop_columns("mwes")
    assert matches("du decret", table, unmarked=True) == ["du décret"]
    with pytest.raises(vine_ray.UserError, match="no MWE labels"):
        vine_ray.search("du", table)


def test_a_concordance_file_has_every_line_in_order(cli, sample, tmp_path, monkeypatch):
    monkeypatch.setattr(concordance, "SAMPLE_WORDS", 100)
    table = vine_ray.read(sample / "train.cupt")
    table = table.append_column("match", pa.repeat("=1+1", len(table)))
    (folder := tmp_path / "parts").mkdir()
    for start in range(0, len(table), 200):
        pq.write_table(table[start : start + 200], folder / f"{start}.parquet")
    expected = vine_ray.search("the", table, unmarked=True)
    assert len(expected) > 100
    for name in ("lines.csv", "lines.parquet"):
        cli("search", "the", folder, "--unmarked", "--out", tmp_path / name)
    assert pq.read_table(tmp_path / "lines.parquet").to_pylist() == expected.to_pylist()
    with open(tmp_path / "lines.csv", encoding="utf-8-sig", newline="") as text:
        rows = list(csv.DictReader(text))
    assert [row["right"] for row in rows] == expected["right"].to_pylist()
    assert {row["input_match"] for row in rows} == {"'=1+1"}
    assert vine_ray.search("the", folder, unmarked=True, limit=150) == expected[:150]
    cli("search", "absent", folder, "--out", tmp_path / "none.csv")
    assert len((tmp_path / "none.csv").read_text().splitlines()) == 1


@pytest.mark.parametrize(("query", "given", "cause"), [(" … ", "a", "empty"), ("a", 5, "not int")])
def test_bad_arguments(query, given, cause):
    with pytest.raises(vine_ray.UserError, match=cause):
        vine_ray.search(query, given)
