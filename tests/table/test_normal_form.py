"""Text gives the same MWEs however it was typed, tagged or lemmatised, or else the user is told."""

import logging
import pickle
import unicodedata

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vine_ray
from tests.helpers import analysed, report, sentence
from vine_ray.errors import UserError
from vine_ray.formats.conll.reader import parse_text
from vine_ray.run.annotator import Annotator
from vine_ray.run.identifying import Identify, OpenModel
from vine_ray.run.stages import Chain
from vine_ray.store.loading import SavedModel
from vine_ray.store.profile import Profile
from vine_ray.table.mwes import Mwes
from vine_ray.table.normal import normal, normal_strings
from vine_ray.table.words import Words

FORM, LEMMA, UPOS, HEAD, DEPREL = 1, 2, 3, 6, 7


def changed(text, change, *columns):
    """`change` is given a field, and its whole line's fields."""
    lines = [line.split("\t") for line in text.split("\n")]
    return "\n".join(
        "\t".join(
            change(field, fields) if n in columns else field for n, field in enumerate(fields)
        )
        for fields in lines
    )


def labels(model, text):
    return vine_ray.load(model).annotate_table(parse_text(text.encode()))["mwes"].to_pylist()


@pytest.fixture
def text(sample):
    return (sample / "test.cupt").read_text()


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("de\u0301cision", "décision"),
        ("s’", "s'"),
        ("„so“", '"so"'),
        ("ﬁ\u00adnal\u200b", "final"),
        ("Auf\u200clage", "Auflage"),
        ("e\u00ad\u0301", "é"),
        ("\u00ad", "\u00ad"),
        *[(word, word) for word in ("می\u200cروم", "ශ්\u200dරී", "👩\u200d💻", "cœur", "m²")],
    ],
)
def test_the_normal_form(typed, expected):
    assert normal(typed) == expected
    assert normal_strings(pa.array([typed, None, "a"])).to_pylist() == [expected, None, "a"]


@given(st.lists(st.text("ae’ﬁ\u00ad\u0301\u200c\u200d\u0645\u0653\u0627\u1100\u1161")))
def test_normalising_twice_changes_nothing(words):
    once = normal_strings(pa.array(words, pa.string()))
    assert once.to_pylist() == list(map(normal, words)) == normal_strings(once).to_pylist()


def test_no_character_slips_past_the_quick_check():
    words = ["a" + chr(code) for code in range(0xFFFF) if not 0xD800 <= code < 0xE000]
    assert normal_strings(pa.array(words)).to_pylist() == list(map(normal, words))


def test_words_are_normal_unless_asked_for_as_written():
    words = analysed(sentence("S’ _ pron 2 EXPL", "ﬁe ﬁer Verb 0 ROOT"))[0]
    columns = [words[name].to_list() for name in ("form", "lemma", "upos", "deprel")]
    assert columns == [["S'", "fie"], ["S'", "fier"], ["PRON", "VERB"], ["expl", "root"]]
    assert words.written("lemma").to_list() == ["_", "ﬁer"]


def test_spelling_and_case_change_no_label_and_stay_in_the_output(model, text, cli, tmp_path):
    odd = changed(text, lambda word, _: f"{word[0]}\u00ad{word[1:]}", FORM, LEMMA)
    odd = changed(odd, lambda tag, _: tag.swapcase(), UPOS, DEPREL)
    assert labels(model, odd) == labels(model, text)
    (tmp_path / "odd.cupt").write_text(odd)
    cli("annotate", tmp_path / "odd.cupt", "--model", model, "--out", tmp_path / "out.cupt")
    cli("convert", tmp_path / "odd.cupt", "--mwes-as", "tokens", "--out", tmp_path / "tokens.cupt")
    before, after, tokens = (
        Words(vine_ray.read(tmp_path / f"{name}.cupt")) for name in ("odd", "out", "tokens")
    )
    for name in ("form", "lemma", "upos", "deprel"):
        written = before.written(name).to_list()
        assert after.written(name).to_list() == written
        assert {each for each in tokens.written(name).to_list() if "_" not in each} <= set(written)


def test_a_model_of_format_1_gets_tags_as_it_learnt_them():
    learnt = {"upos": ["noun"], "relations": ["OA", "ROOT", "SB", "root"]}
    profile = Profile(**learnt, common_words=[], common_share=0)
    relations = "sb", "Oa", "ROOT", "root", "sb:new", "NEW"
    words = analysed(sentence(*[f"a a NOUN 0 {relation}" for relation in relations]))[0]
    fitted = profile.fitted(words)
    assert fitted["deprel"].to_list() == ["SB", "OA", "ROOT", "root", "SB:new", "new"]
    assert set(fitted["upos"].to_list()) == {"noun"}


