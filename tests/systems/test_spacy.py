import gzip
import json
import subprocess
import sys
import tomllib
import unicodedata
from pathlib import Path

import conllu
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vine_ray
from vine_ray.systems.spacy.choice import warn_of_other_scheme

spacy = pytest.importorskip("spacy")

WALK = "She took a long walk ."
AWKWARD = "The café's\tpilot 😀 took a\r\nwalk.  He gave the cup\u00a0up.\n\n\n# They went.\n"


@pytest.fixture
def annotate(cli, model, pipeline, tmp_path):
    def run(source, *options, out="out.parquet", code=0):
        target = tmp_path / out
        common = "--model", model, "--parser", f"spacy:{pipeline}", "--no-ray", "--out", target
        result = cli("annotate", source, *common, *options, code=code)
        if code or target.suffix not in (".parquet", ""):
            return result
        return pq.read_table(target).to_pylist()

    return run


def saved(path, text):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def assert_offsets(rows, text):
    for row in rows:
        spans = zip(row["start_char"], row["end_char"], strict=True)
        assert [text[start:end] for start, end in spans] == row["form"]
    assert "".join(form for row in rows for form in row["form"]) == "".join(text.split())


def found(rows):
    return [[row["lemma"][w - 1] for w in mwe["words"]] for row in rows for mwe in row["mwes"]]


def test_plain_text_keeps_offsets_and_finds_mwes(annotate, tmp_path):
    rows = annotate(saved(tmp_path / "story.txt", AWKWARD))
    assert_offsets(rows, AWKWARD)
    assert {row["doc_id"] for row in rows} == {"story.txt"}
    assert (rows[0]["line"], rows[-1]["line"]) == (1, 5)
    assert ["give", "up"] in found(rows)


def test_rows_of_mwes_keep_offsets(annotate, tmp_path):
    [row] = annotate(saved(tmp_path / "a.txt", WALK), "--format", "mwes")
    assert (row["doc_id"], row["start_char"], row["end_char"]) == ("a.txt", [4, 16], [8, 20])


def test_decomposed_accents_are_parsed_as_composed(annotate, tmp_path):
    text = "Zoë took a walk near the café. 한국 gave the cup up."
    composed = annotate(saved(tmp_path / "a.txt", text), out="a.parquet")
    text = unicodedata.normalize("NFD", text)
    rows = annotate(saved(tmp_path / "b.txt", text), out="b.parquet")
    assert_offsets(rows, text)
    assert [row["head"] for row in rows] == [row["head"] for row in composed]


def test_bom_and_line_ends_do_not_change_the_result(annotate, tmp_path):
    text = "She took a\nlong walk\n\nHe gave the cup up.\n"
    plain = annotate(saved(tmp_path / "a.txt", text), out="a.parquet")
    windows = text.replace("\n", "\r\n")
    rows = annotate(saved(tmp_path / "b.txt", f"\ufeff{windows}"), out="b.parquet")
    assert_offsets(rows, windows)
    for name in ("form", "head", "mwes", "line"):
        assert [row[name] for row in rows] == [row[name] for row in plain]


@pytest.mark.parametrize("between", ["\n\n", "\n", " "])
def test_offsets_run_on_across_parts(annotate, tmp_path, between):
    text = f"Thé pilot took a walk.{between}" * 600
    source = saved(tmp_path / "long.txt.gz", gzip.compress(text.encode(), 0))
    rows = annotate(source, "--part-words", 500, out="parts")
    assert len(list((tmp_path / "parts").glob("*.parquet"))) > 1
    assert_offsets(rows, text)


def test_text_output_survives_tabs_and_newlines(annotate, tmp_path):
    records = [{"id": "a\tb\nc", "text": AWKWARD}, {"id": 7, "text": WALK}, {"text": "\ud800 hm"}]
    source = saved(tmp_path / "docs.jsonl", "".join(f"{json.dumps(r)}\n\n" for r in records))
    annotate(source, out="out.cupt")
    text = (tmp_path / "out.cupt").read_bytes().decode()
    assert all(line[:1] in "#" or line.count("\t") == 10 for line in text.splitlines())
    sentences = conllu.parse(text)
    ids = [s.metadata["newdoc id"] for s in sentences if "newdoc id" in s.metadata]
    assert ids == ["a b c", "7", "docs.jsonl:5"]
    for word in sentences[0]:
        start, end = map(int, word["misc"]["TokenRange"].split(":"))
        assert AWKWARD[start:end] == word["form"]


