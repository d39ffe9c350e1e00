"""Read the `arm` and `outcome` columns."""

import unicodedata
from collections.abc import Sequence

import polars as pl

from banditctl.errors import InputError
from banditctl.logs.column import NO_VALUE, TEXT, Column
from banditctl.logs.log import Log

SUCCESS = ["t", "true", "y", "yes", "success"]
FAILURE = ["f", "false", "n", "no", "fail", "failure"]


def read_arms(log: Log, declared: Sequence[str]) -> tuple[str, ...]:
    """Replace each `arm` with its position among the names returned."""
    names = [name.strip() for name in declared]
    if "" in names or len(set(names)) < len(names):
        raise InputError(f"--arms must name each arm once, with no blanks, but has {names}.")
    column = Column(log.rows["arm"])
    log.reject(column.map(TEXT == ""), "with no arm", "Fill in the arm, or delete the row")

    positions = {name: i for i, name in enumerate(names)}
    folded = {_fold(name): i for name, i in reversed(positions.items())}
    for name in column.in_order():
        if name not in positions:
            positions[name] = folded.setdefault(_fold(name), len(names))
            if positions[name] == len(names):
                names.append(name)
    if not names:
        raise log.error("the log has no rows yet", "Name the arms with --arms")
    log.note(
        column.map(~TEXT.is_in(names)),
        "with an arm's name in another case or spacing",
        "counted with that arm; list both spellings in --arms to keep them apart",
        pl.col("arm"),
    )
    position = TEXT.replace_strict(positions, default=None, return_dtype=pl.UInt32)
    log.rows = log.rows.with_columns(arm=column.map(position))
    return tuple(names)


def read_outcomes(log: Log) -> None:
    """Replace each `outcome` with true, false, or null for a blank."""
    column, text = Column(log.rows["outcome"]), TEXT.str.to_lowercase()
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    success, failure = text.is_in(SUCCESS) | (number == 1), text.is_in(FAILURE) | (number == 0)
    meaning = pl.when(success).then(True).when(failure).then(False)
    blank = text.is_in([*NO_VALUE, "pending"])
    written = pl.col("outcome")
    log.reject(
        column.map(meaning.is_null() & ~blank),
        "with an unknown outcome",
        "Write 1/0, true/false or yes/no, and leave a pending outcome blank",
        written,
    )
    placeholder = column.map(blank & (text != ""))
    log.note(placeholder, "with a placeholder for the outcome", "read as blank", written)
    log.rows = log.rows.with_columns(outcome=column.map(meaning))


def check_bare_arms(log: Log, names: Sequence[str], declared: int) -> None:
    """Catch a footer or a cut-off row, which would pass for an untried arm and so be recommended."""
    arm, dated = pl.col("arm"), pl.col("assigned").is_not_null()
    used = log.rows.select(arm.filter(dated | pl.col("outcome").is_not_null()).unique()).to_series()
    if bare := set(range(declared, len(names))).difference(used):
        what, name = "naming an arm that has no outcome or date", pl.lit(pl.Series(names)).gather(arm)
        if log.has(dated):
            log.reject(arm.is_in(bare), what, "Delete the row, or list the arm in --arms", name)
        log.note(arm.is_in(bare), what, "counted as pending; delete any that is not a pull", name)


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
