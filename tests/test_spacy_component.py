"""MWEs on tokens, and through spaCy's ways of saving documents and pipelines."""

import copy
import json
import shutil

import pytest

import vine_ray

spacy = pytest.importorskip("spacy")
from spacy.matcher import Matcher  # noqa: E402
from spacy.tokens import Doc, DocBin  # noqa: E402

import vine_ray.spacy_component  # noqa: E402

TEXT = "He sold the cup . She took a long walk ."
MARKED = [("took", "LVC.full"), ("walk", "LVC.full")]


@pytest.fixture(scope="module")
def nlp(model, pipeline):
    nlp = spacy.load(pipeline)
    nlp.add_pipe("vine_ray", config={"model": str(model)})
    return nlp


def marked(doc):
    for token in doc:
        assert token._.mwes == [mwe for mwe in doc._.mwes if token in mwe.tokens]
        assert token._.mwe == ";".join(mwe.category for mwe in token._.mwes)
    return [(token.text, token._.mwe) for token in doc if token._.mwe]


def test_tokens_know_their_mwes(nlp):
    doc = nlp(TEXT)
    assert marked(doc) == MARKED
    assert marked(Doc.from_docs([doc, doc])) == MARKED * 2
    matcher = Matcher(nlp.vocab)
    matcher.add("light verb", [[{"_": {"mwe": "LVC.full"}, "POS": "VERB"}]])
    assert [span.text for span in matcher(doc, as_spans=True)] == ["took"]
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[7:10])
        retokenizer.split(doc[6], ["to", "ok"], [(doc[6], 1), (doc[6], 1)])
    assert [text for text, _ in marked(doc)] == ["to", "ok", "a long walk"]


def test_a_token_in_two_mwes(nlp):
    doc = nlp.make_doc("took a shower and a walk")
    doc._.mwes = [
        {"characters": [(0, 4), noun], "category": category, "probability": None, "lemmas": []}
        for noun, category in [((7, 13), "LVC.full"), ((20, 24), "VID")]
    ]
    assert marked(doc) == [("took", "LVC.full;VID"), ("shower", "LVC.full"), ("walk", "VID")]


@pytest.mark.parametrize(("text", "expected"), [(TEXT, MARKED), ("He sold it .", []), ("", [])])
def test_json_and_back(nlp, text, expected):
    doc = nlp(text)
    data = doc.to_json(underscore=["mwes", "mwe"])
    assert json.loads(json.dumps(data)) == copy.deepcopy(data)
    if expected:
        [mwe] = data["_"]["mwes"]
        assert (mwe["token_ids"], mwe["lemmas"]) == ([6, 9], ["take", "walk"])
        assert {"start": text.index("walk"), "value": "LVC.full"} in data["underscore_token"]["mwe"]
    back = Doc(nlp.vocab).from_json(json.loads(json.dumps(data)), validate=True)
    assert marked(back) == expected and back._.mwes == doc._.mwes


def test_doc_bin(nlp):
    docs = list(nlp.pipe([TEXT, "", "He sold it ."]))
    data = DocBin(docs=docs, store_user_data=True).to_bytes()
    back = list(DocBin().from_bytes(data).get_docs(spacy.blank("en").vocab))
    assert [doc._.mwes for doc in back] == [doc._.mwes for doc in docs]
    assert marked(back[0]) == marked(nlp.get_pipe("vine_ray")(back[0])) == MARKED
    assert [span.text for span in back[0].spans["mwes"]] == ["took a long walk"]


def test_a_saved_pipeline_holds_its_model_and_list(model, pipeline, tmp_path, monkeypatch):
    shutil.copytree(model, tmp_path / "work/mine")
    (tmp_path / "work/list.tsv").write_text("sell cup\tVID\n")
    monkeypatch.chdir(tmp_path / "work")
    nlp = spacy.load(pipeline)
    nlp.add_pipe("vine_ray", config={"model": "mine", "lexicon": "list.tsv"})
    expected = nlp(TEXT)._.mwes
    assert [mwe.lemmas for mwe in expected] == [("sell", "cup"), ("take", "walk")]
    monkeypatch.chdir(tmp_path)
    nlp.to_disk("saved")
    shutil.rmtree("work")
    shutil.move("saved", "moved")
    spacy.load("moved").to_disk("moved")
    assert spacy.load("moved")(TEXT)._.mwes == expected
    shutil.rmtree("moved/vine_ray")
    with pytest.raises(vine_ray.UserError, match="'mine' is not a model"):
        spacy.load("moved")


def test_a_saved_pipeline_names_a_bundled_model(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("vine_ray", config={"min_probability": 0.1})
    nlp.to_disk(tmp_path)
    text = "She gave up, and they made a decision."
    assert spacy.load(tmp_path)(text)._.mwes == nlp(text)._.mwes != []
    assert not list(tmp_path.rglob("*.safetensors"))