def test_a_bad_json_line_is_reported_in_its_place(annotate, tmp_path):
    good = json.dumps({"id": "x", "text": WALK})
    source = saved(tmp_path / "docs.jsonl", f'{good}\n{{"text": \n{{"text": 3}}\n{good}\n')
    rows = annotate(source)
    assert [(row["line"], bool(row["unreadable_cause"])) for row in rows] == [
        (1, False), (2, True), (3, True), (4, False),
    ]  # fmt: skip
    assert "line 3: its field 'text' is int" in annotate(source, out="out.conllu").err
    assert len(vine_ray.read(tmp_path / "out.conllu")) == 2


def test_parquet_text_column(annotate, tmp_path):
    texts = [WALK, None, "", AWKWARD] * 20
    source = tmp_path / "docs.parquet"
    pq.write_table(pa.table({"body": texts, "url": list(range(80))}), source)
    assert "--columns text=NAME" in annotate(source, code=1).err
    rows = annotate(source, "--columns", "text=body,id=url", "--part-words", 30)
    for number, text in enumerate(texts):
        assert_offsets([row for row in rows if row["doc_id"] == str(number)], text or "")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text in Unicode"),
        ("a.docx", b"PK\3\4 word/document.xml", "a Word document"),
        ("a.xlsx", b"PK\3\4", "cannot be opened as an Excel workbook"),
        ("a.csv", b"id,body\n1,text\n2,x\n", "no field 'text', only 'id', 'body'"),
        ("a.csv", b'id,text\n1,"x\n2,y\n', "row 2 has a quotation mark out of place"),
        ("a.jsonl", b'{"body": "x"}\n', "no field 'text', only 'body'"),
        ("a.json", b'[\n{\n"text": "x"\n}\n]', "not JSON Lines"),
    ],
)
def test_bad_raw_text_is_refused(annotate, tmp_path, name, data, message):
    assert message in annotate(saved(tmp_path / name, data), code=1).err


def test_empty_text_has_no_sentences(annotate, tmp_path):
    assert annotate(saved(tmp_path / "empty.txt", "")) == []


def test_raw_text_needs_a_real_parser(cli, model, tmp_path):
    spacy.blank("en").to_disk(tmp_path / "blank")
    start = "annotate", saved(tmp_path / "a.txt", WALK), "--model", model, "--out", tmp_path / "o"
    assert "an analyser or with --parser" in cli(*start, code=1).err
    assert "A parser is named" in cli(*start, "--parser", "stanza", code=1).err
    assert "neither a folder nor" in cli(*start, "--parser", "spacy:absent", code=1).err
    assert "no dependency parser" in cli(*start, f"--parser=spacy:{tmp_path}/blank", code=1).err


def analysis(rows):
    return [(row["lemma"], row["head"], row["deprel"], row["mwes"]) for row in rows]


def test_typography_changes_nothing_but_forms(annotate, tmp_path):
    plain = 'She didn\'t see the "office". The pilot made a decision.'
    typed = "She didn’t see the “o\ufb03ce”. The pi-\r\n lot made a deci\u00adsion."
    base = annotate(saved(tmp_path / "a.txt", plain), out="a.parquet")
    rows = annotate(saved(tmp_path / "b.txt", typed), out="b.parquet")
    assert analysis(rows) == analysis(base)
    assert ["make", "decision"] in found(rows)
    words = [w for r in rows for w in zip(r["form"], r["start_char"], r["end_char"], strict=True)]
    changed = [(form, typed[start:end]) for form, start, end in words if typed[start:end] != form]
    assert changed == [("pilot", "pi-\r\n lot")]


def test_parsing_again_leaves_nothing_of_the_old_tree(annotate, tmp_path):
    words = enumerate(["She", "made", "a", "deci\u00adsion"], 1)
    lines = [f"{n}\t{form}\t_\t_\t_\t_\t{n - 1}\tdep\t{n - 1}:dep\t_\n" for n, form in words]
    lines[2:2] = ["2.1\tit\t_\t_\t_\t_\t_\t_\t2:obj\t_\n", "3-4\tadecision" + "\t_" * 8 + "\n"]
    for name in ("a.conllu", "parsed.txt"):
        source = saved(tmp_path / name, "# sent_id = 1\n" + "".join(lines) + "\n")
        [row] = annotate(source, out=f"{name}.parquet")
        assert row["deps"] == ["_"] * 4
        assert [extra["line"][:3] for extra in row["extra_lines"]] == ["3-4"]
        assert (row["form"][3], found([row])) == ("deci\u00adsion", [["make", "decision"]])


