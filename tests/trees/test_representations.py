import pytest

from vine_ray.errors import UserError
from vine_ray.formats.conll.reader import parse_text
from vine_ray.formats.conll.writer import render_text
from vine_ray.formats.reading import read_corpus
from vine_ray.run.conversion import Conversion
from vine_ray.run.stages import Batch
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words
from vine_ray.trees.forest import build_forest


def corpus(text):
    """Lines of ID, FORM, HEAD, DEPREL and the MWE column."""
    lines = []
    for line in text.strip().split("\n"):
        if line.strip():
            number, form, head, relation, code = line.split()
            line = "\t".join([number, form, form.lower(), "X", "_", "_", head, relation, "_", "_"])
            line += f"\t{code}"
        lines.append(line.strip())
    return parse_text(("\n".join(lines) + "\n\n").encode())


def brief(table):
    lines = [line.split("\t") for line in render_text(table, "cupt").decode().split("\n")]
    return [" ".join(f[i] for i in (0, 1, 6, 7, 10)) for f in lines if len(f) > 10]


def through_text(table):
    return parse_text(render_text(table, "cupt"))


def converted(table, target):
    batch = Batch(table)
    return through_text(Conversion(target=target)(batch)), +batch.counts


SENTENCE = corpus("""
    1 He 2 nsubj *
    2 took 0 root 1:LVC.full
    3 a 5 det *
    4 few 3 fixed *
    5 photos 2 obj 1
    6 and 7 cc *
    7 kicked 2 conj 2:VID
    8 the 9 det 2
    9 bucket 7 obj 2
    10-11 y'all _ _ *
    10 y' 11 det *
    11 all 7 vocative *
""")


def test_labels():
    table, counts = converted(SENTENCE, "labels")
    assert [line for line in brief(table) if ":" in line] == [
        "5 photos 2 obj:LVC.full *",
        "8 the 9 det:VID *",
        "9 bucket 7 obj:VID *",
    ]
    assert not counts
    assert brief(Conversion(source="labels")(Batch(table))) == brief(SENTENCE)


def test_labels_keep_subtypes_and_odd_categories_apart():
    given = corpus("1 a 0 root 1:idiom\n2 b 1 obl:mod 1\n3 c 1 compound:lvc *")
    table = converted(given, "labels")[0]
    assert brief(table)[1:] == ["2 b 1 obl:mod:MWE.idiom *", "3 c 1 compound:lvc *"]
    assert brief(Conversion(source="labels")(Batch(table))) == brief(given)


def test_what_labels_cannot_hold_stays_in_the_column():
    given = corpus("1 a 0 root 1:V;2:V;3:W\n2 b 1 x 1;4:U\n3 c 1 x 2;4")
    table, counts = converted(given, "labels")
    assert {reason.split()[0]: count for reason, count in counts.items()} == {
        "overlapping": 1,
        "one-word": 1,
        "unconnected": 1,
    }
    restored = Mwes.from_table(Conversion(source="labels")(Batch(table)))
    assert sorted(restored.spans()) == sorted(Mwes.from_table(given).spans())


def test_dummy():
    given = corpus("""
        1 very 3 advmod *
        2 prime 3 amod 1:NID
        3 minister 4 nsubj 1
        4 took 0 root 2:LVC.full
        5 a 6 det *
        6 walk 4 obj 2
    """)
    table, counts = converted(given, "dummy")
    flat = ["1 very 2 advmod *", "2 prime 4 nsubj *", "3 minister 2 mwe:NID *"]
    assert brief(table)[:4] == [*flat, "4 took 0 root 1:LVC.full"]
    assert counts == {"discontinuous MWEs left as they were": 1}
    assert brief(Conversion(source="dummy")(Batch(table)))[1:] == [
        "2 prime 4 nsubj 1:NID",
        "3 minister 2 mwe 1",
        *brief(given)[3:],
    ]


def test_tokens():
    table, counts = converted(SENTENCE, "tokens")
    assert brief(table) == [
        "1 He 2 nsubj *",
        "2 took 0 root 1:LVC.full",
        "3 a_few 4 det *",
        "4 photos 2 obj 1",
        "5 and 6 cc *",
        "6 kicked_the_bucket 2 conj 2:VID",
        "7-8 y'all _ _ *",
        "7 y' 8 det *",
        "8 all 6 vocative *",
    ]
    assert counts == {"discontinuous MWEs left as they were": 1}
    back = Conversion(source="tokens")(Batch(table))
    assert render_text(back, "cupt") == render_text(SENTENCE, "cupt")


