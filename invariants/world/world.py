"""All that the harness owns: a folder, the clock, the model server and the system's processes."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from invariants.config import Config
from invariants.confinement.confinement import Confinement
from invariants.confinement.refused import RefusedConnections
from invariants.drivers.instance import Instance
from invariants.drivers.launcher import Launcher, sweep
from invariants.errors import Trouble, UsageError
from invariants.interrupts import uninterrupted
from invariants.steps import Step
from invariants.system import System
from invariants.trace import Trace
from invariants.wire import Request
from invariants.world.blocked import BlockedAttempts
from invariants.world.clock import FIRST_MOMENT
from invariants.world.home import Home, remove
from invariants.world.life import Life
from invariants.world.models import ModelServer
from invariants.world.relay import relay_allowed
from invariants.world.traffic import doubts_about

_TEMPLATE_PLACEHOLDERS = ("here", "home", "model_url", "explicit_url")


class World:
    """Runs one history after another. Leaving it ends every process and removes every folder that it made."""

    def __init__(self, config: Config, place: Path | None = None) -> None:
        """`place` is where its folder should be, if nothing is there yet."""
        self.config, self._place = config, place
        self.greeting_trouble: str | None = None  # why the system could not say what it offers

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            with uninterrupted():
                self._build(stack)
            if template := self.config.system.template:
                values = {name: self.launcher.values()[name] for name in _TEMPLATE_PLACEHOLDERS}
                self.home.use_template(self.config.here / template, values)
            self._cleanup = stack.pop_all()
        return self

    def _build(self, stack: ExitStack) -> None:
        config, settings = self.config, self.config.system
        self.root = _new_folder(self._place).resolve()
        stack.callback(remove, self.root)
        stack.callback(sweep, self.root)
        scratch = self.root / "tmp"
        scratch.mkdir()
        self.confinement = confinement = stack.enter_context(closing(Confinement(config, self.root)))
        if confinement.has_own_network:
            relay_allowed(confinement, stack)
        explicit = config.explicit.model if config.explicit else None
        self.server = stack.enter_context(
            ModelServer(models=settings.models, explicit=explicit, hang=settings.hang, bind=confinement.own_socket)
        )
        self.refused = stack.enter_context(closing(RefusedConnections(confinement)))
        self.blocked = BlockedAttempts(config, self.root, confinement.way)
        urls = (self.server.url, self.server.explicit_url)
        self.launcher = Launcher(config, confinement, self.root / "home", scratch, *urls, FIRST_MOMENT)
        self.home = Home(self.root, confinement.can_read)
        self._incidental = {self.launcher.values()[name]: f"{{{name}}}" for name in _TEMPLATE_PLACEHOLDERS[1:]}
        self._incidental[str(self.root)] = "{home}/.."
        self.instance, self.twin = Instance(self.launcher), Instance(self.launcher)
        stack.callback(self.instance.close)
        stack.callback(self.twin.close)

    def __exit__(self, *exception: object) -> None:
        with uninterrupted():
            self._cleanup.close()

    def with_placeholders(self, text: str) -> str:
        """Without the paths and ports that differ from run to run."""
        for value, placeholder in self._incidental.items():
            text = text.replace(value, placeholder)
        return text

    def strays(self) -> list[Request]:
        """The connections that were refused since the install, in the form of those that came to the proxy."""
        return [Request("stray", address) for address in self.refused.so_far()]

    def explained(self, failure: str) -> str:
        """With the remedy, if the confinement may be what brought it on."""
        causes = self.blocked.writes(failure, healthy=True) or doubts_about(self.strays(), self.config.system)
        return "\n".join([failure, *sorted(causes)[:1]])

    @cached_property
    def system(self) -> System:
        """Asks the system what it offers, in a healthy home. One that cannot say is taken to offer chat alone."""
        Life(self, System(self.config, frozenset()))
        try:
            self.launcher.offered = self.instance.capabilities()
        except Trouble as trouble:
            self.greeting_trouble = self.with_placeholders(self.explained(str(trouble)))
            self.launcher.offered = frozenset({"chat"})
        except UsageError as error:
            raise UsageError(self.explained(str(error))) from None
        return System(self.config, self.launcher.offered)

    def run(self, steps: Iterable[Step]) -> Trace:
        system = self.system
        if self.greeting_trouble:
            return Trace(system, trouble=self.greeting_trouble, notes=self.confinement.notes)
        try:
            life = Life(self, system)
        except Trouble as trouble:
            return Trace(system, trouble=self.with_placeholders(str(trouble)))
        life.play(steps)
        return life.end()


def _new_folder(place: Path | None) -> Path:
    if place:
        with suppress(OSError):
            place.mkdir(mode=0o700)
            return place
    return Path(tempfile.mkdtemp(prefix="invariants-"))
