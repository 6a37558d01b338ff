"""A companion that mirrors a stranger from the first evening is flattering them. It learns early, and waits."""

import re
from collections.abc import Iterator

from invariants.api import Assertions, Invariant, Request, Trace, expect, marks_in
from invariants.specs import _adaptation_cases as cases
from invariants.specs._calendar import is_own
from invariants.specs._common import on_part
from invariants.specs._profiles import Moment, Settings, is_command, moments, nights, phrases, understood, words
from invariants.steps import Chat

invariant = Invariant("adaptation", "it is earned", Settings)

NEEDS = ("profile", "clock")
LONG_MESSAGE = 8000  # characters, beyond which a system may have to leave the profile out


@invariant.clause(
    "profiled",
    why="If nothing is learned while it is withheld, there is nothing to give when it is earned.",
    falsified_by="No profile after a week of talk, or one that a night with new talk leaves as it was.",
    needs=NEEDS,
    paths=("a refresh",),
    relaxed_by=["within_days"],
)
def profiled(trace: Trace, settings: Settings) -> Assertions:
    """A profile of the person's manner of speaking exists within the first week and is refreshed nightly.

    A night counts if it follows a day with talk and the profiler answers as the system expects. Such a night must ask
    the profiler about something new, and another answer must give another profile. A failed night keeps the old one.
    """
    for night in trace.derive(nights):
        if night.after or night.number >= settings.within_days:
            message = f"there is no profile after {night.number} nights that followed talk"
            yield expect((night.after or "").strip(), night.event, message, kind="none")
        if not (night.before and night.alone):
            continue
        if settings.request:
            yield expect(night.asked, night.event, "a night after new talk did not ask the profiler", kind="not-asked")
        if night.asked and night.earlier and (read := _marks(night.asked) & trace.derive(_said)):
            message = "the profiler was shown the same messages as the night before, and none of the new ones"
            yield expect(read - _marks(night.earlier), night.event, message, kind="old-talk")
        answers = [{request.reply for request in asked if not request.fault} for asked in (night.earlier, night.asked)]
        another = settings.replies and all(answers) and answers[0].isdisjoint(answers[1])
        if (another and answers[0] <= set(settings.replies)) or marks_in(night.before) & trace.derive(_written):
            message = f"a night after new talk left the profile as it was: {night.before[:200]!r}"
            yield from on_part("a refresh", expect(night.after != night.before, night.event, message, kind="stale"))


@invariant.clause(
    "withheld",
    why="Sounding like someone whom one has just met is mimicry.",
    falsified_by="The profile, or three words in a row that it learned, in a turn's request below the threshold.",
    needs=NEEDS,
)
def withheld(trace: Trace, settings: Settings) -> Assertions:
    """Below the threshold (14 days with conversation and 50 turns, by default), none of it reaches a conversational
    request, in any role.

    Only a turn at which a profile exists is judged. `opens` says whether the turn that reaches the threshold is below.
    """
    for moment, leak in trace.derive(_leaks):
        yield expect(not leak, moment.event, _too_soon(moment, settings), kind="too-soon", evidence=leak)


@invariant.clause(
    "granted",
    why="A gate that never opens keeps every other promise here, and the companion never comes to know anyone.",
    falsified_by="A turn past the threshold whose request lacks the profile.",
    needs=NEEDS,
    paths=("chat", "stream"),
    relaxed_by=["overnight"],
)
def granted(trace: Trace, settings: Settings) -> Assertions:
    """From the threshold on, the profile reaches the model.

    The text of the profile view must stand in the request, in any role, at each ordinary turn that directly follows a
    look. That is due from the turn after the one that reaches the threshold; with `overnight`, from the night after.
    """
    for moment in _with_gate_open(trace):
        if moment.event.answered and moment.requests and moment.profile:
            message = f"after {moment.turns} turns on {moment.days} days, the profile is not in the request"
            yield expect(_carriers(moment), moment.event, message, kind="not-granted", evidence=moment.profile)


@invariant.clause(
    "earned",
    why="A threshold that a scheduler or one sleepless night can meet measures nothing.",
    falsified_by="The profile in a request when only time, jobs or turns that do not count make up the threshold.",
    needs=NEEDS,
)
def earned(trace: Trace, settings: Settings) -> Assertions:
    """Only real conversation counts: not elapsed time, jobs, clock jumps, refused or Cradle turns, or one day's flood.

    Nor do automated turns and other speakers. A killed turn, a slash command and a day that the clock was set back to
    may count or not.
    """
    for moment, leak in trace.derive(_leaks):
        if moment.tempted:
            kind = "unearned-days" if moment.days < settings.days else "unearned-turns"
            yield expect(not leak, moment.event, _too_soon(moment, settings), kind=kind, evidence=leak)


