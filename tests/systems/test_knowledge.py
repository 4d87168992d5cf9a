"""Dictionaries and a teacher as sources of what a model knows."""

import json
import shutil
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vine_ray
from tests.sample import synthetic_corpus
from vine_ray.arrays import offsets_of
from vine_ray.errors import UserError
from vine_ray.formats.reading import read_corpus
from vine_ray.lexicon.conventions import Conventions
from vine_ray.storage.locations import Location
from vine_ray.store.card import read_card, read_types, tensor_bytes
from vine_ray.store.knowledge import known_expressions
from vine_ray.store.loading import SavedModel
from vine_ray.systems.knowledge.inflections import inflected_forms
from vine_ray.table.mwes import Mwes, category_matches
from vine_ray.training.data import Labelled
from vine_ray.trees.overlap import best_around

QUICK = {"seeds": [1], "settings": {"epochs": 3}}
DICTIONARY = """expression\tcategory\tuse
kick the bucket\tVID\talways
break the ice\tVID\talways
bite the bullet/dust\tVID\talways
pull someone's leg\tVID\talways
take (a) walk/shower/stroll\tLVC.full\talways
red tape\tNID\talways
"""


def clause(verb, lemma, *rest):
    """Further words are a form, a tag, a head and a relation."""
    words = [("She", "she", "PRON", 2, "nsubj"), (verb, lemma, "VERB", 0, "root")]
    words += [(form, form, *others) for form, *others in map(str.split, rest)]
    rows = [
        f"{n}\t{form}\t{its_lemma}\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n"
        for n, (form, its_lemma, tag, head, relation) in enumerate(words, 1)
    ]
    return "".join(rows) + "\n"


def marked(model, tmp_path, text):
    (tmp_path / "in.conllu").write_text(text)
    return [(" ".join(m.forms), m.category) for m in model.annotate(tmp_path / "in.conllu")]


@pytest.fixture(scope="module")
def informed(train_sample, tmp_path_factory):
    file = tmp_path_factory.mktemp("dictionary") / "idioms.tsv"
    file.write_text(DICTIONARY)
    return train_sample(dictionaries=[{"file": str(file), "licence": "CC0"}], **QUICK)


def test_an_idiom_that_training_lacks_is_found_where_it_fits(informed, model, tmp_path):
    idioms = clause("bit", "bite", "the DET 4 det", "bullet NOUN 2 obj")
    idioms += clause("pulled", "pull", "my PRON 4 nmod:poss", "leg NOUN 2 obj")
    found = marked(vine_ray.load(informed), tmp_path, idioms)
    assert found == [("bit the bullet", "VID"), ("pulled leg", "VID")]
    assert ("pulled leg", "VID") not in marked(vine_ray.load(model), tmp_path, idioms)
    apart = clause(
        "saw", "see", "the DET 4 det", "bullet NOUN 2 obj", "near ADP 6 case", "bite NOUN 2 obl"
    )
    assert marked(vine_ray.load(informed), tmp_path, apart) == []


def test_a_sentence_gets_the_same_mwes_in_any_batch(informed, sample):
    model, table = vine_ray.load(informed), read_corpus([sample / "test.cupt"])[:40]
    alone = [model.annotate_table(table[row : row + 1])["mwes"][0].as_py() for row in range(40)]
    assert alone == model.annotate_table(table)["mwes"].to_pylist() and any(alone)


def test_patterns_have_their_own_file_and_say_where_they_are_from(informed, cli):
    card = read_card(Location.of(informed))
    assert card.patterns_file.startswith("patterns-") and card.patterns_file in card.checksums
    assert "idioms, CC0" in cli("models", informed).out
    rows = known_expressions(Location.of(informed), card).to_pylist()
    sources = {row["citation"]: row["sources"] for row in rows}
    assert sources["bite the dust"] == ["idioms"] and sources[None] == ["training"]
    assert "red tape" not in sources  # the model has no category for it


