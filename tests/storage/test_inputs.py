"""Which files inputs name, and that an output holds each one's sentences exactly once."""

import errno
import gzip
import io
import json
import ntpath
import os
import shutil
import tarfile
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import httpx2
import pyarrow as pa
import pytest
from huggingface_hub.errors import HfHubHTTPError

from tests.helpers import parts, report
from tests.sample import synthetic_corpus
from vine_ray.errors import UserError
from vine_ray.formats.parts import Reader
from vine_ray.formats.reading import read_corpus
from vine_ray.storage import archives, locations, outages
from vine_ray.storage.listing import find_sources, list_inputs
from vine_ray.storage.locations import Location

A, B = synthetic_corpus(30, 1), synthetic_corpus(20, 2)
RELEASE = {
    "ud/fr/b.cupt.gz": gzip.compress(B),
    "ud/en/a.cupt": A,
    "ud/en/a.txt": b"Prose.",
    "ud/README.md": b"About",
    "__MACOSX/ud/en/._a.cupt": b"\0\5",
}


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save({"in/a.cupt": A})


def save(files):
    for name, data in files.items():
        Location.of(name).write(data)


def packed(files, ending):
    stream = io.BytesIO()
    if ending == "zip":
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return stream.getvalue()
    mode = {"tgz": "w:gz", "tar.xz": "w:xz"}.get(ending, "w")
    with tarfile.open(fileobj=stream, mode=mode) as archive:
        for name, data in files.items():
            (member := tarfile.TarInfo(f"./{name}")).size = len(data)
            archive.addfile(member, io.BytesIO(data))
    data = stream.getvalue()
    return pa.compress(data, "zstd", asbytes=True) if ending == "tar.zst" else data


def names(*inputs):
    return [source.name for source in find_sources(inputs)]


def forget_checksums(folder):
    """Receipts as version 0.1 wrote them."""
    for file in (folder / "_receipts").iterdir():
        receipts = json.loads(file.read_text())
        for receipt in receipts:
            del receipt["checksum"], receipt["opening"]
        file.write_text(json.dumps(receipts))


def gzipped():
    save({"in/z.cupt.gz": gzip.compress(A)})
    os.remove("in/a.cupt")


MOVES = {
    "gzipped": lambda: gzipped() or "in",
    "renamed": lambda: os.rename("in/a.cupt", "in/z.cupt") or "in",
    "renamed over another": lambda: os.replace("in/a.cupt", "in/b.cupt") or "in",
    "copied": lambda: shutil.copytree("in", "copy", copy_function=shutil.copy),
    "linked": lambda: os.symlink("in", "link") or "link",
}


@pytest.mark.parametrize("old_receipts", [False, True])
@pytest.mark.parametrize("move", MOVES)
def test_an_input_under_another_name_is_not_added_again(cli, tmp_path, move, old_receipts):
    save({"in/b.cupt": B})
    cli("convert", "in", "--out", "out")
    if old_receipts:
        forget_checksums(tmp_path / "out")
    before = parts("out")
    assert "already ha" in cli("convert", MOVES[move](), "--out", "out", code=1).err
    assert parts("out") == before and os.path.exists("out/_SUCCESS")


@pytest.mark.parametrize("old_receipts", [False, True])
def test_equal_and_new_files_are_added_and_removed_ones_named(cli, tmp_path, old_receipts):
    cli("convert", "in", "--out", "out")
    if old_receipts:
        forget_checksums(tmp_path / "out")
    save({"in/twin.cupt": A})
    assert not cli("convert", "in", "--out", "out").err
    os.remove("in/a.cupt")
    for added in ({}, {"in/b.cupt": B}):
        save(added)
        assert "in/a.cupt" in cli("convert", "in", "--out", "out").err
        assert report("out")["other_inputs"] == [str(tmp_path / "in/a.cupt")]
    assert report("out")["sentences"] == 80


@pytest.mark.parametrize("old_receipts", [False, True])
def test_an_edit_that_keeps_a_parts_size_is_not_overwritten(cli, tmp_path, old_receipts):
    line = "convert", "in", "--format", "cupt", "--out", "out"
    cli(*line)
    if old_receipts:
        forget_checksums(tmp_path / "out")
    [part] = tmp_path.glob("out/*.cupt")
    part.write_bytes(edited := A.replace(b"VID", b"IRV"))
    os.utime("in/a.cupt", (1, 1))
    assert part.name in cli(*line, code=1).err
    assert part.read_bytes() == edited != A