def test_a_model_of_format_1_that_learnt_curly_quotes_still_finds_them(
    train_sample, sample, text, tmp_path, monkeypatch
):
    def curly(text):
        return changed(text, lambda word, _: f"{word}’", FORM, LEMMA)

    for name in ("train", "dev"):
        (tmp_path / f"{name}.cupt").write_text(curly((sample / f"{name}.cupt").read_text()))
    table = parse_text(curly(text).encode())
    with monkeypatch.context() as patch:
        patch.setattr("vine_ray.table.words.normal_strings", lambda strings: strings)
        files = {name: str(tmp_path / f"{name}.cupt") for name in ("train", "dev")}
        old = train_sample(**files, seeds=[1], settings={"epochs": 2})
        expected = Annotator(old)(table)
    assert len(Mwes.from_table(expected)) > 50
    saved = SavedModel.read(old)
    saved.card.format_version = 1
    assert pickle.loads(pickle.dumps(Chain(Identify(OpenModel(saved)))))(table).table == expected


def other_lemmatiser(text):
    function_tags = ("PRON", "ADP", "PART", "DET")
    return changed(text, lambda lemma, row: lemma + "x" * (row[UPOS] in function_tags), LEMMA)


def test_function_words_get_the_lemmas_of_training(model, text, cli, tmp_path):
    other = other_lemmatiser(text)
    assert labels(model, other) == labels(model, text)
    for name, contents in {"same": text + text, "mixed": text + other}.items():
        (tmp_path / f"{name}.cupt").write_text(contents)
    same, mixed = (
        cli("lexicon", tmp_path / f"{name}.cupt", "--model", model).out
        for name in ("same", "mixed")
    )
    assert mixed == same and "offx" in other
    cli("report", tmp_path / "mixed.cupt", "--model", model, "--out", tmp_path / "page.html")
    assert "offx\\t" not in (tmp_path / "page.html").read_text()


def test_content_words_keep_their_own_lemmas():
    profile = Profile.of(analysed(sentence("se se PRON 0 root") * 3)[0])
    words = analysed(sentence("Se soi PRON 0 root", "se ser VERB 1 dep", "y i PRON 1 dep"))[0]
    assert profile.fitted(words)["lemma"].to_list() == ["se", "ser", "i"]


def test_lexicon_and_search_see_one_spelling(cli, tmp_path):
    plain = sentence("s' _ PRON 2 expl 1:IRV", "écrie écrier VERB 0 root 1")
    source = tmp_path / "both.cupt"
    source.write_text(plain + unicodedata.normalize("NFD", plain.replace("'", "’")))
    cli("lexicon", source, "--out", tmp_path / "types.parquet")
    [row] = pq.read_table(tmp_path / "types.parquet").to_pylist()
    assert (row["lemmas"], row["frequency"], row["variants"]) == (["s'", "écrier"], 2, ["s' écrie"])
    for query in ("s' écrier", "s’ e\u0301crie"):
        first, second = cli("search", query, source).out.splitlines()
        assert "[s'] [écrie]" in first and "[s’] [e\u0301crie]" in second


@pytest.mark.parametrize(
    ("column", "value", "gap"),
    [
        (LEMMA, "_", "words_with_no_lemma"),
        (LEMMA, "{}-1", "common_words_with_an_unknown_lemma"),
        (UPOS, "_", "words_with_no_UPOS_tag"),
        (UPOS, "T{}", "words_with_an_unknown_UPOS_tag"),
        (DEPREL, "_", "words_with_no_relation"),
        (DEPREL, "r{}", "words_with_an_unknown_relation"),
    ],
)
def test_what_the_input_lacks_is_said_once(column, value, gap, model, text, cli, tmp_path, caplog):
    source, said = tmp_path / "in.cupt", gap.replace("_", " ")
    source.write_text(changed(text, lambda field, _: value.format(field), column))
    result = cli("annotate", source, "--model", model, "--out", tmp_path / "o", "--part-words", 600)
    assert (result.out + result.err).count(said) == 1
    assert list(report(tmp_path / "o")["other_counts"]) == [gap]
    identifier = vine_ray.load(model)
    logging.getLogger("vine_ray").addHandler(caplog.handler)
    try:
        identifier.annotate(parse_text(text.encode()))
        assert caplog.messages == []
        identifier.annotate([source]), identifier.annotate([source])
    finally:
        logging.getLogger("vine_ray").removeHandler(caplog.handler)
    [record] = set(caplog.records)
    assert f"in.cupt has {said}" in record.getMessage()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda head, row: str(int((head == "0" and row[0]) or head) - 1), "count from 0"),
        (lambda head, _: str(max(int(head) - 1, 0)), "count from 0"),
        (lambda head, _: str(int(head) + 100), "whole document"),
        (lambda head, _: head if head == "0" else "_", "have no HEAD"),
    ],
)
def test_heads_that_mostly_need_repair_are_refused(change, cause, model, text):
    table = parse_text(changed(text, change, HEAD).encode())
    with pytest.raises(UserError, match=cause):
        vine_ray.load(model).annotate(table)
    assert len(vine_ray.load(model, force=True).annotate_table(table)) == len(table)


@pytest.mark.parametrize("name", ["nfd", "rel-upper", "soi"])
def test_saved_cases(name, shared):
    model = vine_ray.load("fr")
    base, other = (
        [(mwe.sentence, mwe.category, mwe.words) for mwe in model.annotate(path)]
        for path in (shared / f"cases/saved/{each}.conllu" for each in ("base", name))
    )
    assert other == base != []


def test_zero_based_case(shared):
    with pytest.raises(UserError, match="from 0"):
        vine_ray.load("fr").annotate(shared / "cases/saved/zero-based-head.parquet")