def test_a_folder_of_shards_and_namesakes(annotate, tmp_path):
    for year in ("2020", "2021"):
        (tmp_path / "in" / year).mkdir(parents=True)
        saved(tmp_path / "in" / year / "notes.txt", WALK.encode("utf-16"))
    saved(tmp_path / "in/2021/a.json.gz", gzip.compress(json.dumps({"text": WALK}).encode()))
    rows = annotate(tmp_path / "in")
    assert [row["doc_id"] for row in rows] == [
        "2020/notes.txt",
        "2021/a.json.gz:1",
        "2021/notes.txt",
    ]
    assert found(rows) == [["take", "walk"]] * 3


def test_fields_keep_one_type_across_parts(annotate, tmp_path):
    records = [{"text": WALK, "n": n, "mixed": n, "source": {"tags": ["a"]}} for n in range(30)]
    records.append({"text": WALK, "n": 0.5, "mixed": "x", "late": True, "empty": {}})
    source = saved(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records)))
    rows = annotate(source, "--part-words", 50, out="parts")
    schemas = [pq.read_schema(part) for part in (tmp_path / "parts").glob("*.parquet")]
    assert len(schemas) > 1 and all(schema == schemas[0] for schema in schemas)
    names = "n", "mixed", "input_source", "late", "empty"
    assert [rows[1][name] for name in names] == [1.0, "1", {"tags": ["a"]}, None, None]
    assert [rows[-1][name] for name in names] == [0.5, "x", None, True, "{}"]


