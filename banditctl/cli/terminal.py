"""Results go to standard output, and everything else to standard error. Users' text is never markup."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from banditctl.report.text_tables import TextTable

_HARMLESS = "\n\u00a0\u202f\u200c\u200d"  # no-break spaces, and the joiners of emoji and some scripts
_QUIET_SECONDS = 15  # between progress lines, when standard error is not a terminal


def printable(text: object) -> str:
    """With control characters spelt out, so that they cannot drive the terminal."""
    return "".join(
        char if char.isprintable() or char in _HARMLESS else repr(char)[1:-1] for char in str(text)
    )


def say(message: object) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def show(table: "TextTable") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for number, heading in enumerate(table.header):
        grid.add_column(Text(printable(heading)), justify="left" if number < table.labels else "right")
    for row in table.rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=10_000).print(grid)  # numbers are never cut short to fit
    print(printable(table.caption), end="\n\n" if table.caption else "")


@contextmanager
def progress_bar() -> Iterator[Callable[[float, float], None]]:
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn, TimeRemainingColumn

    columns = (
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        "elapsed,",
        TimeRemainingColumn(),
        "left",
    )
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=600,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)


def _progress_lines() -> Callable[[float, float], None]:
    first: tuple[float, float] | None = None  # the pace is taken from here, after tables and compiling
    last = 0.0

    def report(done: float, total: float) -> None:
        nonlocal first, last
        now = time.monotonic()
        if first is None:
            first, last = (now, done) if done else None, now
        elif now - last > _QUIET_SECONDS and done > first[1]:
            last = now
            left = (now - first[0]) * max(total - done, 0) / (done - first[1])
            say(f"{done / total:.0%} done, about {duration(left)} left")

    return report