@pytest.mark.parametrize(
    "text",
    [
        "1 face 4 case *\n2-3 au _ _ *\n2 à 1 fixed *\n3 le 4 det *\n4 mur 0 root *",
        "1 a|b=% _ _ 1:V\n2 c_d _ _ 1\n3 e _ _ *",
        "1 a 0 root 1:V;2:W\n2 b 1 x 1;2\n3 c 1 x 2",
    ],
    ids=["cutting a contraction", "unparsed", "embedded"],
)
def test_tokens_come_back_exactly(text):
    table = converted(corpus(text), "tokens")[0]
    assert len(Words(table)) == len(Words(corpus(text))) - 1
    back = Conversion(source="tokens")(Batch(table))
    assert render_text(back, "cupt") == render_text(corpus(text), "cupt")


def test_tokens_keep_other_columns_and_gain_misc():
    text = b"# global.columns = ID FORM NE PARSEME:MWE\n1\ta\tB\t1:V\n2\tb\tI\t1\n\n"
    back = Conversion(source="tokens")(Batch(converted(parse_text(text), "tokens")[0]))
    assert render_text(back, "cupt").endswith(b"1\ta\tB\t1:V\t_\n2\tb\tI\t1\t_\n\n")


def test_a_tree_with_no_mwe_label_becomes_a_sentence_with_no_mwe():
    assert brief(Conversion(source="labels")(Batch(corpus("1 a 0 root _")))) == ["1 a 0 root *"]


def test_a_new_parse_of_the_tokens_is_kept():
    text = render_text(converted(SENTENCE, "tokens")[0], "cupt").replace(b"4\tdet", b"6\tobl")
    assert brief(Conversion(source="tokens")(Batch(parse_text(text))))[2:4] == [
        "3 a 7 obl *",
        "4 few 3 fixed *",
    ]


def test_a_damaged_token_is_an_error():
    text = render_text(converted(SENTENCE, "tokens")[0], "cupt").replace(b"[-1,0]", b"[-1,9]")
    with pytest.raises(UserError, match="damaged MWEWords="):
        Conversion(source="tokens")(Batch(parse_text(text)))


@pytest.mark.parametrize("name", ["tokens", "dummy", "labels"])
def test_unreadable_and_unlabelled_sentences_are_left_alone(name):
    odd = b"1\tbroken\n\n1\ta\t_\t_\t_\t_\t-\t-\t0:x\t_\t_\n\n"
    table = parse_text(render_text(SENTENCE, "cupt") + odd)
    there = Conversion(target=name)(Batch(table))
    assert render_text(there, "cupt").endswith(odd)
    assert render_text(Conversion(source=name)(Batch(there)), "cupt").endswith(odd)


def test_the_command(cli, sample, tmp_path):
    source, middle, back = sample / "test.cupt", tmp_path / "m.parquet", tmp_path / "b.cupt"
    said = cli("convert", source, "--out", middle, "--mwes-as", "tokens", "--no-ray").out
    assert "discontinuous MWEs left as they were" in said
    assert "spilled_the_beans" in Words(read_corpus([middle]))["form"].to_list()
    cli("convert", middle, "--out", back, "--mwes-from", "tokens", "--no-ray")
    assert back.read_bytes() == source.read_bytes()
    (tmp_path / "bare.cupt").write_bytes(render_text(corpus("1 a _ _ 1:V\n2 b _ _ 1"), "cupt"))
    options = "--out", tmp_path / "x.cupt", "--mwes-as", "labels", "--no-ray"
    assert "no dependency parse" in cli("convert", tmp_path / "bare.cupt", *options, code=1).err


@pytest.mark.parametrize("name", ["tokens", "dummy", "labels"])
@pytest.mark.parametrize("file", ["sequoia/dev", "quirks/sl-dev", "quirks/hu-dev"])
def test_no_word_or_mwe_of_a_real_corpus_is_lost(shared, file, name):
    table = read_corpus([shared / "data" / f"{file}.cupt.gz"])[:500]
    there = converted(table, name)[0]
    assert build_forest(Words(there).head_ids, Words(there).offsets)[1] == 0
    back = Conversion(source=name)(Batch(there))
    assert sorted(Mwes.from_table(back).spans()) == sorted(Mwes.from_table(table).spans())
    same = ["form", "lemma", "upos", "feats", "misc", "extra_lines"]
    same += {"labels": ["head", "deprel"], "tokens": ["deprel"], "dummy": []}[name]
    assert back.select(same).to_pylist() == table.select(same).to_pylist()