def test_parquet_fields_follow_their_documents(annotate, tmp_path):
    table = pa.table({"text": ["", f"{WALK}\n\n{WALK}"], "line": pa.array([1, 2], pa.int8())})
    pq.write_table(table, tmp_path / "a.parquet")
    annotate(tmp_path / "a.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["input_line"] == pa.chunked_array([[2, 2]], "i1")


def test_parquet_of_tokens_is_not_raw_text(annotate, tmp_path):
    pq.write_table(pa.table({"text": ["Other"], "tokens": [WALK.split()]}), tmp_path / "a.parquet")
    assert [row["form"] for row in annotate(tmp_path / "a.parquet")] == [WALK.split()]


def test_a_row_of_csv_is_a_document(annotate, tmp_path):
    text = f'sep=;\r\nMy texts\r\nID;Text;year\r\n7;"{WALK}\n\nThe café; it’s";2020\r\n8;a;b;c\r\n'
    source = saved(tmp_path / "docs.csv", text.encode("cp1252"))
    assert "read as cp1252" in annotate(source, out="out.cupt").err
    *rows, bad = annotate(source)
    assert {(row["doc_id"], row["line"], row["year"]) for row in rows} == {("7", 4, 2020)}
    assert_offsets(rows, f"{WALK}\n\nThe café; it’s")
    assert "4 cells" in bad["unreadable_cause"]


def test_parsing_happens_in_the_actors(annotate, command, model, pipeline, tmp_path):
    lines = [json.dumps({"id": n, "n": n, "text": f"{WALK} {AWKWARD}"}) for n in range(40)]
    source = saved(tmp_path / "docs.jsonl", "\n".join(lines))
    options = "--parser", f"spacy:{pipeline}", "--part-words", 300, "--ray", "--workers", 1
    command("annotate", source, "--model", model, *options, "--out", tmp_path / "ray.parquet")
    on_ray, here = pq.read_table(tmp_path / "ray.parquet").to_pylist(), annotate(source)
    assert [(r["n"], r["head"]) for r in on_ray] == [(r["n"], r["head"]) for r in here]
    assert [r["sent_id"] for r in on_ray] == [r["sent_id"] for r in here]
    assert found(on_ray) == found(here) != []


def test_a_model_remembers_and_checks_its_parser(cli, sample, pipeline, tmp_path):
    for name in ("train", "test"):
        sentences = conllu.parse((sample / f"{name}.cupt").read_text())
        for word in (word for sentence in sentences for word in sentence):
            word.update(lemma=None, upos=None, head=None, deprel=None)
        saved(tmp_path / f"{name}.cupt", "".join(each.serialize() for each in sentences))
    grid = f'parser = "spacy:{pipeline}"\nseeds = [1]\n[languages.en]\ntrain = "train.cupt"\n'
    cli("train", saved(tmp_path / "grid.toml", grid), "--out", tmp_path, "--no-ray")
    start = "annotate", "--model", tmp_path / "en", "--no-ray", "--out"

    text = saved(tmp_path / "a.txt", WALK)
    cli(*start, tmp_path / "a.parquet", text)
    assert found(pq.read_table(tmp_path / "a.parquet").to_pylist()) == [["take", "walk"]]
    [mwe] = vine_ray.load(tmp_path / "en").annotate_text({"d": WALK})
    assert (mwe.doc_id, mwe.characters) == ("d", ((4, 8), (16, 20)))

    cli(*start, tmp_path / "b.cupt", tmp_path / "test.cupt", f"--parser=spacy:{pipeline}")
    assert vine_ray.evaluate(sample / "test.cupt", tmp_path / "b.cupt").mwe.f1 > 0.85
    assert "add --parser" in cli(*start, tmp_path / "c.cupt", sample / "test.cupt").err

    other = spacy.load(pipeline)
    other.meta["version"] = "2.0.0"
    other.to_disk(tmp_path / "other")
    again = *start, tmp_path / "d.parquet", text, f"--parser=spacy:{tmp_path}/other"
    assert "another pipeline (en_pipeline-2.0.0)" in cli(*again, code=1).err
    cli(*again, "--force")


def test_another_label_scheme_gets_a_warning(model, caplog):
    card = vine_ray.load(model).card
    warn_of_other_scheme(card, "ours", ["ROOT", "obj", "nsubj:pass"])
    assert not caplog.text
    warn_of_other_scheme(card, "theirs", ["ROOT", "sb", "oa", "nk"])
    assert "theirs labels its trees in another scheme" in caplog.text


def test_spacy_component(model, pipeline):
    from spacy.tokens import Doc

    import vine_ray.spacy_component

    nlp = spacy.load(pipeline)
    nlp.add_pipe("vine_ray", config={"model": str(model)})
    empty, doc = nlp.pipe(["", f"He sold the cup . {WALK}\n"])
    assert empty._.mwes == []
    [mwe] = Doc(nlp.vocab).from_bytes(doc.to_bytes())._.mwes
    assert ([token.i for token in mwe.tokens], mwe.lemmas) == ([6, 9], ("take", "walk"))
    assert 0.5 < mwe.probability <= 1
    assert [(s.text, s.label_) for s in doc.spans["mwes"]] == [("took a long walk", "LVC.full")]
    with nlp.select_pipes(disable="parser"), pytest.raises(vine_ray.UserError, match="parser"):
        nlp(WALK)


def test_mwes_keep_their_words_when_a_doc_is_retokenised(model, pipeline):
    from spacy.tokens import Doc

    import vine_ray.spacy_component  # noqa: F401

    def shown(doc):
        [mwe], [span] = doc._.mwes, doc.spans["mwes"]
        assert (span.text, span.label_) == (mwe.span.text, "LVC.full")
        return [token.text for token in mwe.tokens], [token.text for token in span]

    nlp = spacy.load(pipeline)
    nlp.add_pipe("vine_ray", config={"model": str(model)})
    doc = nlp(f"He sold the cup . {WALK}")
    assert shown(Doc.from_docs([nlp("He sold it ."), doc]))[0] == ["took", "walk"]
    assert doc[:5].as_doc(copy_user_data=True)._.mwes == []
    doc.ents = [spacy.tokens.Span(doc, 0, 4, "EVENT")]
    doc = spacy.pipeline.merge_entities(doc)
    assert shown(doc) == (["took", "walk"], ["took", "a", "long", "walk"])
    doc = Doc(nlp.vocab).from_bytes(doc.to_bytes())
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[4:7])
        retokenizer.split(doc[3], ["to", "ok"], [(doc[3], 1), (doc[3], 1)])
    for each in (doc, Doc(nlp.vocab).from_bytes(doc.to_bytes())):
        assert shown(each) == (["to", "ok", "a long walk"],) * 2


def test_the_entry_point_is_light():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    target = project["project"]["entry-points"]["spacy_factories"]["vine_ray"]
    check = (
        f"import pkgutil, sys, spacy; pkgutil.resolve_name('{target}');"
        "assert spacy.Language.has_factory('vine_ray') and 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
