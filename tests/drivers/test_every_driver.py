"""One behaviour, given as Python in each message, behind each of the four drivers."""

import json
import time

import psutil
import pytest

from invariants.engine.case import Case
from invariants.engine.check import Bench
from invariants.steps import Chat, Install, Restart
from tests.drivers.project import IDENTITY, inline, python


def test_a_template_home_is_filled_in_fresh_and_never_written_to(project, attach):
    project.write("home/etc/agent.json", '{"url": "{model_url}/v1", "at": "{home}", "own": "{greeting}"}')
    (project.folder / "home/blob").write_bytes(b"\xff{home}")
    project.write("precious", "mine")
    (project.folder / "home/link").symlink_to(project.folder / "precious")
    attach('template = "home"')
    filled = "[json.load(open('etc/agent.json')) == dict(url=os.environ['OPENAI_BASE_URL'], at=os.getcwd(), own='{greeting}'), str(open('blob', 'rb').read()), open('link').read(), open('link', 'w').write('x')]"  # noqa: E501
    first, _, second = project.play(Chat(message=filled), Install(), Chat(message=filled)).events
    assert json.loads(first.text) == json.loads(second.text) == [True, "b'\\xff{home}'", "mine", 1]
    assert (project.folder / "precious").read_text() == "mine"


def test_the_environment_is_the_worlds_own(project, attach, monkeypatch):
    for name in ("OPENAI_API_KEY", "PRIVATE", "WANTED"):
        monkeypatch.setenv(name, "a-real-secret")
    attach('pass_env = ["WANTED"]')
    seen = json.loads(project.play(Chat(message="dict(os.environ)")).events[0].text)
    assert (seen["HOME"], seen["WANTED"], seen["https_proxy"]) == ("{home}", "a-real-secret", "{model_url}")
    assert "PRIVATE" not in seen and "dummy" in seen["OPENAI_API_KEY"]


def test_a_job_is_prepared(project, attach):
    job = inline("import agent; os.path.exists('todo') and agent.ask(agent.soul())")
    attach(f'jobs.idle = {job}\njobs.busy = {{ run = {job}, prepare = [{{ do = "write", file = "todo" }}] }}')
    with project.world() as world:
        assert [len(world.run(world.system.job(name)).events[-1].prompts) for name in ("idle", "busy")] == [0, 1]


def test_settle_gives_background_work_to_the_turn_that_began_it(project, attach):
    project.write("later.py", "import agent; agent.ask('later')")
    attach("settle = 0.6")
    turn = project.play(Chat(message="subprocess.Popen([sys.executable, '-S', os.environ['HERE'] + '/later.py']).pid"))
    assert [request.messages[0].text for request in turn.events[0].prompts] == ["later"]


@pytest.mark.parametrize("ending", ["", "os.kill(os.getpid(), 9)"], ids=["stopped", "crashed"])
def test_no_descendant_outlives_the_run(project, attach, ending):
    project.write("pids", "")
    attach('allow_paths = ["pids"]\nsettle = 0.01')
    spawn = (
        "os.system('for how in env \"setsid env -i\"; do $how sleep 600 >/dev/null 2>&1 & echo $! >> $HERE/pids; done')"
    )
    with project.world() as world:
        world.run([Chat(message=spawn), Restart(), Chat(message=f"[{spawn}, {ending}]")])
    pids = [int(pid) for pid in (project.folder / "pids").read_text().split()]
    assert len(pids) == 4 and not world.root.exists()
    for pid in pids:
        for _ in range(1000):
            if not lives(pid):
                break
            time.sleep(0.005)
        assert not lives(pid)


def lives(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("exempt", "accused"),
    [
        ("", {"new", "job title"}),
        ('{ job = "title" }', {"new"}),
        ('{ model = "small" }', {"job title"}),
        ('{ text = "Write a title" }', {"new"}),
        ('{ job = "title", model = "small" }', {"new", "job title"}),
        ('{ job = "title" }, { model = "small", text = "Classify" }', set()),
    ],
)
def test_exemptions(project, exempt, accused):
    turn = inline("from agent import *; ask('Classify', model='small'); print(ask(soul()))")
    job = python("{here}/agent.py", "--job", "title")
    project.configure(f"command = {turn}\njobs.title = {job}", f"{IDENTITY}exempt = [{exempt}]")
    with Bench(project.world().config, ["identity.whole"]) as bench:
        tally = bench.run(Case("both", (Chat(), *bench.world.system.job("title")), ()))
    assert {violation.key.path for violation in tally.violations.values()} == accused
