"""How many CPUs this process may really use."""

import math
import os
from pathlib import Path

_CGROUP_ROOT = Path("/sys/fs/cgroup")


def usable_cpus(cgroup_root: Path = _CGROUP_ROOT) -> int:
    """A container sees all the host's cores, and is throttled if it runs more threads than its quota."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = map(int, " ".join((cgroup_root / name).read_text() for name in files).split())
        except (OSError, ValueError):  # The other version of cgroups, or "max".
            continue
        if quota > 0:
            return min(visible, math.ceil(quota / period))
    return visible