@pytest.mark.parametrize("given", ["in", "in/*", "in/**/*.*"])
def test_earlier_output_among_its_inputs_is_skipped(cli, given):
    for out in ("in/out", "in/all.cupt", "in/all.cupt"):
        cli("convert", given, "--out", out)
    said = cli("convert", given, "--out", "in/out2").err
    assert report("in/out2")["sentences"] == 30 and "in/all.cupt" in said and "in/out" in said
    assert len(read_corpus(["in/out"])) == len(read_corpus(["in/all.cupt"])) == 30


def test_output_made_from_other_files_is_an_input(cli):
    save({"all/b.cupt": B})
    for out in ("all/parts", "all/one.parquet"):
        cli("convert", "in", "--out", out)
    assert len(read_corpus(["all"])) == 80


def test_links_and_odd_names_and_what_is_skipped(cli, caplog, tmp_path):
    save({"far/b.cupt": B, os.fsdecode(b"in/caf\xe9.cupt"): B, "in/_draft.cupt": A})
    save({f"in/{number}.pdf": b"" for number in range(200)} | {"in/.DS_Store": b""})
    for link, target in {
        "linked": "far",
        "loop": "in",
        "0.cupt": "in/a.cupt",
        "x.cupt": "no",
    }.items():
        os.symlink(tmp_path / target, f"in/{link}")
    assert names("in") == ["a.cupt", "caf\\xe9.cupt", "linked/b.cupt"]
    assert "_draft.cupt" in caplog.text
    said = cli("convert", "in", "--out", "out").err
    assert "link to nothing" in said and "and 195 more" in said and said.count("\n") == 3
    assert (report("out")["sentences"], report("out")["skipped_files"]) == (70, 202)
    assert "_ or ." in report("out")["skipped"][str(tmp_path / "in/_draft.cupt")]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("texts", "--parser"),
        ("empty", "holds no files"),
        ("nowhere", "no such file"),
        ("in/*.conllu", "nothing matches"),
        ("link.cupt", "links to gone"),
        ("office", "letter.docx"),
        ("cut.tgz", "truncated or corrupt"),
        ("cut.tar", "truncated or corrupt"),
        ("cut.zip", "truncated or corrupt"),
    ],
)
def test_a_refusal_names_its_cause(cli, given, cause):
    save({"texts/a.txt": b"Prose.", "office/letter.docx": packed(RELEASE, "zip")})
    save({f"cut.{kind}": packed(RELEASE, kind)[:-30] for kind in ("tgz", "zip")})
    save({"cut.tar": packed({"a.cupt": b"", "b.cupt": B}, "tar")[:512]})
    os.mkdir("empty")
    os.symlink("gone", "link.cupt")
    said = cli("convert", given, "--out", "out", code=1).err
    assert cause in said and ("no such file" in said) == (given in ("nowhere", "in/*.conllu"))


def test_names_are_paths_below_the_inputs_and_differ():
    save({"in/x/a.cupt": A, "in/y/a.cupt": B})
    assert names("in") == ["a.cupt", "x/a.cupt", "y/a.cupt"]
    assert names("in/x/a.cupt") == names("in/x") == ["a.cupt"]
    for inputs in (["in/x/a.cupt", "in/y/a.cupt"], ["in/x", "in/y"], ["in/*/a.cupt"]):
        assert names(*inputs) == ["x/a.cupt", "y/a.cupt"]


