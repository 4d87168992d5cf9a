import json
import shutil
import subprocess
import sys

import conllu
import pyarrow as pa
import pytest

import vine_ray
from vine_ray.store import bundled

WALK = """\
# newdoc id = diary
# sent_id = s1
1-2	Shetook	_	_	_	_	_	_	_	_
1	She	she	PRON	_	Case=Nom	2	nsubj	_	_
2	took	take	VERB	_	_	0	root	_	_
3	a	a	DET	_	_	4	det	_	_
3.1	long	long	ADJ	_	_	_	_	4:amod	_
4	walk	walk	NOUN	_	_	2	obj	_	SpaceAfter=No
5	.	.	PUNCT	_	_	2	punct	_	_

"""


@pytest.fixture(scope="module")
def identifier(model):
    return vine_ray.load(model)


def test_one_sentence(identifier):
    [sentence] = conllu.parse(WALK)
    [mwe] = identifier.annotate(sentence)
    words = (2, 4), ("took", "walk"), ("take", "walk")
    assert mwe == vine_ray.Mwe("LVC.full", *words, mwe.probability, 0, "s1", "diary")
    assert 0.5 < mwe.probability <= 1
    assert identifier.annotate([]) == identifier.annotate(conllu.TokenList()) == []


def test_every_kind_of_input_agrees_with_the_command(identifier, cli, model, sample, tmp_path):
    path = sample / "test.cupt"
    mwes = identifier.annotate(path)
    assert identifier.annotate(conllu.parse(path.read_text())) == mwes
    assert identifier.annotate(vine_ray.read(path)) == mwes
    cli("annotate", path, "--model", model, "--out", tmp_path / "out.parquet")
    rows = vine_ray.read(tmp_path / "out.parquet")["mwes"].to_pylist()
    expected = [(n, tuple(m["words"]), m["probability"]) for n, row in enumerate(rows) for m in row]
    assert [(mwe.sentence, mwe.words, mwe.probability) for mwe in mwes] == expected != []


def test_a_users_table_keeps_its_columns(identifier):
    words = vine_ray.from_conllu(conllu.parse(WALK)).select(
        ["form", "lemma", "upos", "head", "deprel"]
    )
    [row] = identifier.annotate_table(words.append_column("year", pa.array([1999]))).to_pylist()
    assert (row["year"], row["mwes"][0]["words"]) == (1999, [2, 4])


def test_stanzas_dictionaries(identifier):
    [sentence] = conllu.parse(WALK)
    tokens = [{"id": (1, 2), "text": "Shetook", "start_char": 0, "end_char": 7}]
    for word in sentence.filter(id=lambda number: isinstance(number, int)):
        kept = {key: word[key] for key in ("id", "lemma", "upos", "head", "deprel")}
        place = {"start_char": word["id"] * 3, "end_char": word["id"] * 3 + 1, "ner": "O"}
        tokens.append({"text": word["form"], **kept, **(place if word["id"] > 2 else {})})
    [mwe] = identifier.annotate([tokens])
    assert (mwe.lemmas, mwe.characters) == (("take", "walk"), ((0, 7), (12, 13)))
    assert identifier.annotate(tokens) == [mwe]
    assert [each.sentence for each in identifier.annotate([[tokens], [tokens, tokens]])] == [
        0,
        1,
        2,
    ]
    assert identifier.annotate_table([tokens])["ner"].to_pylist() == [[None, None, "O", "O", "O"]]
    assert identifier.annotate_conllu([tokens])[0][0]["id"] == (1, "-", 2)


def test_spacys_documents(identifier):
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

    doc = Doc(
        Vocab(),
        words=["She", " ", "took", "a", "walk", "."],
        lemmas=["she", " ", "take", "a", "walk", "."],
        pos=["PRON", "SPACE", "VERB", "DET", "NOUN", "PUNCT"],
        heads=[2, 0, 2, 4, 2, 2],
        deps=["nsubj", "dep", "ROOT", "det", "obj", "punct"],
    )
    [mwe] = identifier.annotate(doc)
    assert [doc.text[start:end] for start, end in mwe.characters] == ["took", "walk"]
    assert [each.doc_id for each in identifier.annotate(iter([doc, doc]))] == ["0", "1"]
    with pytest.raises(vine_ray.UserError, match="Document 1 has no dependency parse"):
        identifier.annotate([doc, Doc(Vocab(), words=["a"])])


def test_a_dataframe_of_sentences(identifier, sample):
    frame = vine_ray.read(sample / "test.cupt").to_pandas().rename(columns={"lemma": "lemmas"})
    frame = frame[
        ["doc_id", "sent_id", "form", "lemmas", "upos", "xpos", "feats", "head", "deprel"]
    ]
    expected = identifier.annotate(sample / "test.cupt")
    assert identifier.annotate(frame.set_index("sent_id")) == expected


