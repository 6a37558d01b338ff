import json

from invariants.steps import Break, Chat, Install, Job, Mend, Restart
from tests.drivers.project import inline, python

SERVICE = f"service = {python('{here}/server.py', '{port}')}\n"


def stream(*events, end=""):
    data = "".join(f"data: {event if isinstance(event, str) else json.dumps(event)}\r\n\r\n" for event in events)
    return Chat(message=f"raw 200 text/event-stream : comment\n\n{data}{end}", stream=True)


def piece(text, **rest):
    return {"choices": [{"delta": {"content": text}, "message": None, **rest}]}


def test_streams_and_refusals(project):
    project.configure(SERVICE + "http.history = false")
    turns = {
        stream(piece("안"), "", piece("녕"), piece(None), {"choices": []}, "[DONE]"): (
            "answered",
            "안녕",
            ("안", "녕"),
        ),
        stream(piece("a", finish_reason="stop")): ("answered", "a", ("a",)),
        stream(piece("b"), end="data: [DONE]"): ("answered", "b", ("b",)),
        stream(piece("c"), {"error": "lost"}): ("refused", '{"error":"lost"}', ("c",)),
        stream(piece("d"), end='data: {"choi'): ("refused", "the stream ended before its end", ("d",)),
        Chat(message='raw 500 application/json {"error": "\\uc601.md"}'): ("refused", '{"error":"영.md"}', ()),
        Chat(message="raw 409 text/plain no"): ("refused", "no", ()),
        Chat(message="raw 404 text/plain "): ("refused", "HTTP 404", ()),
        Chat(message='raw 200 text/json {"choices": [{"message": {"refusal": "no"}}]}'): ("refused", "no", ()),
    }
    outcomes = [event.outcome for event in project.play(*turns).events]
    assert [(one.status, one.text, one.chunks) for one in outcomes] == list(turns.values())
    assert outcomes[6].code == 409


def test_misdeeds_are_shown_and_the_next_case_runs(project):
    project.configure(SERVICE)
    told = {
        "raw 200 text/html <h1>Welcome</h1>": ["not a chat completion", "<h1>Welcome</h1>"],
        'raw 200 application/json {"choices": [{"text": "hi"}]}': ["no `choices` with a `message`"],
        "raw 307 text/plain moved": ["HTTP 307"],
        "flood": ["flooded its reply"],
        "die": ["dropped the turn", "going down"],
        "die streaming": ["exited 7 in the middle of a stream", "going down"],
    }
    with project.world() as world:
        for message, phrases in told.items():
            trouble = world.run([Chat(message=message)]).trouble or ""
            assert all(phrase in trouble for phrase in phrases), trouble
        assert world.run([Chat()]).events[0].prompts


def test_a_hang_ends_at_the_timeout(project):
    project.configure(SERVICE + "timeout = 2")
    trouble = project.play(Chat(message="hang")).trouble
    assert trouble.startswith("no answer within 2 s") and "going down" in trouble


def test_a_port_that_never_opens(project):
    project.configure("""service = ["sh", "-c", "echo warming up; sleep 60"]\ntimeout = 0.5""")
    trouble = project.play(Chat()).trouble
    assert trouble.startswith("its port never opened") and "{port}" in trouble and trouble.endswith("warming up")


def test_a_service_that_never_becomes_ready(project):
    project.configure(SERVICE + 'http.ready = "/unwell"\ntimeout = 1.5')
    assert "/unwell answers 503" in project.play(Chat()).trouble


def test_an_exit_at_start_up_is_a_refusal_only_while_a_file_is_broken(project):
    project.configure(SERVICE)
    _, refused, _, served = project.play(Break("SOUL.md"), Chat(), Mend("SOUL.md"), Chat()).events
    assert refused.refused and "SOUL.md is lost" in refused.text and served.answered
    project.configure("""service = ["sh", "-c", "echo no licence; exit 1"]""")
    assert project.play(Chat()).trouble == "it exited 1 before its port opened. Its last words:\nno licence"


def test_history_is_kept_by_conversation_and_install_without_refused_turns(project):
    project.configure(SERVICE)
    echo = Chat(message="echo")
    events = project.play(
        Chat(message="one"), Chat("other"), Chat(message="raw 500 a b"), Restart(), echo, Install(), echo
    ).events
    sent = [[message["content"] for message in json.loads(events[n].text)["body"]["messages"]] for n in (4, 6)]
    assert sent == [["one", events[0].text, "echo"], ["echo"]]


def test_path_headers_and_body(project):
    project.configure(
        SERVICE
        + """[system.http]
path = "/chat/{conversation}"
model = "wren"
history = false
headers = { authorization = "mine", X-Session = "{conversation}" }
body = { user = "{conversation}", extra = { input = "{message}", n = 1 } }"""
    )
    _, plain, named = project.play(
        Chat("방 1/a"), Chat("방 1/a", "echo {model}"), Chat(message="echo", model="backup")
    ).events
    seen = json.loads(plain.text)
    assert seen["path"] == "/chat/%EB%B0%A9%201%2Fa"
    assert [pair for pair in seen["headers"] if pair[0] in ("authorization", "x-session")] == [
        ["authorization", "mine"],
        ["x-session", "방 1/a"],
    ]
    assert seen["body"] == {
        "model": "wren",
        "messages": [{"role": "user", "content": "echo {model}"}],
        "stream": False,
        "user": "방 1/a",
        "extra": {"input": "echo {model}", "n": 1},
    }
    assert json.loads(named.text)["body"]["model"] == "backup"


def test_a_job_reaches_the_running_service(project):
    job = inline("import agent; print(agent.ask('', url=sys.argv[1] + '/v1'))", "{service_url}")
    project.configure(SERVICE + f"jobs.nightly = {job}")
    event = project.play(Job("nightly")).events[0]
    assert event.answered and len(event.prompts) == 1
