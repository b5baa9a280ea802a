"""How a model's replies were measured. A promise that was tuned on them holds only for the same."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import asdict, replace

from thinkworth.backends.keys import HIDDEN, without_keys
from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Mode, Policy
from thinkworth.thinking.modes import ModeSettings, Overrides
from thinkworth.thinking.stop_points import Spacing


class Measurement(Struct, frozen=True, omit_defaults=True):
    """What is unknown, as much is for imported replies, is ``None`` or empty."""

    model: str
    checkpoint: dict[str, str] = {}
    """What the server told of the weights."""
    step: int | None = None
    modes: dict[str, ModeSettings] = {}
    """The prompts and the sampling of each mode."""
    extra_body: dict[str, Any] | None = None
    max_tokens: tuple[int, ...] = ()
    """The token caps. The tasks of one run may differ in theirs, as in their policies."""
    policies: tuple[Policy, ...] = ()
    scorer: str | None = None
    cue: str | None = None
    """The words that make the model answer in a probe."""
    spacing: Spacing | None = None

    def differences(self, other: Self, *, same_weights: bool = False) -> list[str]:
        """Describe each known setting in which ``other`` differs, as "x is theirs, not ours"."""
        found = [] if same_weights else self._weight_differences(other)
        found += self.request_differences(other)
        for name in ("max_tokens", "policies"):
            ours, theirs = set(getattr(self, name)), set(getattr(other, name))
            if not (ours <= theirs or theirs <= ours):
                found.append(f"{name} is {_listed(theirs)}, not {_listed(ours)}")
        found += changed_fields(_known(self, "scorer", "cue"), _known(other, "scorer", "cue"))
        if self.spacing and other.spacing:
            settings = self.spacing.transition_settings, other.spacing.transition_settings
            found += changed_fields(*settings, "the probes' ")
        return found

    def request_differences(self, other: Self) -> list[str]:
        """Describe how the prompts and the sampling differ, in the modes that both have."""
        ours, theirs = (without_keys(_known(one, "extra_body")) for one in (self, other))
        found = [*changed_fields(ours, theirs)]
        for name in (name for name in self.modes if name in other.modes):
            ours, theirs = _request_fields(self.modes[name]), _request_fields(other.modes[name])
            found += changed_fields(ours, theirs, f"{name} mode's ")
        return found

    def completed_by(self, other: Self) -> Self:
        """Return this measurement, with what it leaves unknown taken from another."""
        return replace(
            other,
            **_known(self, "model", "step", "extra_body", "scorer", "cue", "spacing"),
            checkpoint=other.checkpoint | self.checkpoint,
            modes=other.modes | self.modes,
            max_tokens=self.max_tokens or other.max_tokens,
            policies=self.policies or other.policies,
        )

    def apply_to(
        self,
        asked: Self,
        folder: str,
        *,
        flags: Overrides | None = None,
        defined: Collection[str] = (),
        same_weights: bool = False,
    ) -> Self:
        """Return the settings under which to use a tuned folder, or refuse what contradicts it.

        ``asked`` holds what the user chose and what the server told, and leaves the rest unknown.
        Its built-in modes take the folder's prompts and sampling, with the user's ``flags`` on
        top. The modes in ``defined`` come from the user's own file, and so must match as they are.
        """
        modes, measured_modes = dict(asked.modes), dict(self.modes)
        for name, mode in asked.modes.items():
            # A budget is long mode with a stop, and may have been tuned on long mode's probes.
            tuned = self.modes.get(name) or self.modes.get(Mode.LONG if mode.budget else name)
            if tuned and name not in defined:
                # How a mode is switched on depends on the server, and not on the measurement.
                kept = replace(tuned, switch=mode.switch, thinks=mode.thinks, budget=mode.budget)
                measured_modes[name] = kept
                modes[name] = (flags or Overrides()).on(kept)
        asked, measured = replace(asked, modes=modes), replace(self, modes=measured_modes)
        if differences := measured.differences(asked, same_weights=same_weights):
            remedy = "Leave those options out, or tune on a run that has them"
            if not same_weights and self._weight_differences(asked):
                remedy = (
                    "Tune on a run of this model or, if it is a copy of the same weights, pass "
                    f"{option('same_weights', True)}"
                )
            raise ThinkworthError(
                f"{folder} was tuned under other settings: {'; '.join(differences)}. {remedy}"
            )
        if asked.extra_body is None and HIDDEN in repr(self.extra_body):
            raise ThinkworthError(
                f"{folder} was tuned with {option('extra_body')} {self.extra_body}, and keys are "
                "never stored: pass it again"
            )
        return asked.completed_by(self)

    def _weight_differences(self, other: Self) -> list[str]:
        return [
            *changed_fields(_known(self, "model", "step"), _known(other, "model", "step")),
            *changed_fields(self.checkpoint, other.checkpoint, "the checkpoint's "),
        ]


def changed_fields(
    old: Mapping[str, Any], new: Mapping[str, Any], owner: str = ""
) -> Iterator[str]:
    """Describe each field that both have, and whose values differ."""
    for name in old:
        if name in new and old[name] != new[name]:
            yield f"{owner}{name} is {new[name]!r}, not {old[name]!r}"


def _known(measurement: Measurement, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(measurement, name)) is not None}


def _request_fields(mode: ModeSettings) -> dict[str, Any]:
    return asdict(mode.sampling) | {
        "prompt": mode.prompt,
        "system": mode.system,
        "budget": mode.budget,
        "extra_body": without_keys(mode.extra_body),
    }


def _listed(values: Collection[object]) -> str:
    return " and ".join(sorted(map(str, values)))
