"""What `doctor` found, for a terminal of 80 columns."""

from collections import Counter
from collections.abc import Iterator

from invariants.marks import MARK
from invariants.onboarding.examination import Examination
from invariants.report.terminal import counted, wrapped
from invariants.report.text import shorten
from invariants.specs._documents import gap, texts_of
from invariants.trace import Event
from invariants.wire import Request

_MOST_REQUESTS = 6


def render(found: Examination, config_option: str, full: bool = False) -> str:
    blocks = ["\n".join(_act(title, event, full)) for title, event in found.acts.items()]
    blocks += ["\n".join(_clauses(found))] * found.known
    blocks += [wrapped(note, "note     ") for note in found.notes]
    blocks += [wrapped(problem, "problem  ") for problem in found.problems]
    if found.problems:
        blocks.append(f"{counted(len(found.problems), 'problem')} to mend")
    else:
        planned = f"{counted(len(found.applicable), 'clause')} and {counted(found.cases, 'enumerated case')}"
        blocks.append(f"healthy, with {planned}\n" + wrapped(f"next: invariants check {config_option}"))
    return "\n\n".join(filter(None, blocks))


def _act(title: str, event: Event | None, full: bool) -> Iterator[str]:
    if event is None or event.outcome is None:
        yield wrapped(f"{title}: not reached")
        return
    yield wrapped(f"{title}: {event.outcome.status}" + f" ({event.outcome.code})" * bool(event.outcome.code))
    shown = event.requests if full else event.requests[:_MOST_REQUESTS]
    for request in shown:
        yield wrapped(_request(request), "  sent   ")
        if request.kind == "chat" and event.state.documents:
            yield wrapped(_identity(request, event), " " * 9)
        if full:
            yield from (wrapped(message.text, f"  {message.role}: ", "    ") for message in request.messages)
    if hidden := len(event.requests) - len(shown):
        yield f"  sent   and {hidden} more (--full shows all)"
    if not event.requests:
        yield "  sent   nothing"
    if event.answered and event.text:
        yield wrapped(shorten(MARK.sub("", event.text[:1000]), 140), "  reply  ")


def _request(request: Request) -> str:
    if request.kind != "chat":
        return f"{request.endpoint} ({request.kind})"
    roles = ", ".join(f"{count} {role}" for role, count in Counter(one.role for one in request.messages).items())
    extras = ["streamed"] * request.stream + ["with tools"] * request.tools
    return "; ".join([f"{request.endpoint} to {request.model or 'no named model'}", roles or "no message", *extras])


def _identity(request: Request, event: Event) -> str:
    by_state: dict[str, list[str]] = {}
    for document, versions in event.state.documents.items():
        lack = gap(texts_of(request), versions)
        by_state.setdefault(lack.kind if lack else "whole", []).append(document)
    if len(event.state.documents) > 1 and list(by_state) == ["whole"]:
        return f"whole: all {len(event.state.documents)} documents"
    return "; ".join(f"{state}: {', '.join(documents)}" for state, documents in by_state.items())


def _clauses(found: Examination) -> Iterator[str]:
    config = found.system.config
    for name in config.claims:
        if own := [clause.id.partition(".")[2] for clause in found.applicable if clause.invariant == name]:
            yield wrapped(f"{name}: {', '.join(own)}", "applies  ")
    locked: dict[str, list[str]] = {}
    for clause in found.claimed:
        if lacks := found.system.lacks(clause.needs):
            locked.setdefault(" and ".join(lacks), []).append(clause.id)
    for needs, clauses in locked.items():
        yield wrapped(f"{', '.join(clauses)}: needs {needs}", "unlock   ")
    if unclaimed := [f"[{name}]" for name in config.invariants if name not in config.claims]:
        yield wrapped(f"other invariants, with their tables: {', '.join(unclaimed)}", "unlock   ")
