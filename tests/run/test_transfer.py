import conllu
import pytest

import vine_ray


@pytest.fixture
def parsed(sample):
    """The sample's test words, as another parser would give them."""
    sentences = conllu.parse((sample / "test.cupt").read_text())
    for sentence in sentences:
        sentence.metadata.clear()
        for word in sentence:
            del word["parseme:mwe"]
            word["deprel"] = word["deprel"].upper()
    return sentences


@pytest.fixture
def convert(cli, sample, tmp_path):
    def run(sentences, code=0):
        source = tmp_path / "parsed.conllu"
        source.write_text("".join(sentence.serialize() for sentence in sentences))
        options = "--labels", sample / "test.cupt", "--part-words", 200, "--no-ray"
        return cli("convert", source, *options, "--out", tmp_path / "out.cupt", code=code)

    return run


def split(sentence, at):
    halves = [conllu.TokenList(sentence[:at]), conllu.TokenList(sentence[at:])]
    for half in halves:
        for number, word in enumerate(half, 1):
            word.update(id=number, head=number - 1)
    return halves


def test_labels_go_on_the_other_parse(convert, parsed, sample, tmp_path):
    convert(parsed)
    merged, gold = vine_ray.read(tmp_path / "out.cupt"), vine_ray.read(sample / "test.cupt")
    assert merged["mwes"].to_pylist() == gold["mwes"].to_pylist()
    assert merged["deprel"].to_pylist() == [[w["deprel"] for w in s] for s in parsed]


def test_the_parser_may_cut_sentences_but_not_mwes(convert, parsed, sample, tmp_path):
    labels = vine_ray.read(sample / "test.cupt")["mwes"].to_pylist()
    row = next(row for row, mwes in enumerate(labels) if len(mwes) == 1)
    words = labels[row][0]["words"]
    before, after = parsed[:row], parsed[row + 1 :]
    refused = convert([*before, *split(parsed[row], words[0]), *after], code=1)
    assert "ends a sentence inside the MWE" in refused.err
    convert([*before, *split(parsed[row], 1), *after])
    [moved] = vine_ray.read(tmp_path / "out.cupt")["mwes"][row + 1].as_py()
    assert moved["words"] == [word - 1 for word in words]


def test_other_words_are_named(convert, parsed, tmp_path):
    assert "where the parse has the end" in convert(parsed[:-1], code=1).err
    parsed[3][1]["form"] = "zebra"
    assert "where the parse has 'zebra'" in convert(parsed, code=1).err
    assert not (tmp_path / "out.cupt").exists()
