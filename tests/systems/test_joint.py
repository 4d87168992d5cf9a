import runpy
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from vine_ray.errors import UserError
from vine_ray.evaluation.attachment import evaluate_attachment
from vine_ray.evaluation.parseme import evaluate_tables
from vine_ray.formats.conll.reader import parse_text
from vine_ray.formats.conll.writer import render_text
from vine_ray.formats.reading import read_corpus
from vine_ray.run.annotator import Annotator
from vine_ray.run.conversion import Conversion
from vine_ray.run.stages import Batch
from vine_ray.storage.locations import Location
from vine_ray.store.card import read_card
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words
from vine_ray.training.grid import Language, read_grid
from vine_ray.training.plan import train_here
from vine_ray.trees.forest import build_forest

JOBS = Path(__file__).parents[2] / "jobs"
GRID = {entry.name: entry for entry in read_grid(Location.of(JOBS / "talk.toml"))}


def edited(text, change):
    """`change` maps the fields of each word's line."""
    lines = [line.split("\t") for line in text.split("\n") if "global.columns" not in line]
    return "\n".join("\t".join(change(fields) if len(fields) > 9 else fields) for fields in lines)


def with_fixed(text):
    """The sample, with `near` as the fixed expression `next to`."""
    table = parse_text(text.encode())
    token = (
        'MWEWords={"words":[["next","next","ADV"],["to","to","ADP"]],"heads":[-1,0],"ranges":[]}'
    )
    token = token.replace('"ADP"]', '"ADP","_","_","fixed"]')
    marked = edited(text, lambda f: [*f[:9], token, f[10]] if f[1] == "near" else f)
    split = Conversion(source="tokens")(Batch(parse_text(marked.encode())))
    assert len(Words(split)) > len(Words(table))
    return edited(render_text(split, "cupt").decode(), lambda f: [*f[:9], "_", f[10]])


