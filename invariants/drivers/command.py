"""A system that is run once for each turn. Jobs, `boot` and `seal` run this way under any driver."""

from typing import Any

from invariants.drivers.bugs import bug_in
from invariants.drivers.child import Child, ending
from invariants.drivers.driver import Driver
from invariants.drivers.launcher import Launcher
from invariants.errors import Trouble
from invariants.trace import Outcome

_OF_A_CALL = ("message", "conversation", "model", "agent")  # the fields that are placeholders


class CommandDriver(Driver):
    def __init__(self, launcher: Launcher) -> None:
        super().__init__(launcher)
        # Kept after they exit, since what they left in the background lives until the system is stopped.
        self._children: list[Child] = []

    @property
    def children(self) -> list[Child]:
        return self._children

    def command_for(self, operation: str, fields: dict[str, Any]) -> tuple[str, ...] | None:
        if operation == "job":
            return self.launcher.config.jobs[fields["name"]].run
        return {"chat": self.settings.command, "boot": self.settings.boot, "seal": self.settings.seal}.get(operation)

    def capabilities(self) -> set[str]:
        offered = {operation for operation in ("chat", "boot", "seal") if self.command_for(operation, {})}
        if self.settings.command:
            offered |= {"together", *self.offered_by_placeholders(self.settings.command)}
        if self._takes_message():
            offered.add("message-as-argument")
        return offered

    def start(self, crash_after: int | None = None) -> Outcome:
        return Outcome("answered")

    def call(self, operation: str, fields: dict[str, Any]) -> Outcome:
        self._forget_finished()
        words = {name: value for name, value in fields.items() if name in _OF_A_CALL and value}
        child = self.launcher.launch(self.command_for(operation, fields) or (), words)
        self._children.append(child)
        child.begin(self.settings.timeout)
        if operation == "chat" and not self._takes_message():
            child.send(fields["message"].encode())
        child.close_input()
        status = child.wait()
        if status < 0:
            raise Trouble(child.with_last_words(ending(status)))
        output, errors = (stream.decode(errors="replace") for stream in (child.output, child.errors))
        if status:
            return Outcome("refused", f"{output}\n{errors}".strip(), value=output, bug=bug_in(errors) or bug_in(output))
        # The line end that a command prints after its reply is not part of it.
        reply = output.removesuffix("\n")
        return Outcome("answered", reply, (reply,), value=output)

    def kill(self) -> None:
        for child in list(self._children):
            child.kill()

    def discard(self) -> None:
        while self._children:
            self._children.pop().close()

    def _takes_message(self) -> bool:
        return bool(self.settings.command) and "{message}" in repr([self.settings.command, self.settings.env])

    def _forget_finished(self) -> None:
        for child in [child for child in self._children if not child.group_lives()]:
            self._children.remove(child)
            child.close()
