"""The analyse command, and what `recommend --design` prints."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from banditctl.cli.log_options import Log, with_log_options
from banditctl.cli.options import Corrected, Json, Record, Workers
from banditctl.cli.terminal import printable, progress_bar, say, show

if TYPE_CHECKING:
    from banditctl.conduct.analysis import Analysis
    from banditctl.conduct.enrolment import Assignment

_COUNTS = ["successes", "failures", "pending", "lost"]


@with_log_options
def analyse(
    log: Log,
    design: Annotated[Path, Option(metavar="CONFIG", help="The trial's config.")],
    algorithm: Annotated[
        str | None, Option(metavar="NAME", help="One of its designs, if it has several.")
    ] = None,
    horizon: Annotated[str | None, Option(metavar="N", help="One of its sizes, if it has several.")] = None,
    record: Record = None,
    corrected: Corrected = None,
    final: Annotated[
        bool, Option("--final", help="The trial was closed early, and not for its outcomes.")
    ] = False,
    workers: Workers = None,
    as_json: Json = False,
    *,
    log_options: dict[str, Any],
) -> None:
    """Analyse a trial by its design's own test.

    The estimates and intervals allow for the design too.
    """
    from banditctl.conduct import api

    with progress_bar() as progress:
        own = {"algorithm": algorithm, "horizon": horizon, "record": record, "final": final}
        result = api.analyse(
            log, design, **own, corrected=corrected, workers=workers, progress=progress, **log_options
        )
    if not _shown_as_json(result, as_json):
        _show_analysis(result)


def follow_design(log: Path, design: Path, replay: bool, as_json: bool, **options: Any) -> None:
    from banditctl.conduct import api

    with progress_bar() as progress:
        result = (api.replay if replay else api.enrol)(log, design, progress=progress, **options)
    if isinstance(result, int):
        print(
            json.dumps({"checked": result}) if as_json else f"All {result:,} allocations follow the design."
        )
    elif not _shown_as_json(result, as_json):
        _show_assignment(result)


def _shown_as_json(result: Analysis | Assignment, as_json: bool) -> bool:
    for note in result.notes:
        say(note)
    if as_json:
        print(json.dumps(dataclasses.asdict(result)))
    return as_json


def _counts(arm: object) -> list[str]:
    return [f"{getattr(arm, name):,}" for name in _COUNTS]


def _show_assignment(result: Assignment) -> None:
    from banditctl.report.text_tables import TextTable

    if result.stop:
        heading = f"Enrol nobody: {result.stop}."
    else:
        heading = (
            f"{f'Arm for {result.patient}' if result.patient else 'Next arm'}: {', '.join(result.batch)}"
        )
    print(printable(heading), end="\n\n")
    rows = [
        [arm.name, arm.status, *_counts(arm), f"{arm.p_best:.3f}", f"{arm.weight:.3f}"] for arm in result.arms
    ]
    looks = f", after look {result.looks}" * bool(result.looks)
    caption = f"Success: {result.good}\n{result.algorithm}{looks}, seed {result.seed}"
    show(TextTable(["arm", "status", *_COUNTS, "P(best)", "weight"], rows, 2, caption))


def _show_analysis(result: Analysis) -> None:
    from banditctl.report.text_tables import TextTable

    print(printable(result.conclusion), end="\n\n")
    rows = [[arm.name, *_counts(arm)] for arm in result.counts]
    show(TextTable(["arm", *_COUNTS], rows, 1, f"Success: {result.good}"))
    rows = [
        [
            *(arm.name, arm.against, f"{100 * arm.difference:+z.1f}"),
            f"{100 * arm.low:+z.1f} to {100 * arm.high:+z.1f}",
            f"{arm.p_value:.4f}" if arm.p_value >= 1e-4 else "< 0.0001",
        ]
        for arm in result.arms
    ]
    rate = "the bad event's rate, so lower" if result.better == "lower" else "the success rate, so higher"
    level = f" The level is {result.alpha:g}." if result.alpha else ""
    caption = (
        f"Differences are in percentage points of {rate} is better.\n"
        f"All figures allow for the design, {result.algorithm}, and p-values for the other arms too.{level}"
    )
    show(TextTable(["arm", "against", "difference", "95% interval", "p-value"], rows, 2, caption))
