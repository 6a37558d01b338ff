"""Tells whether two runs of the probe were made from the same inputs."""

from hashlib import blake2s

import msgspec

from invariants.probe.config import ProbeSettings, Target
from invariants.probe.results import Inputs
from invariants.redaction import hide

OTHER_QUESTION = "it was asked another question"
OTHER_TARGET = "its target ran something else"
OTHER_RULES = "it was judged by other settings"


def inputs_of(settings: ProbeSettings) -> Inputs:
    rules = [sorted(settings.names), settings.calls_user, settings.informal_korean, sorted(settings.never_says)]
    targets = {target.name: _digest(_what_it_runs(target)) for target in settings.targets}
    return Inputs(_digest(settings.question), _digest([*rules, settings.refusal]), targets)


def runs_something_else(target: str, earlier: Inputs | None, today: Inputs) -> bool:
    return earlier is not None and earlier.targets.get(target) not in (None, today.targets.get(target))


def difference(target: str, earlier: Inputs | None, today: Inputs | None) -> str:
    """Why this target's earlier outcome says nothing of today's. A run that recorded no inputs counts as alike."""
    if earlier is None or today is None:
        return ""
    if earlier.question != today.question:
        return OTHER_QUESTION
    if earlier.rules != today.rules:
        return OTHER_RULES
    return OTHER_TARGET if runs_something_else(target, earlier, today) else ""


def _what_it_runs(target: Target) -> list[str]:
    """Without its secrets: a new key makes no new target, and a digest would let a guess at one be tested."""
    variables = (f"{name}={value}" for name, value in sorted(target.env.items()))
    return [hide(word) for word in (*(target.command or ()), *variables, target.url or "", target.model or "")]


def _digest(value: object) -> str:
    return blake2s(msgspec.json.encode(value), digest_size=8).hexdigest()
