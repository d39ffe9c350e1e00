"""A large, seeded experiment log for timing the reader."""

from pathlib import Path

import numpy as np
import polars as pl

RATES = {"control": 0.10, "discount": 0.12, "reminder": 0.11}
DAY = 86_400_000  # milliseconds
LENGTH = 365 * DAY
START = np.datetime64("2024-01-01", "ms")


def write_log(path: Path, rows: int) -> None:
    """Write a year of pulls, almost every timestamp distinct, whose outcomes take three days on average."""
    rng = np.random.default_rng(0)
    arm = rng.integers(len(RATES), size=rows)
    success = rng.random(rows) < np.array(list(RATES.values()))[arm]
    assigned = np.sort(rng.integers(LENGTH, size=rows))
    observed = assigned + rng.exponential(3 * DAY, rows).astype(np.int64)
    known = pl.lit(pl.Series(observed < LENGTH))
    pl.select(
        arm=pl.Series(list(RATES)).gather(arm),
        assigned=pl.Series(START + assigned),
        outcome=pl.when(known).then(pl.Series(success).cast(pl.Int8)),
        observed=pl.when(known).then(pl.Series(START + observed)),
    ).write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
