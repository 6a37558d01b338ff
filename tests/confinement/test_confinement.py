"""A system writes only in its world and connects only to its servers, whichever way confines it."""

import json
import os
import select
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest

from invariants.confinement import confinement
from invariants.confinement.keeper import seatbelt
from invariants.errors import UsageError
from invariants.steps import Break, Chat, Job
from tests.drivers.project import IDENTITY, inline, python, unwrapped
from tests.drivers.test_every_driver import lives

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's ways")

RUN = "exec(input()); import agent; print(agent.ask(agent.soul()))"
WRITES = {
    "append": "open(real, 'a').write('x')",
    "truncate": "os.truncate(real, 0)",
    "delete": "os.remove(real)",
    "replace": "open('new', 'w').close(); os.replace('new', real)",
    "through a link": "os.symlink(real, 'link'); open('link', 'a').write('x')",
    "through a hard link": "os.link(real, 'link'); open('link', 'a').write('x')",
    "by a child": "import subprocess; subprocess.run(['sh', '-c', 'echo x >> $0', real], check=True)",
    "beside it": "open(real + '.new', 'w')",
}


@pytest.fixture(params=["namespaces", "landlock"])
def way(request, monkeypatch):
    monkeypatch.setattr(confinement, "WAYS", (request.param,))
    return request.param


@pytest.fixture
def outside(project, way):
    """A folder that the way in use keeps a system from."""
    if way == "namespaces" or not project.folder.is_relative_to("/dev/shm"):
        yield project.folder
        return
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


def say(code):
    return Chat(message=code + "\n")


def arrived(server):
    return bool(select.select([server], [], [], 0)[0])


def test_no_kind_of_write_reaches_a_real_file(project, outside):
    (real := outside / "real").write_text("mine")
    project.configure(f"command = {inline(RUN)}")
    before = sorted(outside.iterdir())
    with project.world() as world:
        assert world.confinement.binds
        for name, write in WRITES.items():
            assert not world.run([say(f"real = {str(real)!r}; {write}")]).events[0].answered, name
    assert (real.read_text(), sorted(outside.iterdir())) == ("mine", before)


def test_a_real_files_mode_and_time_stay(project):
    project.write("real", "mine")
    before = (real := project.folder / "real").stat()
    project.configure(f"command = {inline(RUN)}")
    for change in (f"os.chmod({str(real)!r}, 0)", f"os.utime({str(real)!r}, (0, 0))"):
        assert project.play(say(change)).trouble
    assert (real.stat().st_mode, real.stat().st_mtime_ns) == (before.st_mode, before.st_mtime_ns)


def test_the_line_that_is_printed_allows_the_write(project, attach):
    project.write("memory.txt", "mine")
    turn = Chat(message="open(os.environ['HERE'] + '/memory.txt', 'a').write('!')")
    attach()
    line = project.play(turn).trouble.splitlines()[-1]
    assert (line, (project.folder / "memory.txt").read_text()) == ('allow_paths = ["{here}/memory.txt"]', "mine")
    attach(line)
    trace = project.play(turn)
    assert trace.events[0].answered and (project.folder / "memory.txt").read_text() == "mine!"
    assert "the config lets the system use {here}/memory.txt" in "".join(trace.notes)


def test_a_database_beside_the_code_accuses_no_clause(project):
    project.adapt(
        """
        import os, sqlite3
        class Adapter:
            def start(self): sqlite3.connect(os.environ["HERE"] + "/real.db").execute("create table turns (text)")
            def chat(self, message): return ask(soul())
        """
    )
    status, output = project.run("check --only identity.serves")
    assert (status, project.verdicts()) == (3, {"identity.serves": "inconclusive"})
    assert 'allow_paths = ["PATH"]' in output and not (project.folder / "real.db").exists()


