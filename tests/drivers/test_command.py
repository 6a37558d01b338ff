import json

import pytest

from invariants.drivers.child import TIMED_OUT, Child
from invariants.engine.check import Bench
from invariants.errors import Trouble
from invariants.steps import Boot, Chat, Crash, Job
from tests.drivers.project import IDENTITY, python

HOSTILE = "{home} {model} {{x}} $(touch pwned) `id`; '\" \\ -- 안녕\n🌱"


def shell(script, *words):
    return json.dumps(["sh", "-c", script, "sh", *words])


@pytest.mark.parametrize(
    "system",
    [
        f"command = {shell('cat; echo')}",
        f"command = {json.dumps(['printf', '%s', '{message}'])}",
        f'command = {shell("printenv SAID; cat")}\nenv.SAID = "{{message}}"',
    ],
    ids=["standard input", "argument", "variable"],
)
def test_a_message_arrives_as_it_was_written(project, system):
    project.configure(system)
    assert project.play(Chat(message=HOSTILE)).events[0].text == HOSTILE


def test_a_long_message_goes_through_standard_input_whether_or_not_it_is_read(project):
    message = "긴 말 " * 200_000
    for script, reply in (("cat", message), ("echo deaf", "deaf")):
        project.configure(f"command = {shell(script)}")
        assert project.play(Chat(message=message)).events[0].text == reply


def test_a_message_that_is_too_long_for_an_argument_is_listed(project):
    for command, listed in (('["echo", "{message}"]', True), ('["cat"]', False)):
        project.configure(f"command = {command}")
        with Bench(project.world().config) as bench:
            ran = [case.name for case in bench.plan.enumerated() if "600,000" in case.name]
            left_out = [why for name, why in bench.plan.left_out.items() if "600,000" in name]
        assert (bool(ran), ["too long for an argument" in why for why in left_out]) == (not listed, [True] * listed)


def test_only_placeholders_are_filled(project):
    words = '["echo", "<{model}>", "{conversation}", "{agent}", "{name}", "{now}"]'
    project.configure(f"command = {words}\nboot = {words}\njobs.nightly = {words}")
    events = project.play(Chat(), Chat("c2", model="backup"), Job("nightly"), Boot("host")).events
    assert [event.text.split() for event in events] == [
        ["<>", "c1", "{name}", "2031-03-03T09:00:00+00:00"],
        ["<backup>", "c2", "{name}", "2031-03-03T09:00:01+00:00"],
        ["<>", "c1", "{name}", "2031-03-03T09:00:02+00:00"],
        ["<>", "host", "{name}", "2031-03-03T09:00:03+00:00"],
    ]


def test_exits_signals_and_floods(project):
    project.configure(f"command = {shell('eval $1', '{message}')}")
    with project.world() as world:

        def run(script):
            return world.run([Chat(message=script)])

        assert run("echo hi; echo log >&2").events[0].text == "hi"
        assert run("printf '\\377'").events[0].text == "\ufffd"
        refused = run("echo out; echo err >&2; exit 3").events[0]
        assert refused.refused and refused.text.split() == ["out", "err"]
        killed = run("echo bye >&2; kill -TERM $$").trouble
        assert "killed by signal 15" in killed and killed.endswith("bye")
        assert "flooded its output" in run("yes").trouble
        assert run("sleep 60 & echo left one behind").events[0].answered


def test_a_timeout_is_no_refusal(project):
    project.configure(f"command = {shell('echo thinking; sleep 60')}\ntimeout = 0.5")
    assert project.play(Chat()).trouble == "no answer within 0.5 s (system.timeout). Its last words:\nthinking"


def test_a_crash_kills_the_turn(project):
    project.configure(f"command = {python('{here}/agent.py', '{message}')}")
    killed, _, after = project.play(Crash(Chat()), Chat()).events
    assert (killed.outcome.status, after.answered) == ("killed", True)


def test_an_error_that_comes_as_a_reply(project):
    project.configure('command = ["cat"]\nrefusal = "Error:"', IDENTITY)
    assert [event.refused for event in project.play(Chat(message="Error: lost"), Chat()).events] == [True, False]


def test_after_one_timeout_the_next_comes_sooner(project, monkeypatch):
    project.configure('command = ["true"]')
    with project.world() as world:
        assert world.run([Chat()]).events[0].answered
        limits = []

        def hang(child):
            limits.append(child._timeout)
            raise Trouble(f"no answer {TIMED_OUT}")

        monkeypatch.setattr(Child, "wait", hang)
        assert all(world.run([Chat()]).trouble for _ in range(2))
    assert limits[0] == 60 > limits[1] >= 10
