import json

import pytest
from jsonschema import Draft202012Validator

from invariants.drivers.child import Child
from invariants.onboarding.schemas import NAMES, schema
from invariants.protocol import OPERATIONS, VIEWS
from invariants.steps import Boot, Break, Chat, Direct, Job, Look, Recall, Remember, Wait, Work, Write
from tests.drivers.project import IDENTITY
from tests.onboarding.pages import DOCS, blocks, page

PUBLISHED = json.loads((DOCS / "protocol.schema.json").read_text())

# The reference behind `process`: the Python worker adds fields of its own to the wire.
BRIDGE = """
import datetime, inspect, json, sys
from system_under_test.adapter import Adapter
adapter = Adapter()
methods = inspect.getmembers(adapter, inspect.ismethod)
takes = {name: inspect.signature(method).parameters for name, method in methods if not name.startswith("_")}
for line in sys.stdin:
    call = json.loads(line)
    def send(**reply): print(json.dumps({"id": call["id"], **reply}, default=str), flush=True)
    call |= {"now": datetime.datetime.fromisoformat(call["now"]), "deliver": lambda chunk: send(chunk=chunk)}
    try:
        if call["op"] == "hello":
            send(ok={"operations": {name: [*set(fields) - {"deliver"}] for name, fields in takes.items()}})
        else:
            send(ok=getattr(adapter, call["op"])(**{name: call[name] for name in takes[call["op"]]}))
    except Exception as error:
        send(refused=str(error), status=getattr(error, "status", None))
"""


def validator(name):
    return Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": PUBLISHED["$defs"]})


def conforming(lines):
    """Validates a session, and gives the operations that were answered in it."""
    answered = set()
    for line in lines:
        Draft202012Validator(PUBLISHED).validate(line)
        if "op" in line:
            call = line
            assert set(call) == set(PUBLISHED["$defs"][f"{call['op'].title()}Call"]["properties"])
        elif "ok" in line:
            validator(f"{call['op'].title()}Result").validate(line["ok"])
            answered.add(call["op"])
    return answered


def test_the_committed_schema_is_fresh(project):
    assert json.loads(project.run("schema protocol")[1]) == PUBLISHED, "run: invariants schema protocol"


def test_the_tables_in_the_page_are_fresh(project):
    assert f"--markdown -->\n{project.run('schema protocol --markdown')[1]}<!-- end" in page("protocol")
    assert project.run("schema history --markdown")[0] == 2


def test_real_traffic_of_every_operation_conforms(project, monkeypatch):
    lines, send, read_line = [], Child.send, Child.read_line
    monkeypatch.setattr(Child, "send", lambda child, data: lines.append(data) or send(child, data))
    monkeypatch.setattr(Child, "read_line", lambda child: lines.append(read_line(child)) or lines[-1])
    project.write("bridge.py", BRIDGE)
    documents = [f"vault/documents/{name}.md" for name in ("IDENTITY", "SHARED", "PERSONA")]
    project.configure(
        'process = ["{python}", "{here}/bridge.py"]\njobs.nightly = {}',
        f'[identity]\ndocuments = {documents}\n[explicit]\nmodel = "cradle"\nhost = "studio"',
    )
    trace = project.play(
        Chat(stream=True), Chat("room", room="endless"), Chat("room", model="cradle"), Boot(), Work(),
        Direct(({"role": "user", "content": "hi"},)), Write("folder/tea.txt"), Remember("folder/tea.txt", "tea"),
        Recall("tea"), Wait(days=2), Job("nightly"), Look(tuple(VIEWS)), Break(documents[0]), Chat(),
    )  # fmt: skip
    session = [json.loads(line) for line in lines]
    assert trace.trouble is None
    assert conforming(session) == set(OPERATIONS)
    assert any("chunk" in line for line in session) and any(line.get("status") == 409 for line in session)


def test_the_session_in_the_page_conforms():
    assert conforming(json.loads(line[2:]) for line in blocks("protocol", "text")[0].splitlines()) >= {"hello", "chat"}


@pytest.mark.parametrize("line", [{"id": 1}, {"ok": 1}, {"id": 1, "ok": 1, "chunk": ""}, {"id": 1, "ok": 1, "log": ""}])
def test_the_schema_refuses_what_the_driver_refuses(line):
    assert not Draft202012Validator(PUBLISHED).is_valid(line)


@pytest.mark.parametrize("name", NAMES)
def test_each_is_a_schema(name):
    Draft202012Validator.check_schema(schema(name))
    assert not Draft202012Validator(schema(name)).is_valid({})


def test_real_files_conform(project):
    project.adapt(
        "class Adapter:\n    def start(self): pass\n    def chat(self, message): return ask(open('SOUL.md').read())",
        "",
        IDENTITY,
    )
    project.run("check --only identity.refuses")
    project.run("accept --only identity.refuses --reason later")
    for name, file in {
        "report": "reports/latest/report.json",
        "history": "reports/latest/identity.refuses.json",
        "accepted": "invariants-accepted.json",
    }.items():
        Draft202012Validator(schema(name)).validate(json.loads((project.folder / file).read_text()))
