"""Both jobs on a real Ray cluster whose nodes share nothing but S3."""

import json
import lzma
import os
import re
import shlex
import subprocess
import time
from pathlib import Path

import jsonschema
import pytest
import ray
import yaml

from tests.conftest import ROOT
from tests.faulty import PART_WORDS, WARNING
from tests.helpers import finish, parts, report, start
from tests.sample import synthetic_corpus
from tests.servers import RAY, Cluster, wait_until
from vine_ray.cache import lasting_copy
from vine_ray.storage.locations import Location

BUCKET = Location.of("s3://bucket")


@pytest.fixture(scope="module")
def cluster(minio):
    started = Cluster({"VINE_RAY_CHECKPOINT_SECONDS": "0"})
    try:
        started.add_node()
        started.add_node()
        yield started
    finally:
        started.stop()


def readme_submission(job):
    text = (ROOT / "README.md").read_text().replace("\\\n", " ")
    [line] = re.findall(rf"^ray job submit .*jobs/{job}\.py.*", text, re.MULTILINE)
    return [RAY, *shlex.split(line.replace("s3://my-bucket", str(BUCKET)))[1:]]


def test_the_readmes_jobs(cli, cluster, minio, sample, tmp_path):
    for language in ("de", "fr", "pl"):
        for part in ("train", "dev"):
            target = BUCKET / f"parseme/{language}/{part}.cupt.gz"
            with target.replace() as raw, target.codec(raw, "wb") as stream:
                stream.write((sample / "dev.cupt").read_bytes())
    (BUCKET / "words.vec").write((sample / "words.vec").read_bytes())
    (BUCKET / "corpus/a.cupt.xz").write(lzma.compress(synthetic_corpus(2000, 8)))
    (BUCKET / "corpus/b.cupt").write(synthetic_corpus(1000, 9))
    (BUCKET / "corpus/c.cupt").write(synthetic_corpus(5, 10))

    # The upload is the checkout, whose kernels are compiled once for all tests.
    for cache in cluster.caches:
        (cache / "code").mkdir(parents=True, exist_ok=True)
        (cache / "code" / lasting_copy(ROOT / "vine_ray").name).symlink_to(ROOT / "vine_ray")

    def submit(job, *options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        line = [*readme_submission(job), *options]
        return subprocess.Popen(line, cwd=ROOT, env=cluster.for_submitting, **pipes)

    small = "--vectors", "s3://bucket/words.vec", "--set", "epochs=4", "--set", "hidden=16"
    small += "--categories", "LVC", "--seeds", "1", "--workers", "2"
    job = submit("train", *small)
    filesystem, _ = BUCKET.resolve()

    def killed_inside_a_cell():
        # Asking the server this often would take a core from the job.
        if not any(minio.folder.glob("bucket/models/*/_checkpoint-*")):
            return False
        workers = cluster.workers("RayTrainWorker")
        for worker in workers:
            worker.suspend()
        time.sleep(0.3)  # for a write that is on its way
        checkpoints = filesystem.glob("bucket/models/*/_checkpoint-*")
        inside = not all(filesystem.exists(n.replace("_checkpoint-", "")) for n in checkpoints)
        for worker in workers:
            worker.kill() if inside else worker.resume()
        return inside

    wait_until(lambda: job.poll() is not None or killed_inside_a_cell(), 400)
    log = job.communicate()[0]
    assert job.returncode == 0 and "(3/3 cells trained)" in log, log
    assert re.search(r"seed 1 constrained: resumed after epoch [123]", log), log
    job = submit("annotate", "--part-words", "1000")
    grid = ROOT / "jobs/paper.toml", "--data", BUCKET / "parseme"
    cli("train", *grid, *small, "--no-ray", "--out", tmp_path)
    for language in ("de", "fr", "pl"):
        assert parts(BUCKET / f"models/{language}") == parts(tmp_path / language)

    log += job.communicate()[0]
    assert job.returncode == 0 and "words/s" in log, log
    same = BUCKET / "corpus", "--model", tmp_path / "de", "--part-words", 1000, "--no-ray"
    cli("annotate", *same, "--out", tmp_path / "out")
    assert parts(BUCKET / "annotated") == parts(tmp_path / "out")
    assert report(BUCKET / "annotated")["parts"] > 15
    saved = b"".join(
        filesystem.cat(
            filesystem.find("bucket/models") + filesystem.find("bucket/annotated")
        ).values()
    )
    assert minio.secret not in log and minio.secret.encode() not in saved


def test_a_pupil_is_taught_in_a_submitted_job(cli, cluster, model, sample, tmp_path):
    for file in model.iterdir():
        (BUCKET / "teacher" / file.name).write(file.read_bytes())
    (BUCKET / "dev.cupt").write((sample / "dev.cupt").read_bytes())
    (BUCKET / "idioms.txt").write(b"bite the bullet\n")
    text = re.findall(rb"# text = (.*)", synthetic_corpus(200, 11))
    (BUCKET / "text/notes.txt").write(b"\n\n".join(text))
    options = f"""--lang en --train {BUCKET}/dev.cupt --dev {BUCKET}/dev.cupt --analyser en
        --teacher {BUCKET}/teacher --unlabelled {BUCKET}/text --dictionary {BUCKET}/idioms.txt
        --seeds 1 --set epochs=2""".split()
    submit = [RAY, "job", "submit", "--working-dir", ".", "--", "python", "jobs/train.py"]
    line = [*submit, *options, "--out", f"{BUCKET}/pupils"]
    job = subprocess.run(line, cwd=ROOT, env=cluster.for_submitting, capture_output=True, text=True)
    assert job.returncode == 0, job.stdout
    cli("train", *options, "--no-ray", "--out", tmp_path)
    assert parts(BUCKET / "pupils/en") == parts(tmp_path / "en")
    assert "teacher" in cli("models", BUCKET / "pupils/en").out


def test_a_path_that_workers_cannot_see(cluster, sample, tmp_path):
    private = "/proc/self/cwd/test.cupt"  # each process has its own working directory
    driver = start(
        "convert", private, "--out", BUCKET / "never", cwd=sample, env=cluster.for_driver
    )
    assert f"workers cannot see {private}" in finish(driver, 1)[1]
    assert not (BUCKET / "never").exists()


@pytest.fixture
def faulty(cli, cluster, tmp_path):
    corpus = synthetic_corpus(300, 4).replace(b"synthetic-4-150\n", b"fault\n")
    (tmp_path / "in.cupt.xz").write_bytes(lzma.compress(corpus))
    options = "--format", "cupt", "--part-words", PART_WORDS
    cli("convert", tmp_path / "in.cupt.xz", "--out", tmp_path / "unbroken", *options)
    files = tmp_path / "in.cupt.xz", tmp_path / "out", tmp_path
    return lambda kind: start(kind, *files, module="tests.faulty", env=cluster.for_driver)


def test_a_part_that_keeps_crashing_fails_by_name(faulty, tmp_path):
    assert finish(faulty("die"))[1].count(WARNING) == 1
    [failure] = report(tmp_path / "out")["failures"]
    assert re.match(r"part \d+ of .*in\.cupt\.xz crashed its worker 3 times", failure)
    assert len(list(tmp_path.glob("try-*"))) == 3
    assert len(parts(tmp_path / "out")) == len(parts(tmp_path / "unbroken")) - 1


def test_the_pool_grows_with_the_cluster_and_lost_nodes_never_count_as_tries(
    faulty, cluster, tmp_path
):
    cluster.kill_node()
    driver = faulty("hang")
    wait_until(lambda: driver.poll() or list(tmp_path.glob("try-*")))
    stuck_at = len(parts(tmp_path / "out"))
    cluster.add_node()
    wait_until(lambda: len(parts(tmp_path / "out")) > stuck_at, 60)  # by an actor on the new node
    for losses in range(3):
        wait_until(lambda n=losses: driver.poll() or len(list(tmp_path.glob("try-*"))) > n)
        cluster.kill_node()  # the oldest, which is the one that hangs
        if not cluster.nodes:  # no worker is left until the next has started
            cluster.add_node()
    (tmp_path / "go").touch()
    finish(driver)
    assert report(tmp_path / "out")["complete"]
    assert parts(tmp_path / "out") == parts(tmp_path / "unbroken")


def test_cluster_yaml():
    config = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    schema = Path(os.path.dirname(ray.__file__), "autoscaler/ray-schema.json")
    jsonschema.validate(config, json.loads(schema.read_text()))
    head, *workers = config["available_node_types"].values()
    assert head["resources"]["CPU"] == 0 and "InstanceMarketOptions" not in head["node_config"]
    assert all(w["node_config"]["InstanceMarketOptions"]["MarketType"] == "spot" for w in workers)
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]
