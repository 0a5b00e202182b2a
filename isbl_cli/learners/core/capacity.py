"""Refuse a fit that memory cannot hold, before it starts."""

import psutil


def require_memory(n_bytes: int, work: str, remedy: str) -> None:
    available = psutil.virtual_memory().available
    if n_bytes > available:
        raise MemoryError(
            f"{work} would need {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {remedy}"
        )
