"""What a process takes, and the refusal of work that is too large for the memory or the disk."""

import bisect
from collections.abc import Callable
from dataclasses import replace

from banditctl.errors import InputError
from banditctl.simulation.cell import Cell
from banditctl.system import cache
from banditctl.system.limits import size_text
from banditctl.tables.table import Table

PROCESS_BYTES = 200_000_000  # Python and the libraries
_COMPILER_BYTES = 70_000_000  # more on a first run. Room is left for this, though estimates leave it out
LEAST_BYTES = PROCESS_BYTES + _COMPILER_BYTES
STREAM_SHARE, GAMES_SHARE = 0.75, 0.15  # of the memory, in a pass
IN_MEMORY = "memory, and it can have {} of the budget (which --memory sets)"
ON_DISK = "disk, and the cache has room for {} (the free space, or BANDITCTL_CACHE_LIMIT)"


def check_fits[T: (Table, Cell)](
    name: str, subject: T, need: Callable[[T], float], room: float, where: str
) -> None:
    """Raise unless it fits in the room, and say which horizon would."""
    if need(subject) > room:
        horizons = range(1, subject.horizon)
        longest = bisect.bisect_right(horizons, room, key=lambda h: need(replace(subject, horizon=h)))
        advice = f"Horizon {longest:,} would fit" if longest else "No horizon would fit"
        shortage = f"{size_text(need(subject))} of {where.format(size_text(room))}"
        raise InputError(f"{name} {subject} needs {shortage}. {advice}")


def check_memory(needed: int, budget: int) -> None:
    if needed > budget:
        raise InputError(
            f"This needs {size_text(needed)} of memory, and the budget (--memory) is {size_text(budget)}"
        )


def check_disk(size: int) -> None:
    if size > (free := cache.free_disk()):
        raise InputError(
            f"The checkpoints need {size_text(size)} of disk, and {cache.folder()} has "
            f"{size_text(free)} free. About {free / size:.0%} of these games would fit"
        )
