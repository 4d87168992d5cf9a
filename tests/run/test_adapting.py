import json
import shutil

import pytest
import safetensors.numpy

import vine_ray
from tests.conftest import ROOT
from tests.helpers import HEADER, sentence
from vine_ray import UserError
from vine_ray.storage.locations import Location
from vine_ray.store.bundled import bundled_models
from vine_ray.store.card import checksum, read_card, write_card


def clause(subject, verb, noun, code="*"):
    """`verb` is a form and a lemma."""
    return sentence(
        f"{subject} {subject.lower()} PRON 2 nsubj",
        f"{verb} VERB 0 root {code}",
        "the the DET 4 det",
        f"{noun} {noun} NOUN 2 obj {code.partition(':')[0]}",
        ". . PUNCT 2 punct",
    )


def compound(subject, first, second, code="*"):
    return sentence(
        f"{subject} {subject.lower()} PRON 2 nsubj",
        "sold sell VERB 0 root",
        f"{first} {first} NOUN 4 compound {code}",
        f"{second} {second} NOUN 2 obj {code.partition(':')[0]}",
    )


@pytest.fixture
def write(tmp_path):
    def write(name, *sentences):
        (tmp_path / name).write_text(HEADER + "".join(sentences))
        return tmp_path / name

    return write


@pytest.fixture
def adapt(write, tmp_path):
    def adapt(base, *sentences, name="adapted", **options):
        file = write("corrections.cupt", *sentences)
        return vine_ray.train(name, file, out=tmp_path, from_model=base, **options)

    return adapt


@pytest.fixture
def marks(write):
    def marks(model, *sentences):
        model = model if isinstance(model, vine_ray.Identifier) else vine_ray.load(model)
        found = model.annotate(write("new.cupt", *sentences))
        return [(mwe.category, " ".join(mwe.lemmas)) for mwe in found]

    return marks


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_one_correction_is_found_in_other_sentences(model, sample, adapt, marks):
    other = clause("We", "sells sell", "kettle")
    assert marks(model, other) == []
    adapted = adapt(model, clause("She", "sold sell", "kettle", "1:VID"))
    assert marks(adapted, other, clause("We", "sold sell", "lamp")) == [("VID", "sell kettle")]

    def elsewhere(model):
        found = model.annotate(sample / "test.cupt")
        return [(m.sentence, m.words, m.category) for m in found if "kettle" not in m.lemmas]

    assert elsewhere(adapted) == elsewhere(vine_ray.load(model))


def test_a_well_known_type_takes_several_removals(model, adapt, marks):
    wrong = [clause(who, "paid pay", "visit") for who in ("She", "He", "They", "It", "You", "I")]
    other = clause("We", "pays pay", "visit").replace(".\t.\tPUNCT", "soon\tsoon\tADV")
    other = other.replace("root", "parataxis")  # another context, above and after
    assert marks(model, wrong[0], other) == [("LVC.full", "pay visit")] * 2
    assert marks(adapt(model, wrong[0]), wrong[0], other) == [("LVC.full", "pay visit")]
    assert marks(adapt(model, *wrong), other, clause("We", "took take", "nap")) == [
        ("LVC.full", "take nap")
    ]


def test_a_new_category_generalises_and_survives_a_second_round(model, adapt, marks, tmp_path):
    pairs = "ice cream", "hot dog", "car park", "tea bag", "post card", "bus stop", "egg cup"
    adapted = adapt(model, *(compound("She", *pair.split(), "1:NID") for pair in pairs))
    assert "NID" in adapted.card.categories
    unseen = compound("We", "fire", "wood")
    assert marks(adapted, unseen) == [("NID", "fire wood")]

    # The same sentence is corrected again, and a type gets another category.
    second = compound("She", "hot", "dog"), clause("He", "took take", "nap", "1:VID")
    again = adapt(tmp_path / "adapted", *second, name="again")
    assert again.card.adaptation.size == {"sentences": 8, "words": 33, "mwes": 7}
    new = compound("We", "ice", "cream"), second[0], clause("We", "took take", "nap")
    assert marks(again, *new) == [("NID", "ice cream"), ("VID", "take nap")]


def test_a_file_says_nothing_of_the_categories_that_it_leaves_out(model, adapt, marks, caplog):
    nouns = "walk shower decision photo break risk nap".split()
    unmarked = [clause("She", "took take", noun) for noun in nouns]
    labelled = compound("She", "ice", "cream", "1:NID")
    assert len(marks(adapt(model, labelled, *unmarked), *unmarked)) == len(nouns)
    assert "labels no IRV, LVC.full, VID, VPC.full" in caplog.text
    assert marks(adapt(model, labelled, unmarked[0], categories=["NID"]), unmarked[0])
    assert not marks(adapt(model, labelled, *unmarked, categories=["NID", "LVC"]), *unmarked)
    with pytest.raises(UserError, match="Neither the model nor the corrections have IAV"):
        adapt(model, labelled, categories=["IAV"])


