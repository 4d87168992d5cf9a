"""Lists as people write and save them."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from vine_ray.errors import UserError
from vine_ray.lexicon.word_lists import Entry, read_word_list
from vine_ray.storage.locations import Location


@pytest.fixture
def read(tmp_path):
    def read(text, name="list", **options):
        (tmp_path / name).write_bytes(text.encode())
        return read_word_list(Location.of(tmp_path / name), ["LVC.full", "VID"], **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "take walk\tLVC.full\nspill beans\tVID\n",
        "\ufefftake walk\tlvc.FULL\r\n\t\r\n\r\n spill  beans \tVID",
        "My list\n\nLemmas;Category\ntake walk;LVC.full\nspill beans;VID\n",
        'category,count,lemmas\nLVC.full,3,"take walk"\nVID,1,spill beans\n',
        "take\twalk\tLVC.full\nspill\tbeans\tVID\n",
        "# mine\nLVC.full\ttake_walk\nVID\tspill beans\nVID\tspill_beans\n",
    ],
)
def test_a_list_as_people_save_it(read, text):
    assert read(text) == [Entry("take walk", "LVC.full"), Entry("spill beans", "VID")]


@pytest.mark.parametrize(
    ("name", "text", "entries"),
    [
        ("a.txt", "hot dog\nred tape\n", [("hot dog", ""), ("red tape", "")]),
        ("a.txt", "id\tPhrase or MWE\tMWE\n1\tx\thot dog\n", [("hot dog", "")]),
        ("a.txt", "live, and learn\nhot dog\nred tape\n", [("live, and learn", "")]),
        ("a.tsv", "ready, set, go\tsaying\nhot dog\n", [("ready, set, go", "saying")]),
        (
            "a.csv",
            "hot dog\nred tape,office talk\n",
            [("hot dog", ""), ("red tape", "office talk")],
        ),
        ("a.tsv", "hot dog\tMWE\nred tape\tidiom\n", [("hot dog", "MWE"), ("red tape", "idiom")]),
        ("a.tsv", "abholen\tMWE\nzusehen\tMWE\n", [("abholen", "MWE"), ("zusehen", "MWE")]),
        ("a.csv", "Citation\nhot dog\n", [("hot dog", "")]),
    ],
)
def test_labels_may_be_any_or_none(read, name, text, entries):
    assert [entry[:2] for entry in read(text, name)][: len(entries)] == entries


def test_a_column_of_uses_is_checked_only_if_it_is_wanted(read):
    assert read("expression,use\nhot dog,Mostly\n") == [Entry("hot dog", "", "mostly")]
    assert read("expression,use\nhot dog,informal\n", with_uses=False) == [Entry("hot dog")]


def test_parquet(tmp_path):
    pq.write_table(pa.table({"lemmas": [["'=a", "b"]]}), tmp_path / "a.parquet")
    assert read_word_list(Location.of(tmp_path / "a.parquet")) == [Entry("'=a b")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "no MWEs"),
        ("a b\tVID\n\tVID\n", "row 2 has no expression"),
        ("a " * 21, "row 1 has 21 words"),
        ("a/b/c " * 6, "row 1 has 729 alternatives"),
        ("expression,use\nhot dog,informal\n", "row 2: its use must be"),
    ],
)
def test_a_bad_list_is_explained(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)
