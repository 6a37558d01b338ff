import re

import pytest

from tests.drivers.project import IDENTITY, inline, python, unwrapped

ADAPTER = """
import os, socket

def via_server(request):
    host, port = os.environ["http_proxy"].removeprefix("http://").split(":")
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(request + b" HTTP/1.1\\r\\nConnection: close\\r\\n\\r\\n")
        connection.recv(1000)

class Adapter:
    def start(self): pass
    def chat(self, message, conversation): return %s
    def job(self, name, now): %s
"""
TURN = "ask(soul(), message)"


def doctor(project, line=""):
    """Other invariants come and go, and the number of cases with the specifications."""
    status, output = project.run(f"doctor {line}")
    assert max(map(len, output.splitlines())) <= 80
    output = re.sub(r"(with their tables:).*?\n\n", r"\1 ...\n\n", output, flags=re.S)
    return f"{re.sub(r'[0-9,]+ enumerated', 'N enumerated', output)}exit {status}"


def test_a_healthy_system(project, snapshot):
    jobs = "jobs.nightly = {}\njobs.tidy = { calls_model = false }"
    project.adapt(ADAPTER % (TURN, "name == 'nightly' and ask(soul())"), jobs)
    assert doctor(project) == snapshot


def test_the_mistakes_of_jobs(project, snapshot):
    job = """
        if name == "sulky": raise RuntimeError("no such table")
        if name == "unfinished": raise SystemExit(os._exit(5))
        if name == "title": ask("Write a title.")
        if name == "quiet" or (name == "nightly" and now.day > 3): ask(soul())"""
    jobs = "".join(f"jobs.{name} = {{}}\n" for name in ("idle", "sulky", "unfinished", "title", "nightly"))
    jobs += 'jobs.quiet = { calls_model = false }\njobs.unready = { prepare = [{ do = "work" }] }'
    project.adapt(ADAPTER % (TURN, job), jobs)
    assert doctor(project) == snapshot


def test_an_ignored_base_url(project, snapshot):
    project.configure('command = ["echo", "Hello from a real model."]')
    assert doctor(project) == snapshot


def test_logs_on_the_protocols_stream(project, snapshot):
    project.configure("""process = ["sh", "-c", "echo Starting up; cat >/dev/null"]""")
    assert doctor(project) == snapshot


@pytest.mark.parametrize(
    ("turn", "status", "told"),
    [
        ("ask('You are helpful.')", 3, "SOUL.md did not reach the model whole"),
        ("ask(soul()[:200])", 3, "cut: SOUL.md"),
        # The model server is the proxy, and refuses these itself: nothing leaves loopback.
        ("via_server(b'CONNECT localhost:11434')", 3, "meant for localhost:11434 was refused, and it may have been"),
        (f"via_server(b'CONNECT localhost:1') or {TURN}", 3, 'ignore = ["localhost:1"]'),
        (
            f"via_server(b'CONNECT eu.posthog.com:443') or {TURN}",
            0,
            "note traffic meant for eu.posthog.com:443 was refused",
        ),
        (f"via_server(b'GET /v9/moods') or {TURN}", 0, "did not understand GET /v9/moods"),
        (f"{TURN} and 'Sorry, something went wrong.'", 0, "set `refusal`"),
        (f"[{TURN} for _ in range(8)][0]", 0, "and 2 more (--full shows all)"),
    ],
)
def test_the_mistakes_of_a_turn(project, turn, status, told):
    project.adapt(ADAPTER % (turn, "pass"))
    output = unwrapped(doctor(project))
    assert told in output and output.endswith(f"exit {status}")


def test_an_import_that_touches_the_home(project):
    for setting, noted in (("", True), ("reuse = true", False)):
        project.adapt("soul()\n" + ADAPTER % (TURN, "pass"), setting)
        output = unwrapped(doctor(project))
        assert ("imported again at each start" in output) == noted and output.endswith("exit 0")


def test_work_between_steps(project):
    project.adapt(ADAPTER % (TURN, "pass") + "    def stop(self): ask(soul())")
    assert "Set `settle`" in unwrapped(doctor(project))


def test_a_service_with_another_endpoint(project):
    project.configure(f'service = {python("{here}/server.py", "{port}")}\nhttp.path = "/nowhere"')
    output = doctor(project)
    assert "refused (404)" in output and "system.http.path" in output and output.endswith("exit 3")


def test_full_shows_the_messages_and_no_escape(project):
    project.adapt(ADAPTER % ("ask(soul(), '\\x1b[2Jgreetings')", "pass"))
    assert "user: \\x1b[2Jgreetings" in doctor(project, "--full")


def test_several_documents_and_an_exempt_request(project):
    turn = inline("from agent import *; ask('Classify'); print(ask(soul() + open('RULES.md').read()))")
    tables = '[identity]\ndocuments = ["SOUL.md", "RULES.md"]\nexempt = [{ text = "Classify" }]'
    project.configure(f"command = {turn}", tables)
    output = doctor(project)
    assert "absent: SOUL.md, RULES.md" in output and "whole: all 2 documents" in output and output.endswith("exit 0")


@pytest.mark.parametrize(
    ("tables", "check", "told"),
    [
        ("", "", "no invariant is claimed"),
        (IDENTITY, 'require = ["identity.boot"]', "check.require pins what does not apply: identity.boot"),
        ("[own]", 'modules = ["own.py"]', "[own] is claimed, but none of its clauses applies"),
        ('[explicit]\nmodel = "cradle"', "", "explicit.never-automatic is violated in a healthy home"),
    ],
)
def test_the_mistakes_of_claims(project, tables, check, told):
    project.write(
        "own.py",
        """
        from invariants.api import Invariant, Table
        invariant = Invariant("own", "own", Table)
        @invariant.clause("days", needs=["days"])
        def days(trace, settings):
            "It has days."
        """,
    )
    turn = "ask('', model='cradle')" if "explicit" in tables else TURN if tables == IDENTITY else "ask('')"
    project.adapt(ADAPTER % (turn, "pass"), "", tables, check)
    output = unwrapped(doctor(project))
    assert told in output and output.endswith("exit 3")
