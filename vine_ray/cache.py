"""What vine-ray keeps on a machine between runs."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

_COMPILED = "__pycache__"


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vine-ray"
    return Path(os.environ.get("VINE_RAY_CACHE") or default)


def lasting_copy(package: Path) -> Path:
    """A copy of a package under the hash of its files, or the package itself if none can be made.

    Kernels are cached beside their source. Ray unpacks each upload into a new folder, and nodes
    that share a disk unpack it again while the driver is importing from it.
    """
    names = sorted(file.relative_to(package) for file in package.rglob("*") if file.is_file())
    files = {name: (package / name).read_bytes() for name in names if _COMPILED not in name.parts}
    contents = hashlib.sha256()
    for name, data in files.items():
        contents.update(f"{name.as_posix()} {len(data)}".encode() + data)
    copy = cache_folder() / "code" / contents.hexdigest()[:16]
    if not copy.exists():
        with suppress(OSError):  # another process was first, or the cache cannot be written
            copy.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
                for name, data in files.items():
                    (file := Path(scratch, "copy", name)).parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(data)
                Path(scratch, "copy").rename(copy)
    return copy if copy.exists() else package