@pytest.mark.parametrize("ending", ["zip", "tar", "tgz", "tar.xz", "tar.zst"])
def test_an_archive_is_a_folder(cli, web, ending):
    cli("convert", "in", "--out", "a.parquet")
    files = {**RELEASE, "ud/pl/c.parquet": Location.of("a.parquet").read()}
    save({f"all/ud.{ending}": packed(files, ending)})
    expected = ["ud/en/a.cupt", "ud/fr/b.cupt.gz", "ud/pl/c.parquet"]
    assert names(f"all/ud.{ending}") == expected
    assert names("all") == [f"ud.{ending}/{name}" for name in expected]
    assert names(f"all/ud.{ending}/ud/*/*.cupt") == ["en/a.cupt"]
    assert names(f"all/ud.{ending}/ud/fr") == ["b.cupt.gz"]
    for number, given in enumerate(["all", f"{web.url}/all/ud.{ending}?key=1"]):
        said = cli("convert", given, "--out", f"{number}.cupt", "--part-words", 100).err
        assert Location.of(f"{number}.cupt").read() == A + B + A
        assert "README.md" in said and "MACOSX" not in said


def test_a_compressed_tar_is_unpacked_once(cli, monkeypatch):
    save({"many.tgz": packed({f"{99 - number}.cupt": B for number in range(40)}, "tgz")})
    unpacked, unpack = [], archives._plain_tar
    monkeypatch.setattr(archives, "_plain_tar", lambda file: unpacked.append(file) or unpack(file))
    cli("convert", "many.tgz", "--out", "out")
    assert report("out")["sentences"] == 800 and len(unpacked) == 1


def test_nested_changed_and_broken_archives(cli):
    for text, sentences in ((A, 60), (B, 50)):
        save({"in/all.zip": packed({"fr.tgz": packed({"b.cupt": text}, "tgz")}, "zip")})
        cli("convert", "in", "--out", "out")
        assert report("out")["sentences"] == sentences
    save({"in/bad.zip": b"no archive", "in/c.cupt": B})
    assert "bad.zip: truncated or corrupt" in cli("convert", "in", "--out", "out", code=1).err
    assert report("out")["sentences"] == 70 and not os.path.exists("out/_SUCCESS")


def test_a_releases_documentation_is_not_raw_text():
    save({"ud/a.conllu": A, "ud/a.txt": b"", "ud/LICENSE.txt": b"", "ud/story.txt": b""})
    sources = list_inputs(["ud"], ("conllu", "txt")).sources
    assert [source.name for source in sources] == ["a.conllu", "story.txt"]


def test_folders_at_chained_urls(tmp_path):
    save(dict.fromkeys(["ud.zip", "ud.data"], packed(RELEASE, "zip")))
    for container in ("ud.zip", "ud.data"):
        for inner in ("", "ud", "ud/*/*.cupt*"):
            assert len(read_corpus([f"zip://{inner}::{tmp_path / container}"])) == 50
        assert names(f"zip://ud::{tmp_path / container}") == ["en/a.cupt", "fr/b.cupt.gz"]


def test_folders_and_archives_on_s3(cli, minio):
    save({f"s3://bucket/releases/x/ud.{kind}": packed(RELEASE, kind) for kind in ("zip", "tgz")})
    for out in ("out", "out2"):
        cli("convert", "s3://bucket/releases", "--out", f"s3://bucket/releases/{out}")
        assert report(f"s3://bucket/releases/{out}")["sentences"] == 100


def test_urls_that_differ_in_their_query(cli, web, tmp_path):
    save({"b.cupt": B})
    for secret in ("hunter2", "hunter3"):  # signed anew
        urls = [f"{web.url}/get.cupt?file={name}&key={secret}" for name in ("in/a.cupt", "b.cupt")]
        assert not cli("convert", *urls, "--out", "out").err
        assert report("out")["sentences"] == len(read_corpus(["out"])) == 50
    assert len(set(names(*urls))) == 2
    assert not any(b"hunter" in file.read_bytes() for file in tmp_path.glob("out/**/*.*"))


def test_a_web_file_that_changes_but_keeps_its_size(cli, web):
    for time, text in enumerate([A, A.replace(b"VID", b"IRV")]):
        save({"in/a.cupt": text})
        os.utime("in/a.cupt", (time + 1, time + 1))
        cli("convert", f"{web.url}/in/a.cupt", "--format", "cupt", "--out", "out")
        assert list(parts("out").values()) == [text]


def test_a_web_file_is_an_ordinary_stream(web):
    save({"long.vec": (text := b"word 1 2\n" * 700_000)})
    for decompress in (True, False):
        with Location.of(f"{web.url}/long.vec").open(decompress=decompress) as stream:
            assert stream.readline() == next(stream) == b"word 1 2\n"
            assert stream.read(len(text)) == text[18:] and stream.tell() == len(text)


