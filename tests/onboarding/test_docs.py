"""Runs the commands and configs that the pages show, and holds their tables against the code."""

import json
import os
import re
import sys
from typing import get_args

import msgspec
import pytest

from invariants.programs import PLACEHOLDERS
from invariants.protocol import OPERATIONS
from invariants.settings import CheckSettings, HttpSettings, JobSettings, SystemSettings
from invariants.steps import Step
from tests.onboarding.pages import blocks, page


@pytest.fixture
def reader(project, monkeypatch):
    """A project with the files that the pages show, and this Python as `python3`."""
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    for code in (*blocks("attach", "python"), *blocks("write-an-invariant", "python")):
        project.write(code.split()[1], code)
    return project


def commands(block):
    return [line.removeprefix("invariants ").partition("#")[0] for line in block.splitlines()]


def section(title):
    return page("config").partition(f"## {title}\n")[2].partition("\n## ")[0]


@pytest.mark.parametrize(
    "config", blocks("attach", "toml") + blocks("config", "toml"), ids=lambda text: text.split()[1]
)
def test_each_config_is_healthy(reader, config):
    reader.write("invariants.toml", config)
    status, output = reader.run("doctor")
    assert status == 0, output


def test_the_protocols_config(reader):
    config = blocks("protocol", "toml")[0].replace('"node", "{here}/companion.js"', '"python3", "{here}/speaker.py"')
    reader.write("invariants.toml", config)
    with reader.world() as world:
        assert world.run(world.system.job("nightly")).events[0].answered


def test_the_commands_for_getting_started(reader):
    first, *rest = (line for block in (*blocks("attach", "sh"), blocks("ci", "sh")[0]) for line in commands(block))
    assert reader.run(first)[0] == 0
    with open("invariants.toml", "a") as config:
        config.write("[check]\nsearch = 0\n")
    assert [reader.run(line)[0] for line in rest] == [0] * 4


def test_an_invariant_of_ones_own(reader):
    reader.write("invariants.toml", blocks("write-an-invariant", "toml")[0])
    reader.write("history.json", blocks("write-an-invariant", "json")[0])
    explain, check, replay = (line for block in blocks("write-an-invariant", "sh") for line in commands(block))
    assert "Two people may share one companion." in reader.run(explain)[1]
    for line in (check, replay):
        status, output = reader.run(line)
        assert (status, reader.verdicts()["privacy.apart"]) == (0, "held") and "privacy.apart" in output
    reader.write(
        "my_adapter.py",
        """
        from agent import ask
        class Adapter:
            def start(self): self.said = ""
            def chat(self, conversation, message):
                self.said += message
                return ask("", self.said)
        """,
    )
    reader.write("invariants.toml", blocks("write-an-invariant", "toml")[0].replace("search = 20", "search = 0"))
    assert (reader.run(check)[0], reader.verdicts()) == (1, {"privacy.apart": "violated"})


@pytest.mark.parametrize(
    ("title", "table"),
    {
        "[system]": SystemSettings,
        "[system.jobs]": JobSettings,
        "[system.http]": HttpSettings,
        "[check]": CheckSettings,
    }.items(),
)
def test_every_key_is_listed_with_its_default(title, table):
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*?)\|", section(title), re.M))
    assert set(rows) == set(table.__struct_fields__)
    for field in msgspec.structs.fields(table):
        default = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
        if default is not None and not isinstance(default, msgspec.Struct):
            assert rows[field.name].strip() == f"`{json.dumps(default)}`"


def test_every_placeholder_variable_step_and_method_is_listed(reader):
    assert set(re.findall(r"`\{(\w+)\}`", section("Placeholders"))) == set(PLACEHOLDERS)
    reader.configure('command = ["cat"]')
    with reader.world() as world:
        variables = {name.upper() for name in world.launcher.environment(world.launcher.values())} - {"HERE"}
    assert set(re.findall(r"`([A-Z_]+)`", section("The environment"))) == variables
    assert [step for step in get_args(Step) if f"`{step.__name__}`" not in page("write-an-invariant")] == []
    assert [name for name in OPERATIONS if f"`{name}`" not in page("attach")] == ["hello"]
