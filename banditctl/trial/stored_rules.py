"""Calibrated rules, kept among the checkpoints. A real trial asks for them again for every patient."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from banditctl.compiler.sources import source_digest
from banditctl.execution import checkpoints
from banditctl.execution.jobs import Job
from banditctl.simulation.cell import Cell
from banditctl.system.cache import digest
from banditctl.trial.rules import Rules


def identity(calibration: Mapping[Job, range]) -> str:
    """The games that are played, and the code that sets thresholds by them."""
    return digest((source_digest(["trial/simulator.py"]), calibration))


def load(design: Cell, identity: str, plain: Rules) -> Rules | None:
    if not (arrays := checkpoints.load_result(design, identity)):
        return None
    tuned = dict(zip(plain.protocol.tuned, arrays["tuned"].tolist(), strict=True))
    return replace(
        plain,
        protocol=replace(plain.protocol, **tuned),
        boundary=tuple(map(tuple, arrays["boundary"].tolist())),
        covariance=arrays["covariance"],
    )


def save(design: Cell, identity: str, rules: Rules) -> None:
    tuned = [getattr(rules.protocol, name) for name in rules.protocol.tuned]
    arrays = {"tuned": np.array(tuned), "boundary": np.array(rules.boundary), "covariance": rules.covariance}
    checkpoints.save_result(design, identity, "rules", arrays)
