"""How a caller steers long computations, and what the machine offers them."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TypeVar


@dataclass(frozen=True, slots=True)
class Control:
    """Both are called between slices of work, many times a second."""

    threads: Callable[[], int] = lambda: 1
    """The cores that may be used now. No result depends on it."""
    checkpoint: Callable[[float], None] = lambda share: None
    """Is told the share of the fit that is done. It may raise, to abandon the work."""


UNATTENDED = Control()
Result = TypeVar("Result")


@contextmanager
def in_background(
    control: Control, work: Callable[[Control], Result]
) -> Iterator[Callable[[], Result]]:
    """Start `work` on the spare cores, if there are any. Yields a way to wait for its result."""
    if control.threads() < 2:
        yield lambda: work(control)
        return
    awaited, unwanted = Event(), Event()

    def checkpoint(share: float) -> None:
        if unwanted.is_set():
            raise CancelledError
        control.checkpoint(share)

    def result() -> Result:
        awaited.set()
        return future.result()

    spare = Control(lambda: max(1, control.threads() - (not awaited.is_set())), checkpoint)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work, spare)
        try:
            yield result
        finally:
            unwanted.set()


def available_cores(cgroups: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, math.ceil(min(cores or 1, _quota(cgroups))))


def _quota(cgroups: Path) -> float:
    for names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:  # v2, then v1
        if (cgroups / names[0]).exists():
            quota, period = " ".join((cgroups / name).read_text() for name in names).split()
            return math.inf if quota in ("max", "-1") else int(quota) / int(period)
    return math.inf
