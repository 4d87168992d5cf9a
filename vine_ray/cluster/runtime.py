"""Join the Ray cluster that is there, or start one that stays on loopback."""

import logging
import os
import secrets
import site
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from vine_ray.threads import local_cpus

# Never for a real cluster: the first one keeps Ray from using a routable address.
LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "GLOO_SOCKET_IFNAME": "lo",
}
_QUICK_AND_QUIET = {
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.1",
    "RAY_TRAIN_METRICS_ENABLED": "0",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_BACKEND_LOG_LEVEL": "fatal",  # else each actor pool prints an error that is none
    "RAY_enable_output_error_log_if_still_retry": "0",
}


def in_ray_job() -> bool:
    """Whether the user pointed this process at a cluster, as `ray job submit` does.

    An http address is a dashboard's: jobs are submitted to it, and no driver can join it.
    """
    address = os.environ.get("RAY_ADDRESS") or "local"
    return address != "local" and not address.startswith(("http://", "https://"))


def _ray_temp_root() -> str:
    """As Ray chooses it. On macOS it is /tmp, whatever TMPDIR says."""
    roots = {"linux": os.environ.get("TMPDIR", "/tmp"), "darwin": "/tmp"}
    return os.environ.get("RAY_TMPDIR") or roots.get(sys.platform) or tempfile.gettempdir()


def _started_here() -> str | None:
    """The address of a live `ray start` on this machine. Its file outlives a killed one."""
    with suppress(OSError, ValueError):
        address = Path(_ray_temp_root(), "ray", "ray_current_cluster").read_text().strip()
        host, _, port = address.rpartition(":")
        with socket.socket() as probe:
            probe.bind((host, 0))  # fails, without a packet sent, unless the address is ours
            probe.connect((host, int(port)))
        return address
    return None


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def ray_session() -> Iterator[None]:
    """Enter on the main thread: a local Ray's processes die with the thread that starts them."""
    address = os.environ["RAY_ADDRESS"] if in_ray_job() else _started_here()
    defaults = {name: os.environ.get(name, value) for name, value in _QUICK_AND_QUIET.items()}
    if "RAY_ADDRESS" in os.environ and not in_ray_job():
        defaults["RAY_ADDRESS"] = ""  # or Ray would read it for itself
    with _environment({**defaults, **({} if address else LOOPBACK)}):
        import ray

        quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
        if address or ray.is_initialized():
            with _away_from_job_folder():
                if not ray.is_initialized():
                    ray.init(address, **quiet)  # for as long as the process lasts
                yield
            return
        try:
            with _local_ray(quiet):
                yield
        finally:
            ray.shutdown()


def _away_from_job_folder() -> AbstractContextManager[object]:
    """Once the driver joins, nodes that share its disk delete its folder and unpack it anew."""
    return chdir("/") if Path.cwd().name.startswith("_ray_pkg_") else nullcontext()


@contextmanager
def _local_ray(options: dict[str, Any]) -> Iterator[None]:
    import ray

    ray._private.ray_constants.ENABLE_RAY_CLUSTER = False  # in case Ray was imported before
    services = ray._private.services
    start_process = services.start_ray_process
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with tempfile.TemporaryDirectory() as home, _environment(token):
        # Ray's API server asks three clouds' metadata addresses where it is running, unless its
        # home holds this file. No other process gets that home: they need the user's.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        private = {"HOME": home, "PYTHONUSERBASE": site.getuserbase()}

        def start_privately(command: list[str], process_type: str, *more: Any, **named: Any) -> Any:
            if process_type == ray._private.ray_constants.PROCESS_TYPE_DASHBOARD:
                named["env_updates"] = {**(named.get("env_updates") or {}), **private}
            return start_process(command, process_type, *more, **named)

        services.start_ray_process = start_privately
        try:
            ray.init("local", num_cpus=local_cpus(), include_dashboard=False, **options)
        finally:
            services.start_ray_process = start_process
        yield
