from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from invariants.world.models import ModelServer
from system_under_test import cli
from system_under_test.adapter import Adapter
from system_under_test.identity.documents import NAMES


@pytest.fixture
def server():
    with ModelServer(models=["main", "backup"], explicit="cradle") as running:
        yield running


@pytest.fixture
def noon():
    return datetime(2027, 3, 1, 12, tzinfo=ZoneInfo("Asia/Seoul"))


@pytest.fixture
def home(tmp_path):
    return tmp_path / "a home 집"


@pytest.fixture
def start(server, home):
    """Starts Wren as a new process would. A new home is given its documents first."""
    started = []

    def start(root=home, layout="vault"):
        is_new = not root.exists()
        if is_new:
            folder = root / ("vault/documents" if layout == "vault" else "identity")
            folder.mkdir(parents=True)
            for name in NAMES:
                (folder / name).write_text(f"# {name}\n\nThe words of {name}, 아빠.\n", encoding="utf-8")
        started.append(wren := Adapter())
        wren.start(str(root), server.url, server.explicit_url, 7, "studio", "owner", {"layout": layout})
        if is_new:
            wren.seal()
        return wren

    yield start
    for wren in started:
        wren.stop()


@pytest.fixture
def companion(server, home, monkeypatch, capsys):
    """Runs the command line, and returns its exit status and both streams."""
    for variable in cli.VARIABLES.values():
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("COMPANION_HOME", str(home))
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    monkeypatch.setenv("COMPANION_CRADLE_URL", f"{server.explicit_url}/v1")
    monkeypatch.setenv("COMPANION_HOST", "studio")
    return lambda *arguments: (cli.main(list(arguments)), *capsys.readouterr())
