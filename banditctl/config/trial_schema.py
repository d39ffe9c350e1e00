"""Every key of a trial's config."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from banditctl.config.algorithms import Algorithms
from banditctl.config.delays import Delays
from banditctl.config.schema import Factors, Horizons, Priors, Rate, Rates, Seed
from banditctl.config.values import Section, Text, either, listed, one_or_more, real, whole, word

CALIBRATE = "calibrate"
SHARE = r"0?\.\d+|[\d.]+\s*%"  # as it is typed
_USUAL_MOST_LOOKS = 20


def _threshold(**bounds: float) -> Any:
    return either(lambda value: str(value)[:1].isalpha(), word(CALIBRATE), real(**bounds))


class Test(Section):
    critical: real(gt=0) | None = None
    """A fixed threshold for the unpooled Wald statistic."""
    alpha: real(ge=1e-4, le=0.5) | None = None
    """The family-wise error to calibrate for. The default is 0.05."""
    sides: whole(1, 2) = 2
    """1 looks only for arms that are better than the control."""
    null_rates: one_or_more(Rate) | None = None
    """The common rates at which the error is measured. The default is 13 from 0.02 to 0.98."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.critical and self.alpha:
            raise ValueError("give critical or alpha, not both")
        return self


class EquivalenceModel(Section):
    within: real(gt=0, lt=1)
    """The largest difference in rates that does not matter."""
    probability: real(gt=0, lt=1)


class FutilityModel(Section):
    probability: real(gt=0, lt=1)
    """Drop an arm whose predictive chance of being shown better is under this."""
    after: word("all", "pending") = "all"
    """Predict the result after all planned patients' outcomes, or after those pending now."""


def _as_futility(value: Any) -> Any:
    return value if isinstance(value, dict) else {"probability": value}


def _as_outcomes(looks: Any) -> Any:
    """Other tools take the number of looks, or their shares of the trial."""
    if re.fullmatch(r"\d{1,2}", str(looks)) and int(looks) <= _USUAL_MOST_LOOKS:
        raise ValueError(
            f"{looks} is ambiguous. List the outcomes known at each look, or write [{looks}] for just one"
        )
    if any(re.fullmatch(SHARE, str(look)) for look in (looks if isinstance(looks, list) else [looks])):
        raise ValueError("list the number of outcomes known at each look, and not its share of the trial")
    return looks


class Stop(Section):
    spending: word("obrien_fleming", "pocock") | None = None
    """Stop for superiority by the test, with alpha spent over the looks."""
    superiority: _threshold(ge=0.5, le=1) | None = None
    """Or stop when an arm's posterior chance of being better is over this."""
    inferiority: _threshold(ge=0, lt=0.5) | None = None
    """Drop an arm whose posterior chance of being better is under this."""
    equivalence: EquivalenceModel | None = None
    futility: (
        Annotated[FutilityModel, BeforeValidator(_as_futility, json_schema_input_type=FutilityModel | Rate)]
        | None
    ) = None

    @model_validator(mode="after")
    def _one_style(self) -> Self:
        if self.spending and self.superiority:
            raise ValueError("give spending or superiority, not both")
        if self.inferiority == CALIBRATE and self.superiority != CALIBRATE:
            raise ValueError("inferiority is calibrated only together with superiority")
        return self


class TrialConfig(Section):
    """A banditctl trial."""

    title: Text | None = None
    algorithms: Algorithms
    names: listed(Text, min_length=2) | None = None
    """The arms' names."""
    control: Text | None = None
    """The first arm is the control, unless this is `none`."""
    better: word("higher", "lower") = "higher"
    """With `lower`, rates, priors and drift are those of a bad event."""
    rates: Rates
    """The scenarios: sets of true rates."""
    priors: Priors | None = None
    drift: Factors | None = None
    """Every arm's odds are multiplied by a factor that moves linearly through these values."""
    delays: Delays | None = None
    accrual: real(gt=0, le=1e6) | None = None
    """Patients for each unit of time. With `follow_up`, this stands in for `delays`."""
    arrivals: word("steady", "random") = "steady"
    """`random` makes accrual a Poisson process."""
    follow_up: real(ge=0, le=1000) | None = None
    """The time from treatment to outcome, in the same unit."""
    dropout: real(ge=0, lt=1) = 0.0
    """The share of patients whose outcome is never known."""
    horizons: Horizons
    """The most patients."""
    looks: Annotated[Horizons | None, BeforeValidator(_as_outcomes)] = None
    """The numbers of known outcomes at which the data are examined."""
    stop: Stop = Field(default_factory=Stop)
    test: Test = Field(default_factory=Test)
    power: real(gt=0, lt=1) | None = None
    """Search, up to the largest horizon, for the fewest patients that give this power."""
    runs: whole(2, 10**7) = 20_000
    seed: Seed = 0
    conventions: word("default", "paper") | None = None
