import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from tests.servers import Minio
from vine_ray.cli.main import main
from vine_ray.corpus.reading import read_corpus
from vine_ray.corpus.sample import synthetic_corpus
from vine_ray.corpus.storage import Location
from vine_ray.corpus.words import Words
from vine_ray.pipelines.runtime import LOOPBACK
from vine_ray.training.grid import Language
from vine_ray.training.plan import train_here

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test, nor any process that it starts, meets the user's cache, Ray or cloud account."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "RAY_ADDRESS"))]:
        del os.environ[name]
    os.environ.update(
        LOOPBACK,
        AWS_EC2_METADATA_DISABLED="true",
        VINE_RAY_CACHE=str(tmp_path_factory.mktemp("cache")),
        PYTHONPATH=str(ROOT),
        RAY_TMPDIR=tempfile.mkdtemp(prefix="ray"),  # short, since it holds sockets
    )
    yield
    shutil.rmtree(os.environ["RAY_TMPDIR"], ignore_errors=True)


@pytest.fixture(scope="session")
def minio(isolated, tmp_path_factory):
    """A real S3 server with the bucket `bucket`, which the environment points to."""
    server = Minio(tmp_path_factory.mktemp("minio"))
    os.environ.update(server.environment)
    yield server
    server.stop()


@pytest.fixture(scope="session")
def shared():
    folder = os.environ.get("VINE_RAY_SHARED")
    if not folder:
        pytest.skip("set VINE_RAY_SHARED to the folder with the reference corpora")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A folder with synthetic train.cupt, dev.cupt and test.cupt, and words.vec."""
    folder = tmp_path_factory.mktemp("sample")
    for seed, (name, size) in enumerate({"train": 600, "dev": 150, "test": 150}.items()):
        (folder / f"{name}.cupt").write_bytes(synthetic_corpus(size, seed))
    forms = Words(read_corpus([folder / "train.cupt"]))["form"].values.to_pylist()
    random = np.random.default_rng(0)
    rows = [f"{form} {' '.join(map(str, random.normal(size=24).round(3)))}\n" for form in forms]
    (folder / "words.vec").write_text(f"{len(rows)} 24\n{''.join(rows)}")
    return folder


@pytest.fixture(scope="session")
def train_sample(sample, isolated, tmp_path_factory):
    """Trains a model on the sample without Ray, and returns its folder."""

    def train(**options):
        models = tmp_path_factory.mktemp("models")
        files = {"train": str(sample / "train.cupt"), "dev": str(sample / "dev.cupt")}
        train_here(Language(name="en", **{**files, **options}), Location.of(models))
        return models / "en"

    return train


@pytest.fixture(scope="session")
def model(train_sample):
    return train_sample(seeds=[1, 2], settings={"epochs": 4})


@dataclass
class Result:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and checks its exit code."""

    def run(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        result = Result(stop.value.code, *capsys.readouterr())
        assert result.code == code, result
        return result

    return run


@pytest.fixture(scope="session")
def command():
    """Runs a command as its own process, as any that starts Ray must be."""

    def run(*arguments, code=0, **options):
        line = [sys.executable, "-m", "vine_ray", *map(str, arguments)]
        done = subprocess.run(line, capture_output=True, text=True, **options)
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return Result(done.returncode, done.stdout, done.stderr)

    return run
