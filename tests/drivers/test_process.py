import pytest

from invariants.steps import Break, Chat, Crash, Job, Look, Restart
from tests.drivers.project import python, unwrapped

SPEAKER = f"process = {python('{here}/speaker.py')}\n"


@pytest.mark.parametrize(
    ("misdeed", "told"),
    [
        ("print('Loading...', flush=True)", "not JSON (send logs to standard error): Loading..."),
        ("os.write(1, b'\\xff\\xfe\\n')", "not JSON"),
        ("print('{\"id\": 3, oops', flush=True)", "not JSON (JSON is malformed"),
        ("print('{\"level\": 30}', flush=True)", 'send logs to standard error): {"level": 30}'),
        ("send(text='hi')", 'unknown field `text`): {"id": 4, "text": "hi"}'),
        ("send()", "exactly one of"),
        ("send(ok='a', refused='b')", "exactly one of"),
        ("send(ok='hi', id=99)", 'wrong id (expected 4): {"id": 99'),
        ("send(ok={'reply': 'hi'})", 'unknown field `reply`. It returned: {"reply":"hi"}'),
        ("send(ok=[1])", "`chat` returned the wrong shape"),
        ("send(error='no glue')", "failed in `chat`: no glue"),
        ("print('{\"id\": 4, \"ok', end=''); sys.exit(0)", 'exited 0 before it replied. Its last words:\n{"id": 4'),
        ("sys.exit(4)", "exited 4 before it replied"),
        ("os.kill(os.getpid(), 9)", "killed by signal 9"),
        ("while True: os.write(1, b'x' * 65536)", "flooded its output"),
        ("while True: os.write(2, b'last words' * 6553)", "flooded its output"),
        ("while True: send(chunk='x' * 65536)", "flooded its output"),
    ],
)
def test_a_misdeed_is_shown_with_the_last_output_and_the_next_case_runs(project, misdeed, told):
    project.configure(SPEAKER)
    with project.world() as world:
        trouble = world.run([Chat(message=f"!{misdeed}")]).trouble
        assert told in trouble
        assert "last words" in trouble.partition("Its last words:")[2]
        assert len(trouble) < 4000
        assert world.run([Chat()]).events[0].answered


def test_a_hang_ends_at_the_timeout(project):
    project.configure(SPEAKER + "timeout = 1")
    with project.world() as world:
        trouble = world.run([Chat(message="!import signal; signal.pause()")]).trouble
        assert trouble == "no answer within 1 s (system.timeout). Its last words:\nlast words"
        assert world.run([Chat()]).events[0].answered


def test_replies(project):
    project.configure(SPEAKER)
    streamed, labelled, refused, spaced = project.play(
        Chat(message="!send(chunk='안'); send(chunk='녕'); send(ok='not read')"),
        Chat(message="!send(ok={'text': 'hi', 'label': 'Wren'})"),
        Chat(message="!send(chunk='Hal'); send(refused='no', status=409)"),
        Chat(message="!print(); print('{\"id\": %d, \"ok\": null}' % call['id'], end='\\r\\n', flush=True)"),
    ).events
    assert (streamed.text, streamed.outcome.chunks) == ("안녕", ("안", "녕"))
    assert (labelled.delivered, labelled.outcome.label) == ("hi", "Wren")
    assert (refused.refused, refused.text, refused.delivered, refused.outcome.code) == (True, "no", "Hal", 409)
    assert (spaced.answered, spaced.text) == (True, "")


def test_a_restart_is_a_stop_and_a_crash_is_not(project):
    project.configure(SPEAKER + """env.STOP = "open('stops', 'a').write('x'); send(ok=None)" """)
    stops = Chat(message="!send(ok=open('stops').read())")
    events = project.play(Chat(), Restart(), stops, Crash(Chat()), stops).events
    assert [events[2].text, events[3].outcome.status, events[-1].text] == ["x", "killed", "x"]


def test_an_exit_at_start_up_is_a_refusal_only_while_a_file_is_broken(project):
    project.configure(SPEAKER + 'env.START = "agent.soul(); send(ok=None)"')
    turn = project.play(Break("SOUL.md"), Chat()).events[-1]
    assert turn.refused and "SOUL.md is lost" in turn.text
    project.configure(SPEAKER + 'env.START = "sys.exit(1)"')
    assert "exited 1 before it replied" in project.play(Chat()).trouble


def test_start_gets_the_options_and_a_job_its_name(project):
    project.configure(
        SPEAKER
        + """options = { paths = ["{home}/a"], depth = 2 }
env.START = "start = call; send(ok=None)"
env.JOB = "send(ok=[start['options'], call['name'], start['home']])"
jobs.nightly = {}"""
    )
    options, name, home = project.play(Job("nightly")).events[0].outcome.value
    assert (options, name) == ({"paths": [f"{home}/a"], "depth": 2}, "nightly")


def test_a_view_of_the_wrong_shape_names_the_field(project):
    project.configure(
        SPEAKER
        + """env.OFFER = '{"start": [], "chat": [], "days": []}'
env.DAYS = "send(ok=[dict(day='2031-03-03', turns='two', absent=False)])" """
    )
    assert "$[0].turns" in project.play(Look(("days",))).trouble


@pytest.mark.parametrize(
    ("setting", "status", "told"),
    [
        ("""env.OFFER = '{"start": []}'""", 2, "system.process: the system offers no `chat` operation"),
        ("""env.OFFER = '{"start": [], "chat": []}'\njobs.nightly = {}""", 2, "offers no `job` operation"),
        ("""env.OFFER = '{"start": [], "chat": [], "dais": []}'""", 2, "Did you mean `days`?"),
        ("""env.OFFER = '{"start": [], "chat": ["modle"]}'""", 2, "Did you mean `model`?"),
        ("""env.HELLO = "send(refused='too new')" """, 3, "it refused `hello`: too new"),
        ("""env.HELLO = "send(ok=['chat'])" """, 3, "`hello` returned the wrong shape"),
    ],
)
def test_a_wrong_greeting(project, setting, status, told):
    project.configure(SPEAKER + setting)
    found, output = project.run("check")
    assert found == status and told in unwrapped(output)
