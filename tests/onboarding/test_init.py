import json
import re
import shlex
import tomllib
from importlib import metadata

import pytest

from invariants.onboarding.starter import WORKFLOW
from tests.drivers.project import unwrapped


def files(project):
    return {path: path.read_bytes() for path in project.folder.rglob("*") if path.is_file()}


def installed(monkeypatch, origin):
    monkeypatch.setattr(metadata.PathDistribution, "read_text", lambda self, name: origin and json.dumps(origin))


def test_a_bare_config_loads_and_is_not_green(project, snapshot):
    assert project.run("init") == snapshot
    status, output = project.run("doctor")
    assert status == 3 and "Set system.command to your own program" in unwrapped(output)


def test_every_commented_setting_is_a_real_one(project):
    project.run("init --adapter")
    text = (project.folder / "invariants.toml").read_text()
    text = re.sub(r"^# (?!command|python|process|service|interpreter)(\w+ = |\[\w+\]$)", r"\1", text, flags=re.M)
    project.write("invariants.toml", text.replace('"my-agent", "--job"', '"true", "--job"'))
    (project.folder / "home").mkdir()
    config = project.world().config
    assert (list(config.claims), list(config.jobs)) == (["identity", "explicit"], ["nightly"])


def test_the_adapter_holds_as_it_stands_and_the_workflow_checks_it(project, snapshot):
    assert project.run("init --adapter --ci --source git+https://example.org/harness.git@v1") == snapshot
    assert project.run("doctor")[0] == 0
    with (project.folder / "invariants.toml").open("a") as config:
        config.write("[check]\nsearch = 0\n")
    workflow = WORKFLOW.read_text()
    assert 'INVARIANTS_SOURCE: "git+https://example.org/harness.git@v1"' in workflow
    line = re.search(r"run: invariants (.*)", workflow)[1]
    assert project.run(line.replace("$INVARIANTS_CONFIG", "invariants.toml"))[0] == 0
    assert list(project.verdicts().values()).count("held") == 6


def test_a_command_is_written_as_typed_and_found_from_the_home(project):
    odd = 'a "b" \\ $source \x7f 🌱'
    assert project.run(f"init --config etc/i.toml -- python3 agent.py {shlex.quote(odd)} {{message}}")[0] == 0
    command = tomllib.loads((project.folder / "etc/i.toml").read_text())["system"]["command"]
    assert command == ["python3", "{here}/../agent.py", odd, "{message}"]
    assert project.run("doctor --config etc/i.toml")[0] == 0


def test_nothing_is_overwritten(project, snapshot):
    project.write("invariants.toml", "mine")
    assert project.run("init --adapter") == snapshot
    project.write("invariants_adapter.py", "mine too")
    WORKFLOW.parent.mkdir(parents=True)
    WORKFLOW.symlink_to(project.folder / "elsewhere")
    before = files(project)
    status, output = project.run("init --adapter --ci --source .")
    assert status == 2 and "left alone" in output
    assert files(project) == before and before[project.folder / "invariants.toml"] == b"mine"


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (
            {"url": "https://me:pw@example.org/h.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "git+https://example.org/h.git@abc",
        ),
        (
            {"url": "ssh://git@example.org/h.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "git+ssh://git@example.org/h.git@abc",
        ),
        ({"url": "file:///src/harness"}, "file:///src/harness"),
    ],
)
def test_the_workflow_installs_from_where_this_copy_came(project, monkeypatch, origin, source):
    installed(monkeypatch, origin)
    output = unwrapped(project.run("init --ci")[1])
    assert f'INVARIANTS_SOURCE: "{source}"' in WORKFLOW.read_text()
    assert ("that CI can reach" in output) == source.startswith("file:")


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("--ci", "Give its git URL or path with --source"),
        ("--source .", "Add --ci"),
        ("--adapter -- cat", "either --adapter or a command"),
        ("-- no-such-agent", "`no-such-agent` was not found"),
        ("--config agent.py/i.toml", "could not be written"),
    ],
)
def test_bad_input_writes_nothing(project, monkeypatch, line, told):
    installed(monkeypatch, None)
    before = files(project)
    status, output = project.run(f"init {line}")
    assert status == 2 and told in output and files(project) == before