@pytest.fixture(scope="module")
def files(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fixed")
    for name in ("train", "dev", "test"):
        (folder / f"{name}.cupt").write_text(with_fixed((sample / f"{name}.cupt").read_text()))
    return folder


@pytest.fixture(scope="module")
def train(train_sample, files):
    def run(**options):
        defaults = {"train": str(files / "train.cupt"), "dev": [], "preset": "joint", "seeds": [1]}
        return train_sample(**defaults | options)

    return run


@pytest.fixture(scope="module")
def parser(train, files):
    return train(seeds=[1, 2], dev=str(files / "dev.cupt"))


def annotate(model, table):
    return Annotator(model, force=True)(table)


def assert_trees(table):
    words = Words(table)
    assert build_forest(words.head_ids, words.offsets)[1] == 0 and (words.head_ids >= 0).all()
    roots = np.bincount(words.sentence[words.head_ids == 0], minlength=len(table))
    assert (roots == (np.diff(words.offsets) > 0)).all()


def test_it_parses_tagged_words_through_the_command_line(cli, parser, files, tmp_path):
    tagged = edited((files / "test.cupt").read_text(), lambda f: [*f[:6], "_", "_", *f[8:10]])
    (tmp_path / "in.conllu").write_text(tagged)
    out = tmp_path / "out.parquet"
    cli("annotate", tmp_path / "in.conllu", "--model", parser, "--out", out, "--no-ray")
    gold, found = read_corpus([files / "test.cupt"]), read_corpus([out])
    arcs = evaluate_attachment(gold, found)
    assert arcs.las > 0.98 and arcs.fixed.gold > 10 and arcs.fixed.f1 == 1
    assert evaluate_tables(gold, found).mwe.f1 > 0.8
    assert np.isnan(Mwes.from_table(found).probability).all()
    assert read_card(Location.of(parser)).dev_scores["attachment"]["las"] > 0.98
    assert {file.suffix for file in parser.iterdir()} == {".json", ".safetensors"}


@pytest.mark.parametrize("name", [name for name in GRID if name != "fast"])
def test_each_system_of_the_talk_learns_and_reads_no_parse_or_label(name, train, files):
    entry, text = GRID[name], (files / "test.cupt").read_text()
    model = train(settings=entry.settings | {"epochs": 4}, categories=entry.categories)
    gold = parse_text(text.encode())
    found = annotate(model, gold)
    wrong = edited(text, lambda f: [*f[:6], "1", "fixed", "1:x", f[9], "1:VID"])
    assert render_text(annotate(model, parse_text(wrong.encode())), "cupt") == render_text(
        found, "cupt"
    )
    assert_trees(found)
    dummy = entry.settings.get("structure") == "dummy"
    arcs = evaluate_attachment(Conversion(target="dummy")(Batch(gold)) if dummy else gold, found)
    assert arcs.las > 0.95 and arcs.fixed.f1 == 1
    scores = evaluate_tables(gold, found)
    if entry.settings.get("others") == "none":
        assert scores.mwe.predicted == 0
    elif entry.categories:
        assert scores.mwe.precision > 0.9 and scores.categories["LVC.full"][0].recall > 0.7
    else:
        assert scores.mwe.precision > 0.9
        assert scores.subsets["Continuous" if dummy else "Discontinuous"].recall > 0.7


ODD = """\
1-2\tShe's\t_\t_\t_\t_\t_\t_\t_\t_
1\tShe\tshe\tPRON\t_\t_\t-\t-\t2:nsubj\t_
2\tran\trun\tVERB\t_\t_\t1\tx\t0:root\tSpaceAfter=No
2.1\tran\t_\t_\t_\t_\t_\t_\t2:conj\t_

1\tbroken\tline

1\tAlone\t_\t_\t_\t_\t_\t_\t_\t_

"""


def test_a_stale_parse_goes_and_an_unreadable_sentence_stays(parser):
    lines = render_text(annotate(parser, parse_text(ODD.encode())), "conllu").decode().split("\n")
    assert lines[:7] == [
        ODD.split("\n")[0],
        "1\tShe\tshe\tPRON\t_\t_\t2\tnsubj\t_\t_",
        "2\tran\trun\tVERB\t_\t_\t0\troot\t_\tSpaceAfter=No",
        "",
        "1\tbroken\tline",
        "",
        "1\tAlone\t_\t_\t_\t_\t0\troot\t_\t_",
    ]


@pytest.mark.parametrize("text", ["", "1\tbroken\tline\n\n"])
def test_a_batch_with_no_words(parser, text):
    table = parse_text(text.encode())
    assert render_text(annotate(parser, table), "conllu") == render_text(table, "conllu")


def test_one_long_sentence_costs_no_more_than_many_short_ones(parser, files):
    table = pa.concat_tables([read_corpus([files / "train.cupt"])] * 4).combine_chunks()
    rows = [line.split("\t") for line in render_text(table, "conllu").decode().split("\n")]
    rows = [row for row in rows if len(row) == 10][:20_000]
    joined = "".join("\t".join([str(n), *row[1:]]) + "\n" for n, row in enumerate(rows, 1))
    annotator, seconds = Annotator(parser), []
    for batch in (table, table, parse_text(joined.encode())):
        started = time.process_time()
        found = annotator(batch)
        seconds.append(time.process_time() - started)
    assert len(found) == 1 and len(Words(found)) > 15_000
    assert_trees(found)
    assert seconds[2] < 5 * seconds[1]


def test_it_trains_on_a_treebank_with_no_mwe_column(train, files, tmp_path):
    bare = tmp_path / "bare.conllu"
    bare.write_text(edited((files / "train.cupt").read_text(), lambda f: f[:10]))
    gold = read_corpus([files / "test.cupt"])
    found = annotate(train(train=str(bare), dev=str(bare)), gold)
    assert evaluate_attachment(gold, found).las > 0.98 and not len(Mwes.from_table(found))
    with pytest.raises(UserError, match="no MWE is labelled"):
        train(train=str(bare), preset="atilf")


def test_the_same_seed_gives_the_same_weights(train, parser):
    (cell,) = train().glob("cell-*")
    assert cell.read_bytes() == (parser / cell.name).read_bytes()


def test_what_is_simplified_is_reported(train, caplog):
    train()
    assert "MWEs that the transitions cannot build" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per_category": True}, "in one pass"),
        ({"preset": "atilf", "per_category": True}, "in one pass"),
        ({"settings": {"structure": "dummy"}}, "needs others=labels"),
        ({"settings": {"complete": "never"}}, "'implicit' or 'explicit'"),
    ],
)
def test_impossible_settings(train, options, message):
    with pytest.raises(UserError, match=message):
        train(**options)


