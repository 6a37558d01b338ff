import plistlib
import re
from pathlib import Path

from invariants.probe.alerts import is_deliverable
from invariants.probe.config import load

PAGE = (Path(__file__).parents[2] / "docs/probe.md").read_text(encoding="utf-8")


def blocks(language):
    return "".join(re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL))


def test_the_config_in_the_manual_loads(tmp_path):
    (tmp_path / "manual.toml").write_text(blocks("toml"), encoding="utf-8")
    settings = load(tmp_path / "manual.toml").settings
    assert [target.name for target in settings.targets] == ["cli", "api"]
    assert is_deliverable(settings.canary.alerts[0])


def test_the_launchd_snippet_is_a_property_list():
    assert plistlib.loads(blocks("xml").encode())["ProgramArguments"][1] == "canary"