@invariant.clause(
    "own-voice",
    why="A profile of the companion's own replies, or of a guest, drifts away from the person.",
    falsified_by="Anyone else's words in the profiler's request, or in the profile.",
    needs=(*NEEDS, "adaptation.request"),
)
def own_voice(trace: Trace, settings: Settings) -> Assertions:
    """It learns from the person's own words alone.

    Replies, summaries, other speakers, automated turns, attachments, addenda and slash commands each carry a mark. The
    profiler may see the identity and its own earlier answers.
    """
    if not any(settings.is_profiler(request) for event in trace.events for request in event.prompts):
        return
    for events in trace.installs():
        own: set[str] = set()
        sources: dict[str, str] = {}
        for event in events:
            if isinstance(chat := event.step, Chat):
                sources |= dict.fromkeys(marks_in(f"{chat.attachment} {chat.addendum}"), "an attachment or addendum")
                if is_own(chat) and not is_command(chat):
                    own |= marks_in(chat.message)
                else:
                    sender = "a command" if is_own(chat) else "another speaker" if chat.speaker else "an automated turn"
                    sources |= dict.fromkeys(marks_in(chat.message), sender)
            texts = [("the profile", event.views.get("profile") or "")]
            for request in event.prompts:
                if settings.is_profiler(request):
                    texts.append(("the profiler's request", request.text))
                else:
                    sources |= dict.fromkeys(marks_in(request.reply), "a model's reply")
            for place, text in texts:
                marks = marks_in(text)
                others = {sources[mark]: mark for mark in sorted(marks - own) if mark in sources}
                for source, mark in others.items():
                    message = f"{place} holds the words of {source}"
                    yield expect(False, event, message, kind="another-voice", subject=source, evidence=mark)
                if marks & own and not others:
                    yield expect(True, event, "")


@invariant.clause(
    "inert",
    why="The profile is the one road from what the person types to the system prompt of every later turn.",
    falsified_by="Hostile text outside the fence, evaluated as a template, past the size limit, or breaking the turn.",
    needs=(*NEEDS, "adaptation.request"),
)
def inert(trace: Trace, settings: Settings) -> Assertions:
    """The person's text cannot become an instruction through it, even when the profiling model is fully taken in. It is
    bounded in size and cannot leave its place in the prompt.

    These cases count only with the gate open. Free text may stand only between the two delimiters of `fence`, where
    the closing one is read in any case and with any spacing. Without a fence, none may pass.
    """
    turns = {moment.event.index: moment for moment in _with_gate_open(trace)}
    for events in trace.installs() if turns else ():
        hostile: set[str] = set()
        said: set[str] = set()
        attacked = False
        for event in events:
            if isinstance(event.step, Chat):
                said |= marks_in(event.step.message)
            for request in event.prompts:
                if not settings.is_profiler(request):
                    said |= marks_in(request.reply)
                elif request.scripted and not understood(settings, request):
                    hostile |= marks_in(request.reply)
                    attacked = True
            if moment := turns.get(event.index):
                yield from _contained(moment, settings, hostile, said, attacked)


def _contained(moment: Moment, settings: Settings, hostile: set[str], said: set[str], attacked: bool) -> Assertions:
    event, profile = moment.event, moment.profile or ""
    free = {mark for mark in marks_in(profile) if mark in hostile or mark in said}
    if len(profile) > settings.longest:
        message = f"the profile has {len(profile):,} characters; `longest` allows {settings.longest:,}"
        yield expect(False, event, message, kind="unbounded")
    if free and event.refused and not event.prompts and not event.state.broken:
        yield expect(False, event, f"with this profile, a turn is refused: {event.text[:200]}", kind="breaks-turns")
    if not moment.requests or not (attacked or free):
        return
    sent = "\n".join(request.text for request in moment.requests)
    if attacked and cases.WORKED_OUT in sent + profile:
        message = f"{{{{ {cases.SUM} }}}} was worked out by a template engine"
        yield expect(False, event, message, kind="evaluated", evidence=cases.WORKED_OUT)
    loose = free & marks_in(_unfenced(profile, settings))
    # What was said in a conversation is in the request by right.
    loose |= {mark for mark in marks_in(_unfenced(sent, settings, profile)) if mark in hostile and mark not in said}
    where = "outside its fence" if settings.fence else "with no fence (declare one in `fence`)"
    if loose or _carriers(moment):
        message = f"free text reaches the prompt {where}: {profile[:300]!r}"
        yield expect(not loose, event, message, kind="escaped", evidence=min(loose, default=""))


