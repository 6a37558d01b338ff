import os
import shutil

import pytest

from invariants.report.folder import OutFolder
from tests.report.samples import KINDS

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(autouse=True)
def no_step_summary(monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


@pytest.fixture
def written(tmp_path):
    """Writes a result of this kind, by default its sample, and gives the folder."""

    def write(kind, result=None):
        sample, writer, _ = KINDS[kind]
        writer(result or sample(), OutFolder(tmp_path / "out"))
        return tmp_path / "out"

    return write


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    assert program, "CI must install chromium"
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield (chromium := playwright.chromium.launch(executable_path=program, args=QUIET))
        chromium.close()
