"""Refuse a fit that memory cannot hold, before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# By controller, for cgroups v2 and v1: the files of the limit and of the use, and the prefix in memory.stat.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def require_memory(n_bytes: int, work: str, remedy: str) -> None:
    available = min([psutil.virtual_memory().available, *room_in_cgroups()])
    if n_bytes > available:
        raise MemoryError(
            f"{work} would need {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {remedy}"
        )


def room_in_cgroups(root: Path = Path("/")) -> Iterator[int]:
    """The bytes left under each limit of a container or batch job. psutil sees only the host."""
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, use, prefix = _CGROUP_FILES[controller]
        own = Path(group.lstrip("/"))
        for folder in (root / "sys/fs/cgroup" / controller / level for level in (own, *own.parents)):
            with suppress(OSError, ValueError):  # a level that is not mounted, or whose limit is "max"
                room = int((folder / limit).read_text()) - int((folder / use).read_text())
                stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                # Cached files count as used, but give way.
                yield room + sum(int(stat.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
