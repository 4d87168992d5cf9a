"""What a laptop user gets: Ray started for them, on loopback."""

import os
import re
import shutil
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
import yaml

import vine_ray
from tests.conftest import ROOT
from tests.explore.test_exploring import assert_same_types
from tests.helpers import report, sentence
from vine_ray.cli.main import main
from vine_ray.cluster import runtime
from vine_ray.formats.reading import read_corpus

FRENCH = "L'élève a déjà mangé à côté de la fenêtre, où il était très tôt ce matin-là."

OWN_PIPELINE = """
import sys
from contextlib import suppress
from itertools import chain, repeat
import ray.data
import torch
from tests.faulty import OnGpu
from vine_ray.cli.main import main
from vine_ray.cluster import machines
from vine_ray.cluster.dataset import annotate_dataset, read_dataset
from vine_ray.cluster.drivers import choose_driver
from vine_ray.cluster.runtime import ray_session
from vine_ray.explore import concordance
from vine_ray.formats.parts import Reader
from vine_ray.run.job import Job
from vine_ray.run.stages import Chain
from vine_ray.storage.listing import list_inputs

# As on a Ray that the user starts, what workers print is shown.
init = ray.init
ray.init = lambda *given, **options: init(*given, **options | {"log_to_driver": True})

with ray_session():
    dataset = ray.data.read_parquet("in.parquet").add_column("mine", lambda rows: rows["line"] * 2)
    annotate_dataset(dataset, sys.argv[1]).write_parquet(sys.argv[2])
    dataset = read_dataset(["in.tar.gz", "odd.cupt"])
    annotate_dataset(dataset, sys.argv[1], workers=1).write_parquet("read")
    assert read_dataset("old.txt", language="fr").take_all()[0]["text"] == sys.argv[3]
    with suppress(SystemExit):
        main(["lexicon", "parts", "--ray", "--out", "types.parquet"])
    concordance.SAMPLE_WORDS = 1  # or the driver would search so small a corpus by itself
    with suppress(SystemExit):
        main(["search", "take", "parts", "--ray", "--unmarked", "--out", "lines.parquet"])

    assert machines.cluster_size("GPU") == 1 and machines.usable_gpus() == torch.cuda.is_available()
    with machines.announcing_waits("TPU"):
        machines.usable_gpus = chain([0], repeat(1)).__next__  # one joins after the first part
        job = Job(list_inputs(["in.tar.gz"]), "late", Chain(OnGpu()), Reader(200, True))
        job.run(choose_driver(job, workers=1, use_ray=True))
"""


def test_training_and_annotating_on_ray_never_leave_loopback(sample, tmp_path):
    trace = "strace -f --seccomp-bpf -qq -e trace=connect,bind,sendto -o calls".split()
    script = """
    "$0" -m vine_ray train --lang en --train "$1/train.cupt" --dev "$1/dev.cupt" --out . --ray
    "$0" -m vine_ray annotate "$1/test.cupt" --model ./en --out found --ray
    """
    line = [*(trace if shutil.which("strace") else []), "sh", "-ec", script, sys.executable, sample]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert vine_ray.evaluate(sample / "test.cupt", tmp_path / "found").mwe.f1 > 0.9

    if not shutil.which("strace"):
        pytest.skip("the jobs ran, but their connections need strace")
    calls = (tmp_path / "calls").read_text(errors="replace").splitlines()
    address = re.compile(r'sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"')
    used = {(call, *found.groups()) for call in calls if (found := address.search(call))}
    assert len(used) > 10
    # Binding port 0 on every interface is how Ray picks a free port; it does not listen there.
    assert not [
        call
        for call, port, host in used
        if host not in ("127.0.0.1", "::1", "::ffff:127.0.0.1")
        and not (" bind(" in call and port == "0")
    ]


def test_no_node_is_left_with_rays_default_image():
    kinds = yaml.safe_load((ROOT / "cluster.yaml").read_text())["available_node_types"]
    assert all("ubuntu-24.04" in kind["node_config"]["ImageId"] for kind in kinds.values())


def test_on_macos_rays_address_is_not_looked_for_in_tmpdir(monkeypatch, tmp_path):
    monkeypatch.delenv("RAY_TMPDIR")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    from ray._common.utils import get_default_system_temp_dir

    for system in ("linux", "darwin"):
        monkeypatch.setattr(sys, "platform", system)
        assert runtime._ray_temp_root() == get_default_system_temp_dir()


@pytest.fixture(scope="module")
def own_ray(model, sample, tmp_path_factory):
    """Ray is told of a GPU that may not be there, and the shell has a dashboard's address."""
    folder = tmp_path_factory.mktemp("own")
    pq.write_table(read_corpus([sample / "test.cupt"]), folder / "in.parquet")
    shutil.make_archive(folder / "in", "gztar", sample, "train.cupt")
    (folder / "odd.cupt").write_text(sentence("a a X 2 dep", "b b X 1 dep"))
    (folder / "old.txt").write_text(FRENCH, "cp1252")
    line = "annotate", sample / "train.cupt", "--model", model, "--out", folder / "parts"
    with pytest.raises(SystemExit, match="0"):
        main([*map(str, line), "--part-words", "600", "--no-ray"])
    settings = {"RAY_ADDRESS": "http://127.0.0.1:1", "RAY_OVERRIDE_RESOURCES": '{"GPU": 1}'}
    line = [sys.executable, "-c", OWN_PIPELINE, model, folder / "out", FRENCH]
    done = subprocess.run(
        line, cwd=folder, env=os.environ | settings, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return folder, done.stderr


def test_the_annotator_in_a_users_own_pipeline(cli, model, sample, own_ray, tmp_path):
    cli("annotate", sample / "test.cupt", "--model", model, "--out", tmp_path / "expected.parquet")
    table = read_corpus([own_ray[0] / "out"]).sort_by("line")
    assert (
        table["mwes"].to_pylist()
        == read_corpus([tmp_path / "expected.parquet"])["mwes"].to_pylist()
    )
    assert table["mine"].to_pylist() == [2 * line for line in table["line"].to_pylist()]


def test_our_reader_feeds_the_annotator_and_both_can_warn(own_ray):
    folder, said = own_ray
    found = read_corpus([folder / "read"]).select(["sent_id", "mwes"]).drop_null()
    expected = read_corpus([folder / "parts"]).select(["sent_id", "mwes"])
    assert found.sort_by("sent_id").to_pylist() == expected.sort_by("sent_id").to_pylist()
    assert "has repaired heads" in said and re.search(r"old\.txt: .*1252", said)


def test_ray_gives_the_same_lexicon(cli, own_ray, tmp_path):
    cli("lexicon", own_ray[0] / "parts", "--no-ray", "--out", tmp_path / "types.parquet")
    on_ray, here = (pq.read_table(f / "types.parquet").to_pylist() for f in (own_ray[0], tmp_path))
    assert here
    assert_same_types(on_ray, here)


def test_ray_gives_the_same_concordance(own_ray):
    here = vine_ray.search("take", own_ray[0] / "parts", unmarked=True).to_pylist()
    assert pq.read_table(own_ray[0] / "lines.parquet").to_pylist() == here != []


def test_an_archive_on_ray_with_a_gpu_that_joins_late(own_ray):
    folder, said = own_ray
    assert said.count("Waiting for workers") == 1
    assert 0 < report(folder / "late")["other_counts"]["scored"] < 600
    written, given = (read_corpus([folder / name])["form"] for name in ("late", "in.tar.gz"))
    assert written.to_pylist() == given.to_pylist()
