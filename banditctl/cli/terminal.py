"""Results go to standard output, and everything else to standard error. Users' text is never markup."""

import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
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


def show(table: TextTable) -> None:
    """Numbers are never cut short. In a narrow terminal, long names fold and the last columns go below."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(width=10_000)
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else console.width

    def grid(numbers: Iterable[int], name_width: int | None = None) -> Table:
        found, columns = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False), [*names, *numbers]
        for column in columns:
            style: dict = {"max_width": name_width} if column in names else {"justify": "right"}
            found.add_column(Text(printable(table.header[column])), overflow="fold", **style)
        for row in table.rows:
            found.add_row(*(Text(printable(row[column])) for column in columns))
        return found

    names, numbers = range(table.labels), range(table.labels, len(table.header))
    name_width = None if console.measure(grid(numbers)).maximum <= room else room // 3
    parts = [list(numbers[:1])]
    for column in numbers[1:]:
        if name_width and console.measure(grid([*parts[-1], column], name_width)).maximum > room:
            parts.append([])
        parts[-1].append(column)
    for part in parts:
        console.print(grid(part, name_width))
        print(end="\n" * (part is not parts[-1]))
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
