"""Real servers on loopback: MinIO, and a Ray cluster whose nodes can be killed."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from vine_ray.cluster.runtime import LOOPBACK

RAY = str(Path(sys.executable).with_name("ray"))
# `ray start` refuses to add a node while Ray is kept to loopback.
WORKER_NODE = """
import os, signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams

ports = dict(min_worker_port=0, max_worker_port=0, dashboard_agent_listen_port=0)
sizes = dict(num_cpus=1, object_store_memory=300_000_000, temp_dir=os.getcwd())
node = Node(RayParams(gcs_address=sys.argv[1], node_ip_address="127.0.0.1", **ports, **sizes))
print("Ray runtime started")
signal.pause()
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]:
            with suppress(psutil.NoSuchProcess):
                each.send_signal(signal.SIGKILL)
    process.wait()


def descendants(process, title):
    """The Ray workers under one of our own processes whose title has this in it."""
    found = []
    for child in psutil.Process(process.pid).children(True):
        with suppress(psutil.Error):
            found += [child] * (title in " ".join(child.cmdline()[:2]))
    return found


class Minio:
    def __init__(self, folder):
        assert shutil.which("minio"), "minio is not on PATH: run the tests with scripts/test"
        self.folder, self.port, self.secret = Path(folder), free_port(), secrets.token_hex(16)
        (self.folder / "bucket").mkdir(parents=True, exist_ok=True)
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.start()

    def start(self):
        settings = {"ROOT_USER": "tester", "ROOT_PASSWORD": self.secret}
        settings |= {"UPDATE": "off", "BROWSER": "off"}
        self.process = subprocess.Popen(
            ["minio", "server", self.folder, "--address", f"127.0.0.1:{self.port}", "--quiet"],
            env={**os.environ, **{f"MINIO_{name}": value for name, value in settings.items()}},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: listening(self.port))

    def stop(self):
        kill_tree(self.process)


class Web(ThreadingHTTPServer):
    """Serves a folder, with no ranges. `?file=NAME` picks a file. `refusals` are sent first."""

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            if self.server.refusals:
                return self.send_error(self.server.refusals.pop())
            self.path = self.path.partition("?file=")[2].partition("&")[0] or self.path
            return super().send_head()

        def log_message(self, *_):
            pass

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(self.Handler, directory=folder))
        self.url, self.refusals = f"http://127.0.0.1:{self.server_port}", []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_):
        """Clients may hang up as soon as they have read enough."""


class Cluster:
    """A head with no CPUs. Each worker node has one CPU, and its own home, cache and Ray folder."""

    def __init__(self, environment=()):
        self.folder = Path(tempfile.mkdtemp(prefix="ray"))  # socket paths must be short
        self.port, self.dashboard, self.nodes = free_port(), free_port(), []
        self.caches = []
        self.environment = {
            **os.environ,
            **LOOPBACK,
            **dict(environment),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_TMPDIR": str(self.folder),
            "RAY_health_check_initial_delay_ms": "1000",
            "RAY_health_check_period_ms": "500",
            "RAY_health_check_failure_threshold": "3",
        }
        self.head = self._start(
            *(RAY, "start", "--block", "--head", "--node-ip-address=127.0.0.1"),
            *("--object-store-memory=300000000", "--min-worker-port=0", "--max-worker-port=0"),
            "--num-cpus=0",
            f"--port={self.port}",
            f"--dashboard-port={self.dashboard}",
            f"--dashboard-agent-listen-port={free_port()}",
            f"--ray-client-server-port={free_port()}",
        )

    def _start(self, *line):
        home = Path(tempfile.mkdtemp(dir=self.folder))
        (home / "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks metadata addresses
        self.caches.append(home / "cache")
        private = {
            "HOME": str(home),
            "VINE_RAY_CACHE": str(home / "cache"),
            "PYTHONUNBUFFERED": "1",
        }
        with (home / "log").open("w") as log:
            process = subprocess.Popen(
                line,
                env={**self.environment, **private},
                cwd=home,
                stdout=log,
                stderr=log,
            )
        wait_until(lambda: process.poll() or "Ray runtime started" in (home / "log").read_text())
        assert process.poll() is None, (home / "log").read_text()
        return process

    def add_node(self):
        self.nodes.append(self._start(sys.executable, "-c", WORKER_NODE, f"127.0.0.1:{self.port}"))

    def kill_node(self):
        kill_tree(self.nodes.pop(0))

    def workers(self, title):
        return [worker for node in self.nodes for worker in descendants(node, title)]

    @property
    def for_driver(self):
        return {**self.environment, "RAY_ADDRESS": f"127.0.0.1:{self.port}"}

    @property
    def for_submitting(self):
        return {**self.environment, "RAY_ADDRESS": f"http://127.0.0.1:{self.dashboard}"}

    def stop(self):
        for process in (*self.nodes, self.head):
            kill_tree(process)
        shutil.rmtree(self.folder, ignore_errors=True)