def test_a_busy_web_server_is_waited_for_and_a_refusal_is_not(cli, web, monkeypatch):
    line = "convert", f"{web.url}/in/a.cupt?hunter2", "--out", "out"
    web.refusals = [403] * 2
    assert "HTTP 403" in cli(*line, code=1).err
    web.refusals = [503] * 4
    assert "Trying again" in cli(*line).err and report("out")["sentences"] == 30
    web.refusals = [503] * 99
    monkeypatch.setattr(outages, "PATIENCE_SECONDS", 0)
    said = cli(*line, code=1).err
    assert "503" in said and "hunter2" not in said and said.count("Trying again") == 1


def test_the_hubs_outages_are_recognised():
    def answer(status):
        request = httpx2.Request("GET", "http://127.0.0.1/")
        return HfHubHTTPError("no", response=httpx2.Response(status, request=request))

    errors = [answer(503), httpx2.ConnectError("no"), httpx2.ReadTimeout("no"), answer(404)]
    assert list(map(outages.is_transient, errors)) == [True, True, True, False]


def test_an_extension_that_is_not_written_is_refused(cli):
    for out in ("x.csv", "x.XML", "x.conll"):
        assert "not written" in cli("convert", "in", "--out", out, code=1).err
        assert not os.path.exists(out)
    os.mkdir("there.csv")
    for out in ("run-1.2", "run.v2", "p0.5-fast", "corpus.fr/", "there.csv"):
        cli("convert", "in", "--out", out)
        assert report(out)["sentences"] == 30


def test_part_words_has_a_maximum(cli):
    assert "10000000" in cli("convert", "in", "--out", "o", "--part-words", 33_000_000, code=2).err


def test_a_disk_without_hard_links(cli, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    monkeypatch.setattr(os, "link", refuse)
    cli("convert", "in", "--out", "out")
    assert report("out")["sentences"] == 30


def test_windows_paths(monkeypatch):
    monkeypatch.setattr(locations, "os", SimpleNamespace(path=ntpath, sep="\\", fspath=os.fspath))
    file = Location.of(r"C:\my.data\a.cupt.gz")
    assert (file.name, file.extension) == ("a.cupt.gz", "cupt")
    assert (file.parent.url, file.parent.parent.url) == ("C:/my.data", "C:/")
    assert file.parent.parent / "my.data" / "a.cupt.gz" == file


@pytest.mark.parametrize(
    "url",
    [
        "https://hunter2@host/a.cupt",
        "https://me:p@hunter2@host/a.cupt",
        "ftp://me@example.org:hunter2@host/a.cupt",
    ],
)
def test_no_kind_of_login_is_shown(url):
    assert str(Location.of(url)) == Location.of(url).key == f"{url.split(':')[0]}://host/a.cupt"


def test_a_name_with_an_at_sign_is_no_login():
    for url in (
        "abfs://box@account/a.cupt",
        "hf://datasets/a/b@v1/a.cupt",
        "https://host/a@b.cupt",
    ):
        assert str(Location.of(url)) == url


def test_a_folder_in_an_archive_is_listed_without_a_search_of_the_others(monkeypatch):
    save({"many.zip": packed({f"top/{number}/a.cupt": b"" for number in range(50)}, "zip")})
    archive, _ = Location.of("many.zip/top").resolve()

    class NoSearch(dict):
        items = values = __iter__ = None

    monkeypatch.setattr(archive, "dir_cache", NoSearch(archive.dir_cache))
    assert len(names("many.zip/top")) == len(names("many.zip/top/*/*.cupt")) == 50


def test_a_compressed_web_file_of_unknown_size_is_not_empty():
    save({"a.cupt.gz": gzip.compress(A), "empty.cupt.gz": b""})
    reader, (whole, empty) = Reader(1000, True), find_sources(["a.cupt.gz", "empty.cupt.gz"])
    [part] = reader.cut(replace(whole, size=0))  # as when a server sends no Content-Length
    assert len(reader.read(part)) == 30
    with pytest.raises(UserError, match="it is empty"):
        reader.read(*reader.cut(empty))
