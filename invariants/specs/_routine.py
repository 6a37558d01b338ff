"""The job that keeps an invariant, such as the nightly one: how cases run it, and when a trace shows it done."""

from dataclasses import dataclass

from invariants.api import Event, System, Trace
from invariants.specs._common import calm_events
from invariants.steps import Act, Job, Look, Step


@dataclass(frozen=True)
class Routine:
    system: System
    jobs: tuple[str, ...]

    @classmethod
    def of(cls, system: System, named: str | None, *usual: str) -> Routine:
        """The job that the config names, else one with a usual name, else all the declared jobs in turn."""
        job = named or next((name for name in usual if name in system.config.jobs), None)
        return cls(system, (job,) if job else tuple(system.config.jobs))

    @property
    def steps(self) -> list[Step]:
        return [step for job in self.jobs for step in self.system.job(job)]

    def includes(self, event: Event) -> bool:
        return isinstance(event.step, Job) and event.step.name in self.jobs

    def ends(self, trace: Trace) -> set[int]:
        """The events that end a run of it, whatever came of that."""
        return self._rounds(trace, {event.index for event, _ in trace.of(Job) if event.answered or event.refused})

    def completions(self, trace: Trace) -> set[int]:
        """The events that end a run with no excuse for leaving its work undone."""
        calm = trace.derive(calm_events)
        sound = {
            event.index
            for event, _ in trace.of(Job)
            if (event.answered and not troubled(event)) or (event.undisturbed and event.index in calm)
        }
        return self._rounds(trace, sound)

    def _rounds(self, trace: Trace, counted: set[int]) -> set[int]:
        ends, ran = set(), set()
        for event in trace.events:
            if isinstance(event.step, Job) and event.index in counted and self.includes(event):
                ran.add(event.step.name)
                if len(ran) == len(self.jobs):
                    ends.add(event.index)
                    ran.clear()
            elif not isinstance(event.step, Act | Look):
                ran.clear()
        return ends


def troubled(event: Event) -> bool:
    state = event.state
    return bool(event.together or state.broken or state.failing or state.listing is not None)
