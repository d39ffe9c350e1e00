"""Read a log's date columns, and the `--as-of` and `--window` options, into seconds."""

import re
from datetime import UTC, datetime

import polars as pl

from banditctl.errors import InputError
from banditctl.logs.log import Log
from banditctl.logs.moments import DAY, HOUR, Moments, split_moment

DATE_COLUMNS = ("assigned", "observed")
ORDERS = {"dmy": "day first", "mdy": "month first"}
WINDOW = r"(\d{1,9}(?:\.\d+)?)\s*(|d|days?|h|hours?|w|weeks?|min|minutes?)"
UNITS = {"m": 60, "h": HOUR, "d": DAY, "w": 7 * DAY}


def read_dates(log: Log, order: str | None) -> tuple[str | None, int | None]:
    """Replace the date texts with times. Return the order of day and month, and the log's last second.

    A date with no time stands for its first second in `assigned`, and for its last in `observed`.
    """
    columns = {name: Moments(log.rows, name) for name in DATE_COLUMNS if f"{name}_head" in log.rows}
    order = order or _infer_order(log, columns)
    times = dict.fromkeys(DATE_COLUMNS, pl.lit(None, pl.Int64))
    times |= {name: column.first_second(order or "dmy") for name, column in columns.items()}
    if "observed" in columns:
        times["observed"] += columns["observed"].extent()
    log.rows = log.rows.lazy().with_columns(**times).collect(engine="streaming")
    for name, column in columns.items():
        log.reject(
            pl.col(name).is_null() & ~column.blank(),
            f"with an {name} date that cannot be read {ORDERS.get(order or '', '')}".rstrip(),
            "Write dates like 2024-03-31 or 2024-03-31 14:05",
            column.written,
        )
        log.note(column.zoned(), f"with a time zone in the {name} date", "converted to UTC")
    last_pull = pl.col("assigned") + (columns["assigned"].extent() if "assigned" in columns else 0)
    latest = log.rows.select(pl.max_horizontal(last_pull.max(), pl.col("observed").max())).item()
    log.rows = log.rows.select("line", "arm", "outcome", *DATE_COLUMNS)
    return order, latest


def parse_as_of(text: str, order: str | None) -> int:
    """The last second that `--as-of` includes."""
    row = pl.select(text=pl.lit(text)).select(**split_moment(pl.col("text"), "as_of"))
    moment = Moments(row, "as_of")
    orders = [order] if order else ORDERS
    readings = {row.select(moment.first_second(o) + moment.extent()).item() for o in orders} - {None}
    if not readings:
        raise InputError(f"--as-of {text!r} is not a date. Write it like 2024-03-31 or '2024-03-31 14:05'.")
    if len(readings) > 1:
        raise InputError(f"--as-of {text!r} is ambiguous. Write it like 2024-03-31, or pass --date-order.")
    return readings.pop()


def parse_window(text: str) -> int:
    """The seconds in `--window`."""
    if not (match := re.fullmatch(WINDOW, text.strip().lower())):
        raise InputError(f"--window {text!r} is not a length of time. Write it like 7d, 36h, 2w or 30min.")
    return round(float(match[1]) * UNITS[match[2][:1] or "d"])


def format_time(seconds: int) -> str:
    """As `--as-of` would take it: the last second of a day is written as that day."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}".removesuffix(" 23:59:59")


def _infer_order(log: Log, columns: dict[str, Moments]) -> str | None:
    """The order that a date such as 31/03/2024 proves, or None if no date depends on the order."""
    proofs: dict[str, str] = {}
    for column in columns.values():
        for order, words in ORDERS.items():
            if found := log.describe(column.valid_only(order), f"can only be {words}", column.written):
                proofs.setdefault(order, found)
    if len(proofs) > 1:
        raise log.error(" and ".join(proofs.values()), "Write all the dates one way, such as 2024-03-31")
    if proofs:
        order, found = proofs.popitem()
        log.notes.append(f"Dates are read {ORDERS[order]}, since {found}.")
        return order
    for name, column in columns.items():
        log.reject(
            column.ambiguous(),
            f"with an ambiguous {name} date",
            "Pass --date-order dmy (day first) or --date-order mdy (month first)",
            column.written,
        )
    return None
