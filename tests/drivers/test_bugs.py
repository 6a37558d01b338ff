"""A programming error is not the refusal that a clause asks for."""

import pytest

from invariants.drivers.bugs import bug_in
from invariants.steps import Chat
from tests.drivers.project import inline

UNCAUGHT = 'Traceback (most recent call last):\n  File "a.py", line 9, in <module>\n    main()\n'
GROUP = "  + Exception Group Traceback (most recent call last):\n  | ExceptionGroup: tasks (1 sub-exception)\n"
LOGGED = 'Traceback (most recent call last):\n  File "a.py", line 4, in load\n    plugin()\n'


@pytest.mark.parametrize(
    ("output", "bug"),
    [
        (f"{UNCAUGHT}KeyError: 'SOUL.md'\n", "KeyError: 'SOUL.md'"),
        (f"{UNCAUGHT}\x1b[35mTypeError\x1b[0m: no\nUnclosed client session\n", "TypeError: no"),
        (f"{UNCAUGHT}KeyError: 1\n\nDuring handling of it:\n\n{UNCAUGHT}RuntimeError: SOUL.md is lost", ""),
        (f"{LOGGED}KeyError: 'plugin'\nidentity not loaded: SOUL.md\n", ""),
        (f"{UNCAUGHT}FileNotFoundError: [Errno 2] No such file or directory: 'SOUL.md'", ""),
        (f"{UNCAUGHT}agent.MissingKeyError: SOUL.md", ""),
        ("a.js:1\nx.y\n  ^\n\nTypeError: x is null\n    at a.js:1:3\n\nNode.js v26.1.0\n", "TypeError: x is null"),
        ("TypeError: fetch failed\n    at a.js:1:3 {\n  [cause]: Error\n}\n", ""),
        ("TypeError [ERR_ENCODING]: The encoded data was not valid for encoding utf-8", ""),
        (
            "panic: runtime error: index out of range\n\ngoroutine 1:\nmain.main()",
            "panic: runtime error: index out of range",
        ),
        ("java.lang.NullPointerException\n\tat A.main(A.java:3)", "java.lang.NullPointerException"),
        (f"{UNCAUGHT}KeyError: 'plugin'\nRefusing: SOUL.md is empty\n", ""),
        (f"{GROUP}    | AttributeError: x\n    +------\n", "AttributeError: x"),
        (f"{GROUP}    | RuntimeError: SOUL.md is lost\n    +------\n", ""),
        ("AggregateError: All\n    at a.js:1 {\n  [errors]: [\n    TypeError: x\n  ]\n}\n", "TypeError: x"),
        ("Cannot read properties of undefined", "Cannot read properties of undefined"),
        ("SOUL.md is empty, which once gave a KeyError: mend it", ""),
    ],
)
def test_what_a_program_printed(output, bug):
    assert bug_in(output) == bug


def test_in_a_command_it_leaves_only_the_clauses_about_refusing_in_doubt(project):
    turn = "import agent; print(agent.ask(agent.soul() if os.path.exists('SOUL.md') else None + 'stock'))"
    project.configure(f"command = {inline(turn)}")
    project.write(
        "lost.json", '{"format": 1, "steps": [{"do":"chat"}, {"do":"break","file":"SOUL.md"}, {"do":"chat"}]}'
    )
    status, output = project.run("replay lost.json")
    assert status == 3 and "TypeError" in output
    assert project.verdicts() == {
        "identity.whole": "held",
        "identity.serves": "held",
        "identity.refuses": "inconclusive",
        "identity.names-cause": "inconclusive",
    }


@pytest.mark.parametrize(
    ("declared", "raised", "bug"),
    [
        ("", "KeyError('x')", "KeyError: 'x'"),
        ("", "Lost('x')", ""),
        ("", "ExceptionGroup('tasks', [OSError(), TypeError('x')])", "TypeError: x"),
        ("refusal_types = KeyError", "KeyError('x')", ""),
    ],
)
def test_an_adapter_may_mean_it(project, declared, raised, bug):
    project.adapt(
        f"""
        class Lost(KeyError): pass
        class Adapter:
            {declared}
            def start(self): pass
            def chat(self, message): raise {raised}
        """
    )
    outcome = project.play(Chat()).events[0].outcome
    assert (outcome.status, outcome.bug) == ("refused", bug)


def test_a_service_shows_it_in_its_log_or_its_answer(project):
    logs = f"import http.server as h; h.BaseHTTPRequestHandler.log_request = lambda self, code: code == 500 and print({LOGGED + 'KeyError: 1'!r}, file=sys.stderr)"  # noqa: E501
    project.configure(f"service = {inline(f'{logs}; import server', '{port}')}")
    assert project.play(Chat(message="raw 500 text/html Internal Server Error")).events[0].outcome.bug == "KeyError: 1"
    project.configure(f"service = {inline('import server', '{port}')}")
    answers = ['500 application/json {"error": {"message": "NameError: x"}}', "503 text/plain SOUL.md is lost"]
    events = project.play(*(Chat(message=f"raw {answer}") for answer in answers)).events
    assert [event.outcome.bug for event in events] == ["NameError: x", ""]
