"""Tells a programming error from a refusal, by what a program printed as it ended."""

import re

from invariants.drivers.adapter_worker.serving import BUGS

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_NAMES = "|".join([*(kind.__name__ for kind in BUGS), "NotImplementedError", "ReferenceError", "RangeError"])
_BUG = re.compile(
    rf"^(?:Uncaught )?(?:{_NAMES})(?:$|[:(]| \[)"
    r"|java\.lang\.(?:NullPointer|ClassCast|\w*IndexOutOfBounds)Exception|\((?:NoMethod|Name|Type|Key)Error\)$"
    # Glue code often passes on the message without its class.
    r"|^Cannot (?:read|set) properties of (?:undefined|null)|^[\w.$]+ is not (?:a function|defined|iterable)$"
    r"|^'\w+' object (?:has no attribute|is not (?:subscriptable|callable|iterable))|^name '\w+' is not defined"
    r"|^(?:list|tuple|string) index out of range$|^unsupported operand type|^can only concatenate "
)
# JavaScript uses those names for a failed request, a file that is not UTF-8, and JSON that is not valid.
_BAD_INPUT = re.compile(r"^TypeError: (?:fetch failed|terminated)|encoded data was not valid|^SyntaxError: .*JSON")
_PANIC = re.compile(r"^(?:panic: runtime error|index out of bounds|called `Option::unwrap\(\)`).*", re.MULTILINE)
_AFTER_THE_ERROR = re.compile(r"\s|$|\}$|Node\.js v")  # a stack, and the fields of the error
_TRACEBACK = "Traceback (most recent call last)"
_FROM_THE_TOP = re.compile(r":\n.*(?:in <module>|runpy)")
# After a traceback from the top of a program, such words show that it was caught there and only logged.
_DELIBERATE = re.compile(r"\w\.(?:md|txt|json|toml|ya?ml)\b|refus|not loaded|missing|empty|unreadable", re.IGNORECASE)
_GROUP = re.compile(r"^AggregateError|^ +\+ Exception Group Traceback", re.MULTILINE)


def bug_in(output: str, caught: bool = False) -> str:
    """The line that names the error, or nothing. With `caught`, one that a framework only logged counts too."""
    output = _COLOUR.sub("", output[-20_000:])
    if panic := _PANIC.search(output):
        return panic[0][:200]
    candidates = [last_error(output)]
    _, found, trace = output.rpartition(_TRACEBACK)
    ended_there = caught or not _DELIBERATE.search(candidates[0]) or _GROUP.match(candidates[0])
    if found and ended_there and (caught or _FROM_THE_TOP.match(trace)):
        candidates += _unindented(trace)[1:2]
    if ended_there and (group := _GROUP.search(output)):
        candidates += (line.lstrip(" |") for line in output[group.end() :].splitlines())
    return next((line[:200] for line in candidates if _BUG.search(line) and not _BAD_INPUT.search(line)), "")


def last_error(output: str) -> str:
    """The last line that is not a part of a stack."""
    return "".join(_unindented(output)[-1:])


def _unindented(text: str) -> list[str]:
    return [line for line in text.splitlines() if not _AFTER_THE_ERROR.match(line)]
