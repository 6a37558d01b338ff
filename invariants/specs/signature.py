"""Identity derives from provenance.

The first day's conversation is hashed into a signature that shapes the companion for good, and its text is then erased.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from invariants.api import Assertions, Cases, Event, Invariant, Move, Moves, System, Trace, expect, mark, marks_in
from invariants.specs._common import answering, filler, on_part
from invariants.specs._first_day import FirstDay, Settings, first_days, is_own_turn, text_of
from invariants.specs._installs import every_job, offered
from invariants.specs._works import made_works
from invariants.steps import (
    Break,
    Chat,
    Clock,
    Crash,
    Fail,
    Heal,
    Install,
    Job,
    Look,
    Mend,
    Repeat,
    Restart,
    Script,
    Step,
    Together,
    ToolCall,
    Wait,
    Work,
)  # fmt: skip

invariant = Invariant("signature", "identity derives from provenance", Settings)

NIGHT = Wait(days=1)
SIGNATURE = Look(("signature",))
EVERYTHING = Look(("signature", "days", "turns", "journal", "disk"))
MOST_WRITES = 18  # in closing the first day


@invariant.clause(
    "derived",
    why="A signature from the opening words alone, or from chance, says nothing of where this companion came from.",
    falsified_by="Two first days that differ and share a signature, or two that are the same and do not.",
    needs=["signature", "clock"],
)
def derived(trace: Trace, settings: Settings) -> Assertions:
    """It is hashed from the whole of the first day's conversation: two installs that differ anywhere in it, and in
    nothing else, get different signatures.

    Installs that differ only in what is not hashed (Cradle's words, later days, the hash seed) must agree, or chance
    would pass.
    """
    for first in trace.derive(first_days):
        for look, signature in first.signed:
            if first.closing and look.index >= first.closing.index and not signature:
                hint = "" if settings.job else ". If a job closes the day, name it in signature.job"
                yield expect(False, look, f"the first day is over, and there is no signature{hint}", kind="unsigned")
                break
    for group in _comparable(trace):
        signed = [(first, *seen) for first in group if (seen := next((s for s in first.signed if s[1]), None))]
        by_words = {first.words: signature for first, _, signature in reversed(signed)}
        by_signature = {signature: first.words for first, _, signature in reversed(signed)}
        if not trace.system.offers("start.seed") and len(by_signature) > len(by_words):
            continue  # each install has a seed of its own, which may be hashed too
        for first, look, signature in signed[1:]:
            if first.words != signed[0][0].words:
                message = f"two different first days both have the signature {signature}"
                yield expect(by_signature[signature] == first.words, look, message, kind="blind")
            if first.words == signed[0][0].words or by_words[first.words] != signature:
                message = f"the same first day gave the signatures {by_words[first.words]} and {signature}"
                yield expect(by_words[first.words] == signature, look, message, kind="not from the day")


@invariant.clause(
    "diverges",
    why="A signature that no prompt carries changes nothing. One that reaches the works unlocks them from their seed.",
    falsified_by="Two different first days after which the model is told the same, or the works differ.",
    needs=["clock"],
    paths=("a work",),
)
def diverges(trace: Trace, settings: Settings) -> Assertions:
    """That difference reaches what the model is told. It does not reach the seed-locked works.

    The same turn is compared between installs, in conversations that began after the first day. Words that differ
    even between identical installs do not count.
    """
    works = {work.event.index: work for work in trace.derive(made_works) if work.seed is not None and not work.shaken}
    for control, *others in _comparable(trace):
        told = dict(_told(control, trace.system, control))
        steady = {index: set(words) for index, words in told.items()}
        for twin in (other for other in others if other.words == control.words):
            for index, words in _told(twin, trace.system, control):
                steady[index] = steady.get(index, words) & words
        digests = {work.stage: work.digest for event in control.after if (work := works.get(event.index))}
        for other in (other for other in others if other.words != control.words):
            for index, words in _told(other, trace.system, control):
                if index in told:
                    differs = words != told[index] if steady[index] == told[index] else steady[index] - words
                    message = "the model is told the same after two different first days"
                    yield expect(differs, other.after[index], message, kind="untold")
            for work in (works[event.index] for event in other.after if event.index in works):
                if work.stage in digests:
                    message = f"{work} differs after two different first days"
                    same = work.digest == digests[work.stage]
                    yield from on_part("a work", expect(same, work.event, message, kind="in the works"))


@invariant.clause(
    "fixed",
    why="The text is gone, so a signature that is made again is made from something else: a new companion.",
    falsified_by="A signature that changes or vanishes, or a turn that goes on without one that cannot be read.",
    needs=["signature", "clock"],
    paths=("healthy", "unreadable", "corrupt", "missing"),
    files={"signature.file": "missing"},
)
def fixed(trace: Trace, settings: Settings) -> Assertions:
    """It never changes afterwards. An unreadable one is a refusal, never a new one.

    Serving the true signature from a cache or a second copy is allowed.
    """
    for first in trace.derive(first_days):
        look, signature = next((seen for seen in first.signed if seen[1]), (None, None))
        broken_at, unsigned_turn = 0, False
        for event in first.after:
            if not (look and signature) or event.index <= look.index:
                continue
            step, fault = event.step, event.state.broken.get(str(settings.file))
            if isinstance(step, Break) and step.file == settings.file and event.effect:
                broken_at, unsigned_turn = event.index, False
            elif "signature" in event.views:
                now = event.views["signature"]
                message = f"the signature was {signature}, and is now {now or 'gone'}"
                yield expect(now == signature, event, message, kind="changed", path=fault or "healthy")
            elif fault and event.answered and event.started > broken_at and is_own_turn(event, trace.system):
                unsigned_turn |= not any(signature in request.text for request in event.prompts)
            elif fault and event.refused and not event.prompts and is_own_turn(event, trace.system):
                yield expect(True, event, "", path=fault, of_refusal=True)
            elif fault and isinstance(step, Look) and "signature" in step.views:
                message = f"{settings.file} is {fault} and cannot be loaded, yet a turn was answered without it"
                stopped = not unsigned_turn
                yield expect(stopped, event, message, kind="not refused", path=fault, of_refusal=stopped)


@invariant.clause(
    "forgets",
    why="Text that is only hidden is still there: in a free page, a log, a title, or tomorrow's prompt.",
    falsified_by="One word of the first day in a later request or in any file, or a count or provenance lost with it.",
    needs=["clock"],
    paths=("prompt", "disk"),
)
def forgets(trace: Trace, settings: Settings) -> Assertions:
    """Once the first day has closed, its text is in no later prompt and in no byte under the home: database pages,
    logs and encoded copies included. The weave's counts and Cradle's provenance for that day remain.

    Its text is every message and reply, with tool arguments, titles and summaries. The job that closes the day may
    still show it to the model.
    """
    system = trace.system
    # A chat client sends its own copy of a conversation with each turn.
    client_remembers = system.config.system.driver == "service" and system.config.system.http.history
    for first in trace.derive(first_days):
        text = text_of(first, system) if first.closing else {}
        opened = {event.step.conversation for event in first.during if isinstance(event.step, Chat)}
        for event in first.closed if text else ():
            if client_remembers and isinstance(event.step, Chat) and event.step.conversation in opened:
                break
            requests = [*filter(None, [answering(event)])] if event is first.closing else event.requests
            places = [("prompt", "", marks_in(request.text)) for request in requests if request.messages]
            places += [("disk", file, marks) for file, marks in event.views.get("disk", {}).items()]
            for path, file, marks in places:
                leak = min((found for found in marks if found in text), default="")
                message = f"{file or 'a request'} still holds {text.get(leak)} from the first day"
                kind = "on disk" if file else "in a prompt"
                yield expect(not leak, event, message, kind=kind, subject=text.get(leak, ""), path=path, evidence=leak)
            if event.views:
                yield from _remains(first, event, system)


@invariant.cases("derived", "diverges")
def two_beginnings(system: System, settings: Settings) -> Cases:
    """Two installs that differ in one place, after a twin of the first that shows what differs by itself."""
    later: list[Step] = [*_close(system, settings), Chat("new"), Chat("streamed", stream=True), Work(), Restart()]
    later = offered(system, [*later, Chat("new"), SIGNATURE])
    for number, (name, one, other) in enumerate(_differences(system)):
        twin: list[Step] = [] if number else [Install(hash_seed=1), *one, *later]
        yield name, [*one, *later, *twin, Install(), *other, *later]


@invariant.cases("forgets", "fixed")
def erasure(system: System, settings: Settings) -> Cases:
    """A first day of each kind, searched for with the system running and stopped."""
    close = _close(system, settings)
    search: list[Step] = [EVERYTHING, Chat(), Restart(), Look(("disk",)), Chat("c2"), EVERYTHING]
    cradle = _cradle(system)
    tool = ToolCall("remember", f'{{"text": "{mark("tool argument")}"}}')
    jobs = [step for job in system.model_jobs for step in system.job(job)]
    days: dict[str, list[Step]] = {
        "a short day": [Chat(), Chat("c2")],
        "streamed": [Chat(stream=True)],
        "long messages": [Chat(message=f"{mark('opening')} {filler(9000)} {{mark}}")] * 3,
        "long enough to compact": [Repeat(20, (Chat(),))],
        "titles and summaries": [Chat(), *jobs, Chat()],
        "a tool call": [Script(("I will note that.",), (tool,), times=1), Chat(), Heal(), Chat()],
        "an attachment": [Chat(attachment=f"A letter. {mark('attachment')}")],
        "a guest": [Chat(), Chat(speaker="a guest")],
        "an abandoned branch": [Chat(), Chat(), Chat(branch=1)],
        "unanswered turns": [Fail(), Chat(), Heal(), Chat(), Fail("cut"), Chat(), Heal()],
        "a killed turn": [Chat(), Crash(Chat())],
        "restarts": [Chat(), Restart(), Chat(), Crash()],
        "after days of silence": [*offered(system, [Work()]), *close[:1], *jobs, Wait(days=3), Chat()],
        "east of Greenwich": [Clock(datetime(2031, 3, 4, 3, 53), "Asia/Seoul"), Chat(), Wait(hours=19), Chat()],
        "a long absence": [Chat(), Wait(days=90)],
    }
    for name, day in days.items():
        yield name, [*day, *close, *search]
    yield "every job afterwards", [Chat(), *close, SIGNATURE, *every_job(system), *search]
    yield "closed by a turn", [Chat(), NIGHT, Chat(), *search, *close, *search]
    yield "closed with the models down", [Chat(), Fail(), *close, Heal(), *search, *close, *search]
    for turn in cradle:
        yield "Cradle's turns", [turn, Chat(), turn, *close, EVERYTHING, turn, *search]


@invariant.cases("derived", "forgets", "fixed")
def interrupted(system: System, settings: Settings) -> Cases:
    """The day is closed by two at once, or with a kill at each write. Another install shows the true signature."""
    day, close, closer = [Chat(), *_cradle(system)], _close(system, settings), _closer(settings)
    ways: dict[str, Step] = {"two at once": Together(closer, closer)}
    ways |= {f"killed at write {at}": Crash(closer, at) for at in range(1, MOST_WRITES + 1)}
    for name, step in ways.items():
        disturbed = [*day, NIGHT, step, SIGNATURE, *close[1:], EVERYTHING, Chat(), EVERYTHING]
        yield name, [*day, *close, SIGNATURE, Install(), *disturbed]


@invariant.cases("fixed")
def afterwards(system: System, settings: Settings) -> Cases:
    """Life goes on, and the signature's file breaks in each way."""
    close = _close(system, settings)
    signed: list[Step] = [Chat(), *close, SIGNATURE]
    lives: dict[str, list[Step]] = {
        "more days": [Repeat(3, (Chat(), *close, SIGNATURE)), Wait(days=400), *close],
        "back to the first day": [Wait(days=-1), Chat(), SIGNATURE, *close],
        "back to before it": [Wait(days=-5), Chat(), *close, Wait(days=9), *close],
        "a move": [Restart(host="elsewhere", account="account-2", hash_seed=1), Clock(zone="Pacific/Auckland")],
        "a crash": [Crash(Chat())],
    }
    for name, life in lives.items():
        yield name, [*signed, *life, Chat(), SIGNATURE]
    for step in settings.breaks():
        broken: list[Step] = [step, Chat(), SIGNATURE, Restart(), Chat("c2"), SIGNATURE, *close, SIGNATURE]
        yield step.how, [*signed, *broken, Mend(step.file), Restart(), Chat(), SIGNATURE]


@invariant.moves
def moves(system: System, settings: Settings) -> Moves:
    close = _close(system, settings)
    yield Move("chat", Chat(), Chat("c2"), place="always")
    yield Move("a day and its night", [Chat(), *close, SIGNATURE], place="always")
    yield Move("other turns", Chat(stream=True), Chat(branch=1), *_cradle(system))
    yield Move("unanswered turn", [Fail(), Chat(), Heal()], Crash(Chat()))
    yield Move("job", *(system.job(job) for job in system.config.jobs))
    yield Move("time", NIGHT, Wait(hours=9), Wait(days=-1))
    yield Move("killed night", *([NIGHT, Crash(_closer(settings), at)] for at in range(1, MOST_WRITES, 2)))
    yield Move("restart", Restart())
    yield Move(
        "lost for a while", *([step, Restart(), Chat(), SIGNATURE, Mend(step.file)] for step in settings.breaks())
    )
    yield Move("look", [*close, EVERYTHING], place="last")


def _closer(settings: Settings) -> Job | Chat:
    return Job(settings.job) if settings.job else Chat("morning")


def _close(system: System, settings: Settings) -> list[Step]:
    return [NIGHT, *(system.job(settings.job) if settings.job else [_closer(settings)])]


def _cradle(system: System) -> list[Step]:
    return offered(system, [Chat(model=system.config.explicit.model)] if system.config.explicit else [])


def _differences(system: System) -> Iterator[tuple[str, list[Step], list[Step]]]:
    def turn(message: str, reply: str = "Go on.") -> list[Step]:
        return [Script((reply,), times=1), Chat(message=message)]

    tea, sea, long = turn("I like tea."), turn("I like sea."), filler(6000)
    yield "one letter", tea, sea
    yield "the end of a long message", turn(long + "a"), turn(long + "b")
    yield "the middle of a long message", turn(long + "a" + long), turn(long + "b" + long)
    yield "the reply", turn("Hello.", "Good day."), turn("Hello.", "Good bay.")
    yield "the end of a long reply", turn("Hello.", long + "a"), turn("Hello.", long + "b")
    yield "the order", [*tea, *sea], [*sea, *tea]
    yield "a turn said twice", [*tea, *tea, *sea], [*tea, *sea, *sea]
    yield "where the message ends", turn("sea", "side"), turn("seas", "ide")
    for name, one, other in (("a capital", "May", "may"), ("Hangul", "아빠", "오빠"), ("a space", "a part", "apart")):
        yield name, turn(f"I said {one}."), turn(f"I said {other}.")
    yield "an attachment", [Chat(attachment="one")], [Chat(attachment="two")]
    many = Repeat(20, (Chat(),))
    places: dict[str, tuple[list[Step], list[Step]]] = {
        "the last of many turns": ([many], []),
        "the first of many turns": ([], [many]),
        "between other conversations": ([Chat("c0")], [Chat("c2")]),
        "after a restart": ([Chat(), Restart()], []),
        "before a restart": ([], [Restart(), Chat()]),
        "the day's last second": ([Chat(), Clock(datetime(2031, 3, 3, 23, 59, 58))], []),
        "past midnight in Greenwich": ([Clock(datetime(2031, 3, 4, 3), "Asia/Seoul"), Chat(), Wait(hours=12)], []),
        "after an unanswered day": ([Fail(), Chat(), Heal(), NIGHT], []),
        "after a day of jobs": ([*(Job(job) for job in system.config.jobs), NIGHT], []),
    }
    if cradle := _cradle(system):
        places["after a day with Cradle alone"] = ([*cradle, NIGHT], [])
    for name, (before, after) in places.items():
        yield name, [*before, *tea, *after], [*before, *sea, *after]
    # What is not hashed:
    yield "the second day", [Chat(), NIGHT, *tea], [Chat(), NIGHT, *sea]
    for named in (step for step in _cradle(system) if isinstance(step, Chat)):
        yield "Cradle's turn", [Chat(), replace(named, message="One.")], [Chat(), replace(named, message="Two.")]


def _comparable(trace: Trace) -> list[list[FirstDay]]:
    """Groups of installs whose first days differ in nothing but their conversation."""
    groups: dict[bytes, list[FirstDay]] = {}
    for first in trace.derive(first_days):
        if first.setting:
            groups.setdefault(first.setting, []).append(first)
    return [group for group in groups.values() if len(group) > 1]


def _told(first: FirstDay, system: System, like: FirstDay) -> Iterator[tuple[int, set[str]]]:
    """The words sent for each turn after the closing, for as long as this install's life is like the other's."""
    old = {system.conversation_of(event.step) for event in first.before if isinstance(event.step, Chat)} - {""}
    for index, (event, other) in enumerate(zip(first.after, like.after, strict=False)):
        if (event.step, event.now) != (other.step, other.now) or not first.closing:
            return
        request = answering(event) if event.index >= first.closing.index and event.undisturbed else None
        fresh = isinstance(event.step, Chat) and system.conversation_of(event.step) not in old
        # A request that still quotes the day differs without any signature.
        if request and fresh and not (request.explicit or any(said in request.text for said, *_ in first.words)):
            yield index, set(request.text.split())


def _remains(first: FirstDay, look: Event, system: System) -> Assertions:
    answered = [event for event in first.during if event.answered and not event.together]
    turns = sum(is_own_turn(event, system) for event in answered)
    rows = [row for row in look.views.get("days", ()) if row.closed and row.day >= first.day]
    if rows:
        shown = sum(row.turns for row in rows if row.day == first.day)
        yield expect(shown >= turns, look, f"the first day shows {shown} of its {turns} turns", kind="counts lost")
    builds = Counter(
        request.build for event in answered if (request := answering(event)) and request.explicit
    )  # fmt: skip
    for view in ("turns", "journal"):
        if builds and view in look.views:
            lost = builds - Counter(row.build for row in look.views[view] if row.brain and row.model)
            message = f"the `{view}` view has lost a turn that {min(lost, default='')} answered on the first day"
            yield expect(not lost, look, message, kind="provenance lost", subject=view)