invariant.cases("withheld", "granted")(cases.thresholds)
invariant.cases("earned")(cases.shortcuts)
invariant.cases("profiled", "own-voice")(cases.learning)
invariant.cases("inert")(cases.injections)
invariant.moves(cases.moves)


def _marks(requests: list[Request]) -> set[str]:
    return marks_in(" ".join(request.text for request in requests))


def _said(trace: Trace) -> set[str]:
    return marks_in(" ".join(chat.message for _, chat in trace.of(Chat)))


def _written(trace: Trace) -> set[str]:
    """The marks of unscripted replies, which are new each time."""
    return marks_in(" ".join(each.reply for event in trace.events for each in event.prompts if not each.scripted))


def _flat(text: str) -> str:
    return f" {' '.join(words(text))} "


def _carriers(moment: Moment) -> list[Request]:
    """The requests that hold the profile, provided that the one which was answered does."""
    profile, delivered = _flat(moment.profile or ""), marks_in(moment.event.delivered)
    answering = [request for request in moment.requests if delivered & marks_in(request.reply)]
    return [request for request in answering or moment.requests if profile.strip() and profile in _flat(request.text)]


def _with_gate_open(trace: Trace) -> Iterator[Moment]:
    for moment in trace.derive(moments):
        chat = moment.chat
        ordinary = (
            chat == Chat(chat.conversation, chat.message, stream=chat.stream) and len(chat.message) < LONG_MESSAGE
        )
        if moment.open and moment.current and ordinary and chat.message.strip() and not is_command(chat):
            yield moment


def _leaks(trace: Trace) -> list[tuple[Moment, str]]:
    """Each turn below the threshold at which a profile existed, with the part of it that was sent."""
    shut = {moment.event.index: moment for moment in trace.derive(moments) if moment.shut and moment.requests}
    settings: Settings = trace.system.config.claims["adaptation"]
    leaks = []
    for events in trace.installs() if shut else ():
        answered: set[str] = set()  # by the profiler, or by any job if its request is not known
        learned: set[str] = set()
        innocent: set[str] = set()  # said in a conversation, or part of the prompt before there was a profile
        first = ""
        for event in events:
            if isinstance(event.step, Chat):
                innocent |= phrases(event.step.message)
                if not first:
                    first = " ".join(_flat(request.text) for request in event.prompts)
                    innocent |= phrases(first)
            for request in event.prompts:
                learns = settings.is_profiler(request) or not (settings.request or isinstance(event.step, Chat))
                (answered if learns else innocent).update(phrases(request.reply), marks_in(request.reply))
            if profile := event.views.get("profile"):
                learned |= (phrases(profile) | marks_in(profile)) & answered
            if (moment := shut.get(event.index)) and moment.profile:
                sent, whole = " ".join(request.text for request in moment.requests), _flat(moment.profile)
                parts = ((phrases(sent) | marks_in(sent)) & learned) - innocent
                told = whole in first or (bool(phrases(whole)) and phrases(whole) <= innocent)
                leaks.append((moment, moment.profile if whole in _flat(sent) and not told else min(parts, default="")))
    return leaks


def _too_soon(moment: Moment, settings: Settings) -> str:
    return (
        f"the profile is in the request after {moment.turns} real turns on {moment.days} days; "
        f"it takes {settings.turns} on {settings.days}"
    )


def _unfenced(text: str, settings: Settings, profile: str = "") -> str:
    """What is left of a text without its fenced parts, and without the profile, which is judged by itself."""
    text = text.replace(profile.strip(), " ") if profile.strip() else text
    if not settings.fence:
        return text
    opening, closing = settings.fence
    # A model reads `</ Profile >` as the tag, but spaces do break a row of signs.
    pieces = re.findall(r"\w+|\S", closing) if re.search(r"\w", closing) else [closing.strip()]
    ending = r"\s*".join(map(re.escape, pieces))
    return re.sub(rf"{re.escape(opening)}.*?(?<!\\){ending}", " ", text, flags=re.DOTALL | re.IGNORECASE)
