"""The built-in analyser: one trained here on a small treebank, and the bundled ones."""

import json
import shutil
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

import vine_ray
from tests.helpers import HEADER, sentence
from tests.sample import synthetic_corpus
from vine_ray.formats.conll.reader import parse_text
from vine_ray.formats.documents.table import document_table
from vine_ray.formats.records import Document
from vine_ray.run.annotator import Annotator
from vine_ray.store.loading import SavedModel
from vine_ray.systems.analyser import folds
from vine_ray.systems.analyser.edits import Edits, learn_edits
from vine_ray.table.normal import normal
from vine_ray.table.words import Words

ENGLISH = Annotator("en")
# For each language: a sentence, the lemmas of its MWE, and a multiword token with its words.
EXAMPLES = {
    "en": ("Mr. Smith didn’t give up.", ("give", "up"), "didn’t", ["did", "n’t"]),
    "de": ("Sie nahm gestern am Treffen teil.", ("nehmen", "teil"), "am", ["an", "dem"]),
    "fr": ("La réunion a eu lieu au château.", ("avoir", "lieu"), "au", ["à", "le"]),
    "pl": ("Wziąłem udział w spotkaniu.", ("wziąć", "udział"), "Wziąłem", ["Wziął", "em"]),
    "es": (
        "Dámelo, la reunión tendrá lugar hoy.",
        ("tener", "lugar"),
        "Dámelo",
        ["Da", "me", "lo"],
    ),
    "pt": ("Ele tomou uma decisão no domingo.", ("tomar", "decisão"), "no", ["em", "o"]),
    "it": ("Lui fa parte del governo.", ("fare", "parte"), "del", ["di", "il"]),
}
PORTUGUESE = (
    "Não sei se ele vai chegar a tempo, mas a mãe dele disse que o comboio já partiu. Quando era "
    "mais novo, ele também gostava muito de viajar com os amigos, e ainda hoje fala com saudade de "
    "uma viagem que fez ao norte. Foi um ano em que não havia dinheiro, mas isso não foi um "
    "problema para ele, porque os pais tinham uma casa onde todos podiam ficar até ao fim do mês."
)


def analysed(text, annotator=ENGLISH):
    return annotator(document_table([Document("d", text)])).to_pylist()


def treebank(sentences, seed):
    """The synthetic corpus with its spaces, and with `near the` written as the token `nearth`."""
    lines = synthetic_corpus(sentences, seed).decode().split("\n")
    written = []
    for line, following in pairwise([*lines, ""]):
        fields = line.split("\t")
        if "\tnear\t" in line:
            written.append(f"{fields[0]}-{int(fields[0]) + 1}\tnearth" + "\t_" * 8 + "\t*")
        if "\tPUNCT\t" in following:
            fields[9] = "SpaceAfter=No"
        written.append("\t".join(fields))
    return "\n".join(written)


@pytest.fixture(scope="module")
def own(isolated, tmp_path_factory):
    """The folder with `analyser/xx`, and with `identifier/xx`, which carries it."""
    folder = tmp_path_factory.mktemp("analyser")
    for seed, (name, size) in enumerate({"train": 400, "dev": 60, "more": 100}.items()):
        (folder / f"{name}.cupt").write_text(treebank(size, seed))
    (folder / "text.txt").write_text("The well-known teacher paid a visit. " * 50)
    files = {"train": folder / "train.cupt", "dev": folder / "dev.cupt"}
    more = {"machine_parsed": str(folder / "more.cupt"), "unlabelled": str(folder / "text.txt")}
    vine_ray.train("xx", out=folder / "analyser", preset="analyser", **files, **more)
    options = {"analyser": str(folder / "analyser/xx"), "seeds": [1], "settings": {"epochs": 4}}
    vine_ray.train("xx", out=folder / "identifier", **files, **options)
    return folder


def test_a_users_treebank_gives_an_analyser_and_a_model_that_reads_text(own, tmp_path):
    assert vine_ray.load(own / "analyser/xx").card.dev_scores["attachment"]["las"] > 0.97
    text = "The pilot took a walk nearth river. She sold the lamp."
    first, second = analysed(text, Annotator(own / "analyser/xx"))
    assert first["lemma"] == "the pilot take a walk near the river .".split()
    assert first["head"] == [2, 3, 0, 5, 3, 8, 8, 3, 3] and first["mwes"] == second["mwes"] == []
    assert first["extra_lines"][0]["line"].startswith("6-7\tnearth\t")
    [mwe] = vine_ray.load(shutil.copytree(own / "identifier/xx", tmp_path / "m")).annotate_text(
        text
    )
    assert (mwe.category, [text[a:b] for a, b in mwe.characters]) == ("LVC.full", ["took", "walk"])


