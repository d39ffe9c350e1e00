"""The recommend command."""

import dataclasses
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from banditctl.cli.options import Seed
from banditctl.cli.terminal import printable, say, show

if TYPE_CHECKING:
    from banditctl.live.advice import Recommendation


def _text(metavar: str, description: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=description)


def recommend(
    log: Annotated[Path, Argument(metavar="LOG", help="A CSV file with one row for each pull.")],
    algorithm: Annotated[str, _text("NAME", "Such as ts, 'ucbt(c=2)' or FILE.py:FUNCTION.")],
    horizon: Annotated[
        str | None, _text("H", "The pulls in the whole experiment. wi and opt need it.")
    ] = None,
    prior: Annotated[list[str] | None, _text("A,B", "The Beta prior: once, or once for each arm.")] = None,
    batch: Annotated[str, _text("N", "Allocate this many pulls, each pending for the next.", "--next")] = "1",
    floor: Annotated[str, _text("P", "The least probability of each arm.")] = "0",
    seed: Seed = None,
    as_of: Annotated[str | None, _text("DATE", "Read the log as it stood then.")] = None,
    window: Annotated[
        str | None, _text("TIME", "Such as 7d: an older pull with no success is a failure.")
    ] = None,
    arms: Annotated[
        list[str] | None, _text("A,B,…", "Declare arms, including those with no rows yet.")
    ] = None,
    arm_column: Annotated[str, _text("NAME", "The column of arms.")] = "arm",
    outcome_column: Annotated[str, _text("NAME", "The column of outcomes.")] = "outcome",
    assigned_column: Annotated[str | None, _text("NAME", "The column of assignment dates.")] = None,
    observed_column: Annotated[str | None, _text("NAME", "The column of outcome dates.")] = None,
    date_order: Annotated[str | None, _text("dmy|mdy", "How to read dates such as 01/02/2026.")] = None,
    trust_outcomes: Annotated[
        bool, Option("--trust-outcomes", help="Keep outcomes with a missing or early date.")
    ] = False,
    blank_is_pending: Annotated[
        bool, Option("--blank-is-pending", help="The log does record failures, but has none yet.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Choose the next arm of a running experiment."""
    from banditctl import api

    counts = api.read_counts(
        log,
        arm_column=arm_column,
        outcome_column=outcome_column,
        assigned_column=assigned_column,
        observed_column=observed_column,
        as_of=as_of,
        window=window,
        arms=[name for names in arms or [] for name in names.split(",")],
        date_order=date_order,
        trust_outcomes=trust_outcomes,
        blank_is_pending=blank_is_pending,
    )
    for note in counts.notes:
        say(note)
    advice = api.recommend(
        algorithm,
        counts.successes,
        counts.failures,
        counts.pending,
        names=counts.names,
        prior=[text if "(" in text else f"Beta({text})" for text in prior] if prior else None,
        horizon=horizon,
        batch=batch,
        floor=floor,
        seed=seed,
    )
    for note in advice.notes:
        say(note)
    if as_json:
        record: dict[str, Any] = dataclasses.asdict(advice) | {"notes": counts.notes + advice.notes}
        for arm in record["arms"]:  # JSON has no infinity
            arm["score"] = arm["score"] if math.isfinite(arm["score"]) else None
        print(json.dumps(record))
    else:
        _show_advice(advice)


def _show_advice(advice: "Recommendation") -> None:
    from banditctl.report.text_tables import TextTable

    size = len(advice.batch)
    header = ["arm", "successes", "failures", "pending", "95% interval", "score", "P(best)", "weight"]
    rows = [
        [
            arm.name,
            *(f"{count:,}" for count in (arm.successes, arm.failures, arm.pending)),
            f"{arm.low:#.3g} to {arm.high:#.3g}",
            f"{arm.score:#.4g}",
            f"{arm.p_best:.3f}",
            f"{arm.weight:.3f}",
        ]
        for arm in advice.arms
    ]
    if size > 1:
        header.append(f"of next {size:,}")
        for row, arm in zip(rows, advice.arms, strict=True):
            row.append(f"{arm.allocated:,}")
    print(printable(f"Next arm: {advice.arm}\n"))
    if 1 < size <= 50:
        print(printable(f"Next {size}: {', '.join(advice.batch)}\n"))
    show(TextTable(header, rows, 1, f"{advice.algorithm}, seed {advice.seed}"))