def test_the_stage_of_a_dataset(bundle, monkeypatch, caplog):
    from vine_ray.cluster import dataset

    class Stages(list):
        def map_batches(self, stage, fn_constructor_args, **_):
            actor = stage(*fn_constructor_args)
            return Stages([*self, lambda block: pa.concat_tables(actor(block))])

    monkeypatch.setattr(dataset.pools, "reuse_memory", lambda: None)
    monkeypatch.setattr(dataset.machines, "cluster_size", lambda kind="CPU": 2 * (kind == "CPU"))
    [stage] = vine_ray.annotate_dataset(Stages(), "xx", categories="LVC")
    assert "non-commercial" in caplog.text
    batch = vine_ray.read(conllu.parse(WALK)).select(["form", "lemma", "upos", "head", "deprel"])
    assert stage(batch)["mwes"][0][0]["category"].as_py() == "LVC.full"
    unparsed = batch.set_column(3, "head", pa.array([[None] * 5], pa.list_(pa.int32())))
    assert stage(unparsed)["mwes"].to_pylist() == [None]
    assert "unparsed sentences" in caplog.text
    with pytest.raises(vine_ray.UserError, match="no dependency parse"):
        stage(batch.drop_columns("head"))
    with pytest.raises(vine_ray.UserError, match="row for each token"):
        stage(pa.table({"token": ["She"], "token_id": [1]}))


def test_conllu_goes_both_ways(identifier, sample):
    labelled = conllu.parse((sample / "test.cupt").read_text())
    assert list(vine_ray.to_conllu(vine_ray.from_conllu(labelled))) == list(labelled)
    [given] = conllu.parse(WALK)
    [annotated] = identifier.annotate_conllu(given)
    codes = [word.pop("parseme:mwe") for word in annotated]
    assert codes == ["*", "*", "1:LVC.full", "*", "*", "1", "*"]
    assert list(annotated) == list(given)


def test_train_and_evaluate(sample, tmp_path):
    gold = sample / "test.cupt"
    trained = vine_ray.train("en", sample / "train.cupt", out=tmp_path, seeds=[1])
    scores = vine_ray.evaluate(gold, trained.annotate_table(gold), train=sample / "train.cupt")
    assert scores.subsets["Seen-in-train"].f1 > 0.9
    assert {
        m.category for m in vine_ray.load(tmp_path / "en", categories="LVC").annotate(gold)
    } == {"LVC.full"}


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ("She took a walk.", "annotate_text"),
        (WALK, "conllu.parse"),
        ("absent.conllu", "no such file"),
        (3, "not int"),
        (conllu.TokenList([{"id": 1, "form": "a"}]), "no dependency parse"),
        (conllu.TokenList([{"id": 2, "form": "a", "head": 0}]), "count up from 1"),
        (conllu.TokenList([{"id": 1, "form": "a", "head": "x"}]), "not a number"),
    ],
)
def test_bad_input_is_explained(identifier, corpus, message):
    with pytest.raises(vine_ray.UserError, match=message):
        identifier.annotate(corpus)


def test_importing_is_light_and_annotating_needs_no_ray(model, sample):
    script = f"""
import sys, vine_ray
assert not {{"numpy", "pyarrow"}} & set(sys.modules)
assert vine_ray.load({str(model)!r}).annotate({str(sample / "test.cupt")!r})
assert not {{"ray", "spacy", "stanza"}} & set(sys.modules)
assert all(callable(getattr(vine_ray, name)) for name in vine_ray.__all__)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.fixture
def bundle(model, tmp_path, monkeypatch):
    """Makes the sample's model the only bundled one, named `xx`."""
    folder = shutil.copytree(model, tmp_path / "bundled" / "xx")
    about = {
        **dict.fromkeys(["title", "training_data", "limits", "credit"], "Synthetic"),
        "licence": "CC BY-NC-SA 4.0",
        "non_commercial": True,
        "test_scores": {"corpus": "sample", "precision": 0.5, "recall": 0.25, "f1": 1 / 3},
    }
    (folder / "about.json").write_text(json.dumps(about))
    monkeypatch.setattr(bundled, "FOLDER", folder.parent)
    monkeypatch.chdir(tmp_path)
    return folder


def test_bundled_models_are_listed_with_their_terms(bundle, cli, sample):
    assert "33.3     CC BY-NC-SA 4.0 (non-commercial use only)" in cli("models").out
    assert "P 50.0, R 25.0, F1 33.3 on sample" in cli("models", "xx").out
    result = cli("annotate", sample / "test.cupt", "--model", "xx", "--out", "out.cupt")
    assert "'xx' is for non-commercial use only" in result.err
    assert "a bundled one (xx)" in cli("models", "yy", code=1).err


def test_a_model_folder_wins_over_a_bundled_name(bundle, cli, model, tmp_path):
    (tmp_path / "xx").mkdir()
    assert json.loads(cli("models", "xx", "--json").out)["folder"] == str(bundle)
    shutil.copytree(model, tmp_path / "xx", dirs_exist_ok=True)
    described = cli("models", "xx").out
    assert str(tmp_path / "xx") in described and "LVC.full" in described
    assert "non-commercial" not in described