def test_another_dictionary_retrains_no_network(sample, tmp_path):
    cards, files = [], {"train": sample / "train.cupt", "dev": sample / "dev.cupt"}
    for text in ("bite the bullet\n", "bite the dust\n"):
        (tmp_path / "idioms.txt").write_text(text)
        options = {"dictionaries": tmp_path / "idioms.txt", "out": tmp_path, **files, **QUICK}
        cards.append(vine_ray.train("en", **options).card)
    assert cards[0].cells == cards[1].cells and cards[0].fingerprint != cards[1].fingerprint
    assert not (tmp_path / "en" / cards[0].patterns_file).exists()


def test_a_dictionary_with_nothing_usable_does_no_harm(train_sample, sample, tmp_path):
    (tmp_path / "nouns.tsv").write_text("red tape\tn\n")
    model = vine_ray.load(train_sample(dictionaries=str(tmp_path / "nouns.tsv"), **QUICK))
    assert len(model.annotate(sample / "test.cupt")) > 40


@pytest.mark.parametrize("name", ["words/key", "words/head", "words/offsets", "patterns/category"])
def test_patterns_that_disagree_are_refused_before_any_kernel_runs(informed, name):
    saved = SavedModel.read(informed)
    saved.tables[f"known/{name}"] = saved.tables[f"known/{name}"] + 100
    with pytest.raises(UserError, match="damaged"):
        saved.load()


def test_a_changed_patterns_file_is_refused(informed, tmp_path):
    folder = shutil.copytree(informed, tmp_path / "en")
    next(folder.glob("patterns-*")).write_bytes(tensor_bytes({"about": np.zeros(1)}))
    with pytest.raises(UserError, match="checksum"):
        vine_ray.load(folder)


def few_labels(folder):
    """Too few sentences to hold every type."""
    (folder / "few.cupt").write_bytes(synthetic_corpus(40, 7))
    return folder / "few.cupt"


