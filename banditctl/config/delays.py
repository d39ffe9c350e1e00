"""The `delays` key."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, model_validator

from banditctl.config.values import MAX_ARMS, MAX_HORIZON, Count, Section, axis, listed, real, shown, whole
from banditctl.model.delays import DISTRIBUTIONS, Delay, Law

Mean = real(ge=0, le=1e9)


class Pareto(Section):
    scale: real(gt=0, le=1e9)
    """The least delay."""
    shape: real(gt=0, le=1e12)
    """The tail index. Smaller is heavier."""


def _as_model(value: Any) -> Any:
    if isinstance(value, str) and any(map(str.isalpha, value.lower().replace("e", ""))):
        raise ValueError(f"expected a whole number, or a model such as {{geometric: 24}}, not {shown(value)}")
    return value if isinstance(value, dict) else {"constant": value}


class DelayModel(Section):
    """Exactly one law, or `per_arm`, or both `success` and `failure`."""

    constant: Count | None = None
    geometric: Mean | None = None
    """The mean."""
    poisson: Mean | None = None
    """The mean."""
    uniform: listed(Count, min_length=2, max_length=2) | None = None
    """The least and the greatest delay."""
    batch: whole(1, 10**9) | None = None
    """Outcomes are released after every so many pulls."""
    pareto: Pareto | None = None
    empirical: listed(Count, min_length=1) | None = None
    """Observed delays, each as likely as the others."""
    per_arm: Models | None = None
    success: Model | None = None
    failure: Model | None = None
    lost: real(ge=0, le=1) = 0.0
    """The share of outcomes that never arrive."""
    window: whole(0, MAX_HORIZON) | None = None
    """Only successes are reported. A pull that has been silent for so long counts as a failure."""

    @model_validator(mode="after")
    def _one_choice(self) -> DelayModel:
        given = {name for name, value in self if value is not None} - {"lost", "window"}
        if self.window is not None and not self._takes_window():
            raise ValueError(
                "a window goes once, beside the law of the successes, as in {geometric: 5, window: 60}. "
                "It cannot take success, failure or batch"
            )
        if given != {"success", "failure"} and (len(given) != 1 or given & {"success", "failure"}):
            raise ValueError(
                f"give one of {', '.join(DISTRIBUTIONS)} and per_arm, or both success and failure"
            )
        if self.uniform and self.uniform[0] > self.uniform[1]:
            raise ValueError("uniform takes [LOW, HIGH], in that order")
        if any(part.per_arm for part in [*(self.per_arm or []), self.success, self.failure] if part):
            raise ValueError("per_arm must be the outermost key")
        if any(part.window is not None for part in (self.success, self.failure) if part):
            raise ValueError("a window takes the place of success and failure: {geometric: 5, window: 60}")
        return self

    def _takes_window(self) -> bool:
        parts: list[DelayModel] = self.per_arm or []
        return not (self.success or self.failure or self.batch) and all(
            part.window is None and part._takes_window() for part in parts
        )

    def law(self, arm: int, success: bool) -> Law:
        if self.window is not None:
            law = self.model_copy(update={"window": None}).law(arm, success)
            return replace(law, window=self.window) if success else Law("constant", (float(self.window),))
        part = self.per_arm[arm] if self.per_arm else self.success if success else self.failure
        if part:
            law = part.law(arm, success)
            if part.window is not None and not success:  # silence cannot be lost
                return law
            return replace(law, lost=law.lost + self.lost - law.lost * self.lost)
        kind, value = next((key, value) for key, value in self if key in DISTRIBUTIONS and value is not None)
        if isinstance(value, Section):
            value = list(dict(value).values())
        values = value if isinstance(value, list) else [value]
        return Law(kind, tuple(map(float, values)), self.lost)

    def delay(self) -> Delay:
        arms = len(self.per_arm) if self.per_arm else 1
        return Delay(tuple((self.law(arm, False), self.law(arm, True)) for arm in range(arms)))


Model = Annotated[DelayModel, BeforeValidator(_as_model, json_schema_input_type=DelayModel | Count)]
Models = listed(Model, min_length=2, max_length=MAX_ARMS)
Delays = axis(Annotated[Model, AfterValidator(DelayModel.delay)], Delay.fixed)
