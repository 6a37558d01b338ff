"""An invariant of a few lines, so that the engine's tests do not depend on the real specifications."""

from invariants.api import Invariant, Move, Table, expect
from invariants.steps import Chat, Restart, Wait


class Settings(Table, frozen=True):
    blind: bool = False
    buggy: bool = False


invariant = Invariant("manners", "it says please", Settings)


@invariant.clause("please", why="It costs nothing.", covers_jobs=True, paths=["chat", "stream"])
def please(trace, settings):
    """Every request says please."""
    if settings.buggy:
        raise KeyError("oops")
    for event in trace.events if not settings.blind else ():
        for request in event.prompts:
            yield expect("please" in request.text, event, f"it said {request.text[:4000]}", kind="rude")


@invariant.clause("counted", needs=["days"])
def counted(trace, settings):
    """Its days are counted."""
    return (expect(days, event, "no days") for event, days in trace.seen("days"))


@invariant.cases("please")
def talk(system, settings):
    """Short talks."""
    for turns in range(1, 7):
        yield f"{turns} turns", [*[Chat()] * turns, Restart(), Wait(days=1), Chat("second"), Chat()]


@invariant.cases("please")
def jobs(system, settings):
    for job in system.model_jobs:
        yield job, system.job(job)


@invariant.moves
def moves(system, settings):
    yield Move("chat", Chat(), place="always")
    yield Move("wait", Wait(hours=1))
    yield Move("restart", Restart())