def test_a_bundled_model_gives_a_whole_model_with_its_licence(cli, write, tmp_path):
    base = ROOT / "vine_ray/bundled/de"
    before = contents(base)
    text = "Die Firma hat gestern den Kaktus gebügelt ."
    codes = {"Kaktus": "1:VID", "gebügelt": "1"}
    rows = [
        "\t".join([str(n), word, *"_" * 8, codes.get(word, "*")]) + "\n"
        for n, word in enumerate(text.split(), 1)
    ]
    printed = cli("train", "--from", "de", "--train", write("c.cupt", *rows), "--out", tmp_path)
    assert "MWEs added: 1," in printed.out and "non-commercial" in printed.out
    assert contents(base) == before

    folder = shutil.move(tmp_path / "de", tmp_path / "moved")
    found = vine_ray.load(folder).annotate_text("Mein Bruder hat heute einen Kaktus gebügelt.")
    assert [mwe.forms for mwe in found] == [("Kaktus", "gebügelt")]
    card, described = read_card(Location.of(folder)), cli("models", folder).out
    assert set(contents(folder)) == {*card.files, "model.json", "about.json"}
    assert card.patterns_file == read_card(bundled_models()["de"]).patterns_file
    assert "non-commercial" in described and "Adapted to" in described
    assert "scores" not in described


def test_the_command_takes_a_grid_and_scores_dev(cli, model, sample, write, tmp_path):
    write("c.cupt", clause("She", "sold sell", "kettle", "1:VID"))
    shutil.copytree(model, tmp_path / "base")
    (tmp_path / "grid.toml").write_text(
        f'seeds = [4]\ntrain = "c.cupt"\n[languages.one]\nfrom = "base"\n'
        f'[languages.two]\nfrom = "one"\ndev = "{sample}/dev.cupt"\n'
    )
    line = "train", tmp_path / "grid.toml", "--out", tmp_path / "out"
    assert "On dev: F=" in cli(*line).out
    first = contents(tmp_path / "out/two")
    assert json.loads(first["model.json"])["dev_scores"]["mwe"]["correct"]
    cli(*line, "--lang", "two")
    assert contents(tmp_path / "out/two") == first


def test_no_base_is_overwritten(model, adapt, tmp_path):
    correction = clause("She", "sold sell", "kettle", "1:VID")
    base = shutil.copytree(model, tmp_path / "base")
    (tmp_path / "link").symlink_to(base)
    adapt(base, correction)
    before = contents(base), contents(tmp_path / "adapted")
    for start, name in (("base", "base"), ("base", "link"), ("adapted", "adapted")):
        with pytest.raises(UserError, match="never overwritten"):
            adapt(tmp_path / start, correction, name=name)
    with pytest.raises(UserError, match="holds a trained model"):
        adapt(tmp_path / "adapted", correction, name="base")
    assert (contents(base), contents(tmp_path / "adapted")) == before

    card = adapt(base, clause("He", "sold sell", "lamp", "1:VID")).card
    assert set(contents(tmp_path / "adapted")) == {*card.files, "model.json"}


def test_what_cannot_be_adapted_is_refused(model, adapt, tmp_path):
    correction = clause("She", "sold sell", "kettle", "1:VID")
    for base, text, options, message in (
        (ROOT / "tests/formats/1/fast", correction, {}, "format 1"),
        (ROOT / "tests/formats/1/atilf", correction, {}, "Only a 'fast' model"),
        (model, correction, {"seeds": [1]}, "--seeds cannot go with --from"),
        (model, clause("She", "took take", "nap").replace("*", "_"), {}, "no sentence is labelled"),
    ):
        with pytest.raises(UserError, match=message):
            adapt(base, text, **options)
    assert not (tmp_path / "adapted").exists()


def test_a_damaged_layer_is_refused(model, adapt, tmp_path):
    card = adapt(model, clause("She", "sold sell", "kettle", "1:VID")).card
    file = tmp_path / "adapted" / card.adaptation.weights_file
    arrays = safetensors.numpy.load_file(file)
    safetensors.numpy.save_file(arrays | {"mwe_words": arrays["mwe_words"] + 9}, file)
    with pytest.raises(UserError, match="checksum"):
        vine_ray.load(file.parent)
    card.checksums[file.name] = checksum(file.read_bytes())
    write_card(Location.of(file.parent), card)
    with pytest.raises(UserError, match="mwe_words"):
        vine_ray.load(file.parent)


def test_a_typo_in_the_corrections_is_questioned(model, adapt, caplog):
    adapt(model, clause("She", "sold sell", "lamp"), clause("He", "sold sell", "cup", "1:vid"))
    assert "'vid' a typo for 'VID'" in caplog.text and "at line 8" in caplog.text
