import json
import resource
import subprocess
import sys

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from invariants.config import config_from
from invariants.errors import UsageError
from invariants.history import dump_history, load_history
from invariants.inputs import convert
from invariants.steps import Break, Chat, Crash, Repeat, Step, Together

SYSTEM = '[system]\ncommand = ["{python}", "-c", "pass"]\n'
IDENTITY = '[identity]\ndocuments = ["SOUL.md"]\n'


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (SYSTEM + "tiemout = 5\n" + IDENTITY, "system: unknown key `tiemout`. Did you mean `timeout`?"),
        (SYSTEM + 'timeout = "5"\n' + IDENTITY, "system.timeout: expected `float`, got `str`"),
        (SYSTEM + "[identiy]", "unknown table or key `identiy`. Did you mean `identity`?"),
        (SYSTEM + IDENTITY + '[check.reach]\n"identity.hole" = []', "Did you mean `identity.whole`?"),
        (SYSTEM + IDENTITY + '[check.reach]\n"identity.whole" = ["retry on 429"]', "Did you mean `retry after 429`?"),
        (SYSTEM + IDENTITY + '[check.reach]\n"identity.boot" = ["new"]', "no path `new`. It has none to pin."),
        (SYSTEM + IDENTITY + 'manifest = "../hashes"', "manifest: '../hashes' is not a path inside the home"),
        (SYSTEM + '[explicit]\nmodel = "x"\njournal = "/var/log"', "journal: '/var/log' is not a path inside the home"),
        (
            SYSTEM + IDENTITY + 'causes.mising = "E1"',
            "causes: invalid value 'mising'. Did you mean `missing`?",
        ),
        (SYSTEM + IDENTITY + 'causes.store = "E1"', "`store` is never tried without `stores`"),
        (SYSTEM + '[explicit]\nmodel = "x"\nstatuses.room = 200', "expected `int` >= 400"),
        (SYSTEM + "[safeguard]\nhidden = []\nstrips = true", "`hidden` lists no tags to strip"),
        (
            SYSTEM + '[safeguard]\nfinish_reason = false\ncauses.length = "E1"',
            "`length` is never tried without `finish_reason = true`",
        ),
        (SYSTEM + "[identity]", "identity: `documents` is missing"),
        (SYSTEM + "[identity]\ndocuments = []", "identity.documents: expected `array` of length >= 1"),
        (SYSTEM + '[identity]\ndocuments = ["../SOUL.md"]', "documents: '../SOUL.md' is not a path inside the home"),
        (SYSTEM + '[identity]\ndocuments = ["/etc/motd"]', "is not a path inside the home"),
        (SYSTEM + '[identity]\ndocuments = ["a", "a/b"]', "is the folder of another document"),
        (SYSTEM + IDENTITY + 'stores = ["."]', "stores: '.' is not a path inside the home"),
        (SYSTEM + IDENTITY + "exempt = [{}]", "an exemption needs"),
        (SYSTEM + IDENTITY + 'exempt = [{ job = "x" }]', "identity.exempt[0].job: [system.jobs] has no job `x`"),
        (SYSTEM + IDENTITY + 'exempt = [{ txet = "x" }]', "Did you mean `text`?"),
        (SYSTEM + 'models = ["c"]\n[explicit]\nmodel = "c"', "`c` is explicit-only"),
        (SYSTEM + 'python = "a:B"\n' + IDENTITY, "give exactly one of python, command, process, service"),
        (SYSTEM + 'template = "nowhere"\n' + IDENTITY, "system.template: nowhere is not a folder"),
        (SYSTEM + 'folder = "../x"\n' + IDENTITY, "is not a path inside the home"),
        (SYSTEM + "jobs = { nightly = {} }\n" + IDENTITY, "system.jobs.nightly: `run` is missing"),
        (SYSTEM + 'env = { A = "{model_ulr}" }\n' + IDENTITY, "Did you mean `{model_url}`?"),
        (SYSTEM + IDENTITY + '[check]\nrequire = ["identity.hole"]', "check.require: no invariant or clause"),
        (SYSTEM + IDENTITY + '[check]\nmodules = ["gone.py"]', "no such Python file"),
        (SYSTEM + IDENTITY + '[check]\nmodules = ["toy_adapter.py"]', "set `invariant = Invariant(...)`"),
        (SYSTEM + '[check]\nmodules = ["toy_invariant.py", "toy_invariant.py"]', "the name `manners` is taken"),
        (SYSTEM, "no invariant is claimed"),
        (IDENTITY, "there is no [system] table"),
        ('[system]\ncommand = ["no-such-program"]\n' + IDENTITY, "the program `no-such-program` was not found"),
        ('[system]\ncommand = ["{python}", "{here}/gone.py"]\n' + IDENTITY, "gone.py was not found"),
        ('[system]\ncommand = "agent --chat"\n' + IDENTITY, "system.command: expected a list, got a string"),
        ('[system]\ncommand = ["{python}", "toy_adapter.py"]\n' + IDENTITY, 'Write "{here}/toy_adapter.py"'),
        ('[system]\npython = "adapter.py"\n' + IDENTITY, 'is not of the form "module:Adapter"'),
        ("[system\n", "not valid TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_bad_config_gets_one_message(project, config, message):
    (project.path / "invariants.toml").write_text(config)
    assert project.run("check") == 2
    assert message in project.err
    assert "invariants.toml: " in project.err
    assert project.err.count("\n") == 1


def test_without_a_config_it_never_falls_back_to_the_reference(project):
    (project.path / "invariants.toml").unlink()
    assert project.run("check") == 2
    assert "invariants init" in project.err


@pytest.mark.parametrize(
    ("name", "message"), [("manner", "Did you mean `manners`?"), ("identity", "does not claim it")]
)
def test_only_takes_what_is_claimed(project, name, message):
    assert project.run("check", "--only", name) == 2
    assert message in project.err


@pytest.mark.parametrize("option", [["--jobs", "0"], ["--budget", "-1"], ["--budget", "nan"], ["--shard", "3/2"]])
def test_bad_options_exit_2(project, option):
    with pytest.raises(SystemExit, match="2"):
        project.run("check", *option)


def nested(depth):
    return [{"do": "repeat", "times": 1, "steps": nested(depth - 1)}] if depth else []


@pytest.mark.parametrize(
    ("history", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", 'expected an object with "format": 1'),
        ({"format": 2, "steps": []}, "comes from a newer release"),
        ([{"do": "caht"}], "steps[0].do: invalid value 'caht'. Did you mean `chat`?"),
        ([{"do": "look", "views": ["Days"]}], "Did you mean `days`?"),
        ([{"do": "clock", "at": "3/3/2031"}], "Write it as 2031-03-03T09:00:00"),
        ('{"format": 1,\n"steps": [],\n}', "(line 3)"),
        ({"format": "1", "steps": []}, "'1' is not a whole number"),
        ([{"do": "chat", "mesage": "hi"}], "Did you mean `message`?"),
        ([{"do": "delete", "file": "a/../../b"}], "is not a path inside the home"),
        ([{"do": "clock", "zone": "Mars/Olympus"}], "is not a time zone"),
        ([{"do": "job", "name": "nightly"}], "which [system.jobs] does not declare"),
        ([{"do": "work"}], "it needs the `work` operation"),
        ([{"do": "edit", "file": "SOUL.md"}], "which [identity] does not list"),
        (nested(9), "nested more than 8 deep"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_history_gets_one_message(project, history, message):
    history = {"format": 1, "steps": history} if isinstance(history, list) else history
    (project.path / "h.json").write_text(history if isinstance(history, str) else json.dumps(history))
    assert project.run("replay", "h.json") == 2
    assert message in project.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '{"format": 1, "steps": [{"do": "repeat", "times": 1000000000000, "steps": []}]}',
            "more than 1,000,000 steps",
        ),
        ('{"format": 1, "steps": ' + "[" * 1_000_000, "nested too deeply"),
        (None, "larger than the limit"),
    ],
    ids=["steps", "nesting", "bytes"],
)
def test_past_a_limit_comes_a_refusal_under_a_cap_on_memory_and_time(project, text, message):
    with (project.path / "h.json").open("w") as file:
        file.write(text) if text else file.truncate(1 << 32)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    command = [sys.executable, "-m", "invariants", "replay", "h.json"]
    done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_files_as_people_save_them_give_the_same_result(project):
    history = '{"format": 1,\n"steps": [{"do": "chat", "conversation": "대화", "message": "안녕 {home}"}]}\n'
    project.configure("rude")
    (project.path / "기록 1.json").write_text(history, encoding="utf-8")
    assert project.run("replay", "기록 1.json") == 1
    clean = project.clause()["findings"][0]["story"]
    assert "안녕 {home}" in clean[0]["violation"]

    for name in ("invariants.toml", "기록 1.json"):
        file = project.path / name
        file.write_bytes(file.read_text(encoding="utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    command = [sys.executable, "-m", "invariants", "replay", "기록 1.json"]
    for locale in ({"LC_ALL": "C"}, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}):
        assert subprocess.run(command, env=locale, capture_output=True).returncode == 1
        assert project.clause()["findings"][0]["story"] == clean


def test_another_encoding_is_named(project):
    (project.path / "invariants.toml").write_text(SYSTEM, encoding="utf-16")
    assert project.run("check") == 2
    assert "line 1 is not UTF-8" in project.err


acts = st.builds(Chat, st.text(), st.text(), stream=st.booleans())
steps = st.recursive(
    acts | st.builds(Crash, acts) | st.builds(Together, acts, acts) | st.just(Break("a b/한.md", "blank")),
    lambda inner: st.builds(Repeat, st.integers(1, 3), st.lists(inner, max_size=3).map(tuple)),
    max_leaves=6,
)


@given(st.lists(steps, max_size=5).map(tuple), st.text())
def test_a_history_survives_saving(tmp_path_factory, history, note):
    file = tmp_path_factory.getbasetemp() / "history.json"
    file.write_bytes(dump_history(history, note))
    assert load_history(file) == history


WORDS = st.sampled_from(
    ["do", "chat", "repeat", "steps", "times", "file", "break", "clock", "zone", "at", "", "\0", ".."]
)
values = st.recursive(
    WORDS | st.integers() | st.floats() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(WORDS, values, max_size=2), WORDS)
def test_any_step_is_understood_or_refused(fields, do):
    try:
        step = convert({**fields, "do": do}, Step, "h.json")
    except UsageError as error:
        assert str(error).startswith("h.json: ")
    else:
        assert msgspec.to_builtins(step)["do"] == do


@given(st.sampled_from(["env", "jobs", "models", "http", "folder", "template", "interpreter", "boot"]), values)
def test_any_config_is_understood_or_refused(tmp_path_factory, key, value):
    path = tmp_path_factory.getbasetemp() / "invariants.toml"
    try:
        config = config_from({"system": {"python": "a:B", key: value}}, path)
    except UsageError as error:
        assert str(error).startswith(str(path))
    else:
        assert config.system.driver == "python"
