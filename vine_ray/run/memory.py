"""How a process that works on parts manages its memory."""

import ctypes
import platform

import pyarrow as pa


def reuse_memory() -> None:
    """Have glibc keep what one part frees for the next. Fresh pages cost a tenth of a job."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mapping_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 256 << 20)
        ctypes.CDLL(None).mallopt(mapping_threshold, 32 << 20)
        pa.set_memory_pool(pa.system_memory_pool())
