"""Decide what was known of each pull at a given time, and refuse where the log cannot tell."""

import polars as pl

from banditctl.logs.dates import format_time
from banditctl.logs.log import Log
from banditctl.logs.moments import DAY

assigned, observed, outcome = pl.col("assigned"), pl.col("observed"), pl.col("outcome")
success, failure, blank = outcome.eq_missing(True), outcome.eq_missing(False), outcome.is_null()
dated = observed.is_not_null()
USE_WINDOW = "Pass --window (such as 7d), the time after which a pull with no success is a failure"


def check_failures(log: Log, *, replay: bool, blank_is_pending: bool) -> None:
    """With no window, catch a log whose failures are missing or undated: it favours the faster arm."""
    if log.has(success) and not log.has(failure):
        what = "with a blank outcome in a log that records only successes"
        if blank_is_pending or not log.has(dated | assigned.is_not_null()):
            log.note(blank, what, "counted as pending; a failure needs a 0, or dates and --window")
        else:
            log.reject(blank, what, f"{USE_WINDOW}, or --blank-is-pending if no pull has failed yet")
    elif log.has(success & dated) and not log.has(failure & dated):
        what = "with an undated failure in a log that dates only its successes"
        if replay:
            log.reject(failure, f"{what}, so --as-of cannot place them", USE_WINDOW)
        log.note(failure, what, "counted as final; pass --window if recent pulls may yet succeed")


def check_dates(log: Log, *, replay: bool, windowed: bool, trust_outcomes: bool) -> None:
    """Catch outcome dates that are impossible, or missing where they are needed."""
    log.note(blank & dated, "with an observed date but a blank outcome", "the date is ignored")
    early = ~blank & (observed < assigned)
    faults = {"with an outcome dated before its assignment": early}
    fix = "Correct the dates, or pass --trust-outcomes to count these outcomes as known from their assignment"
    if replay and not windowed:
        faults["with an outcome but no observed date"] = ~blank & ~dated
        fix += ". If the log has no such dates, see --observed-column and --window"
    elif log.has(success & dated) and (windowed or log.has(early)):
        faults["with an undated success"] = success & ~dated
    elif windowed:
        log.note(success, "with a success in a log that dates none", "taken as observed within the window")

    if found := [text for what, fault in faults.items() if (text := log.describe(fault, what))]:
        if not trust_outcomes:
            raise log.error(" and ".join(found), fix)
        log.notes += [f"{text}: counted as known from the assignment." for text in found]
    log.rows = log.rows.with_columns(observed=pl.max_horizontal(observed, assigned))


def drop_later_pulls(log: Log, now: int) -> None:
    log.reject(
        assigned.is_null(),
        "with no assigned date, which --as-of and --window need",
        "Fill in the dates, or name their column with --assigned-column",
    )
    log.note(assigned > now, f"assigned after {format_time(now)}", "left out")
    log.rows = log.rows.filter(assigned <= now)


def hide_later_outcomes(log: Log, now: int) -> None:
    later = ~blank & (observed > now)
    log.note(later, f"with an outcome observed after {format_time(now)}", "counted as pending")
    log.rows = log.rows.with_columns(outcome=pl.when(~later).then(outcome))


def apply_window(log: Log, now: int, window: int) -> None:
    """Hold back every young pull, even a known success, so that converting faster gains an arm nothing."""
    old = assigned <= now - window
    log.note(~old, "younger than the window", "counted as pending, whatever the outcome")
    log.note(old & blank, "older than the window with a blank outcome", "counted as failed")
    log.note(
        old & success & (observed > now),
        f"older than the window with a success only after {format_time(now)}",
        "counted as failed",
    )
    log.note(
        old & success & (observed <= now) & (observed - assigned >= window + DAY),
        "with a success a day or more after the window closed",
        "counted as a success; a longer --window is fairer to slow arms",
    )
    log.rows = log.rows.with_columns(outcome=pl.when(old).then(success & (observed <= now)))
