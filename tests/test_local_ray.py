"""What a laptop user gets: Ray started for them, on loopback."""

import re
import shutil
import subprocess
import sys

import pytest

from vine_ray.formats.reading import read_corpus

OWN_PIPELINE = """
import sys
import ray.data
from vine_ray.cluster.dataset import annotate_dataset
from vine_ray.cluster.runtime import ray_session

with ray_session():
    dataset = ray.data.read_parquet(sys.argv[1]).add_column("mine", lambda rows: rows["line"] * 2)
    annotate_dataset(dataset, sys.argv[2]).write_parquet(sys.argv[3])
"""


def test_the_demo_trains_annotates_and_never_leaves_loopback(cli, tmp_path):
    trace = "strace -f --seccomp-bpf -qq -e trace=connect,bind,sendto -o calls".split()
    line = [*(trace if shutil.which("strace") else []), sys.executable, "-m", "vine_ray", "demo"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "synthetic" in done.stdout and float(re.search(r"F=([\d.]+)", done.stdout)[1]) > 0.9
    assert done.stdout.count("] ") >= 16
    assert "a synthetic sample" in (tmp_path / "out/demo/report.html").read_text()
    (tmp_path / "out/demo/synthetic-dev.cupt").write_text("mine")
    assert "not the demo's own" in cli("demo", "--out", tmp_path / "out/demo", code=1).err

    if not shutil.which("strace"):
        pytest.skip("the demo ran, but its connections need strace")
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


def test_the_annotator_in_a_users_own_pipeline(cli, model, sample, tmp_path):
    cli("convert", sample / "test.cupt", "--out", tmp_path / "in.parquet")
    cli("annotate", sample / "test.cupt", "--model", model, "--out", tmp_path / "expected.parquet")
    arguments = tmp_path / "in.parquet", model, tmp_path / "out"
    subprocess.run([sys.executable, "-c", OWN_PIPELINE, *arguments], check=True, timeout=200)
    table = read_corpus([tmp_path / "out"]).sort_by("line")
    assert (
        table["mwes"].to_pylist()
        == read_corpus([tmp_path / "expected.parquet"])["mwes"].to_pylist()
    )
    assert table["mine"].to_pylist() == [2 * line for line in table["line"].to_pylist()]
