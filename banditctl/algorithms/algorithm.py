"""An algorithm as a config states it: an entry, a form, parameters and safeguards."""

from dataclasses import dataclass, field

from banditctl.algorithms.catalogue import CATALOGUE, NAMES
from banditctl.policies.entry import Entry
from banditctl.policies.plugin import Plugin
from banditctl.policies.plugin_entry import plugin_entry
from banditctl.policies.policy import Policy
from banditctl.policies.safeguards import AtLooks, BurnIn, Floor


@dataclass(frozen=True)
class Algorithm:
    """Two that are equal play the same games, whatever their labels."""

    label: str = field(repr=False, compare=False)
    base: str | Plugin
    form: str = ""  # one of its entry's forms, or none
    parameters: tuple[tuple[str, float], ...] = ()
    burn_in: int = 0
    burn_in_rounds: int | None = None  # the most pulls of each arm in a permuted block, if not 1
    floor: float = 0.0
    control: float = 0.0  # a floor for the first arm alone
    block: int = 1  # the policy sees new outcomes only after every so many pulls
    at_looks: bool = False  # its probabilities change only at a trial's looks
    ages: bool = True  # otherwise PARDI takes lateness to say nothing, as the paper does

    @classmethod
    def named(cls, name: str) -> Algorithm:
        base, form = NAMES[name]
        return cls(name, base, form, tuple(sorted(CATALOGUE[base].defaults.items())))

    @property
    def entry(self) -> Entry:
        return plugin_entry(self.base) if isinstance(self.base, Plugin) else CATALOGUE[self.base]

    @property
    def averages_pending(self) -> bool:
        return self.form == "pardi" or self.entry.averages_pending

    @property
    def asked_power(self) -> float | None:
        """If there is one, a trial must solve for the design before it can be played."""
        return None if isinstance(self.base, Plugin) else dict(self.parameters).get("power")

    def floors(self, arms: int) -> list[float]:
        """The least probability of each arm at each pull."""
        floor = max(self.floor, self.entry.floor(dict(self.parameters), arms))
        return [max(floor, self.control), *[floor] * (arms - 1)]

    def guard(self, policy: Policy, arms: int) -> Policy:
        """Put its entry's policy under the safeguards."""
        policy.name = str(self.base) if isinstance(self.base, Plugin) else self.label
        if self.at_looks:
            policy = AtLooks(policy)
        if any(floors := self.floors(arms)):
            policy = Floor(policy, floors)
        return BurnIn(policy, self.burn_in, self.burn_in_rounds or 1) if self.burn_in else policy