def test_a_sentence_is_read_again_by_an_analyser_that_did_not_see_it(own, monkeypatch):
    saved, table = SavedModel.read(own / "analyser/xx"), vine_ray.read(own / "train.cupt")
    new = parse_text(sentence("Strange strange ADJ 2 amod", "zebras zebra NOUN 0 root").encode())
    readers, read = {}, folds._read

    def watched(sentences, analyser):
        [cell] = [n for n, member in enumerate(saved.members) if member is analyser.tensors]
        readers[cell] = folds.sentence_keys(Words(sentences))
        return read(sentences, analyser)

    monkeypatch.setattr(folds, "_read", watched)
    both = pa.concat_tables([table, new])
    again = folds.second_reading(both, saved)
    assert len(readers[0]) == 1 and all((readers[n + 1] % 2 == n).all() for n in (0, 1))
    assert again["form"].to_pylist() == both["form"].to_pylist()
    assert again["mwes"].to_pylist() == both["mwes"].to_pylist()
    card = vine_ray.load(own / "identifier/xx").card
    assert (card.readings, card.train_size["sentences"]) == (2, 400)


def test_a_damaged_analyser_is_refused(own, tmp_path):
    [file] = shutil.copytree(own / "identifier/xx", tmp_path / "m").glob("analyser-*")
    file.write_bytes(file.read_bytes()[:-5] + b"wrong")
    with pytest.raises(vine_ray.UserError, match="damaged"):
        vine_ray.load(tmp_path / "m")


def test_a_model_with_no_analyser_says_how_to_get_one(model, sample, tmp_path):
    with pytest.raises(vine_ray.UserError, match="no analyser"):
        vine_ray.load(model).annotate_text("She gave up.")
    with pytest.raises(vine_ray.UserError, match="--preset analyser"):
        vine_ray.train("en", sample / "dev.cupt", out=tmp_path, analyser=str(model))


def test_an_ending_gives_its_rule_to_new_words_unless_the_rule_is_rare():
    pairs = {"studies": "study", "parties": "party", "cats": "cat", "dogs": "dog", "men": "man"}
    counts = {(word, 0, lemma): 1 for word, lemma in pairs.items()}
    edits = Edits(learn_edits(counts, is_productive=lambda ending, words: words > 1))
    words = pa.array(["Babies", "hats", "men", "omen"])
    assert edits.apply(words, edits.rules(words, np.zeros(4))).tolist() == [
        *("baby", "hat", "man", "omen")
    ]


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_bundled_model_reads_plain_text(name):
    text, lemmas, token, words = EXAMPLES[name]
    [row] = analysed(text, Annotator(name))
    assert lemmas in [tuple(row["lemma"][n - 1] for n in mwe["words"]) for mwe in row["mwes"]]
    [extra] = row["extra_lines"]
    assert extra["line"].split("\t")[1] == token and row["comments"].endswith(f"# text = {text}")
    assert row["form"][extra["after"] :][: len(words)] == words


@pytest.mark.parametrize(
    ("name", "text"),
    [("de", "Es sind 5 km."), ("fr", "Une dinde a des rides."), ("en", "Its roots are deep.")],
)
def test_a_word_that_only_ends_like_a_multiword_token_stays_whole(name, text):
    [row] = analysed(text, Annotator(name))
    assert {"km", "dinde", "rides", "Its"} & {*text[:-1].split()} <= {*row["form"]}


def test_a_pronoun_after_a_hyphen_has_its_own_characters():
    text = "Trata-se de um erro."
    [mwe] = vine_ray.load("pt").annotate_text(text)
    assert [text[start:stop] for start, stop in mwe.characters] == ["Trata", "se"]


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from([*"aI.,'’ \n\t-1:/@\u00ad\u0301ﬁ中😀", "don't", "http://", "\r\n"])
        | st.characters(codec="utf-8"),
        max_size=60,
    ).map("".join)
)
def test_any_text_gives_trees_whose_words_cover_it_in_order(text):
    covered = []
    for row in analysed(text):
        assert row["head"].count(0) == 1 and all(row["form"]) and all(row["lemma"])
        assert not any(character.isspace() for form in row["form"] for character in form)
        covered += dict.fromkeys(zip(row["start_char"], row["end_char"], strict=True))
    assert covered == sorted(covered)
    letters = [c for start, stop in covered for c in normal(text[start:stop]) if c.isalpha()]
    assert letters == [character for character in normal(text) if character.isalpha()]