@pytest.mark.parametrize("preset", ["joint", "atilf"])
def test_one_word_and_embedded_mwes_each_get_their_number(train, files, tmp_path, preset):
    def embed(fields):
        return [*fields[:10], f"{fields[10]};9:NID"] if fields[1] == "beans" else fields

    for name in ("train", "test"):
        text = edited((files / f"{name}.cupt").read_text(), embed)
        (tmp_path / f"{name}.cupt").write_text(text.replace("\t*;9", "\t9"))
    gold = read_corpus([tmp_path / "test.cupt"])
    found = annotate(train(train=str(tmp_path / "train.cupt"), preset=preset), gold)
    scores = evaluate_tables(gold, found)
    assert scores.mwe.f1 > 0.8
    assert scores.categories["NID"][0].f1 == scores.categories["VID"][0].f1 == 1
    assert preset == "joint" or found["head"] == gold["head"]


def test_attachment_scores():
    def table(*arcs):
        lines = [f"{n}\tw\t_\t_\t_\t_\t{h}\t{r}\t_\t_\n" for n, (h, r) in enumerate(arcs, 1)]
        return parse_text("".join(lines).encode())

    gold = table((0, "root"), (1, "fixed"), (1, "fixed"), (1, "obl:mod"), (1, "punct"), ("_", "_"))
    found = table((0, "root"), (1, "fixed"), (2, "fixed"), (1, "obl"), (1, "fixed"), (1, "x"))
    scores = evaluate_attachment(gold, found)
    assert (scores.uas, scores.las, scores.las_outside_fixed) == (4 / 5, 3 / 5, 2 / 3)
    assert (scores.fixed.correct, scores.fixed.predicted, scores.fixed.gold) == (0, 1, 1)
    assert "LAS: 3/5=0.6000" in str(scores) and scores.to_json()["uas"] == 0.8
    chained = table((0, "root"), (1, "fixed"), (2, "fixed"), *[(1, "x")] * 3)
    assert evaluate_attachment(gold, chained).fixed.f1 == 1
    with pytest.raises(UserError, match="no dependency parse"):
        evaluate_attachment(table(("_", "_")), table((0, "root")))


def test_the_talks_table_covers_its_grid(parser, files):
    job = runpy.run_path(str(JOBS / "talk.py"))
    rows = [row for study in job["STUDIES"].values() for row in study]
    assert {name for row in rows for name in (row.model, row.then) if name} == set(GRID)
    row, gold = job["Row"]("", parser.name, gold_fixed=True), read_corpus([files / "test.cupt"])
    runs = list(job["scores"](row, Location.of(parser.parent), gold))
    assert len(runs) == 2 and all(run["LAS"] > 0.98 for run in runs)


def test_sequoia(shared, tmp_path):
    data = shared / "data"
    files = {part: str(data / "sequoia" / f"{part}.cupt.gz") for part in ("train", "dev")}
    card = train_here(
        Language(name="fr", preset="joint", seeds=[1], **files), Location.of(tmp_path)
    )
    assert card.dev_scores["attachment"]["las"] > 0.88 and card.dev_scores["mwe"]["f1"] > 0.7
    for quirk in sorted((data / "quirks").glob("*.gz")):
        assert_trees(annotate(tmp_path / "fr", read_corpus([quirk])[:200]))
