"""Read the `arm` and `outcome` cells."""

from collections.abc import Sequence

import polars as pl

from banditctl.errors import InputError
from banditctl.logs.cells import NO_VALUE, TEXT, Cells
from banditctl.logs.log import Log

SUCCESS = r"^(1([.,]0+)?|t|true|y|yes|success)$"
FAILURE = r"^(0([.,]0+)?|f|false|n|no|fail|failure)$"


def read_arms(log: Log, declared: Sequence[str]) -> tuple[str, ...]:
    """Replace each `arm` with its position among the names returned."""
    names = [name.strip() for name in declared]
    if "" in names or len(set(names)) < len(names):
        raise InputError(f"--arms must name each arm once, with no blanks, but has {names}.")
    cells = Cells(log.rows["arm"])
    log.reject(cells.map(TEXT == ""), "with no arm", "Fill in the arm, or delete the row")

    positions = {name: i for i, name in enumerate(names)}
    folded = {_fold(name): i for name, i in reversed(positions.items())}
    for name in cells.in_order():
        if name not in positions:
            positions[name] = folded.setdefault(_fold(name), len(names))
            if positions[name] == len(names):
                names.append(name)
    if not names:
        raise log.error("the log has no rows yet", "Name the arms with --arms")
    log.note(
        cells.map(~TEXT.is_in(names)),
        "with an arm's name in another case or spacing",
        "counted with that arm; list both spellings in --arms to keep them apart",
        pl.col("arm"),
    )
    position = TEXT.replace_strict(positions, default=None, return_dtype=pl.UInt32)
    log.rows = log.rows.with_columns(arm=cells.map(position))
    return tuple(names)


def read_outcomes(log: Log) -> None:
    """Replace each `outcome` with true, false, or null for a blank."""
    cells, text = Cells(log.rows["outcome"]), TEXT.str.to_lowercase()
    meaning = pl.when(text.str.contains(SUCCESS)).then(True).when(text.str.contains(FAILURE)).then(False)
    blank = text.is_in([*NO_VALUE, "pending"])
    written = pl.col("outcome")
    log.reject(
        cells.map(meaning.is_null() & ~blank),
        "with an unknown outcome",
        "Write 1/0, true/false or yes/no, and leave a pending outcome blank",
        written,
    )
    placeholder = cells.map(blank & (text != ""))
    log.note(placeholder, "with a placeholder for the outcome", "read as blank", written)
    log.rows = log.rows.with_columns(outcome=cells.map(meaning))


def _fold(name: str) -> str:
    return " ".join(name.casefold().split())
