"""After any failure, the same command ends with what an unbroken run writes."""

import shlex
import signal
import subprocess
import sys
import threading
from functools import partial

import pytest

from tests.helpers import finish, parts, report, start
from tests.sample import synthetic_corpus
from tests.servers import descendants, kill_tree, wait_until
from vine_ray.formats.parts import Reader
from vine_ray.run.job import Job, in_this_process
from vine_ray.run.stages import Chain
from vine_ray.storage.listing import list_inputs
from vine_ray.storage.locations import Location, without_secrets


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "in.cupt").write_bytes(synthetic_corpus(6000, 3))
    return tmp_path / "in.cupt"


def written(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("[!_]*")}


def test_a_killed_actor_then_ctrl_c_then_a_killed_driver(cli, model, corpus, tmp_path):
    out, line = (
        tmp_path / "out",
        ["annotate", corpus, "--model", model, "--part-words", 150, "--out"],
    )
    cli(*line, tmp_path / "unbroken", "--no-ray")

    # A shell starts background jobs, as CI may, with Ctrl-C ignored.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    driver = start(*line, out, "--ray", preexec_fn=listen)
    wait_until(lambda: len(written(out)) > 5)
    descendants(driver, "MapWorker")[0].kill()
    wait_until(lambda: len(written(out)) > 40)
    children = descendants(driver, "raylet")
    driver.send_signal(signal.SIGINT)
    finish(driver, 130)
    assert children and not any(child.is_running() for child in children)

    count, driver = len(written(out)), start(*line, out, "--no-ray")
    wait_until(lambda: len(written(out)) > count + 10)
    kill_tree(driver)
    before = written(out)
    assert not (out / "_SUCCESS").exists()

    cli(*line, out, "--no-ray")
    assert parts(out) == parts(tmp_path / "unbroken") and before.items() < written(out).items()
    assert report(out)["mwes"] == report(tmp_path / "unbroken")["mwes"]


def test_two_drivers_on_one_output(cli, corpus, tmp_path):
    line = ["convert", corpus, "--part-words", 150, "--no-ray", "--out"]
    for driver in [start(*line, tmp_path / "out") for _ in range(2)]:
        finish(driver)
    cli(*line, tmp_path / "unbroken")
    assert parts(tmp_path / "out") == parts(tmp_path / "unbroken")
    assert report(tmp_path / "out")["sentences"] == 6000 and (tmp_path / "out/_SUCCESS").exists()


def test_a_full_disk(cli, corpus, tmp_path):
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    if sys.platform != "linux" or subprocess.run([*own_mounts, "true"]).returncode:
        pytest.skip("a small disk needs a mount namespace")
    line = ["convert", str(corpus), "--part-words", "2000", "--format", "cupt", "--out"]
    convert = shlex.join([sys.executable, "-m", "vine_ray", *line, "disk/out"])
    script = f"""mkdir disk && mount -t tmpfs -o size=500k tmpfs disk && ! {convert} &&
        cp -r disk/out broken && mount -o remount,size=50m disk && {convert} && cp -r disk/out ."""
    done = subprocess.run([*own_mounts, "sh", "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"No space left on device" in done.stderr and b"Traceback" not in done.stderr
    cli(*line, tmp_path / "unbroken")
    assert parts(tmp_path / "broken").items() < parts(tmp_path / "unbroken").items()
    assert not (tmp_path / "broken/_SUCCESS").exists()
    assert parts(tmp_path / "out") == parts(tmp_path / "unbroken")


def test_the_s3_server_restarts(minio, corpus):
    source = Location.of("s3://bucket/restart/in.cupt")
    source.write(corpus.read_bytes())
    restart = threading.Timer(2, minio.start)

    def interrupt(progress):
        if progress.words > 10_000 and not restart.ident:
            minio.stop()
            restart.start()

    for out, watcher in (("unbroken", lambda _: None), ("out", interrupt)):
        job = Job(list_inputs([source]), source.parent / out, Chain(), Reader(3000, True))
        assert job.run(in_this_process, watcher)["complete"]
    restart.join()
    assert parts(source.parent / "out") == parts(source.parent / "unbroken")


def test_many_small_files_and_one_output_file_on_s3(cli, minio, tmp_path):
    texts = [synthetic_corpus(3, seed) for seed in range(12)]
    for number, text in enumerate(texts):
        Location.of(f"s3://bucket/small/{number:02}.cupt").write(text)
    cli("convert", "s3://bucket/small", "--out", "s3://bucket/joined.parquet")
    cli("convert", "s3://bucket/join*.parquet", "--out", tmp_path / "back.cupt")
    assert (tmp_path / "back.cupt").read_bytes() == b"".join(texts)
    result = cli("convert", "s3://bucket/small", "--out", "s3://bucket/small/00.cupt", code=1)
    assert "never overwritten" in result.err


def test_wrong_credentials_are_an_error_that_does_not_show_them(
    command, minio, corpus, monkeypatch
):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2hunter2")
    result = command("convert", corpus, "--out", "s3://bucket/denied", "--dry-run", code=1)
    assert "Error" in result.err and "hunter2" not in result.err


def test_urls_lose_their_secrets():
    assert without_secrets("at https://me:pw@host/a.vec?X-Amz-Signature=f00 now") == (
        "at https://host/a.vec now"
    )
