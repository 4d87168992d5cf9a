"""Real corpora, and awkward files with known right results."""

import gzip
import json

import pytest

from tests.helpers import parts, report
from vine_ray.errors import UserError
from vine_ray.formats.reading import read_corpus
from vine_ray.store.language import check_language
from vine_ray.store.profile import Profile
from vine_ray.table.words import Words


def content(path):
    return read_corpus([path]).select(["form", "mwes"]).to_pylist()


def without_labels(data):
    lines = data.split(b"\n")
    added = (b"# global.col", b"# source_sent_id")
    return [line.split(b"\t")[:10] for line in lines if not line.startswith(added)]


def test_cases(cli, model, shared, tmp_path):
    def annotate(name, code=0):
        [source] = (shared / "cases").glob(f"{name}.c*")
        options = "--model", model, "--out", tmp_path / name, "--format", "cupt"
        return source, cli("annotate", source, *options, code=code)

    clean = annotate("clean")[0]
    assert [len(row["mwes"]) for row in content(clean)] == [1, 1, 0]
    for name in "bom-crlf no-last-blank-line extra-blank-lines no-header joined-files".split():
        assert content(annotate(name)[0]) == content(clean)
        assert content(tmp_path / name) == content(tmp_path / "clean")
    assert content(annotate("fewer-columns")[0]) == content(clean)
    for name in "symbols unicode-spaces space-in-form range-and-empty-node".split():
        source, [written] = annotate(name)[0], parts(tmp_path / name).values()
        assert without_labels(written) == without_labels(source.read_bytes())
    for name in ("cycle", "head-out-of-range"):
        source, [written] = annotate(name)[0], parts(tmp_path / name).values()
        assert without_labels(written) == without_labels(source.read_bytes())
        assert report(tmp_path / name)["repairs"]["repaired_heads"] == 1
    for name in ("newline-in-form", "latin-1-word"):
        (source, result), [written] = annotate(name), parts(tmp_path / name).values()
        assert f"{source}, line 11: " in result.err
        assert written.split(b"\n\n")[1] == source.read_bytes().split(b"\n\n")[1]
    assert "--parser" in annotate("unparsed", code=1)[1].err


def test_quirks_are_written_back_unchanged_but_for_the_labels(cli, model, shared, tmp_path):
    quirks = shared / "data/quirks"
    for source in [*quirks.glob("*.gz"), *quirks.glob("ud-valid/*.conllu")]:
        out, data = tmp_path / f"{source.name}.cupt", source.read_bytes()
        cli("annotate", source, "--model", model, "--out", out, "--force")
        data = gzip.decompress(data) if source.suffix == ".gz" else data
        assert without_labels(out.read_bytes()) == without_labels(data)
        if "tr-test" in source.name:
            scores = json.loads(cli("evaluate", "--gold", source, "--pred", out, "--json").out)
            assert sum(each["mwe"]["gold"] for each in scores["categories"].values()) == 506


@pytest.mark.parametrize(
    ("trained", "applied", "problem"),
    [
        ("de/train", "de-ud/dev", "label scheme"),
        ("de-ud/train", "de/dev", "label scheme"),
        ("pl/train", "fr/dev", "another language"),
        ("pl/train", "hr/dev", "another language"),
        ("fr/train", "en/train", "another language"),
        ("pl/train", "pl-ud/dev", None),
        ("fr/train", "sequoia/dev", None),
        ("ga/train", "ga/dev", None),
        ("de-ud/train", "quirks/de-gsd-dev", None),
        ("en/train", "quirks/en-ewt-dev", None),
    ],
)
def test_a_corpus_that_does_not_fit_is_refused_only_on_enough_evidence(
    shared, trained, applied, problem
):
    profile = Profile.of(Words(read_corpus([shared / f"data/{trained}.c*"])))
    table = read_corpus([shared / f"data/{applied}.c*"])

    def check(words):
        check_language(words, profile)
        profile.check_relations(words)

    # A few sentences can show another language that we know, but nothing else.
    check(Words(table[: 1 if applied.startswith(("fr", "en")) and problem else 5]))
    for start in range(0, len(table) - 200, 200):
        if problem is None:
            check(Words(table[start : start + 200]))
            continue
        with pytest.raises(UserError, match=f"{problem}.*--force"):
            check(Words(table[start : start + 200]))


def test_a_misfit_is_refused_before_anything_is_written(cli, model, shared, tmp_path):
    arguments = shared / "data/pl/dev.cupt.gz", "--model", model, "--out", tmp_path / "out"
    assert "--force" in cli("annotate", *arguments, code=1).err
    assert not (tmp_path / "out").exists()
