"""The choice of likelihood and its options. Light to import, since settings read it."""

from dataclasses import dataclass
from typing import Literal, get_args

from faultd.errors import InputError, did_you_mean

LikelihoodName = Literal["integrated", "bound", "known"]
NoiseName = Literal["response_dependent", "constant"]


@dataclass(frozen=True)
class Method:
    """How verdicts are weighed. The default needs no tuning.

    likelihood: `integrated` averages over the noise levels, `bound` is the paper's criterion (6),
        and `known` is its criterion (3), which needs `false_alarm` and `miss`.
    noise: whether false alarms and misses have a rate each, or share one `constant` rate.
    false_alarm: the chance that a probe which crosses no fault fails.
    miss: the chance that a probe which crosses a fault passes.
    min_noise, max_noise: the limits that Lemma 1 puts on the rates, for `bound`.
    single_fault: exactly one component is broken, as in the paper.
    """

    likelihood: LikelihoodName = "integrated"
    noise: NoiseName = "response_dependent"
    false_alarm: float | None = None
    miss: float | None = None
    min_noise: float | None = None
    max_noise: float | None = None
    single_fault: bool = False

    def __post_init__(self) -> None:
        _check_choice("likelihood", self.likelihood, get_args(LikelihoodName))
        _check_choice("noise", self.noise, get_args(NoiseName))
        for name, owner in _OWNERS.items():
            rate = getattr(self, name)
            if rate is None:
                continue
            if isinstance(rate, bool) or not isinstance(rate, int | float) or not 0 <= rate <= 1:
                raise InputError(f"{name} is {rate!r}; give a number from 0 to 1")
            if self.likelihood != owner:
                raise InputError(f"{name} is used only by the likelihood {owner!r}; choose that")
        if self.likelihood == "known":
            self._check_known_noise()
        lowest, highest = self.noise_limits
        if lowest > highest:
            raise InputError(f"min_noise is {lowest:g}, above max_noise, which is {highest:g}")

    @property
    def noise_limits(self) -> tuple[float, float]:
        """Unless told otherwise, a probe is right more often than wrong."""
        return self.min_noise or 0.0, 0.5 if self.max_noise is None else self.max_noise

    def _check_known_noise(self) -> None:
        if self.false_alarm is None or self.miss is None:
            raise InputError("the likelihood 'known' needs both false_alarm and miss")
        if self.false_alarm + self.miss >= 1:
            raise InputError("false_alarm and miss must add up to less than 1")
        if self.noise == "constant" and self.false_alarm != self.miss:
            raise InputError("with constant noise, false_alarm and miss must be equal")


_OWNERS = {"false_alarm": "known", "miss": "known", "min_noise": "bound", "max_noise": "bound"}


def _check_choice(name: str, choice: str, valid: tuple[str, ...]) -> None:
    if choice not in valid:
        hint = did_you_mean(str(choice), valid)
        raise InputError(f"{name} is {choice!r}, which is not one of {', '.join(valid)}{hint}")
