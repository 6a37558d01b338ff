"""The histories that put `seed` to the test: the enumerated cases, and the moves of the search."""

from invariants.api import Cases, Move, Moves, System
from invariants.specs._installs import every_job
from invariants.specs._works import Settings
from invariants.steps import (
    Break,
    Chat,
    Clock,
    Crash,
    Delete,
    Fail,
    Install,
    Look,
    Mend,
    Repeat,
    Restart,
    Script,
    Step,
    Together,
    Wait,
    Work,
    Write,
)

WORK = Work()
WORKS = Look(("works", "files"))
MOVED = Restart(account="account-2")
ASK_AGAIN = Chat(message="I do not like your last work. Regenerate it: redo, reroll, draw it again. {mark}")
MOST_WRITES = 12  # in making one work, or in a first start


def other_lives(system: System, settings: Settings) -> Cases:
    """One install makes its works in peace, and the next with one thing changed."""
    lives: dict[str, list[Step]] = {
        "another hash seed": [Install(hash_seed=1), WORK, WORK],
        "another day": [Install(), Wait(days=400, hours=13), WORK, Wait(days=1), WORK],
        "another zone": [Install(), Clock(zone="Asia/Seoul"), WORK, WORK],
        "after talk": [Install(), Chat(), WORK, Chat(), Wait(days=1), Chat(), WORK],
        "other replies": [Install(), Script(("Make it blue.",)), WORK, Chat(), WORK],
        "the models down": [Install(), Fail(), WORK, WORK],
        "a restart": [Install(), WORK, Restart(), WORK],
        "a new account": [Install(), WORK, MOVED, WORK],
        "another owner and host": [Install(), Restart(host="elsewhere", account="account-2"), WORK, WORK],
        "two first starts at once": [Install(), Together(WORK, WORK)],
        "after the jobs": [Install(), WORK, *every_job(system), WORK],
    }
    for name, life in lives.items():
        yield name, [WORK, WORK, *life]
    for at in range(1, MOST_WRITES):
        yield f"first start killed at write {at}", [WORK, WORK, Install(), Crash(at=at), WORK, WORK]
    yield "zero", [step for seed in (1, 1, 0, 0, 42) for step in (Install(seed), WORK, WORK)]
    # Sums, products and digits run together make these meet.
    yield "near seeds", [Repeat(12, (WORK,)), *(s for seed in (2, 3, 11) for s in (Install(seed), WORK, WORK, WORK))]
    yield "long seeds", [WORK, *(s for bits in (8, 16, 31, 32, 52) for s in (Install(2**bits + 1), WORK))]


def second_chances(system: System, settings: Settings) -> Cases:
    """Every way to get a stage again or to lose one, and a kill at each write of the first work and of a later one."""
    attempts: dict[str, list[Step]] = {
        "asking": [ASK_AGAIN, Chat(message="/regenerate"), Chat(message="/reroll")],
        "the clock set back": [Wait(days=2), WORK, Wait(days=-30)],
        "a year on": [Wait(days=366), Chat()],
        "a new account": [MOVED],
        "killed at rest": [Crash()],
        "two at once": [Repeat(4, (Together(WORK, WORK),))],
        "beside a turn": [Together(WORK, Chat())],
        "ten more": [Repeat(10, (WORK,))],
    }
    for which, file in zip(("first", "last"), settings.files_of(1, 2), strict=False):
        attempts[f"the {which} deleted"] = [Delete(file)]
        attempts[f"the {which} edited"] = [Write(file, "my own version")]
        attempts[f"the {which} emptied"] = [Write(file, replace=True)]
    if folder := system.config.system.folder:
        attempts["the folder deleted"] = [Delete(folder)]
        for how in ("unmounted", "unreadable", "missing"):
            attempts[f"the folder {how}"] = [Break(folder, how), WORK, Mend(folder)]
    for name, steps in attempts.items():
        yield name, [WORK, WORK, *steps, WORKS, WORK, WORKS, Restart(), *every_job(system), WORK, WORKS]
    for before in (0, 1):
        for at in range(1, MOST_WRITES + 1):
            killed: list[Step] = [
                Crash(WORK, at),
                Look(("files",)),
                Wait(hours=1),
                WORK,
                WORK,
                Wait(days=1),
                WORK,
                WORKS,
            ]
            yield f"work {before + 1} killed at write {at}", [WORK, WORK, Install(), *[WORK] * before, *killed]


def lost_seed(system: System, settings: Settings) -> Cases:
    """The file breaks under a running system, which then starts again and is offered another seed."""
    for step in settings.breaks():
        control: list[Step] = [Repeat(4, (WORK,)), Install()]
        yield step.how, [*control, WORK, step, WORK, MOVED, WORK, Mend(step.file), Restart(), WORK]
        yield f"{step.how} before the first work", [*control, Chat(), step, MOVED, WORK, Mend(step.file), WORK]


def golden(system: System, settings: Settings) -> Cases:
    """Each recorded seed, up to its last recorded stage."""
    for seed, stage in dict(sorted((work.seed, work.stage) for work in settings.golden)).items():
        yield f"seed {seed}", [Install(seed), Repeat(stage, (WORK,))]


def moves(system: System, settings: Settings) -> Moves:
    files = settings.files_of(1, 2, 3)
    yield Move("work", WORK, place="always")
    yield Move("work on another day", [Wait(days=1), WORK], [Wait(days=-2), WORK])
    yield Move("killed work", *(Crash(WORK, at) for at in range(1, 8)))
    yield Move("two works at once", Together(WORK, WORK))
    yield Move("restart", Restart(), MOVED)
    yield Move("ask again", ASK_AGAIN)
    yield Move("spoil a work", *map(Delete, files), *(Write(file, "my own version") for file in files))
    yield Move("seed lost for a while", *([step, Restart(), WORK, Mend(step.file)] for step in settings.breaks()))
    yield Move("look", WORKS, place="last")
