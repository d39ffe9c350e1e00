"""A log's rows on their way to being counted, and the means to tell the user about some of them."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from banditctl.errors import InputError


@dataclass
class Log:
    """`rows` holds one pull a row, with the `line` of the file on which it starts."""

    path: Path
    rows: pl.DataFrame
    notes: list[str] = field(default_factory=list)

    def has(self, condition: pl.Expr) -> bool:
        return bool(self.rows.select(condition.any()).item())

    def describe(self, condition: pl.Expr, what: str, show: pl.Expr | None = None) -> str:
        """Such as "3 rows with no arm (first on line 7)", or "" if no row meets the condition."""
        met = self.rows.with_columns(met=condition)["met"]
        if not (count := int(met.sum())):
            return ""
        first = self.rows.slice(met.arg_max() or 0, 1)
        value = "" if show is None else f": {first.select(show.cast(pl.String).str.head(40)).item()!r}"
        place = f"{'first on ' if count > 1 else ''}line {first['line'].item()}{value}"
        return f"{plural(count, 'row')} {what} ({place})"

    def note(self, condition: pl.Expr, what: str, action: str, show: pl.Expr | None = None) -> None:
        if found := self.describe(condition, what, show):
            self.notes.append(f"{found}: {action}.")

    def reject(self, condition: pl.Expr, what: str, fix: str, show: pl.Expr | None = None) -> None:
        if found := self.describe(condition, what, show):
            raise self.error(found, fix)

    def error(self, cause: str, fix: str) -> InputError:
        return InputError(f"{self.path}: {cause}.\n{fix}.")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
