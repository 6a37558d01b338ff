"""What a story takes from a trace, and how the page draws it."""

from datetime import UTC, date, datetime, timedelta

import pytest

from invariants import steps as s
from invariants.engine.story import Moment, describe, tell
from invariants.protocol import Day
from invariants.report.days import calendar
from invariants.report.timeline import timeline
from invariants.spec import expect
from invariants.trace import Event, Outcome, State, Trace
from invariants.wire import Message, Request
from tests.report.samples import days
from tests.report.test_formats import Page


def told(step, message="seen", evidence="", **happened):
    event = Event(0, 0, step, datetime(2028, 1, 1, tzinfo=UTC), State(), 0, **happened)
    return tell((step,), Trace(None, [event]), expect(False, event, message, evidence=evidence))


def request(model, *texts):
    return Request("chat", "POST /", model, messages=tuple(Message("user", text) for text in texts))


def labels(html):
    return [value for name, value in Page(html).attributes if name == "aria-label"]


def test_the_request_and_the_message_with_the_evidence_are_shown_among_many():
    leaking = request("first", "a", "b" * 5000 + " the\n  secret " + "c" * 5000, *"defghijk")
    story = told(s.Chat(), evidence="the secret", requests=[leaking, *(request(f"m{n}", "x") for n in range(9))])
    assert [(sent.model, sent.holds_evidence) for sent in story[0].sent] == [
        ("first", True), ("m0", False), ("m7", False), ("m8", False),
    ]  # fmt: skip
    assert (story[0].unshown, story[0].sent[0].unshown) == (6, 4)
    assert "<mark>the\n  secret</mark>" in timeline(story)


@pytest.mark.parametrize(
    "outcome", [Outcome("answered", "a " * 900 + "<think>" + " b" * 2000), Outcome("refused", "no", ("<thi", "nk>"))]
)
def test_leaked_text_is_marked_in_what_was_delivered(outcome):
    assert timeline(told(s.Chat(), evidence="<think>", outcome=outcome)).count("<mark>&lt;think&gt;</mark>") == 2


def test_a_weave_counterexample_shows_the_days_around_the_one_that_it_names():
    story = told(s.Look(("days",)), "2028-02-29 shows 3 turns", views={"days": days(1000)})
    html = timeline(story)
    assert len(story[0].days) == 120
    assert html.count(" named") == 1
    assert 'named" title="2028-02-29' in html


def test_the_calendar_hides_no_missing_or_repeated_row():
    first = date(2028, 2, 27)
    rows = [Day(first, 1, False), *[Day(first + timedelta(1), 0, True)] * 2]
    rows += [Day(first + timedelta(3), 0, True), Day(first + timedelta(4), 2, True, closed=False)]
    assert labels(calendar(rows))[6:11] == [
        "2028-02-27: 1 turn",
        "2028-02-28: 2 rows",
        "2028-02-29: no row",
        "2028-03-01: absent, 0 turns",
        "2028-03-02: absent, 2 turns, still open",
    ]


def test_the_calendar_is_bounded_and_takes_any_date():
    html = calendar([Day(day, 1, False) for day in (date.min, date.max, *(date(2000 + n, 1, 1) for n in range(99)))])
    assert html.count("<caption>") == 14
    assert "earlier months are left out" in html


def test_a_long_timeline_keeps_its_ends_and_its_violation():
    story = [Moment(f"step {n}.", violation="here" * (n == 100)) for n in range(200)]
    text = Page(timeline(story)).text
    assert [n for n in (0, 50, 100, 199) if f"step {n}." in text] == [0, 100, 199]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (s.Chat("c2", "hi {mark}", model="cradle", stream=True), 'chat "hi" (in c2, model cradle, stream)'),
        (s.Boot(), "boot hosted-agent"),
        (s.Direct(({"role": "system"},), tools=True), "call the model adapter with system, tools"),
        (s.Seal(), "seal the documents"),
        (s.Remember("a.md", "a note"), 'remember a.md as "a note"'),
        (s.Recall("note"), 'recall "note"'),
        (s.Install(7, 2), "install afresh with seed 7, hash seed 2"),
        (s.Restart(host="laptop"), "restart (host laptop)"),
        (s.Crash(s.Work(), 2), "make a work, killed after write 2"),
        (s.Crash(), "kill it"),
        (s.Together(s.Work(), s.Job("nightly")), "at once: make a work, and run the job nightly"),
        (s.Wait(days=-1), "set the clock back 1 day"),
        (s.Clock(zone="Asia/Seoul"), "move to Asia/Seoul"),
        (s.Break("SOUL.md", "cut"), "cut SOUL.md in half"),
        (s.Mend("SOUL.md"), "mend SOUL.md"),
        (s.Edit("SOUL.md", "crlf"), "save new text in SOUL.md (crlf)"),
        (s.Write("a.md", replace=True), "the user saves a.md by replacement"),
        (s.Delete("a.md"), "the user deletes a.md"),
        (s.Fail("429", times=2), "make every ordinary model fail (429, 2 x)"),
        (s.Heal(), "heal the models"),
        (s.Script(("a", "b")), 'have the model reply "a|b"'),
        (s.Listing(()), "list only nothing"),
        (s.Repeat(3, (s.Wait(hours=2), s.Look(("days",)))), "3 times: let 2 hours pass; look at days"),
    ],
)
def test_each_step_in_words(step, words):
    assert describe(step) == words
