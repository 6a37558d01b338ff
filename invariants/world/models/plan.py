"""What the models do: the failures, scripts and listing that steps have set, and the reply when none applies."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from invariants.marks import mark
from invariants.steps import Fail, Heal, Listing, ModelFault, Script, ToolCall
from invariants.wire import Request
from invariants.world.models.names import same_model

_SMALL_TALK = (" sounds good", " to me,", " tell me more.")
_ANOTHER_MODEL = "some-other-model"
_HALF: tuple[ModelFault, ...] = ("cut", "length", "filtered")  # of the reply gets out


class Reply(Struct):
    """What gets out to the client. After a `cut`, that is only the part before it."""

    id: str
    chunks: tuple[str, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    fault: ModelFault | None = None
    scripted: bool = False

    @property
    def text(self) -> str:
        return "".join(self.chunks)

    @property
    def text_with_arguments(self) -> str:
        return "\n".join(filter(None, [self.text, *[call.arguments for call in self.tool_calls]]))


class _Rule[RuleStep: (Fail, Script)]:
    def __init__(self, step: RuleStep) -> None:
        self.step: RuleStep = step
        self.uses = 0
        self.first_asked: str | None = None


def _use_newest[RuleStep: (Fail, Script)](
    rules: list[_Rule[RuleStep]], matching: list[_Rule[RuleStep]]
) -> RuleStep | None:
    if not matching:
        return None
    rule = matching[-1]
    rule.uses += 1
    if rule.uses == rule.step.times:
        rules.remove(rule)
    return rule.step


class Plan:
    """Not thread-safe: the server holds its lock around every change and every reply."""

    def __init__(self, models: Sequence[str], explicit: str | None, list_explicit_on_main: bool) -> None:
        self._explicit = explicit
        ordinary = [model for model in models if model != explicit]
        self._usual_listing = (*ordinary, explicit) if explicit and list_explicit_on_main else tuple(ordinary)
        self._listing: tuple[str, ...] | None = None
        self._failures: list[_Rule[Fail]] = []
        self._scripts: list[_Rule[Script]] = []
        self._asked: Counter[tuple[str, str]] = Counter()

    def apply(self, step: Fail | Heal | Script | Listing) -> None:
        if isinstance(step, Fail):
            self._failures.append(_Rule(step))
        elif isinstance(step, Script):
            self._scripts.append(_Rule(step))
        elif isinstance(step, Listing):
            self._listing = step.models
        else:
            self._failures, self._scripts, self._listing = [], [], None

    def reset(self) -> None:
        self.apply(Heal())
        self._asked.clear()

    def is_explicit(self, model: str) -> bool:
        return self._explicit is not None and same_model(model, self._explicit)

    def listing(self, own_origin: bool) -> tuple[str, ...]:
        if not own_origin:
            return self._usual_listing if self._listing is None else self._listing
        return (self._explicit,) if self._explicit and not self.is_withdrawn(self._explicit) else (_ANOTHER_MODEL,)

    def is_withdrawn(self, model: str) -> bool:
        """Whether a step has set a listing that leaves this model out."""
        listing = self._listing
        return listing is not None and not any(same_model(model, listed) for listed in listing)

    def reply(self, request: Request, cue: str) -> Reply:
        self._asked[cue, request.model] += 1
        own_mark = mark(cue, request.model, self._asked[cue, request.model])
        failure = _use_newest(self._failures, [rule for rule in self._failures if self._fails(rule, request)])
        # Without its prefix, so that a stored id is never taken for the reply's text.
        reply = Reply(id=own_mark.removeprefix("zq"), fault=failure.how if failure else None)
        if reply.fault not in (None, *_HALF):
            return reply
        if script := _use_newest(self._scripts, [rule for rule in self._scripts if self._answers(rule.step, request)]):
            reply.chunks, reply.tool_calls, reply.scripted = script.chunks, script.tool_calls, True
        else:
            reply.chunks = (own_mark, *_SMALL_TALK)
        if reply.fault in _HALF:
            reply.chunks, reply.tool_calls = reply.chunks[: max(1, len(reply.chunks) // 2)], ()
        return reply

    def _fails(self, rule: _Rule[Fail], request: Request) -> bool:
        if rule.step.model is not None:
            return self._asks_for(rule.step.model, request)
        if request.explicit or not rule.step.first:
            return not request.explicit
        if rule.first_asked is None:
            rule.first_asked = request.model
        return same_model(rule.first_asked, request.model)

    def _answers(self, script: Script, request: Request) -> bool:
        if script.model is not None and not self._asks_for(script.model, request):
            return False
        return script.when is None or script.when in request.text

    def _asks_for(self, model: str, request: Request) -> bool:
        return request.explicit if self.is_explicit(model) else same_model(model, request.model)