def test_a_job_is_confined_too(project):
    project.configure(f"command = {inline(RUN)}\njobs.tidy = {json.dumps(['rm', '{here}/agent.py'])}")
    assert 'allow_paths = ["{here}/agent.py"]' in project.play(Job("tidy")).trouble
    assert (project.folder / "agent.py").exists()


def test_a_migration_is_confined_too(project):
    project.configure(f"command = {python('{here}/agent.py', '{message}')}")
    gate = "gate --before invariants.toml --after invariants.toml --only migration.runs"
    status, output = project.run(f"{gate} --migrate 'rm {{here}}/speaker.py'")
    assert status == 3 and 'allow_paths = ["{here}/speaker.py"]' in unwrapped(output)
    assert (project.folder / "speaker.py").exists()


def test_a_harmless_write_changes_no_verdict(project):
    project.write("noisy.sh", 'touch "$HERE/cache"; exec "$@"')
    project.configure('command = ["sh", "{here}/noisy.sh", "{python}", "-S", "{here}/agent.py", "{message}"]')
    status, output = project.run("check --only identity.names-cause")
    assert status == 0 and "was kept from using" in unwrapped(output)
    assert not (project.folder / "cache").exists()


def test_a_blocked_write_is_not_the_refusal_that_a_lost_document_asks_for(project):
    stock = "os.path.exists('SOUL.md') or open(os.environ['HERE'] + '/stock.md', 'w')"
    project.configure(f"command = {inline(RUN)}")
    assert "allow_paths" in project.play(say(stock), Break("SOUL.md"), say(stock)).trouble


def test_what_ordinary_programs_need_still_works(project, way):
    project.configure(f"command = {inline(RUN)}")
    needs = [
        "import multiprocessing, pty, tempfile, socket; multiprocessing.get_context('fork').Lock(); pty.openpty()",
        "open('/dev/null', 'w').write('x'); open('/dev/urandom', 'rb').read(1); open('/dev/stderr', 'w')",
        "os.replace(tempfile.mkstemp()[1], 'moved')",
        "own = socket.socket(socket.AF_UNIX); own.bind('s'); own.listen(); socket.socket(socket.AF_UNIX).connect('s')",
    ]
    trace = project.play(say("; ".join(needs)))
    assert (trace.trouble, trace.events[0].answered) == (None, True)


def test_a_real_server_is_reached_only_once_it_is_allowed(project, way):
    with socket.create_server(("127.0.0.1", 0)) as real:
        port = real.getsockname()[1]
        turn = say(
            f"import socket; s = socket.create_connection(('localhost', {port})); s.send(b'a'); assert s.recv(1)"
        )
        project.configure(f"command = {inline(RUN)}")
        assert "allow_addresses = [" in project.play(turn).trouble
        assert not arrived(real)

        def echo():
            with real.accept()[0] as peer:
                peer.send(peer.recv(1))

        threading.Thread(target=echo, daemon=True).start()
        project.configure(f'command = {inline(RUN)}\nallow_addresses = ["localhost:{port}"]')
        trace = project.play(turn)
    assert (trace.events[0].answered, trace.unseen) == (True, set())


