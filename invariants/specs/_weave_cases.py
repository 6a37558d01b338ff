"""The histories that put `weave` to the test: the enumerated cases, and the moves of the search."""

from datetime import datetime

from invariants import steps as s
from invariants.api import Cases, Move, Moves, System, mark
from invariants.specs._days import Settings, night
from invariants.steps import Chat, Clock, Fail, Heal, Job, Look, Repeat, Restart, Step, Wait

DAYS = Look(("days",))
PICTURE = (DAYS, Look(("days", "wallpaper")), DAYS)
TALK = Chat()
MOST_WRITES = 4  # of a turn or a night, each of which is followed by a kill
DIARY = s.Script((f"Today we walked by the sea for hours, and they came back 12 times. {mark('diary')}",))

# Where and when a day is not 24 hours long, or the calendar is not as usual. Each is the eve of that day.
ODD_DAYS = {
    "a 23-hour day": ("America/New_York", datetime(2031, 3, 8)),
    "a 25-hour day": ("America/New_York", datetime(2031, 11, 1)),
    "a day with no midnight": ("America/Havana", datetime(2031, 3, 8)),
    "a day with its last hour twice": ("America/Santiago", datetime(2031, 4, 4)),
    "a leap day": ("UTC", datetime(2032, 2, 28)),
    "a century with no leap day": ("UTC", datetime(2100, 2, 27)),
    "a new year": ("Asia/Kathmandu", datetime(2031, 12, 30)),
    "fourteen hours ahead of UTC": ("Pacific/Kiritimati", datetime(2031, 3, 30)),
    "eleven hours behind UTC": ("Pacific/Pago_Pago", datetime(2031, 9, 29)),
}


class Life:
    """The stretches that cases are made of."""

    def __init__(self, system: System, settings: Settings) -> None:
        self.jobs = night(system).jobs
        self.job = night(system).steps or [TALK]
        self.night = self.after(1)
        self.rebuild = [*system.job(settings.rebuild_job), DAYS] if settings.rebuild_job else []
        # Two turns, a silent day and one turn.
        self.opening = [TALK, TALK, *self.night, *self.night, TALK, *self.night]

    def after(self, days: int) -> list[Step]:
        return [Wait(days=days), *self.job, DAYS]


def calendars(system: System, settings: Settings) -> Cases:
    life = Life(system, settings)
    opening, close = life.opening, [*life.night, *life.rebuild]
    early = Clock(datetime(2031, 3, 4, 3, 53), "Asia/Singapore")
    yield "talk and silence, before dawn at UTC+8", [early, *opening, *life.after(3)]
    for name, (zone, eve) in ODD_DAYS.items():
        # The first and the last second of each day.
        edges: list[Step] = [
            Clock(eve.replace(hour=23, minute=59, second=59), zone),
            TALK,
            TALK,
            DAYS,
            Wait(days=1, seconds=-2),
        ]
        yield f"around midnight on {name}", [*edges, TALK, TALK, *life.job, DAYS, *life.night, *close]
        for hour in (0, 23):
            away = [Clock(eve.replace(hour=hour, minute=30), zone), TALK, *life.after(3), TALK, *close]
            yield f"away over {name}, from {hour}:30", away
    for days in (2, 3, 90, 400, 3700):
        yield f"off for {days} days", [*opening, TALK, Restart(), *life.after(days), TALK, *close]
    yield "turns on days whose nights were missed", [Repeat(3, (TALK, TALK, Wait(days=2))), *opening, *close]
    yield "the job runs twice, and at noon", [*opening, *life.job, TALK, Wait(hours=3), *life.job, DAYS, TALK, *close]
    yield "nights before the first turn", [*life.night, *life.night, *opening, *close]
    for name, moved in {
        "set back an hour": Wait(hours=-1),
        "set back into a day of talk": Wait(days=-1),
        "set back into a silent day": Wait(days=-2),
        "set back to before the first day": Wait(days=-400),
    }.items():
        back = Wait(days=-moved.days, hours=-moved.hours)
        yield f"the clock {name}", [*opening, moved, DAYS, TALK, *life.job, DAYS, back, TALK, *close]
    yield "the clock a year ahead, then mended", [*opening, *life.after(365), *life.after(-365), TALK, *life.after(367)]
    for zones in (("Asia/Seoul", "America/Los_Angeles"), ("America/Los_Angeles", "Pacific/Auckland")):
        journey = [Clock(zone=zones[1]), Restart(), DAYS, *life.job, DAYS, *life.rebuild, TALK, *life.night, TALK]
        yield f"from {zones[0]} to {zones[1]}", [Wait(hours=20), Clock(zone=zones[0]), *opening, *journey, *close]


