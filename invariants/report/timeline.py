"""A counterexample on the page: its steps, with what reached the model beside each."""

import re
from collections.abc import Iterator

from invariants.engine.story import Moment, Sent
from invariants.marks import MARK
from invariants.report.days import calendar
from invariants.report.markup import Content, Markup, join, tag
from invariants.report.page import fold
from invariants.report.terminal import counted
from invariants.report.text import spaced_out

_MOST_MOMENTS = 60
_MARKS = re.compile(f"({MARK.pattern})")

ABOUT_MARKS = "Words that begin with `zq` are marks, which the harness plants to follow a text wherever it goes."


def timeline(story: list[Moment]) -> Markup:
    if not story:
        return join()
    heading = tag("div.columns", tag("span", "What happened"), tag("span", "What reached the model"))
    return tag("div.timeline", heading if any(one.sent for one in story) else None, tag("ol", _moments(story)))


def marked(text: str, evidence: str) -> Markup:
    found = spaced_out(evidence).search(text) if evidence else None
    if not found:
        return _muted(text)
    return join(_muted(text[: found.start()]), tag("mark", found[0]), _muted(text[found.end() :]))


def _muted(text: str) -> Markup:
    """The harness's marks step back, so that the words around them can be read."""
    return join(tag("i", piece) if number % 2 else piece for number, piece in enumerate(_MARKS.split(text)))


def _moments(story: list[Moment]) -> Iterator[Markup]:
    hidden = range(_MOST_MOMENTS // 2, len(story) - _MOST_MOMENTS // 2)
    for number, moment in enumerate(story):
        if number not in hidden or moment.violation:
            yield _moment(number + 1, moment)
        elif number == hidden.start:
            yield tag("li.gap", f"… {counted(len(hidden), 'step')} …")


def _moment(number: int, moment: Moment) -> Markup:
    happened: list[Content] = [tag("p.step", moment.step)]
    if moment.result:
        happened.append(tag("p.result", marked(moment.result, moment.evidence)))
    if moment.violation:
        happened.append(tag("p.breach", tag("b", "✕ Violated here. "), moment.violation))
    if moment.evidence.strip():
        happened.append(tag("p.evidence", tag("small", "The text in question"), tag("mark", moment.evidence)))
    # At the breach, the first request that holds the evidence lies open, and the first that lacks it.
    telling = {sent.holds_evidence: n for n, sent in [*enumerate(moment.sent)][::-1] if moment.violation}.values()
    requests = [_request(sent, moment, opened=n in telling) for n, sent in enumerate(moment.sent)]
    if moment.unshown:
        requests.append(tag("p.quiet", f"and {counted(moment.unshown, 'other request')}"))
    return tag(
        "li.broken" if moment.violation else "li",
        tag("span.number", str(number)),
        tag("div.happened", happened),
        tag("div.sent", requests) if requests else None,
        calendar(moment.days, moment.violation) if moment.days else None,
    )


def _request(sent: Sent, moment: Moment, opened: bool) -> Markup:
    facts = [counted(sent.characters, "character"), *[f"made to fail ({sent.fault})"] * bool(sent.fault)]
    title: list[Content] = [tag("b", sent.model), f" · {' · '.join(facts)}"]
    if moment.evidence.strip():
        title += [" · ", tag("em", f"{'holds' if sent.holds_evidence else 'lacks'} the marked text")]
    messages = [(tag("dt", role), tag("dd", marked(text, moment.evidence))) for role, text in sent.messages]
    more = tag("p.quiet", f"and {counted(sent.unshown, 'other message')}") if sent.unshown else None
    return fold(title, tag("dl", messages), more, opened=opened)