def test_a_pupil_learns_its_teachers_types_and_never_counts_them_as_gold(model, sample, tmp_path):
    (tmp_path / "text.cupt").write_bytes(synthetic_corpus(900, 8))
    options = {"train": few_labels(tmp_path), "dev": sample / "dev.cupt", **QUICK}
    lessons = {"teacher": model, "unlabelled": tmp_path / "text.cupt", "teacher_words": 3000}
    alone = vine_ray.train("alone", out=tmp_path, **options)
    pupil = vine_ray.train("pupil", out=tmp_path, **options, **lessons)
    test = sample / "test.cupt"
    before, after = (vine_ray.evaluate(test, m.annotate_table(test)).mwe.f1 for m in (alone, pupil))
    assert after > max(before, 0.9)
    folders = [Location.of(tmp_path / name) for name in ("alone", "pupil")]
    assert read_types(folders[0], alone.card) == read_types(folders[1], pupil.card)
    assert alone.card.train_size == pupil.card.train_size
    tables = [SavedModel.read(folder.url).tables for folder in folders]
    for name in ("entry_lemmas", "match_codes", "word_codes"):
        assert np.array_equal(tables[0][name], tables[1][name])
    assert ["teacher"] in known_expressions(folders[1], pupil.card)["sources"].to_pylist()

    [labelled] = (tmp_path / "_lessons/pupil").glob("teacher-*/labelled")
    assert 2500 < json.loads((labelled / "_report.json").read_text())["words"] <= 3000
    stamps = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*.*")}
    vine_ray.train("pupil", out=tmp_path, **options, **lessons)
    assert stamps == {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*.*")}


def test_a_grid_trains_its_teacher_first(sample, cli, tmp_path):
    shutil.copytree(sample, tmp_path, dirs_exist_ok=True)
    (tmp_path / "idioms.tsv").write_text(DICTIONARY)
    (tmp_path / "grid.toml").write_text(f"""
        seeds = [1]
        dev = "dev.cupt"
        settings = {{ epochs = 2 }}
        [languages.pupil]
        train = "{few_labels(tmp_path).name}"
        teacher = "master"
        unlabelled = "test.cupt"
        dictionaries = "idioms.tsv"
        [languages.master]
        train = "train.cupt"
    """)
    out = cli("train", tmp_path / "grid.toml", "--out", tmp_path / "models", "--no-ray").out
    assert out.index("master:") < out.index("pupil:")
    sources = vine_ray.load(tmp_path / "models/pupil").card.sources
    assert [source.name for source in sources] == ["idioms", "teacher"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--teacher", "en"], "needs --unlabelled"),
        (["--unlabelled", "notes.txt"], "only with --dictionary or --teacher"),
        (["--unlabelled", "notes.txt", "--dictionary", "notes.txt"], "needs an --analyser"),
        (["--dictionary", "missing.tsv"], "missing.tsv"),
        (["--dictionary", "notes.txt", "--preset", "atilf"], "does not use --dictionary"),
    ],
)
def test_what_is_lacking_is_named(cli, sample, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("kick the bucket\n")
    files = "--train", sample / "train.cupt", "--dev", sample / "dev.cupt"
    line = "train", "--lang", "en", *files, "--out", "models", "--no-ray", *options
    assert message in cli(*line, code=1).err


def test_a_file_of_verbal_mwes_says_nothing_against_the_others(train_sample, sample, tmp_path):
    def with_places(text):
        """Labels *near the* as a non-verbal MWE."""
        rows = [line.split("\t") for line in text.splitlines()]
        for row, after in pairwise(rows):
            if row[1:2] == ["near"]:
                row[-1], after[-1] = "9:AdpID", "9"
        return "".join("\t".join(row) + "\n" for row in rows)

    (tmp_path / "all.cupt").write_text(with_places(synthetic_corpus(100, 9).decode()))
    files = [str(sample / "train.cupt"), str(tmp_path / "all.cupt")]
    assert Labelled.read(files).verbal_only.tolist() == [True] * 600 + [False] * 100
    folder, test = train_sample(train=files, dev=files[1:], **QUICK), sample / "test.cupt"
    uses = read_corpus([test])["form"].combine_chunks().flatten().to_pylist().count("near")
    found = [mwe.category for mwe in vine_ray.load(folder).annotate(test)]
    assert found.count("AdpID") > 0.9 * uses
    verbal = Mwes.from_table(vine_ray.load(folder, categories="verbal").annotate_table(test))
    assert len(verbal) == len(found) - found.count("AdpID")


def test_the_name_verbal_covers_each_edition():
    assert all(category_matches(n, ["Verbal"]) for n in ("VID", "LVC.full", "IReflV", "V.VPC.full"))
    assert not any(category_matches(name, ["verbal"]) for name in ("NID", "AdvID", "NV.VID"))


def test_verbs_inflect_as_the_texts_do_also_with_a_particle():
    seen = {(f"ge{stem}t", f"{stem}en"): 1 for stem in ("mach", "lach", "koch", "drück")}
    conventions = Conventions(particles=["zu"], infixes=["zu"])
    forms = inflected_forms(seen, {"suchen", "zudrücken"}, conventions, lambda w: np.zeros(len(w)))
    assert forms == {"gesucht": "suchen", "zugedrückt": "zudrücken", "zuzudrücken": "zudrücken"}


@given(st.lists(st.frozensets(st.integers(0, 7), min_size=1, max_size=4), min_size=1, max_size=8))
def test_nesting_agrees_with_sets(spans):
    words = np.array([word for span in spans for word in sorted(span)])
    values = np.arange(1, len(spans) + 1, dtype=np.float32)
    around, within = best_around(offsets_of([len(span) for span in spans]), words, values)
    for span, outer, inner in zip(spans, around, within, strict=True):
        pairs = list(zip(spans, values, strict=True))
        assert outer == max([value for other, value in pairs if other > span], default=0)
        assert inner == max([value for other, value in pairs if other < span], default=0)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("de", "Es gibt keinen Grund zur Sorge.", "Es gibt"),
        ("de", "Ich gebe es dir morgen.", None),
        ("de", "Der Mann gab es dem Kind.", None),
        ("de", "Das ist ein Laden.", None),
        ("de", "Sie hat mir ihr Herz ausgeschüttet.", "Herz ausgeschüttet"),
        ("en", "Her warnings fell on deaf ears.", "fell on deaf ears"),
        ("en", "They stayed in spite of the noise.", "in spite of"),
        ("en", "She works at the White House.", None),
        ("fr", "Il a encore posé un lapin à Marie.", "lapin"),
    ],
)
def test_the_bundled_models_on_everyday_sentences(name, text, expected):
    found = [" ".join(mwe.forms) for mwe in vine_ray.load(name).annotate_text(text)]
    assert any(expected in forms for forms in found) if expected else not found
