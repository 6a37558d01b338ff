"""Work that a turn began and that we cut short is not green. An idle server or pool is no such work."""

import json
import shutil

import pytest

from invariants.drivers import instance
from invariants.steps import Chat, Restart
from tests.drivers.project import python, unwrapped

WORK = """
import asyncio, concurrent.futures, http.server, multiprocessing, os, queue, subprocess, sys, threading, time
from agent import ask
kept = []

def thread(work):
    threading.Thread(target=work, daemon=True).start()

def timer(seconds=60):
    kept.append(threading.Timer(seconds, ask, ["late"]))
    kept[-1].daemon = True
    kept[-1].start()

def child(code):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
    kept.append(subprocess.Popen([sys.executable, "-S", "-c", code], cwd=os.environ["HERE"], **pipes))

def pool():
    kept.append(concurrent.futures.ThreadPoolExecutor())
    kept[-1].submit(int).result()
    return kept[-1]

def consume(jobs=queue.Queue()):
    while True:
        try: jobs.get(timeout=0.1)()
        except queue.Empty: pass

def server():
    thread(http.server.HTTPServer(("127.0.0.1", 0), None).serve_forever)
"""
ASYNC = """
from work import *
class Adapter:
    async def start(self): exec(os.environ.get("AT_START", ""))
    async def chat(self, message): kept.append(eval(message)); return "done"
"""


@pytest.fixture
def work(project):
    project.write("work.py", WORK)
    return lambda code: Chat(message=f"exec({'from work import *; ' + code!r}, {{}})")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(instance, "_PATIENCE", 0.2)


def test_a_detached_child_is_unseen_until_settle_is_set(project, attach, work, impatient):
    turn = work("child('import time; time.sleep(60)')")
    attach()
    (why,) = project.play(turn, Restart()).unseen
    assert "still under way" in why and why.splitlines()[-1] == "settle = 5"
    attach("settle = 0.01")
    assert not project.play(turn).unseen


@pytest.mark.parametrize("attach", ["python", "process", "service"], indirect=True)
@pytest.mark.parametrize("code", ["timer()", "thread(lambda: time.sleep(60))"])
def test_a_thread_that_waits_for_its_time_is_unseen(project, attach, work, impatient, code):
    attach()
    assert project.play(work(code)).unseen


def test_work_that_ends_soon_is_waited_for_and_judged(project, attach, work):
    attach()
    trace = project.play(work("child('import time, agent; time.sleep(0.1); agent.ask(\"late\")')"))
    assert not trace.unseen
    assert [request.messages[0].text for event in trace.events for request in event.prompts] == ["late"]


def test_idle_servers_and_pools_are_no_work(project, attach, work):
    attach()
    idle = "pool(); server(); thread(queue.SimpleQueue().get); thread(threading.Event().wait); child('input()')"
    trace = project.play(work(idle), work("child('from work import *; server(); time.sleep(60)')"))
    assert all(event.answered for event in trace.events) and not trace.unseen


@pytest.mark.parametrize(
    ("code", "unseen"),
    [
        ("asyncio.create_task(asyncio.sleep(60))", True),
        ("asyncio.get_running_loop().call_later(60, ask, 'late')", True),
        ("thread(lambda: asyncio.run(asyncio.sleep(60)))", True),
        ("pool().submit(time.sleep, 60)", True),
        ("os.fork() or (os.setsid(), time.sleep(60))", True),
        ("asyncio.create_task(asyncio.wait_for(asyncio.Queue().get(), 60))", False),
        ("asyncio.create_task(asyncio.Event().wait())", False),
        ("thread(lambda: queue.Queue().get(timeout=60))", True),
        ("thread(consume)", False),
        ("(p := concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context('fork')), p.submit(int))", False),
        ("thread(asyncio.new_event_loop().run_forever)", False),
        ("multiprocessing.get_context('fork').Pool(1)", False),
    ],
)
def test_an_adapters_own_work(project, work, code, unseen, monkeypatch):
    monkeypatch.setattr(instance, "_PATIENCE", 0.2 if unseen else 10)
    project.adapt(ASYNC)
    trace = project.play(Chat(message=code))
    assert (trace.events[0].answered, bool(trace.unseen)) == (True, unseen)


def test_what_the_start_began_is_no_turns_work(project, work):
    at_start = "timer(); kept.append(asyncio.create_task(asyncio.sleep(60))); child('import time; time.sleep(60)')"
    project.adapt(ASYNC, f"env.AT_START = {json.dumps(at_start)}")
    trace = project.play(Chat(message="1"))
    assert trace.events[0].answered and not trace.unseen


def test_a_worker_of_the_starts_can_be_given_a_turns_work(project, work, impatient):
    project.adapt(ASYNC, 'env.AT_START = "kept.append(queue.Queue()); thread(lambda: kept[0].get()())"')
    assert project.play(Chat(message="kept[0].put(lambda: time.sleep(60))")).unseen


def test_a_migration_that_leaves_work_under_way_is_not_accepted(project, impatient):
    project.configure(f"command = {python('{here}/agent.py', '{message}')}")
    gate = "gate --before invariants.toml --after invariants.toml --only continuity.serves"
    status, output = project.run(f"{gate} --migrate 'setsid -f sleep 60'")
    assert status == 3 and "the migration left work under way" in unwrapped(output)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_timer_that_keeps_node_from_ending_is_unseen(project):
    project.write(
        "timer.js",
        """
        require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
          const { id, op, message } = JSON.parse(line);
          if (op === "chat") setTimeout(() => {}, Number(message));
          console.log(JSON.stringify({ id, ok: op === "hello" ? { operations: { start: [], chat: [] } } : null }));
        });
        """,
    )
    project.configure('process = ["node", "{here}/timer.js"]\ntimeout = 3')
    with project.world() as world:
        assert [bool(world.run([Chat(message=delay)]).unseen) for delay in ("10", "60000")] == [False, True]