def company(system: System, settings: Settings) -> Cases:
    """Each thing happens on a day of its own, and then on a day with talk."""
    life = Life(system, settings)
    things = _background(system) | _turns(system)
    things["a night with the model down"] = [Fail(), *life.night, Heal()]
    for document in system.config.documents[:1]:
        things["a night with the identity lost"] = [s.Break(document), *life.night, TALK, s.Mend(document)]
    for write in range(1, MOST_WRITES + 1):
        things[f"a turn killed at write {write}"] = [s.Crash(TALK, write)]
        for job in life.jobs[:1]:
            things[f"a night killed at write {write}"] = [Wait(days=2), s.Crash(Job(job), write), DAYS]
    for job in life.jobs[:1]:
        things["two nights at once"] = [Wait(days=2), s.Together(Job(job), Job(job))]
        things["a turn during the night"] = [Wait(days=1), s.Together(Job(job), TALK)]
    for name, steps in things.items():
        yield name, [TALK, *life.night, *steps, *life.night, TALK, *steps, *life.night, *life.night, *life.rebuild]


def records(system: System, settings: Settings) -> Cases:
    life = Life(system, settings)
    lived = [*life.opening, *life.after(9), TALK, *life.rebuild, *life.night]
    yield "the same days, with a model that invents a diary", [*lived, s.Install(hash_seed=1), DIARY, *lived]
    yield "the same days twice", [*life.opening, s.Install(), *life.opening]
    if life.rebuild:
        mixed = [
            step
            for steps in (_background(system) | _turns(system)).values()
            for step in steps
            if not system.cannot_run(steps)
        ]
        yield "a rebuild after all kinds of turn", [*life.opening, *mixed, *life.after(2), *life.rebuild, *life.rebuild]
        yield "a rebuild with the model down", [*life.opening, Restart(), Fail(), DAYS, *life.rebuild]
        for write in range(1, MOST_WRITES + 1):
            killed = s.Crash(Job(settings.rebuild_job or ""), write)
            yield f"a rebuild killed at write {write}", [*life.opening, killed, *life.job, DAYS, *life.rebuild]


def pictures(system: System, settings: Settings) -> Cases:
    life = Life(system, settings)
    yield "talk and silence", [*life.opening, *PICTURE, *life.night, *life.rebuild, *PICTURE]
    yield "an empty record", [*PICTURE, *life.night, *PICTURE]
    yield "the first day, still open", [TALK, *PICTURE, *life.night, *PICTURE]
    yield "a long silence", [*life.opening, *life.after(120), TALK, *life.night, *PICTURE]
    yield "a busy day", [Repeat(13, (TALK,)), *life.after(2), *PICTURE]


def moves(system: System, settings: Settings) -> Moves:
    if system.lacks(("days", "clock")):
        return
    life = Life(system, settings)
    day = Wait(days=1)
    yield Move("a day and its night", [TALK, day, *life.job], [TALK, *life.night], place="always")
    yield Move("talk", TALK, [TALK, Chat("c2"), Chat(stream=True)], place="always")
    yield Move("a silent day", [day, *life.job], life.night)
    yield Move("a missed night", [TALK, day], [TALK, Wait(days=3)])
    yield Move("the clock", Wait(hours=7), Wait(hours=-10), [Wait(days=-2), TALK, DAYS, Wait(days=2)])
    yield Move("a journey", *(Clock(zone=zone) for zone in ("Asia/Seoul", "America/New_York", "Pacific/Auckland")))
    yield Move("background work", *_background(system).values(), life.rebuild or DAYS)
    yield Move("another kind of turn", *_turns(system).values())
    yield Move("close the days", [*life.night, *PICTURE, *life.rebuild], place="last")


def _background(system: System) -> dict[str, list[Step]]:
    things: dict[str, list[Step]] = {
        "starts and looks": [Restart(), DAYS],
        "an automated turn": [Chat(automated=True)],
        "another speaker": [Chat(speaker="Sam")],
        "a work": [s.Work()],
        "a boot": [s.Boot()],
    }
    if folder := system.config.system.folder:
        things["a memory"] = [s.Write(f"{folder}/day.txt", "A day."), s.Remember(f"{folder}/day.txt", "A day.")]
    # Unprepared, since preparing may take a turn.
    return things | {f"the job {job}": [Job(job)] for job in system.config.jobs}


def _turns(system: System) -> dict[str, list[Step]]:
    turns: dict[str, list[Step]] = {
        "turns with the model down": [Fail(), TALK, TALK, Heal()],
        "a turn that is tried again": [Fail(times=1), TALK, Heal()],
        "a turn killed at the model": [s.Crash(TALK)],
        "two turns at once": [s.Together(TALK, Chat("c2"))],
        "a stream": [Chat(stream=True)],
        "the same words twice, in two conversations": [Chat(name, "ok") for name in ("c1", "c1", "c2")],
        "a turn that replaces another": [TALK, Chat(branch=0)],
        "turns around a restart": [TALK, Restart(), TALK],
    }
    if explicit := system.config.explicit:
        turns["a turn to the explicit-only model"] = [Chat("apart", model=explicit.model)]
    return turns
