"""What vine-ray keeps on a machine between runs."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

_COMPILED = "__pycache__"
_KERNELS = "kernels-"


def cache_folder() -> Path:
    """The user's cache; or where there is none that can be written, a temporary folder."""
    if chosen := os.environ.get("VINE_RAY_CACHE"):
        return Path(chosen)
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "vine-ray")
    return usual if usual.is_absolute() and _is_writable(usual) else _temporary_folder()


@cache
def _temporary_folder() -> Path:
    """Compiled code is loaded from it, so it must be one that no other user can write."""
    if hasattr(os, "getuid"):
        lasting = Path(tempfile.gettempdir(), f"vine-ray-{os.getuid()}")
        with suppress(OSError):
            lasting.mkdir(0o700, exist_ok=True)
            if (found := lasting.lstat()).st_uid == os.getuid() and not found.st_mode & 0o077:
                return lasting
    return Path(tempfile.mkdtemp(prefix="vine-ray-"))


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return True
    return False


def _digest(package: Path, files: Iterable[Path]) -> str:
    contents = hashlib.sha256()
    for file in sorted(files):
        data = file.read_bytes()
        contents.update(f"{file.relative_to(package).as_posix()} {len(data)}".encode() + data)
    return contents.hexdigest()[:16]


def _files_of(package: Path, suffix: str = "") -> Iterable[Path]:
    for folder, folders, names in os.walk(package):
        folders[:] = set(folders) - {_COMPILED}
        yield from (Path(folder, name) for name in names if name.endswith(suffix))


@cache
def kernel_folder() -> Path | None:
    """Where compiled kernels are kept, under a hash of the package's whole source.

    Numba itself looks only at a kernel's own file, and would miss a change to one that it calls.
    """
    package = Path(__file__).parent
    name = _KERNELS + _digest(package, _files_of(package, ".py"))
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, name)
    if _is_writable(beside := package / _COMPILED / name):
        for outdated in set(beside.parent.glob(f"{_KERNELS}*")) - {beside}:
            shutil.rmtree(outdated, ignore_errors=True)
        return beside
    with suppress(OSError):  # not even a temporary folder
        return folder if _is_writable(folder := cache_folder() / name) else None
    return None


def lasting_copy(package: Path) -> Path:
    """A copy of a package under the hash of its files, or the package itself if none can be made.

    Kernels are cached beside their source. Ray unpacks each upload into a new folder, and nodes
    that share a disk unpack it again while the driver is importing from it.
    """
    copy = cache_folder() / "code" / _digest(package, _files_of(package))
    if not copy.exists():
        with suppress(OSError):  # another process was first, or the cache cannot be written
            copy.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
                made = Path(scratch, "copy")
                shutil.copytree(package, made, ignore=shutil.ignore_patterns(_COMPILED))
                made.rename(copy)
    return copy if copy.exists() else package
