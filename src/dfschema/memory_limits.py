"""How much memory a query may take."""

import os
import re
from functools import cache
from pathlib import Path

from dfschema.errors import PlanError

_SIZE = re.compile(r"\s*(\d{1,18}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE | re.ASCII)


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
    return int(0.8 * min([machine, *_cgroup_limits()]))


def _cgroup_limits() -> list[int]:
    """Those of this process's groups and of the groups above them, in either version."""
    own, root, files = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"), []
    for line in own.read_text().splitlines() if own.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            group = Path(path.lstrip("/"))
            files += [root / controllers / each / name for each in (group, *group.parents)]
    values = (each.read_text().strip() for each in files if os.access(each, os.R_OK))
    return [int(each) for each in values if each.isdigit()]
