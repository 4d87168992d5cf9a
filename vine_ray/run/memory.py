"""How a process that works on parts manages its memory."""

import ctypes
import platform

import pyarrow as pa

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def reuse_memory() -> None:
    """Have glibc keep what one part frees for the next. Fresh pages cost a tenth of a job."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        pa.set_memory_pool(pa.system_memory_pool())
