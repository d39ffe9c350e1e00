"""From a log file to each arm's counts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from banditctl.errors import InputError
from banditctl.logs import dates, labels, timing
from banditctl.logs.log import Log
from banditctl.logs.reader import read_log


@dataclass(frozen=True)
class LogCounts:
    """One entry an arm: declared arms first, then the rest in order of first appearance."""

    names: tuple[str, ...]
    successes: tuple[int, ...]
    failures: tuple[int, ...]
    pending: tuple[int, ...]
    notes: tuple[str, ...]  # account for every row that was left out, held back or reinterpreted


def read_counts(
    path: str | os.PathLike[str],
    *,
    arm_column: str = "arm",
    outcome_column: str = "outcome",
    assigned_column: str | None = None,
    observed_column: str | None = None,
    as_of: str | None = None,
    window: str | None = None,
    arms: Sequence[str] = (),
    date_order: str | None = None,
    trust_outcomes: bool = False,
    blank_is_pending: bool = False,
) -> LogCounts:
    """Count each arm's successes, failures and pending pulls, or raise `InputError`.

    `as_of` replays the log at a date. With `window`, a younger pull is pending, and an older one with no
    success is a failure. `trust_outcomes` accepts outcomes that are undated or dated before their
    assignment. `blank_is_pending` accepts a dated log that has successes and blanks but no failure yet.
    """
    if date_order is not None and date_order not in dates.ORDERS:
        raise InputError(f"--date-order must be dmy or mdy, not {date_order!r}.")
    if blank_is_pending and window is not None:
        raise InputError(
            "--blank-is-pending contradicts --window, which makes old blanks failures. Pass one."
        )
    span = None if window is None else dates.parse_window(window)

    log = read_log(
        Path(path),
        {
            "arm": arm_column,
            "outcome": outcome_column,
            "assigned": assigned_column,
            "observed": observed_column,
        },
    )
    names = labels.read_arms(log, arms)
    labels.read_outcomes(log)
    date_order, latest = dates.read_dates(log, date_order)
    labels.check_bare_arms(log, names, len(arms))
    replay, windowed = as_of is not None, span is not None
    now = (latest or 0) if as_of is None else dates.parse_as_of(as_of, date_order)

    if not windowed:
        timing.check_failures(log, replay=replay, blank_is_pending=blank_is_pending)
    elif not replay and latest is not None:
        log.notes.append(
            f"The log is read at its latest date, {dates.format_time(now)}; --as-of sets another."
        )
    if replay or windowed:
        timing.drop_later_pulls(log, now)
    timing.check_dates(log, replay=replay, windowed=windowed, trust_outcomes=trust_outcomes)
    if span is not None:
        timing.apply_window(log, now, span)
    elif replay:
        timing.hide_later_outcomes(log, now)
    return _tally(log, names)


def _tally(log: Log, names: tuple[str, ...]) -> LogCounts:
    groups = log.rows.group_by("arm", "outcome").agg(pl.len())
    sizes = {(arm, outcome): size for arm, outcome, size in groups.iter_rows()}
    successes, failures, pending = (
        tuple(sizes.get((arm, outcome), 0) for arm in range(len(names))) for outcome in (True, False, None)
    )
    return LogCounts(names, successes, failures, pending, tuple(log.notes))