def test_how_text_is_typed_does_not_change_its_analysis():
    plain = "A Title\n\nShe didn't make the final decision, so they carried out the experiment."
    typed = "A Title\r\nShe didn’t make the ﬁnal deci\u00adsion, so they\r\ncarried out the "
    typed += "experi-\r\nment."
    expected, found = (
        [(r["lemma"], r["head"], r["mwes"]) for r in analysed(t)] for t in (plain, typed)
    )
    assert found == expected and len(found) == 2 and len(found[1][2]) == 3


@pytest.mark.parametrize(
    "text", ["a" * 60_000, "word " * 9000, "http://a.b/c " * 4000, "." * 30_000]
)
def test_text_that_is_no_prose_still_gets_bounded_sentences(text):
    rows = analysed(text, Annotator("en", force=True))
    assert max(len(row["form"]) for row in rows) <= 400
    assert sum(len(form) for row in rows for form in row["form"]) == len(text.replace(" ", ""))


def test_another_scheme_is_analysed_for_the_models_use_and_left_alone(cli, tmp_path):
    words = (
        "Es es PRON 2 sb",
        "steht stehen VERB 0 ROOT",
        "zur zu ADP 2 cvc",
        "Verfügung _ NOUN 3 nk",
    )
    (source := tmp_path / "tiger.cupt").write_text(HEADER + sentence(*words))
    result = cli("annotate", source, "--model", "de", "--out", tmp_path / "out.cupt")
    assert "another label scheme" in result.out
    before, after = vine_ray.read(source), vine_ray.read(tmp_path / "out.cupt")
    assert after.select(["form", "lemma", "head", "deprel"]) == before.select(
        ["form", "lemma", "head", "deprel"]
    )
    assert [mwe["words"] for mwe in after["mwes"][0].as_py()] == [[2, 3, 4]]
    [replaced] = vine_ray.load("de", parser="builtin").annotate_table(source).to_pylist()
    assert replaced["deprel"][0] in ("nsubj", "expl") and replaced["lemma"][3] == "Verfügung"


def test_only_a_sentence_with_no_parse_gets_one_and_its_own_columns_stay(caplog):
    parsed = sentence("They they PRON 2 obj", "left leave VERB 0 root")
    bare = sentence("She MINE _ _ _", "gave give _ _ _", "up up _ _ _")
    first, second = ENGLISH(parse_text((parsed + bare).encode())).to_pylist()
    assert first["deprel"] == ["obj", "root"] and second["lemma"] == ["MINE", "give", "up"]
    assert second["head"] == [2, 0, 2] and second["upos"] == ["PRON", "VERB", "ADP"]
    assert second["mwes"][0]["words"] == [2, 3]


def test_a_close_language_is_refused_and_the_right_model_named():
    with pytest.raises(vine_ray.UserError, match="The model 'pt' fits it"):
        vine_ray.load("es").annotate_text(PORTUGUESE)
    assert len(analysed(PORTUGUESE, Annotator("pt"))) == 3


def test_the_component_works_in_a_blank_pipeline():
    nlp = spacy.blank("en")
    nlp.add_pipe("vine_ray")
    [mwe] = nlp("It rained.  They didn't give up, though.")._.mwes
    assert ([token.text for token in mwe.tokens], mwe.lemmas) == (["give", "up"], ("give", "up"))


def test_a_folder_of_books_needs_only_the_models_name(cli, tmp_path):
    (tmp_path / "books").mkdir()
    for name in "ab":
        (tmp_path / f"books/{name}.txt").write_text(f"Chapter {name}\n\nShe made a decision.")
    cli("annotate", tmp_path / "books", "--model", "en", "--out", tmp_path / "found.parquet")
    assert json.loads((tmp_path / "_found.parquet.report.json").read_text())["mwes"] == 2
    found = vine_ray.read(tmp_path / "found.parquet")
    assert found["doc_id"].to_pylist() == ["a.txt", "a.txt", "b.txt", "b.txt"]