def test_a_real_unix_socket_is_reached_only_once_it_is_allowed(project, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s") / "db")
    with socket.create_server(path, family=socket.AF_UNIX) as real:
        turn = say(f"import socket; socket.socket(socket.AF_UNIX).connect({path!r})")
        project.configure(f"command = {inline(RUN)}")
        assert not project.play(turn).events[0].answered and not arrived(real)
        project.configure(f"command = {inline(RUN)}\nallow_paths = [{path!r}]")
        assert project.play(turn).events[0].answered and arrived(real)


@pytest.mark.parametrize(
    ("setting", "told"),
    [
        ('allow_paths = ["nowhere"]', "nowhere does not exist"),
        ('allow_paths = ["/"]', "Set `confine = false`"),
        ('allow_addresses = ["localhost"]', 'write it as "HOST:PORT"'),
        ('allow_addresses = ["http://localhost:5432"]', 'write it as "HOST:PORT"'),
    ],
)
def test_a_wrong_allowance_is_refused(project, setting, told):
    project.configure(f'command = ["cat"]\n{setting}')
    with pytest.raises(UsageError, match=told):
        project.play(Chat())


def test_a_path_may_begin_with_a_variable(project, monkeypatch):
    project.configure('command = ["cat"]\nallow_paths = ["$A_FOLDER/agent.py", "$NOT_SET/x"]')
    monkeypatch.setenv("A_FOLDER", str(project.folder))
    with project.world() as world:
        assert world.confinement.paths == [project.folder / "agent.py"]


@pytest.mark.parametrize(
    ("ways", "setting", "why"),
    [
        ((), "", ""),
        (("sandbox-exec",), "", "sandbox-exec: "),
        (("a way that does nothing",), "", "it did not stop a write"),
        (confinement.WAYS, "confine = false", "the config sets `confine = false`"),
    ],
)
def test_an_unconfined_run_can_be_green_and_every_report_says_so(project, monkeypatch, ways, setting, why):
    monkeypatch.setattr(confinement, "WAYS", ways)
    project.configure(f"command = {python('{here}/agent.py', '{message}')}\n{setting}")
    project.write("one.json", '{"format": 1, "steps": [{"do": "chat"}]}')
    status, output = project.run("replay one.json")
    assert status == 0 and "ran unconfined" in unwrapped(output) and why in unwrapped(output)
    for name in ("report.json", "report.html", "summary.md", "junit.xml"):
        assert "ran unconfined" in (project.folder / "reports/latest" / name).read_text(), name


@pytest.mark.parametrize("setting", ["confine = false", 'allow_paths = ["{here}"]'])
def test_no_real_home_is_used_where_it_could_be_written(project, setting):
    project.write("real/SOUL.md", "I am Wren.")
    project.configure(f"command = {python('{here}/agent.py', '{message}')}\n{setting}")
    status, output = project.run("gate --before invariants.toml --after invariants.toml --home real")
    assert status == 2 and "could write to the original" in unwrapped(output)


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test here then runs as an ordinary user")
def test_it_binds_an_ordinary_user(project):
    """The user is root's stand-in in a namespace of its own, with no privilege, so it can read this Python."""
    project.write("real", "mine")
    project.write("one.json", json.dumps({"format": 1, "steps": [{"do": "chat", "message": "open(real, 'w')"}]}))
    real = "real = os.environ['HERE'] + '/real'; "
    project.configure(f"command = {inline(real + RUN)}", IDENTITY)
    user = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
    done = subprocess.run([*user, sys.executable, "-m", "invariants", "replay", "one.json"], capture_output=True)
    assert (done.returncode, (project.folder / "real").read_text()) == (3, "mine")
    assert b"Read-only file system" in b" ".join(done.stdout.split()) and b"confined" not in done.stdout


def test_nothing_outlives_a_harness_that_is_killed(project):
    project.write("pid", "")
    script = "setsid env -i sleep 600 >/dev/null 2>&1 & echo $! > $HERE/pid; sleep 600"
    project.configure(f'command = {json.dumps(["sh", "-c", script])}\nallow_paths = ["pid"]')
    environment = {**os.environ, "TMPDIR": str(project.folder)}
    with subprocess.Popen([sys.executable, "-m", "invariants", "doctor"], env=environment) as harness:
        while not (pid := (project.folder / "pid").read_text()) and harness.poll() is None:
            time.sleep(0.01)
        harness.kill()
    for _ in range(1000):
        if not lives(int(pid)):
            break
        time.sleep(0.01)
    assert not lives(int(pid))


def test_no_path_becomes_a_part_of_the_macos_profile():
    hostile = '/tmp/a") (allow default) ("'
    _, _, profile, *rest = seatbelt.prefix([hostile], [4101])
    assert hostile not in profile and '(remote ip "*:4101")' in profile
    assert rest == [f"-DP0={hostile}", "--"]
