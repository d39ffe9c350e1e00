"""The recommend command."""

import dataclasses
import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from banditctl.cli.conduct import follow_design
from banditctl.cli.log_options import Log, with_log_options
from banditctl.cli.options import DESIGN, Corrected, Json, Record, Seed
from banditctl.cli.terminal import printable, say, show
from banditctl.errors import InputError


def _text(metavar: str, description: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=description)


@with_log_options
def recommend(
    log: Log,
    algorithm: Annotated[str | None, _text("NAME", "Such as ts, 'ucbt(c=2)' or FILE.py:FUNCTION.")] = None,
    horizon: Annotated[
        str | None, _text("H", "The pulls in the whole experiment. wi and opt need it.")
    ] = None,
    prior: Annotated[list[str] | None, _text("A,B", "The Beta prior: once, or once for each arm.")] = None,
    batch: Annotated[str, _text("N", "Allocate this many pulls, each pending for the next.", "--next")] = "1",
    traffic: Annotated[
        str | None, _text("N", "The pulls that the weights will split. The default is a busy log's day.")
    ] = None,
    floor: Annotated[str, _text("P", "The least probability of each arm.")] = "0",
    seed: Seed = None,
    figure: Annotated[Path | None, _text("FILE", "Draw the experiment, as PNG, SVG or PDF.")] = None,
    as_json: Json = False,
    design: Annotated[
        Path | None, Option(metavar="CONFIG", help="Allocate by this trial config.", rich_help_panel=DESIGN)
    ] = None,
    patient: Annotated[
        str | None, Option(metavar="ID", help="Whom to allocate, in the record.", rich_help_panel=DESIGN)
    ] = None,
    record: Record = None,
    corrected: Corrected = None,
    replay: Annotated[
        bool, Option("--replay", help="Check the record, and allocate nobody.", rich_help_panel=DESIGN)
    ] = False,
    *,
    log_options: dict[str, Any],
) -> None:
    """Steer a running experiment from its log.

    Gives the next arm, each arm's weight, and whether to stop.
    """
    if design:
        if prior or traffic or figure or floor != "0":
            raise InputError(
                "--design sets every rule, so it takes no --prior, --floor, --traffic or --figure"
            )
        own = {"algorithm": algorithm, "horizon": horizon, "batch": batch, "seed": seed}
        recording = {"patient": patient, "record": record, "corrected": corrected}
        with _naming_options():
            follow_design(log, design, replay, as_json, **own, **recording, **log_options)
        return
    if not algorithm or patient or record or corrected or replay:
        raise InputError("Give --algorithm, such as ts, or a trial's --design. A record needs --design")

    from banditctl import api
    from banditctl.report import advice_text

    counts = api.read_counts(log, **log_options)
    for note in counts.notes:
        say(note)
    with _naming_options():
        advice = api.recommend(
            algorithm,
            counts,
            prior=[text if "(" in text else f"Beta({text})" for text in prior] if prior else None,
            horizon=horizon,
            batch=batch,
            traffic=traffic,
            floor=floor,
            seed=seed,
            figure=figure,
        )
    for note in advice.notes:
        say(note)
    if as_json:
        answer: dict[str, Any] = dataclasses.asdict(advice) | {"notes": counts.notes + advice.notes}
        for arm in answer["arms"]:
            arm["score"] = arm["score"] if math.isfinite(arm["score"]) else None  # JSON has no infinity
        print(json.dumps(answer))
    else:
        print(printable(advice_text.heading(advice)), end="\n\n")
        show(advice_text.table(advice))


@contextmanager
def _naming_options() -> Iterator[None]:
    """The API's messages start with the name of its argument."""
    options = {name: f"--{name}" for name in ("algorithm", "horizon", "prior", "traffic", "floor", "seed")}
    options |= {"batch": "--next", "successes": "the log's arms"}
    try:
        yield
    except InputError as error:
        raise InputError(
            re.sub(r"^(\w+)[^\s:]*:", lambda m: f"{options.get(m[1], m[0][:-1])}:", str(error))
        ) from None
