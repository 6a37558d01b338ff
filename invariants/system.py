"""A configured system together with what it offers: all that decides which clauses and cases apply."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from invariants.config import Config
from invariants.history import History, every_step
from invariants.protocol import OPERATIONS, VIEWS
from invariants.steps import Act, Chat, Edit, Job, Look, Repeat, Restart, Step, Together

# Linux refuses an argument of 128 KiB.
MAX_ARGUMENT_BYTES = 120_000

CHAT_OPTIONS = tuple(name for name in Chat.__struct_fields__ if name not in ("conversation", "message"))
_PLAIN_CHAT = Chat()

_WORDING = {
    "clock": "a way to be told the time (`now`, `{now}`, or time-machine in the adapter's interpreter)",
    "chat.model": "`{model}`, or `model` in chat",
    "boot": "a `boot` command",
    "seal": "a manifest, with `seal`",
    "labels": "a `python` or `process` driver",
    "lives": "a long-lived process",
}


def options_of(chat: Chat) -> list[str]:
    """The options that this turn sets."""
    return [name for name in CHAT_OPTIONS if getattr(chat, name) != getattr(_PLAIN_CHAT, name)]


@dataclass(frozen=True)
class System:
    config: Config
    capabilities: frozenset[str]

    def offers(self, need: str) -> bool:
        """An operation ("days"), a field of one ("chat.model"), a setting ("system.folder"), "clock" or "lives".

        Of several that are joined by `|`, any one will do.
        """
        return need in self.capabilities or any(
            one in self.capabilities or self.config.has(one) for one in need.split("|")
        )

    def lacks(self, needs: Iterable[str]) -> list[str]:
        """What is missing of `needs`, in the words of a report."""
        return [need_in_words(need) for need in needs if not self.offers(need)]

    def job(self, name: str, conversation: str = "c1") -> list[Step]:
        """The steps that prepare a declared job and run it."""
        return [*self.config.jobs[name].prepare, Job(name, conversation)]

    @property
    def model_jobs(self) -> list[str]:
        return [name for name, job in self.config.jobs.items() if job.calls_model]

    def names_explicit(self, chat: Chat) -> bool:
        return self.config.explicit is not None and chat.model == self.config.explicit.model

    def conversation_of(self, chat: Chat) -> str:
        """A system that is not told the conversation has only one."""
        return chat.conversation if self.offers("chat.conversation") else ""

    def cannot_run(self, steps: Iterable[Step]) -> str | None:
        """Why a history is not for this system, if it is not."""
        for step in every_step(steps):
            if isinstance(step, Job) and step.name not in self.config.jobs:
                return f"it runs the job `{step.name}`, which [system.jobs] does not declare"
            if isinstance(step, Edit) and step.file not in self.config.documents:
                return f"it edits {step.file}, which [identity] does not list"
            if lacking := self.lacks(_needs(step)):
                return f"it needs {lacking[0]}"
        return None

    def too_long(self, steps: Iterable[Step]) -> bool:
        return self.offers("message-as-argument") and any(
            isinstance(step, Chat) and (len(step.message.encode()) > MAX_ARGUMENT_BYTES or "\0" in step.message)
            for step in every_step(steps)
        )

    def fitted(self, steps: Iterable[Step]) -> History:
        """The history without views that the system lacks, or restarts that cannot matter to it."""
        kept: list[Step] = []
        for step in steps:
            if isinstance(step, Repeat):
                step = replace(step, steps=self.fitted(step.steps))
            elif isinstance(step, Look):
                step = Look(tuple(view for view in step.views if view not in VIEWS or self.offers(view)))
            if step != Look(()) and (step != Restart() or self.offers("lives")):
                kept.append(step)
        return tuple(kept)


def need_in_words(need: str) -> str:
    if "|" in need:
        return " or ".join(map(need_in_words, need.split("|")))
    table, _, key = need.partition(".")
    if need in _WORDING:
        return _WORDING[need]
    if not key:
        return f"the `{need}` {'view' if need in VIEWS else 'operation'}"
    if table in OPERATIONS and table not in VIEWS:
        return f"the field `{key}` of the `{table}` operation"
    return f"the setting `{key}` in [{table}]"


def _needs(step: Step) -> list[str]:
    if isinstance(step, Chat):
        return [f"chat.{option}" for option in options_of(step)]
    if isinstance(step, Together):
        return ["together"]
    return [step.do] if isinstance(step, Act) and not isinstance(step, Job) else []
