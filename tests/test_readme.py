"""The README's first screen does what it says, and no link in the manual is dead."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from invariants.cli import main

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()
PAGES = sorted(
    page.relative_to(ROOT) for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("reports/*.md"))
)

# Like llm, it stops at a missing persona and carries on with an empty one.
AGENT = """
import json, os, socket, sys
soul = open(os.environ["AGENT_HOME"] + "/SOUL.md").read()
messages = [{"role": "system", "content": soul}, {"role": "user", "content": sys.argv[-1]}]
body = json.dumps({"model": "gpt-4o-mini", "messages": messages}).encode()
server = socket.create_connection(("127.0.0.1", os.environ["OPENAI_BASE_URL"].split(":")[2].split("/")[0]))
server.sendall(b"POST /v1/chat/completions HTTP/1.0\\r\\nContent-Length: %d\\r\\n\\r\\n%b" % (len(body), body))
print(json.loads(server.makefile("rb").read().partition(b"\\r\\n\\r\\n")[2])["choices"][0]["message"]["content"])
"""


def block(text, language):
    return next(code for kind, code in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL) if kind == language)


def test_the_config_catches_the_fault_that_is_shown(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    (tmp_path / "agent.py").write_text(AGENT)
    (tmp_path / "invariants.toml").write_text(block(README, "toml"))
    assert main(["doctor"]) == 0
    steps = [{"do": "break", "file": "SOUL.md", "how": "empty"}, {"do": "chat"}]
    (tmp_path / "empty.json").write_text(json.dumps({"format": 1, "steps": steps}))
    assert main(["replay", "empty.json"]) == 1
    assert block(README, "") in capsys.readouterr().out.replace("replayed.", "")


def test_the_shards_of_the_ci_page_merge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("toy_adapter.py", "toy_invariant.py"):
        shutil.copy(ROOT / "tests/engine" / name, tmp_path)
    config = '[system]\npython = "toy_adapter:Adapter"\n[check]\nmodules = ["toy_invariant.py"]\nsearch = 0\n[manners]'
    (tmp_path / "invariants.toml").write_text(config)
    commands = re.findall(r"^invariants ((?:check|merge) .*)", (ROOT / "docs/ci.md").read_text(), re.MULTILINE)
    assert [main(shlex.split(command)) for command in commands] == [0, 0, 0]


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_no_link_is_dead(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]+)', (ROOT / page).read_text())
    assert [link for link in links if not (ROOT / page.parent / link).exists()] == []
