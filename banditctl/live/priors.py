"""The default priors: Beta(1,1), but for a new arm in an experiment where one outcome is rare.

At a base rate of 2%, Beta(1,1) would expect a new arm to be 25 times as good as the rest, and send it
nearly every pull. So an arm with too few outcomes to expect a rare one borrows the shortfall, as common
outcomes. It starts at the base rate, and is back at Beta(1,1) once it has enough of its own.
"""

from collections.abc import Sequence

from banditctl.model.problem import UNIFORM, Prior

_LEAST_ODDS = 10  # against an outcome, for it to count as rare
_LEAST_SEEN = 10  # of the rare outcome, before its rate is trusted


def default_priors(successes: Sequence[int], failures: Sequence[int]) -> tuple[Prior, ...]:
    rare, common = sorted([sum(successes), sum(failures)])
    if rare < _LEAST_SEEN or common < _LEAST_ODDS * rare:
        return (UNIFORM,) * len(successes)
    odds = round(common / rare)
    borrowed = [max(odds - 1 - s - f, 0) for s, f in zip(successes, failures, strict=True)]
    return tuple(UNIFORM.after(0, n) if rare == sum(successes) else UNIFORM.after(n, 0) for n in borrowed)
