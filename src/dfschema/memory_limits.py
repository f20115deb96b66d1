"""How much memory and how many cores a query may take."""

import math
import os
import re
from functools import cache
from pathlib import Path

from dfschema.errors import PlanError

_SIZE = re.compile(r"\s*(\d{1,18}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE | re.ASCII)
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def parse_memory_limit(limit: object) -> int:
    size = limit if type(limit) is int else 0
    if isinstance(limit, str) and (match := _SIZE.fullmatch(limit)):
        power = " kmgt".index((match[2] or " ").lower())
        size = int(float(match[1]) * (1024 if match[3] else 1000) ** power)
    if size < 1:
        raise PlanError("memory_limit must be a positive number of bytes, or a size such as '2GB'")
    return size


@cache
def default_memory_limit() -> int:
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    settings = _cgroup_settings("", "memory.max", "memory.high")
    settings += _cgroup_settings("memory", "memory.limit_in_bytes")
    return int(0.8 * min([machine, *(int(each) for each in settings if each.isdigit())]))


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_cpu_quotas()])


@cache
def _cpu_quotas() -> list[int]:
    """In cores, rounded up."""
    pairs = [each.split() for each in _cgroup_settings("", "cpu.max")]
    quotas, periods = (_cgroup_settings("cpu", f"cpu.cfs_{e}_us") for e in ("quota", "period"))
    pairs += map(list, zip(quotas, periods, strict=False))
    return [math.ceil(int(quota) / int(period)) for quota, period in pairs if quota.isdigit()]


def _cgroup_settings(controller: str, *names: str) -> list[str]:
    """The settings of this process's cgroup and its ancestors. Version 2 names no controller."""
    files = []
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            folders = (_CGROUP_ROOT / controllers / each for each in (group, *group.parents))
            files += [folder / name for folder in folders for name in names]
    return [each.read_text().strip() for each in files if os.access(each, os.R_OK)]
