import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import conllu
import numpy as np
import pytest
from hypothesis import settings

from tests.sample import synthetic_corpus
from tests.servers import Minio, Web
from vine_ray.cli.main import main
from vine_ray.cluster.runtime import LOOPBACK
from vine_ray.formats.reading import read_corpus
from vine_ray.storage.locations import Location
from vine_ray.table.words import Words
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


@pytest.fixture
def web(tmp_path):
    """A real web server for `tmp_path`."""
    with Web(tmp_path) as server:
        yield server
        server.shutdown()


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


@pytest.fixture(scope="session")
def pipeline(sample, tmp_path_factory):
    """A tiny English pipeline: a parser trained on the sample, and a table of lemmas and tags."""
    import spacy
    from spacy.tokens import Doc
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    nlp, docs, entries = spacy.blank("en"), [], {}
    for sentence in conllu.parse((sample / "train.cupt").read_text()):
        entries |= {w["form"].lower(): {"LEMMA": w["lemma"], "POS": w["upos"]} for w in sentence}
        heads = [(word["head"] or word["id"]) - 1 for word in sentence]
        deps = [word["deprel"] if word["head"] else "ROOT" for word in sentence]
        docs.append(Doc(nlp.vocab, [word["form"] for word in sentence], heads=heads, deps=deps))
    triples = [Doc.from_docs(docs[at : at + 3]) for at in range(0, len(docs), 3)]
    examples = [Example(Doc(nlp.vocab, [token.text for token in doc]), doc) for doc in triples]
    small = {"hidden_width": 32, "tok2vec": {"width": 32, "depth": 2, "embed_size": 500}}
    defaults = nlp.get_factory_meta("parser").default_config["model"]
    small["tok2vec"] = {**defaults["tok2vec"], **small["tok2vec"]}
    nlp.add_pipe("parser", config={"model": {**defaults, **small}, "min_action_freq": 1})
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.005
    for batch in spacy.util.minibatch(examples * 3, 8):
        nlp.update(batch, sgd=optimizer)
    ruler = nlp.add_pipe("attribute_ruler")
    for form, attributes in entries.items():
        ruler.add([[{"LOWER": form}]], attributes)
    folder = tmp_path_factory.mktemp("spacy") / "tiny"
    nlp.to_disk(folder)
    return folder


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
