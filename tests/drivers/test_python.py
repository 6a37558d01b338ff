import os
import venv

import pytest

from invariants.errors import UsageError
from invariants.steps import Break, Chat, Clock, Edit, Look, Restart, Wait
from tests.drivers.project import unwrapped

START = "class Adapter:\n    def start(self): pass\n"


@pytest.mark.parametrize(
    ("chat", "chunks"),
    [
        ("def chat(self, message): print('a log'); return message", ("hi",)),
        ("async def chat(self, message): return {'text': message}", ("hi",)),
        ("def chat(self, message): yield from message", ("h", "i")),
        ("async def chat(self, message): yield 'h'; yield 'i'", ("h", "i")),
        ("def chat(self, message, deliver): deliver('h'); deliver('i')", ("h", "i")),
        ("@staticmethod\n    def chat(message, mood='calm', **rest): return message", ("hi",)),
    ],
)
def test_ways_to_reply(project, chat, chunks):
    project.adapt(f"{START}    {chat}")
    assert project.play(Chat(message="hi")).events[0].outcome.chunks == chunks


def test_ways_to_refuse_and_to_fail(project):
    project.adapt(
        """
        import os, sys
        class Conflict(Exception): status = 409
        class Adapter:
            async def start(self): pass
            def chat(self, message):
                exec(message, globals())
                return result
        """
    )
    with project.world() as world:
        for code, text, status in (
            ("raise Conflict('busy')", "busy", 409),
            ("raise KeyError", "KeyError", None),
            ("sys.exit('lost')", "lost", None),
            ("result = {'refused': 'no', 'status': 400}", "no", 400),
        ):
            outcome = world.run([Chat(message=code)]).events[0].outcome
            assert (outcome.status, outcome.text, outcome.code) == ("refused", text, status)
        for code, told in (
            ("raise NotImplementedError", "failed in `chat`"),
            ("result = object()", "which is not JSON"),
            ("result = {'reply': 'hi'}", "unknown field `reply`"),
            ("print('bye', flush=True); os._exit(3)", "exited 3 before it replied. Its last words:\nbye"),
        ):
            assert told in world.run([Chat(message=code)]).trouble
        assert world.run([Chat(message="result = 'well'")]).events[0].text == "well"


def test_only_the_declared_exceptions_are_refusals(project):
    project.adapt(f"{START}    refusal_types = (LookupError,)\n    def chat(self, message): exec(message)")
    with project.world() as world:
        assert world.run([Chat(message="raise KeyError('lost')")]).events[0].refused
        assert "TypeError: object of type 'NoneType' has no len()" in world.run([Chat(message="len(None)")]).trouble


def test_refusal_types_must_be_exceptions(project):
    project.adapt(f"{START}    refusal_types = ['KeyError']\n    def chat(self, message): pass")
    with pytest.raises(UsageError, match="`refusal_types` must be exception classes"):
        project.play(Chat())


def test_a_hang_ends_at_the_timeout(project):
    project.adapt(f"import time\n{START}    def chat(self, message): time.sleep(int(message))", "timeout = 2")
    with project.world() as world:
        assert "no answer within 2 s" in world.run([Chat(message="60")]).trouble
        assert world.run([Chat(message="0")]).events[0].answered


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("import nowhere", "No module named 'nowhere' ({here}/adapter.py, line 2)"),
        ("class Adapter(:", "SyntaxError"),
        ("class Other: pass", "has no attribute 'Adapter'"),
        ("def Adapter(): pass", "it is not a class"),
        (f"{START}    def __init__(self, key): pass", "its constructor needs arguments"),
        (START, "offers no `chat` operation"),
        (f"{START}    def chat(self): pass", "`chat` has no `message` parameter"),
        (f"{START}    def chat(self, text): pass", "`chat` takes `text`. Name its parameters from:"),
    ],
)
def test_an_adapter_is_validated_when_loaded(project, code, told):
    project.adapt(code)
    status, output = project.run("check")
    assert status == 2 and "system.python" in output and told in unwrapped(output)


def test_a_module_level_cache_is_cold_after_a_restart_and_the_import_is_paid_once(project):
    project.adapt(
        f"import os\nSEEN = [os.urandom(8).hex()]\n{START}"
        "    def chat(self, message): SEEN.append(message); return ' '.join(SEEN)"
    )
    events = project.play(Chat(message="a"), Chat(message="b"), Restart(), Chat(message="c")).events
    imported = events[0].text.split()[0]
    assert (events[1].text, events[3].text) == (f"{imported} a b", f"{imported} c")


def test_a_persona_that_is_read_at_import_is_read_at_each_start(project):
    project.adapt(f"SOUL = soul()\n{START}    def chat(self, message): return SOUL")
    events = project.play(Chat(), Edit("SOUL.md"), Restart(), Chat(), Break("SOUL.md"), Restart(), Chat()).events
    assert [events[0].text, events[3].text] == [version.text for version in events[3].state.documents["SOUL.md"]]
    assert events[-1].refused and "SOUL.md is lost" in events[-1].text


def test_the_wall_clock_shows_the_worlds_time(project):
    project.adapt(
        f"import asyncio, datetime\n{START}"
        "    async def chat(self, message, now):\n"
        "        await asyncio.sleep(0.001)\n"
        "        return f'{datetime.datetime.now()} {now}'"
    )
    events = project.play(Chat(), Wait(days=400), Clock(zone="Asia/Seoul"), Chat()).events
    assert events[0].text == "2031-03-03 09:00:00 2031-03-03 09:00:00+00:00"
    assert events[-1].text == "2032-04-06 18:00:01 2032-04-06 18:00:01+09:00"
    over_daylight_saving = project.play(Clock(zone="America/New_York"), Chat(), Wait(hours=240), Chat()).events
    assert over_daylight_saving[-1].text == "2031-03-13 05:00:01 2031-03-13 05:00:01-04:00"


def test_views_take_dataclasses_and_a_wrong_shape_names_the_field(project):
    project.adapt(
        "import dataclasses, datetime\n"
        "Day = dataclasses.make_dataclass('Day', ['day', 'turns', 'absent'])\n"
        f"{START}    def chat(self, message): pass\n"
        "    def days(self): yield Day(datetime.date(2031, 3, 3), 2, False)\n"
        "    def memories(self): return [{'id': 7, 'text': 'tea'}]"
    )
    trace = project.play(Look(("days",)), Look(("memories",)))
    assert [(str(row.day), row.turns) for row in trace.events[0].views["days"]] == [("2031-03-03", 2)]
    assert "`memories` returned the wrong shape" in trace.trouble and "$[0].id" in trace.trouble


def test_an_adapter_in_an_environment_whose_dependencies_disagree_with_ours(project):
    venv.create("env", symlinks=os.name == "posix")
    (next(project.folder.glob("env/lib/*/site-packages")) / "msgspec.py").write_text("VERSION = 'their own'")
    project.adapt(
        f"import importlib.util, msgspec\n{START}"
        "    def chat(self, message): return f\"{msgspec.VERSION}, {importlib.util.find_spec('hypothesis')}\"",
        'interpreter = "env/bin/python"',
    )
    assert project.play(Chat()).events[0].text == "their own, None"
